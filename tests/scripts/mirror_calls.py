"""Calls of all that tinycuda.numpy may run on the device, as source text.

`x` and `y` are alike in shape, dtype and layout, `m` is a mask and `i` has small indices in that
shape, `v` is a vector, and `s` is a positive definite matrix.
"""

import operator

import numpy as np

from tinycuda._numpy import catalog

_AXES = "x | x, 0 | x, axis=-1 | x, axis=(0, -1) | x, axis=1, keepdims=True | x, keepdims=True"
_SCANS = "x | x, axis=0 | x, axis=-1 | x, axis=0, dtype='d' | x, axis=0, out=np.atleast_1d(y)"
_LINES = "x | x, axis=0 | x, n=6 | x, norm='ortho'"
_PLANES = "x | x, axes=(1, 0) | x, s=(4, 6), axes=(0, 1)"

# What is not listed is called with `x` alone.
_ARGUMENTS = {
    "where": "m, x, y | m, x, 0 | m, 1, 2.5 | m | m.copy(), x, y",
    "clip": "x, 1, 3 | x, y, None | x, None, None | x, 0.5, 2 | x, 1, 3, out=y",
    "round around": "x | x, 1 | x, -1 | x, out=y",
    "isclose allclose array_equal": "x, y | x, x | x, 1",
    "nan_to_num": "x | x, copy=False",
    "copyto": "x, y | x, 1 | x, y, where=m",
    "putmask": "x, m, y | x, m, 1 | x, m, v",
    "reshape": "x, -1 | x, (1, -1) | x, -1, order='F' | x, x.shape | x, x.shape[::-1], order='A' "
    "| x, -1, copy=True | x, -1, copy=False",
    "ravel flatten copy": "x | x, 'C' | x, 'F' | x, 'K' | x, 'A'",
    "squeeze": "x | x[None] | x[None], 0",
    "expand_dims": "x, 0 | x, -1 | x, (0, 2)",
    "transpose permute_dims": "x | x, (1, 0)",
    "swapaxes moveaxis rollaxis": "x, 0, -1 | x, 0, 0 | x, -1, 0",
    "flip fft.fftshift fft.ifftshift": "x | x, 0",
    "rot90": "x | x, 0 | x, 2 | x, 3",
    "diagonal trace diag tril triu": "x | x, 1 | x, -2",
    "atleast_1d atleast_2d atleast_3d": "x | x, v",
    "broadcast_to": "x, (2, *x.shape) | x, x.shape",
    "asarray asanyarray array": "x | x, 'd' | x, order='F' | x, order='C' | x, copy=False | [x, y] "
    "| x, copy=True | x, copy=None | [1, 2.5] | 3",
    "ascontiguousarray asfortranarray": "x | x, 'd'",
    "split array_split hsplit vsplit dsplit": "x, 1 | x, 2 | x, [1, 2]",
    "view": "x | x, 'u1' | x, x.dtype",
    "sliding_window_view": "x, 2, 0 | x, 2, -1, writeable=True",
    "astype": "x, 'd' | x, bool | x, x.dtype, copy=False | x, x.dtype | x, '>f8' "
    "| x, np.dtype('>i4')",
    "zeros_like ones_like empty_like": "x | x, 'f' | x, order='C' | x, shape=(2, 3)",
    "full_like fill": "x, 2 | x, 2.5",
    "roll": "x, 1 | x, 0 | x, 2, 0 | x, (1, 2), (0, -1)",
    "diff": "x | x, 0 | x, 2, 0 | x, prepend=0 | x, append=y",
    "pad": "x, 1 | x, 0 | x, (1, 2), 'edge' | x, 2, 'reflect' | x, 2, 'wrap' | x, 1, 'mean'",
    "append": "x, y | x, y, 0 | x, 1",
    "ediff1d": "x | x, 1, 1",
    "gradient": "x | x, 0.5 | x, axis=0 | x, axis=-1, edge_order=2",
    "cross": "x[..., :3], y[..., :3] | x[:3], y[:3], axis=0",
    "select": "[m, ~m], [x, y] | [m], [x], 1",
    "choose": "i, [x, y, x] | i, [x, 1], mode='clip'",
    "trapezoid": "x | x, y | x, dx=0.5, axis=0",
    "sum prod mean nansum nanprod nanmean": f"{_AXES} | x, dtype='D' | x, 0, where=m | x, ()",
    "max min amax amin any all nanmax nanmin argmax argmin count_nonzero ptp median nanmedian "
    "linalg.vector_norm": _AXES,
    "var std nanvar nanstd": f"{_AXES} | x, ddof=1",
    "average": f"{_AXES} | x, 0, i + 1 | x, 0, returned=True | x, None, i + 1, True",
    "linalg.norm": "x | x, 1 | x, np.inf | x, axis=0 | x, 2 | x, axis=-1, keepdims=True",
    "cumsum cumprod cumulative_sum cumulative_prod nancumsum nancumprod": _SCANS,
    "compress": "[True, False, True], x | [True, False, True], x, 0 | [1, 0, 1], x, -1",
    "extract": "m, x",
    "take_along_axis": "x, i, 0 | x, i, -1",
    "take": "x, i | x, 1 | x, [2, 0], 0 | x, 1, -1 | x, i, -1 | x, [99], mode='wrap' | x, [99]",
    "delete": "x, 1 | x, 1, 0 | x, [0, 2], -1 | x, slice(1, 3), 0 | x, [], 0",
    "insert": "x, 1, 1 | x, 1, 1, 0 | x, [0, 2], 1, -1",
    "packbits unpackbits": "x | x, 0 | x, -1, bitorder='little'",
    "unravel_index": "i, (2, 2) | 3, (2, 2) | i, (2, 2), 'F'",
    "sort argsort": "x | x, 0 | x, None | x, kind='stable' | x, 0, stable=True",
    "lexsort": "(x, y) | x | (x, y), 0",
    "isin intersect1d union1d setdiff1d setxor1d": "x, y | x, [1, 2]",
    "digitize": "x, [0, 1, 3] | x, [3, 1], True",
    "percentile quantile nanpercentile nanquantile": "x, 0.3 | x, [0.2, 1] | x, 0.5, 0 | x, 1 "
    "| x, [0.2, 0.7], -1, keepdims=True | x, 0.3, method='lower'",
    "unique": "x | x, True, True, True | x, axis=0 | x, axis=-1, return_inverse=True",
    "bincount": "i | i, x | x, minlength=9",
    "histogram": "x | x, 3, (0, 4) | x, [0, 1, 5], density=True | x, 3, weights=y",
    "histogram2d": "x, y, 3 | v, v, [[0, 1, 5], [0, 2, 5]]",
    "histogramdd": "x, 2",
    "fill_diagonal": "x, 1 | x, v | x, 1, True",
    "zeros ones empty": "x.shape | x.shape, x.dtype, 'F' | 3, int",
    "full": "x.shape, 2 | x.shape, 1.5, x.dtype | x.shape, x | x.shape, True, order='F'",
    "eye tri": "3 | 3, 4, 1, x.dtype",
    "identity": "3 | 3, x.dtype",
    "arange": "5 | 1, 2, 0.1 | 5, dtype=x.dtype | x.dtype.type(5) | 9, 0, -2",
    "linspace": "0, 1 | x, y, 3 | x, 9, 3, axis=-1 | 0, 9, 4, False, True | 0, 9, dtype=x.dtype",
    "indices": "x.shape | x.shape, sparse=True | (2, 3), x.dtype",
    "meshgrid": "v, x | v, v, indexing='ij' | v, v, sparse=True | v, v, copy=False | v",
    "outer kron linalg.outer inner vdot vecdot linalg.vecdot": "x, y | x, v | x, 2",
    "concatenate stack": "[x, y] | (x, y), -1 | [x] | [x, i], 1 | x | [x, y], None",
    "hstack vstack dstack column_stack": "[x, y] | [x] | (x, i)",
    "tile": "x, 1 | x, 2 | x, (2, 1, 1)",
    "repeat": "x, 2 | x, 1, 0 | x, 2, -1 | v[:3], [1, 0, 2]",
    "searchsorted": "np.sort(v), x | np.sort(v), 2 | np.sort(v), x, 'right'",
    "interp": "x, [0, 1, 4], v[:3] | 0.5, [0, 1, 4], v[:3]",
    "polyval": "v[:3], x | [1, 2], x | v, 2",
    "convolve correlate": "x, v | v, v[:2], 'same' | v[:2], v, 'full'",
    "matmul dot linalg.matmul matvec vecmat": "x, y.T | x.T, y | x, v | v, x.T | x, s | x, 2",
    "tensordot linalg.tensordot": "x, y | x, y, axes=0 | x, y, axes=(0, 0)",
    "einsum": "'...', x | 'ij->ji', x | 'ii->i', s | 'ii', s | 'i...->...', x | '...,...', x, y "
    "| 'ij,kj', x, y | 'ij,ik->kj', x, y, optimize=True | '...j,j', x, v | '...->...', x",
    "cov corrcoef": "x | x, y | x, rowvar=False",
    "linalg.matrix_power": "s, 0 | s, 1 | s, 2 | s, 3 | s, -1",
    "linalg.solve linalg.lstsq": "s, v | s, x.T",
    "linalg.cholesky linalg.det linalg.slogdet linalg.inv linalg.eigvalsh linalg.trace": "s",
    "linalg.qr": "s | s[:3] | s[:, :3], 'r' | s[:, :3], 'complete'",
    "linalg.svdvals linalg.pinv linalg.matrix_rank": "s | s[:3]",
    "fft.fft fft.ifft fft.rfft fft.irfft fft.hfft fft.ihfft": _LINES,
    "fft.fft2 fft.ifft2 fft.rfft2 fft.irfft2 fft.fftn fft.ifftn fft.rfftn fft.irfftn": _PLANES,
    "item": "x | x, 1 | x, -1",
    "partition argpartition": "x, 1",
    "put": "x, [0, 2], 1",
    "getfield": "x, 'u1'",
    "setfield": "x, 1, 'u1'",
    "setflags": "x, write=False",
    "to_device": "x, 'cpu'",
    "byteswap": "x | x, True",
}
ARGUMENTS = {
    name: text.split(" | ") for names, text in _ARGUMENTS.items() for name in names.split()
}

