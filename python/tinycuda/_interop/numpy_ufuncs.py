"""NumPy's ufuncs on tensors: their methods, and calls with keywords. Plain calls stay in C."""

import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

import tinycuda
from tinycuda import _core
from tinycuda._common.composing import cast, working_dtype
from tinycuda._core import Tensor
from tinycuda._interop.numpy_fallback import call_in_numpy, refuse_gpu

_Function: TypeAlias = Callable[..., Any]

_REDUCTIONS = {
    np.add: "sum",
    np.multiply: "prod",
    np.maximum: "max",
    np.minimum: "min",
    np.logical_and: "all",
    np.logical_or: "any",
}
_SCANS = {np.add: "cumsum", np.multiply: "cumprod"}
_UPDATES = (np.add, np.maximum, np.minimum)
_UNSET: Any = object()


def _find(ufunc: np.ufunc) -> _Function | None:
    if ufunc is np.divmod:
        return divmod
    # Any library's ufuncs come here, and may mean something else by the same name.
    name = ufunc.__name__
    if getattr(np, name, None) is ufunc:
        return getattr(tinycuda, name, None)
    scipys = getattr(sys.modules.get("scipy.special"), name, None)
    # With SCIPY_ARRAY_API set, SciPy's public function is a wrapper around its ufunc.
    return _core._special.get(name) if getattr(scipys, "__wrapped__", scipys) is ufunc else None


def _is_weak(x: object) -> bool:
    return type(x) in (int, float, complex)


def _cast_for_loop(
    ufunc: np.ufunc, inputs: tuple[Any, ...], out: Tensor | None, dtype: Any, casting: Any
) -> list[Any]:
    """The inputs in the dtypes that NumPy would compute in. It also checks the casts."""
    *tensors, _ = _core._tensors(ufunc.__name__, [*inputs, [] if out is None else out])
    given = [type(x) if _is_weak(x) else t.dtype for x, t in zip(inputs, tensors, strict=True)]
    loop = ufunc.resolve_dtypes(
        (*given, None if out is None else out.dtype),
        signature=(*[None] * ufunc.nin, None if dtype is None else _core.result_type(dtype)),
        casting=casting,
    )
    if dtype is None:
        return list(inputs)
    return [
        _core.asarray(x if _is_weak(x) else t, wanted, device=t.device)
        for x, t, wanted in zip(inputs, tensors, loop, strict=False)
    ]


def _call(
    ufunc: np.ufunc,
    function: _Function,
    *inputs: Any,
    out: Tensor | None = None,
    where: Any = True,
    dtype: Any = None,
    casting: str = "same_kind",
    order: str = "K",
    subok: bool = True,
) -> Any:
    if out is None and order != "K":
        if order not in ("C", "F"):
            raise TypeError(f"order={order!r} is not supported")
        result = _call(ufunc, function, *inputs, where=where, dtype=dtype, casting=casting)
        return result.copy(order)
    if where is True and dtype is None and casting == "same_kind":
        return function(*inputs) if out is None else function(*inputs, out=out)
    if ufunc.nout > 1:
        raise TypeError("keywords are not supported")

    outputs = [] if out is None else [out]
    operands = _cast_for_loop(ufunc, inputs, out, dtype, casting)
    if where is not True:
        where = _mask(ufunc, where, *operands, *outputs)
        if ufunc is np.power:  # a negative integer exponent raises only where it is used
            operands[1] = _core.where(where, operands[1], _core.result_type(*operands).type(0))
    result = function(*operands)
    if where is not True:
        rest = result if out is None else out
        result = _core.where(where, result.astype(rest.dtype, copy=False), rest)
    return result if out is None else _store(result, out)


def _mask(ufunc: np.ufunc, where: Any, *beside: Any) -> Tensor:
    gpus_first = sorted(beside, key=lambda x: not getattr(x, "is_cuda", False))
    mask = _core._tensors(ufunc.__name__, [where, *gpus_first])[0]
    if mask.dtype != bool and hasattr(where, "dtype"):
        raise TypeError(f"{ufunc.__name__}: where must be of dtype bool, not {mask.dtype}")
    return mask


def _store(result: Tensor, out: Tensor) -> Tensor:
    # Unlike assignment, an operator refuses another device and extra axes.
    cast = result.astype(out.dtype, copy=False)
    return _core.where(True, cast, cast, out)


def _outer(ufunc: np.ufunc, function: _Function, a: Any, b: Any, **keywords: Any) -> Any:
    x, y = _core._tensors(ufunc.__name__, [a, b])
    return _call(ufunc, function, x[..., *[None] * y.ndim] if x.ndim else x, y, **keywords)


def _reduction_dtype(ufunc: np.ufunc, x: Tensor, dtype: Any, out: Tensor | None) -> np.dtype[Any]:
    """What NumPy reduces in, and converts `initial` to. A wider `out` widens it."""
    if ufunc in (np.logical_and, np.logical_or):
        if dtype is not None and np.dtype(dtype) != bool:
            raise TypeError(f"{ufunc.__name__}: reduces to bool, not to {np.dtype(dtype)}")
        return np.dtype(bool)
    if dtype is not None:
        return _core.result_type(dtype)
    if out is not None:
        return _core.result_type(x, out)
    if ufunc in (np.add, np.multiply) and x.dtype.kind in "biu":
        return np.dtype(np.uint64 if x.dtype.kind == "u" else np.int64)
    return x.dtype


