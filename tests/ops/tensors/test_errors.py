"""Bad input raises NumPy's exception, with the offending values in the message."""

import operator

import numpy as np
import pytest
from numpy.exceptions import AxisError

import tinycuda as tc
from support.checking import check
from support.inputs import place

# x is float32 of shape (2, 3), n is int32 of shape (5,), and `on` is their device.
# Each row: the mistake, its exception, and words that the message must hold.
MISTAKES = {
    "broadcast": (lambda x, n, on: x + n, ValueError, "add", "(2, 3)", "(5,)"),
    "where": (lambda x, n, on: tc.where(n, x, x), ValueError, "where", "(2, 3)", "(5,)"),
    "out shape": (lambda x, n, on: tc.exp(x, out=x[0]), ValueError, "(2, 3)", "(3,)"),
    "out type": (lambda x, n, on: tc.exp(x, out=[0]), TypeError, "out"),
    "in-place growth": (lambda x, n, on: operator.iadd(x[0], x), ValueError, "(2, 3)", "(3,)"),
    "in-place cast": (lambda x, n, on: operator.imul(n, 0.5), TypeError, "float64", "int32"),
    "float bits": (lambda x, n, on: x & x, TypeError, "bitwise_and", "float32"),
    "bool minus": (lambda x, n, on: -(x > 0), TypeError, "negative", "bool"),
    "string operand": (lambda x, n, on: x - "1", TypeError),
    "none operand": (lambda x, n, on: tc.add(x, None), TypeError),
    "too few operands": (lambda x, n, on: tc.add(x), TypeError, "add"),
    "unknown keyword": (lambda x, n, on: tc.sum(x, axes=0), TypeError, "axes"),
    "scalar range": (lambda x, n, on: n + 2**40, OverflowError, str(2**40), "int32"),
    "axis": (lambda x, n, on: tc.sum(x, axis=7), AxisError, "7", "2"),
    "negative axis": (lambda x, n, on: tc.argmax(x, axis=-3), AxisError, "-3"),
    "axis past 32 bits": (lambda x, n, on: tc.max(x, axis=2**32), AxisError, str(2**32)),
    "repeated axis": (lambda x, n, on: tc.mean(x, axis=(1, -1)), ValueError, "mean"),
    "float axis": (lambda x, n, on: tc.sum(x, axis=1.0), TypeError, "float"),
    "softmax axis": (lambda x, n, on: tc.softmax(x, axis=2), AxisError, "softmax", "2"),
    "complex softmax": (lambda x, n, on: tc.softmax(x * 1j), TypeError, "complex64"),
    "matmul inner": (lambda x, n, on: x @ n, ValueError, "matmul", "(2, 3)", "(5,)"),
    "matmul 0-d": (lambda x, n, on: x @ x[0, 0], ValueError, "matmul"),
    "matmul batch": (lambda x, n, on: x[:, None, :1] @ n[:, None, None], ValueError, "(5, 1, 1)"),
    "matmul out": (lambda x, n, on: tc.matmul(x, x.T, out=x), ValueError, "(2, 2)", "(2, 3)"),
    "index": (lambda x, n, on: x[0, 17], IndexError, "17", "3"),
    "negative index": (lambda x, n, on: n[-6], IndexError, "-6", "5"),
    "index past 32 bits": (lambda x, n, on: n[2**32], IndexError, str(2**32)),
    "index past 64 bits": (lambda x, n, on: n[2**64], IndexError),
    "too many indices": (lambda x, n, on: x[0, 0, 0], IndexError, "2", "3"),
    "two ellipses": (lambda x, n, on: x[..., ...], IndexError, "ellipsis"),
    "float index": (lambda x, n, on: x[1.0], IndexError),
    "float bound": (lambda x, n, on: x[0.5:], TypeError),
    "zero step": (lambda x, n, on: x[::0], ValueError, "step"),
    "assign shape": (lambda x, n, on: operator.setitem(x, 0, n), ValueError, "(5,)", "(3,)"),
    "assign complex": (lambda x, n, on: operator.setitem(x, 0, 1j), TypeError, "complex"),
    "delete": (lambda x, n, on: operator.delitem(x, 0), ValueError),
    "reshape size": (lambda x, n, on: tc.reshape(x, (4, 2)), ValueError, "(4, 2)"),
    "reshape remainder": (lambda x, n, on: tc.reshape(x, (4, -1)), ValueError, "4"),
    "reshape unknowns": (lambda x, n, on: tc.reshape(x, (-1, -1)), ValueError, "-1"),
    "reshape ambiguous": (lambda x, n, on: tc.reshape(x[:0], (0, -1)), ValueError),
    "reshape wraps": (lambda x, n, on: tc.reshape(x[:0], (2**32, 2**32)), ValueError),
    "reshape in F order": (lambda x, n, on: x.reshape(4, 2, order="F"), ValueError, "(4, 2)"),
    "reshape negative": (lambda x, n, on: x.reshape(-3, -1), ValueError, "reshape", "(-3, -1)"),
    "arange past 64 bits": (lambda x, n, on: tc.arange(2**70), ValueError, "arange", str(2**70)),
    "round of None": (lambda x, n, on: tc.round([None], 1), TypeError, "round"),
    "round of many": (lambda x, n, on: round(x), TypeError, "(2, 3)"),
    "permute count": (lambda x, n, on: tc.permute_dims(x, (0,)), ValueError),
    "permute repeat": (lambda x, n, on: tc.permute_dims(x, (0, 0)), ValueError),
    "permute axis": (lambda x, n, on: tc.permute_dims(x, (0, 2)), AxisError, "2"),
    "vector mT": (lambda x, n, on: n.mT, ValueError),
    "broadcast_to": (lambda x, n, on: tc.broadcast_to(x, (4, 3)), ValueError, "(2, 3)", "(4, 3)"),
    "broadcast_to fewer": (lambda x, n, on: tc.broadcast_to(x, (3,)), ValueError, "(2, 3)"),
    "concat nothing": (lambda x, n, on: tc.concat([]), ValueError, "concat"),
    "concat ranks": (lambda x, n, on: tc.concat([x, n]), ValueError, "concat"),
    "concat extents": (lambda x, n, on: tc.concat([x, x.T]), ValueError, "(2, 3)", "(3, 2)"),
    "concat axis": (lambda x, n, on: tc.concat([x, x], axis=2), AxisError, "2"),
    "concat 0-d": (lambda x, n, on: tc.concat([n[0], n[1]]), ValueError),
    "negative extent": (lambda x, n, on: tc.zeros((2, -3), device=on), ValueError, "-3"),
    "float extent": (lambda x, n, on: tc.zeros(2.0, device=on), TypeError, "float"),
    "size past 64 bits": (lambda x, n, on: tc.empty((2**40,) * 2, device=on), ValueError),
    "bytes past 64 bits": (lambda x, n, on: tc.empty(2**62, device=on), ValueError),
    "a petabyte": (lambda x, n, on: tc.empty(2**47, device=on), MemoryError),
    "huge result": (lambda x, n, on: -tc.broadcast_to(n, (2**46, 5)), MemoryError),
    "17 dimensions": (lambda x, n, on: tc.zeros((1,) * 17, device=on), ValueError, "16"),
    "17 by reshape": (lambda x, n, on: tc.reshape(n, (1,) * 16 + (5,)), ValueError, "16"),
    "17 by new axes": (lambda x, n, on: n[(None,) * 16], (IndexError, ValueError), "16"),
    "17 from NumPy": (lambda x, n, on: tc.asarray(np.ones((1,) * 17), device=on), ValueError, "16"),
    "objects": (lambda x, n, on: tc.asarray(np.array([None]), device=on), TypeError, "object"),
    "strings": (lambda x, n, on: tc.asarray(["abc"], device=on), TypeError, "U3"),
    "dates": (lambda x, n, on: tc.asarray(np.zeros(1, "M8[s]"), device=on), TypeError, "datetime"),
    "ragged": (lambda x, n, on: tc.asarray([[1], [2, 3]], device=on), ValueError),
    "list range": (lambda x, n, on: tc.asarray([300], dtype="u1", device=on), OverflowError, "300"),
    "fill range": (lambda x, n, on: tc.full(2, 300, dtype="u1", device=on), OverflowError, "300"),
    "unknown dtype": (lambda x, n, on: tc.astype(x, "float33"), TypeError, "float33"),
    "unknown device": (lambda x, n, on: x.to("tpu"), ValueError, "tpu"),
    "device index": (lambda x, n, on: x.to("cuda:x"), ValueError, "cuda:x"),
    "arange step": (lambda x, n, on: tc.arange(0, 5, 0, device=on), ZeroDivisionError),
    "linspace count": (lambda x, n, on: tc.linspace(0, 1, -2, device=on), ValueError, "-2"),
    "clip below": (lambda x, n, on: tc.clip(x, n), ValueError, "clip:", "(5,)"),
    "clip above": (lambda x, n, on: tc.clip(n, max=0.5, out=n), TypeError, "clip:", "int32"),
    "clip twice": (lambda x, n, on: tc.clip(x, 0, a_min=0), TypeError, "a_min"),
    "full shape": (lambda x, n, on: tc.full(2, n), ValueError, "full:", "(5,)"),
    "full_like range": (lambda x, n, on: tc.full_like(n, 2**40), OverflowError, "full_like:"),
    "fill complex": (lambda x, n, on: x.fill(1j), TypeError, "fill:"),
    "scalar to a dtype": (lambda x, n, on: tc.asarray(300, "u1"), OverflowError, "asarray:"),
    "transpose count": (lambda x, n, on: x.transpose(0), ValueError, "transpose:"),
    "reshape in K order": (lambda x, n, on: x.reshape(6, order="K"), ValueError, "'K'"),
    "swapaxes": (lambda x, n, on: x.swapaxes(0, 2), AxisError, "swapaxes", "2"),
    "view of a shape": (lambda x, n, on: x.view((3, 2)), TypeError, "reshape"),
    "view remainder": (lambda x, n, on: n.view("i8"), ValueError, "view", "(5,)"),
    "view strided": (lambda x, n, on: x.T.view("u1"), ValueError, "contiguous"),
    "view 0-d": (lambda x, n, on: n[0].view("u1"), ValueError, "0-d"),
    "view swapped": (lambda x, n, on: n.view(">i4"), TypeError, ">i4"),
    "less than None": (lambda x, n, on: x < None, TypeError),
    "roll counts": (lambda x, n, on: tc.roll(x, (1, 2, 3), (0, 1)), ValueError, "roll"),
    "roll float": (lambda x, n, on: tc.roll(x, 0.5), TypeError, "roll", "0.5"),
    "tile negative": (lambda x, n, on: tc.tile(x, -1), ValueError, "tile", "-1"),
    "tril 0-d": (lambda x, n, on: tc.tril(n[0]), ValueError, "tril"),
    "unstack 0-d": (lambda x, n, on: tc.unstack(n[0]), ValueError, "unstack"),
    "meshgrid indexing": (lambda x, n, on: tc.meshgrid(n, indexing="yx"), ValueError, "yx"),
    "diff order": (lambda x, n, on: tc.diff(x, -1), ValueError, "diff", "-1"),
    "dot": (lambda x, n, on: tc.dot(x, n), ValueError, "dot:", "(2, 3)", "(5,)"),
    "vdot": (lambda x, n, on: tc.vdot(x, n[:1]), ValueError, "vdot", "(1,)"),
    "vecdot": (lambda x, n, on: tc.vecdot(x, n[:1]), ValueError, "vecdot", "(1,)"),
    "tensordot lengths": (lambda x, n, on: tc.tensordot(x, x.T), ValueError, "(2, 3)", "(3, 2)"),
    "tensordot twice": (lambda x, n, on: tc.tensordot(x, x, [(0, 0)] * 2), ValueError, "once"),
    "item of many": (lambda x, n, on: x.item(), ValueError),
    "truth of many": (lambda x, n, on: bool(x), ValueError, "any"),
    "float of many": (lambda x, n, on: float(x), TypeError),
    "length of 0-d": (lambda x, n, on: len(n[0]), TypeError),
    "iterate 0-d": (lambda x, n, on: list(n[0]), TypeError),
    "hash": (lambda x, n, on: hash(x), TypeError, "unhashable"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_mistakes_raise_at_once_and_change_nothing(device, mistake):
    commit, exception, *words = MISTAKES[mistake]
    values, counts = np.arange(6, dtype=np.float32).reshape(2, 3), np.arange(5, dtype=np.int32)
    x, n = place(values, device), place(counts, device)
    try:
        commit(x, n, device)
    except exception as error:
        for word in words:
            assert word in str(error)
    else:
        pytest.fail(f"did not raise {exception}")
    check(x, values)
    check(n, counts)


def test_mixing_devices_names_both_and_the_fix(gpu):
    here, there = tc.ones((2, 2)), tc.ones((2, 2), device=gpu)
    mixtures = [
        lambda: here + there,
        lambda: there @ here,
        lambda: tc.where(here > 0, there, there),
        lambda: tc.exp(there, out=here),
        lambda: tc.matmul(there, there, out=here),
        lambda: tc.concat([there, here]),
        lambda: tc.dot(here, there),
        lambda: tc.meshgrid(there, here),
    ]
    for mix in mixtures:
        with pytest.raises(ValueError, match=r"(?=.*cpu)(?=.*cuda:0)(?=.*\.(to|cuda)\()"):
            mix()