_UFUNC_ARGUMENTS = {
    1: ["x", "x, out=y", "x.dtype.type(2)"],
    2: ["x, y", "x, 2", "1.5, x", "x, i", "x, y.copy()", "x, v", "x, y, out=y, where=m"],
}
_UFUNC_METHODS = [
    "reduce(x)",
    "reduce(x, None)",
    "accumulate(x)",
    "accumulate(x, -1)",
    "outer(x, v)",
    "reduceat(x, [0, 2])",
    "at(x, [0, 0, 1], 1)",
]
_KEYS = [
    "0",
    "...",
    "()",
    "None",
    "::-1",
    "..., 1",
    "1, 2",
    "1, 2, ...",
    "1:1",
    "m",
    "i",
    "[2, 0]",
    ":, [2, 0]",
    "..., i",
    "i, i",
    "True",
    "[0, 1], ..., [1, 2]",
    "0, ..., [1, 2]",
    "m[..., 0]",
    "[99]",
    "np.array(1)",
]
_PROTOCOLS = [
    "len",
    "bool",
    "int",
    "float",
    "complex",
    "operator.index",
    "list",
    "copy.copy",
    "copy.deepcopy",
    "hash",
    "repr",
    "str",
]
# They hold addresses, write files, or count references.
_INCOMPARABLE = {"ctypes", "data", "flat", "flags", "base", "dump", "dumps", "tofile", "resize"}