def _reduce(
    ufunc: np.ufunc,
    function: _Function,
    array: Any,
    *,
    axis: Any = 0,
    dtype: Any = None,
    out: Tensor | None = None,
    keepdims: bool = False,
    initial: Any = _UNSET,
    where: Any = True,
) -> Any:
    if ufunc not in _REDUCTIONS:
        raise TypeError(f"{ufunc.__name__} has no reduce")
    reduction = getattr(_core, _REDUCTIONS[ufunc])
    x, _ = _core._tensors(ufunc.__name__, [array, where if out is None else out])
    if x.ndim == 0 and axis in (0, -1):
        axis = None
    options: dict[str, Any] = {"axis": axis, "keepdims": keepdims}
    final = _reduction_dtype(ufunc, x, dtype, out)
    has_initial = initial is not _UNSET and initial is not None
    accumulates = ufunc in (np.add, np.multiply)
    if accumulates:
        options["dtype"] = dtype
    elif dtype is not None or has_initial:
        x = cast(x, final)
    if where is not True:
        if ufunc.identity is None and not has_initial:
            raise ValueError(f"{ufunc.__name__} has no identity, so where= needs initial=")
        neutral = initial if ufunc.identity is None else ufunc.identity
        mask = _core.broadcast_to(_mask(ufunc, where, x), x.shape)
        x = _core.where(mask, x, _core.asarray(neutral, x.dtype, device=x.device))
    if not has_initial:
        return reduction(x, out=out, **options)

    start = _core.asarray(initial, final, device=x.device)
    if start.ndim:
        raise ValueError(f"{ufunc.__name__}: initial must be a scalar, not of shape {start.shape}")
    if accumulates and working_dtype(final) != final:  # a half type rounds once, after `initial`
        x, options["dtype"] = cast(x, final), working_dtype(final)
    elif accumulates:
        options["dtype"] = final
    if x.size == 0 and ufunc.identity is None:
        result = _core.broadcast_to(start, _core.any(x, **options).shape).copy()
    else:
        result = cast(function(reduction(x, **options), start), final)
    if out is not None and out.shape != result.shape:
        raise ValueError(f"{ufunc.__name__}: out must have shape {result.shape}, not {out.shape}")
    return result if out is None else _store(result, out)


def _accumulate(
    ufunc: np.ufunc,
    function: _Function,
    array: Any,
    *,
    axis: Any = 0,
    dtype: Any = None,
    out: Tensor | None = None,
) -> Any:
    if ufunc not in _SCANS:
        raise TypeError(f"{ufunc.__name__} has no accumulate")
    x, _ = _core._tensors(ufunc.__name__, [array, [] if out is None else out])
    if x.ndim == 0:
        raise TypeError(f"{ufunc.__name__}: cannot accumulate a 0-d tensor")
    if axis is None and x.ndim > 1:
        raise ValueError(f"{ufunc.__name__}: accumulate takes one axis")
    return getattr(tinycuda, _SCANS[ufunc])(x, axis=axis, dtype=dtype, out=out)


def _at(ufunc: np.ufunc, function: _Function, x: Any, index: Any, values: Any = None) -> None:
    if ufunc not in _UPDATES:
        raise TypeError(f"{ufunc.__name__} has no at")
    if not isinstance(x, Tensor):
        raise TypeError("the target is not a tensor")
    _core._update_at(ufunc.__name__, x, index, values)


_METHODS: dict[str, _Function] = {
    "__call__": _call,
    "outer": _outer,
    "reduce": _reduce,
    "accumulate": _accumulate,
    "at": _at,
}


def call_ufunc(
    ufunc: np.ufunc,
    method: str,
    inputs: tuple[Any, ...],
    keywords: dict[str, Any],
    counterpart: _Function | None,
) -> Any:
    """Run a ufunc call that is more than a plain call of one of our operators."""
    outputs = keywords.get("out", ())
    # Another library's array may know what to do with a tensor.
    known = (None, np.ndarray.__array_ufunc__, Tensor.__array_ufunc__)
    if any(getattr(type(x), "__array_ufunc__", None) not in known for x in inputs + outputs):
        return NotImplemented

    function, failure = counterpart or _find(ufunc), None
    has_our_output = len(outputs) == 1 and isinstance(outputs[0], Tensor)
    if function and method in _METHODS and (has_our_output or not outputs):
        options = keywords | {"out": outputs[0]} if outputs else keywords
        try:
            return _METHODS[method](ufunc, function, *inputs, **options)
        except TypeError as error:
            failure = str(error)
    refuse_gpu(ufunc.__name__, (inputs, *keywords.values()), failure)

    result = call_in_numpy(getattr(ufunc, method), inputs, keywords)
    if len(outputs) < 2:
        return outputs[0] if outputs else result
    return tuple(
        new if given is None else given for given, new in zip(outputs, result, strict=True)
    )
