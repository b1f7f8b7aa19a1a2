"""NumPy's functions on tensors, which run as ours of the same names."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

import tinycuda
from tinycuda import _core
from tinycuda._common.methods import add_methods
from tinycuda._core import Tensor
from tinycuda._interop.numpy_fallback import call_in_numpy, refuse_gpu

_Function: TypeAlias = Callable[..., Any]

# Their whole purpose is to read values on the host. NumPy's `save` is not ours.
_WRITERS = {
    "save",
    "savez",
    "savez_compressed",
    "savetxt",
    "array2string",
    "array_repr",
    "array_str",
}
# Likewise these packages', which mix what they are given with NumPy's arrays.
_READERS = ("matplotlib.", "mpl_toolkits.", "numpy.testing.")
# These look at shapes and dtypes alone.
_INSPECTORS = {
    *("shape", "ndim", "size", "iscomplexobj", "isrealobj", "common_type"),
    *("diag_indices_from", "tril_indices_from", "triu_indices_from"),
}
_SYNONYMS = {"amax": "max", "amin": "min", "asanyarray": "asarray"}


def _hollow(value: object) -> object:
    """An array of a tensor's shape and dtype, with none of its values."""
    if not isinstance(value, Tensor):
        return value
    return np.broadcast_to(np.zeros((), value.dtype), value.shape)


def _inspect(func: _Function, /, *args: Any, **kwargs: Any) -> Any:
    return func(*map(_hollow, args), **{key: _hollow(value) for key, value in kwargs.items()})


def _copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    if not isinstance(dst, Tensor):
        np.copyto(
            dst, np.asarray(src) if isinstance(src, Tensor) else src, casting, np.asarray(where)
        )
        return
    if type(src) not in (bool, int, float, complex):
        src = src if hasattr(src, "dtype") else _core.asarray(src, device=dst.device)
        sample = np.empty(0, src.dtype)
    else:
        sample = src
    np.copyto(np.empty(0, dst.dtype), sample, casting)  # NumPy judges the cast
    if where is not True:
        mask = _core.asarray(where, device=dst.device)
        if mask.dtype != bool and hasattr(where, "dtype"):
            raise TypeError(f"copyto: where must be of dtype bool, not {mask.dtype}")
        src = _core.where(mask, _core.asarray(src, dst.dtype, device=dst.device), dst)
    dst[...] = src