def _functions():
    for name in catalog.FUNCTIONS:
        path = f"lib.stride_tricks.{name}" if name == "sliding_window_view" else name
        function = getattr(np, name, None) if "." not in path else operator.attrgetter(path)(np)
        if function and (not isinstance(function, np.ufunc) or function.signature):
            yield from (f"np.{path}({each})" for each in ARGUMENTS.get(name, ["x"]))


def _ufuncs():
    for name, ufunc in vars(np).items():
        if isinstance(ufunc, np.ufunc) and name == ufunc.__name__ and not ufunc.signature:
            yield from (f"np.{name}({each})" for each in _UFUNC_ARGUMENTS[ufunc.nin])
            yield from (f"np.{name}.{each}" for each in _UFUNC_METHODS if ufunc.nin == 2)


def _members():
    for name in dir(np.ndarray):
        if name.startswith("_") or name in _INCOMPARABLE:
            continue
        if not callable(getattr(np.ndarray, name)):
            yield f"x.{name}"
            continue
        calls = ["x, [1, 0, 1], 0"] if name == "compress" else ARGUMENTS.get(name, ["x"])
        for first, _, rest in (each.partition(", ") for each in calls):
            yield f"{first}.{name}({rest})"
    yield from (f"x.astype('d', order='{order}')" for order in "CFAK")
    yield from ("x.flat[1:3]", "x.flags.f_contiguous", "x[...].base is None", "x.copy().base")
    yield from ("x.copy().flags.owndata", "x[...].flags.owndata", "x.view(type(x))")
    yield from (f"setattr(x, '{name}', 1)" for name in ("real", "imag", "flat"))


def _operators():
    for name in catalog.OPERATORS.keys() - {"getitem", "setitem"}:
        unary = name in ("neg", "pos", "abs", "invert")
        for each in ["x"] if unary else ["x, y", "x, 2", "x, 0.5", "2, x", "x, v", "x, i"]:
            yield f"{name}({each})" if name == "divmod" else f"operator.{name}({each})"
    yield from (f"x[{key}]" for key in _KEYS)
    yield from (f"x.__setitem__(np.s_[{key}], {to})" for key in _KEYS for to in (1, f"y[{key}]"))
    yield from (f"{name}(x)" for name in _PROTOCOLS)
    yield from ("2 in x", "pickle.loads(pickle.dumps(x))", "format(x)")


CALLS = sorted({*_functions(), *_ufuncs(), *_members(), *_operators()})
