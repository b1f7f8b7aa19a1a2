"""Makes each call in NumPy and in tinycuda.numpy, forced onto the device, and prints what differs.

python -m tests.scripts.mirror_walk INPUTS_FOR_EACH_CALL [PATTERN]
"""

import copy
import itertools
import json
import operator
import pickle
import random
import re
import sys
import warnings

import numpy as np

import tinycuda.numpy as mirror
from tests.scripts.mirror_calls import CALLS
from tinycuda._numpy import engine

DTYPES = ("float64", "float32", "int64", "uint8", "bool", "complex128", "float16", "int32")
# Doubles with NaN, infinities and ties among them.
SPECIAL = "special"
# The shape of an array, and a view of it. The last axis of a view has five elements, as `v` has.
LAYOUTS = {
    "vector": ((5,), lambda x: x),
    "C": ((4, 5), lambda x: x),
    "F": ((5, 4), lambda x: x.T),
    "strided": ((4, 10), lambda x: x[::-1, ::2]),
    "strided F": ((6, 4), lambda x: x[1:].T),
    "3-d": ((3, 4, 5), lambda x: x),
    "permuted": ((4, 5, 3), lambda x: x.transpose(2, 0, 1)),
    "row": ((1, 5), lambda x: x),
    "0-d": ((2,), lambda x: x[1, ...]),
}

# Their results may lie otherwise in memory: NumPy's are often views of its working arrays.
_OWN_LAYOUT = re.compile(
    r"(np|x)\.(append|argwhere|a?round|cross|delete|diff|dot|einsum|histogram2d|histogramdd|inner"
    r"|insert|iscomplex|isreal|kron|linalg.matrix_power|linspace|(nan)?median|nanpercentile|nanquantile"
    r"|nonzero|take_along_axis|tile|unpackbits|unravel_index|vecmat)\(|np.where\(m\)"
    r"|x\[(True|i, i|\.\.\., i|:, \[2, 0\])\]"
)
# For some dtypes these work where NumPy's raise.
_MORE_LENIENT = (
    "np.indices((2, 3), x.dtype)",
    "np.ldexp.accumulate(x)",
    "np.clip(x, None, None)",
    "x.clip(None, None)",
)


def _values(rng, shape, dtype):
    if dtype == SPECIAL:
        return rng.choice([np.nan, np.inf, -np.inf, 0, *np.arange(-2.5, 4, 0.5)], shape)
    kind = np.dtype(dtype).kind
    if kind in "biu":
        return rng.integers(-3 * (kind == "i"), 2 if kind == "b" else 6, shape).astype(dtype)
    real, imaginary = rng.uniform(-2, 4, (2, *shape))
    return (real + 1j * imaginary if kind == "c" else real).astype(dtype)


def _sources(dtype, layout):
    rng = np.random.default_rng(0)
    shape, view = LAYOUTS[layout]
    square = np.diag([4, 6, 5, 8, 7]) + (dtype != "bool")
    return {
        "x": (_values(rng, shape, dtype), view),
        "y": (_values(rng, shape, dtype), view),
        "m": (_values(rng, shape, bool), view),
        "i": (rng.integers(0, 3, shape), view),
        "v": (_values(rng, (5,), dtype), lambda x: x),
        "s": (square.astype(dtype.replace(SPECIAL, "d")), lambda x: x.T if "F" in layout else x),
    }


def _leaves(result):
    if isinstance(result, tuple | list):
        yield type(result), len(result)
        for item in result:
            yield from _leaves(item)
    else:
        yield result


def _axis_order(x):
    axes = [axis for axis in range(x.ndim) if x.shape[axis] > 1 and x.size]
    return sorted(axes, key=lambda axis: -abs(x.strides[axis]))


def _traits(result, others):
    if not isinstance(result, mirror.ndarray):
        return {"type": type(result), "values": result}
    real = np.asarray(result)
    return {
        "type": np.ndarray,
        "dtype": result.dtype.char,
        "shape": result.shape,
        "sharing": [np.shares_memory(real, np.asarray(other)) for other in others],
        "identity": [result is other for other in others],
        "writeable": result.flags.writeable,
        "values": real,
        "order": _axis_order(result),
        "contiguity": (result.flags.c_contiguous, result.flags.f_contiguous),
    }