def _concatenate(
    arrays: Any, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Tensor:
    if out is None and dtype is None and casting == "same_kind":
        return _core.concat(arrays, axis)
    if out is not None and (dtype is not None or not isinstance(out, Tensor)):
        raise TypeError("concatenate: out must be a tensor, and excludes dtype")
    parts = _core._tensors("concatenate", arrays)
    if dtype is None:
        dtype = _core.result_type(*parts) if out is None else out.dtype
    for x in parts:
        np.empty(0, x.dtype).astype(dtype, casting=casting)  # NumPy judges the cast
    result = _core.concat([x.astype(dtype, copy=False) for x in parts], axis)
    if out is None:
        return result
    if out.shape != result.shape:
        raise ValueError(f"concatenate: out must have shape {result.shape}, not {out.shape}")
    return _core.where(True, result, result, out)


def _array(obj: Any, *args: Any, ndmin: int = 0, **kwargs: Any) -> Tensor:
    result = _core.array(obj, *args, **kwargs)
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


def _addresses(x: Tensor) -> range:
    """From the first byte that x uses to the last."""
    reaches = [(extent - 1) * stride for extent, stride in zip(x.shape, x.strides, strict=True)]
    first = x.data_ptr() + sum(reach for reach in reaches if reach < 0)
    return range(first, first + sum(map(abs, reaches)) + x.itemsize)


def _may_share_memory(a: Any, b: Any, max_work: Any = 0) -> bool:
    """Reads no values. scikit-learn asks this of its input and the array that it made of it."""
    on_gpu = [isinstance(x, Tensor) and x.is_cuda for x in (a, b)]
    if not any(on_gpu):
        return bool(call_in_numpy(np.may_share_memory, (a, b, max_work), {}))
    if not (all(on_gpu) and a.device == b.device and a.size and b.size):
        return False
    ours, theirs = _addresses(a), _addresses(b)
    return ours.start < theirs.stop and theirs.start < ours.stop


def _reduce(ufunc: np.ufunc, names: tuple[str, ...], /, *args: Any, **kwargs: Any) -> Any:
    options = {"axis": None, **dict(zip(names, args, strict=False)), **kwargs}
    given = {name: value for name, value in options.items() if value is not _NO_VALUE}
    return ufunc.reduce(given.pop("a"), **given)


# Those that take more in NumPy than in the Array API, or that only NumPy has.
_ADAPTERS: dict[str, _Function] = {
    "array": _array,
    "concatenate": _concatenate,
    "copyto": _copyto,
    "may_share_memory": _may_share_memory,
}
# For `initial` and `where`, which the ufunc's method has.
_LIKE_SUM = ("a", "axis", "dtype", "out", "keepdims", "initial", "where")
_LIKE_MAX = ("a", "axis", "out", "keepdims", "initial", "where")
_REDUCTIONS: dict[str, tuple[np.ufunc, tuple[str, ...]]] = {
    "sum": (np.add, _LIKE_SUM),
    "prod": (np.multiply, _LIKE_SUM),
    "max": (np.maximum, _LIKE_MAX),
    "min": (np.minimum, _LIKE_MAX),
    "all": (np.logical_and, _LIKE_MAX),
    "any": (np.logical_or, _LIKE_MAX),
}
_NO_VALUE = np._NoValue  # the default that wrappers pass on


def _find(func: _Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Function | None:
    name, module = func.__name__, func.__module__
    if module in ("numpy.linalg", "numpy.fft"):
        return getattr(getattr(tinycuda, module.removeprefix("numpy."), None), name, None)
    if module not in ("numpy", "numpy.lib.stride_tricks"):
        return None
    if name in _INSPECTORS:
        return functools.partial(_inspect, func)
    if name in _ADAPTERS:
        return _ADAPTERS[name]
    name = _SYNONYMS.get(name, name)
    if name in _REDUCTIONS:
        ufunc, names = _REDUCTIONS[name]
        if "initial" in kwargs or "where" in kwargs or "initial" in names[: len(args)]:
            return functools.partial(_reduce, ufunc, names)
    return getattr(tinycuda, name, None)


def _plainest_form(
    func: _Function, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The call without NumPy's defaults, and by position where it can be: our names may differ."""
    import inspect

    try:
        call = inspect.signature(func).bind(*args, **kwargs)
    except ValueError:  # written in C, and without a signature
        return args, kwargs
    for name, value in list(call.arguments.items()):
        default = call.signature.parameters[name].default
        if value is default or (isinstance(value, str) and value == default):
            del call.arguments[name]
    return call.args, call.kwargs


def _array_function(
    self: Tensor,
    func: _Function,
    types: Sequence[type],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    """Run a NumPy function as ours of the same name.

    Where there is none, NumPy takes CPU tensors as arrays, and CUDA tensors raise TypeError.
    """
    known = (_array_function, np.ndarray.__array_function__)
    if any(kind.__array_function__ not in known for kind in types):  # type: ignore[attr-defined]
        return NotImplemented
    caller = sys._getframe().f_back
    if func.__name__ in _WRITERS or (
        caller and str(caller.f_globals.get("__name__")).startswith(_READERS)
    ):
        return call_in_numpy(func, args, kwargs)

    function, failure = _find(func, args, kwargs), None
    # NumPy hands over the plain function only where `self` came as the argument `like`.
    is_like = not hasattr(func, "_implementation")
    if function and (is_like or func is np.linspace):
        device = kwargs.pop("device", None) or self.device
        function = functools.partial(function, device=device)
    if function:
        try:
            return function(*args, **kwargs)
        except TypeError:
            plain_args, plain_kwargs = _plainest_form(func, args, kwargs)
        try:
            return function(*plain_args, **plain_kwargs)
        except TypeError as error:
            failure = str(error)

    refuse_gpu(func.__name__, (self, args, *kwargs.values()), failure)
    # Not `func`, which would come back here for a tensor inside some other container.
    result = call_in_numpy(getattr(func, "_implementation", func), args, kwargs)
    out = kwargs.get("out")
    return out if isinstance(out, Tensor) else result


add_methods(
    __array_function__=_array_function,
    # Dask picks the library for a product by this. It is above NumPy's, and below any wrapper's.
    __array_priority__=1.0,
)