def _outcome(module, code, sources, events, plain=()):
    """The traits of the results, and of the arguments afterwards; and where the call ran.

    The arguments named in `plain` are NumPy's own arrays, as another package would give them.
    """
    given = {
        name: view((np if name in plain else module).array(values))
        for name, (values, view) in sources.items()
        if name in code.co_names
    }
    modules = {"np": module, "operator": operator, "copy": copy, "pickle": pickle}
    events.clear()
    try:
        results = list(_leaves(eval(code, modules | given)))
    except Exception as error:
        results = [type(error).__name__]
    is_on_device = "device" in events and "host" not in events
    arrays = [*given.values(), *(x for x in results if isinstance(x, mirror.ndarray))]
    traits = [_traits(x, arrays) for x in results] + [_traits(x, []) for x in given.values()]
    return traits, is_on_device


def _are_close(got, expected, dtype):
    """Math functions and sums may differ in the last bits of the least precise dtype."""
    if not isinstance(expected, np.ndarray | np.inexact | float | complex):
        return got == expected
    if np.result_type(expected).kind not in "fc":
        return np.array_equal(got, expected)
    inexact = [
        x
        for x in (np.result_type(expected), np.dtype(dtype.replace(SPECIAL, "d")))
        if x.kind in "fc"
    ]
    bound = max(8 * np.finfo(x).eps if x == "e" else 64 * np.finfo(x).eps for x in inexact)
    scale = np.abs(expected).max(initial=1, where=np.isfinite(expected))
    return np.allclose(got, expected, rtol=0, atol=float(bound) * float(scale), equal_nan=True)


def _difference(call, dtype, got, expected):
    if call in _MORE_LENIENT and expected[0]["type"] is str:
        return None
    for ours, theirs in zip(got, expected, strict=False):
        for trait, value in theirs.items():
            if trait in ("order", "contiguity") and _OWN_LAYOUT.match(call):
                continue
            if trait != "values":
                is_same = ours[trait] == value
            else:
                is_same = "np.empty" in call or _are_close(ours[trait], value, dtype)
            if not is_same:
                return f"{trait} {ours[trait]!r}, not {value!r}"
    return None


def walk(count, pattern=""):
    warnings.simplefilter("ignore")
    engine.configure(is_forced=True, smallest=1)
    events = []
    engine.set_hooks(observer=lambda event, *details: events.append(event))
    inputs = {key: _sources(*key) for key in itertools.product((*DTYPES, SPECIAL), LAYOUTS)}
    differences, on_device = [], set()
    for call in filter(re.compile(pattern).search, CALLS):
        code = compile(call, "<call>", "eval")
        # Where infinities become NaN depends on the algorithm.
        takes_special = not call.startswith(("np.fft.", "np.linalg.", "np.linspace", "np.i0"))
        keys = [key for key in inputs if takes_special or SPECIAL not in key]
        # A method of NumPy's own array takes only NumPy's own as its `out`.
        names = "ymivs" if call.startswith("x.") and "out=" in call else "xymivs"
        rng = random.Random(call)
        for turn, (dtype, layout) in enumerate(rng.sample(keys, min(count, len(keys)))):
            plain = rng.sample(names, 3) if turn % 3 == 2 else []
            expected, _ = _outcome(np, code, inputs[dtype, layout], events)
            got, is_on_device = _outcome(mirror, code, inputs[dtype, layout], events, plain)
            if is_on_device:
                on_device.add(call)
            if difference := _difference(call, dtype, got, expected):
                differences.append(f"{call} of {dtype}, {layout}: {difference}; plain {plain}")
    return {"differences": differences, "on_device": sorted(on_device)}


if __name__ == "__main__":
    print(json.dumps(walk(int(sys.argv[1]), *sys.argv[2:]), indent=0))
