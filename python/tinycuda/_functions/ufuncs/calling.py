"""Calls of a ufunc with keywords, and `outer`. Plain calls stay in C."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import read_axes, read_axis, read_tensors
from tinycuda._common.composing import cast, check_cast
from tinycuda._core import Tensor, ufunc
from tinycuda._functions.ufuncs.loops import cast_for_loop, is_weak


def operand_tensors(name: str, inputs: Sequence[Any], *beside: Any) -> list[Tensor]:
    """The inputs as tensors on one device. A weak number has only a stand-in of its kind."""
    others = [x for x in beside if isinstance(x, Tensor)]
    values = [type(x)() if is_weak(x) else x for x in inputs]
    return read_tensors(name, *values, *others)[: len(inputs)]


def read_mask(name: str, where: Any, beside: Tensor) -> Tensor:
    _, mask = read_tensors(name, beside, where)
    if mask.dtype != bool and isinstance(where, Tensor | np.ndarray):
        raise TypeError(f"{name}: where must be of dtype bool, not {mask.dtype}")
    return cast(mask, bool)


def store(result: Tensor, out: Tensor) -> Tensor:
    # Unlike assignment, an operator refuses another device and extra axes.
    converted = cast(result, out.dtype)
    return _core.where(True, converted, converted, out)


def _read_outputs(function: ufunc, positional: tuple[Any, ...], out: Any) -> tuple[Any, ...]:
    name, nout = function.__name__, function.nout
    if positional and out is not None:
        raise TypeError(f"{name}() got multiple values for argument 'out'")
    if len(positional) == 1 and isinstance(positional[0], tuple):
        out = positional[0]
    if out is None or out is ...:
        outputs = positional + (None,) * (nout - len(positional))
    else:
        outputs = out if isinstance(out, tuple) else (out,)
    if len(outputs) != nout:
        raise ValueError(f"{name}: out must have {nout} entries, not {len(outputs)}")
    for each in outputs:
        if each is not None and not isinstance(each, Tensor | np.ndarray):
            raise TypeError(f"{name}: expected a Tensor for out, got {type(each).__name__}")
    return outputs


def _in_order(name: str, result: Tensor, order: Any, inputs: Sequence[Tensor]) -> Tensor:
    letter: Any = "K" if order is None else str(order).upper()
    if letter not in ("A", "C", "F", "K"):
        raise ValueError(f"{name}: order must be 'C', 'F', 'A' or 'K', not {order!r}")
    if letter == "A":
        letter = "F" if all(x.flags.f_contiguous for x in inputs) else "C"
    return result if letter == "K" or result.flags[letter] else result.copy(letter)


def _on_core_axes(
    function: ufunc, a: Tensor, b: Tensor, axes: Any = None, axis: Any = None, keepdims: Any = False
) -> Tensor:
    """Moves the axes that a generalized ufunc is to work on to the end, and its result's back."""
    name = function.__name__
    if name != "vecdot" and (axis is not None or keepdims):
        raise TypeError(f"{name}: axis and keepdims need inputs of one core axis; give axes")
    if axis is not None and axes is not None:
        raise TypeError(f"{name}: give axis or axes, not both")
    if axes is None:
        if name != "vecdot":
            return function(a, b)
        axes = [-1 if axis is None else axis] * (3 if keepdims else 2)
    if not isinstance(axes, list) or len(axes) not in (2, 3):
        raise TypeError(f"{name}: axes must be a list with an entry for each operand")
    moved = []
    for x, entry in zip((a, b), axes, strict=False):
        chosen = read_axes(name, entry, x.ndim)
        moved.append(_core.moveaxis(x, chosen, list(range(-len(chosen), 0))))
    result = function(*moved)
    if keepdims:
        return _core.expand_dims(
            result, read_axis(name, axes[2] if axes[2:] else -1, result.ndim + 1)
        )
    chosen = read_axes(name, axes[2] if axes[2:] else (), result.ndim)
    return _core.moveaxis(result, list(range(-len(chosen), 0)), chosen) if chosen else result


def call(
    function: ufunc,
    /,
    *args: Any,
    out: Any = None,
    where: Any = True,
    casting: str = "same_kind",
    order: Any = "K",
    dtype: Any = None,
    subok: bool = True,
    signature: Any = None,
    **core: Any,
) -> Any:
    name, nin = function.__name__, function.nin
    if not nin <= len(args) <= function.nargs:
        raise TypeError(
            f"{name}() takes {nin} to {function.nargs} positional arguments ({len(args)} given)"
        )
    allowed = ("axes", "axis", "keepdims") if function.signature else ()
    unknown = [key for key in core if key not in allowed]
    if unknown or (function.signature and where is not True):
        raise TypeError(f"{name}() got an unexpected keyword argument {[*unknown, 'where'][0]!r}")
    if dtype is not None:
        if signature is not None:
            raise TypeError(f"{name}: give signature or dtype, not both")
        signature = (None,) * nin + (_core.result_type(dtype),) * function.nout

    inputs, given = args[:nin], _read_outputs(function, args[nin:], out)
    tensors = operand_tensors(name, inputs, *given, where)
    device = tensors[0].device
    # A NumPy array receives a copy of what is computed on the inputs' device.
    outputs = [_core.array(x, device=device) if isinstance(x, np.ndarray) else x for x in given]
    operands: list[Any] = [x if is_weak(x) else t for x, t in zip(inputs, tensors, strict=True)]
    if signature is not None or casting != "same_kind":
        looped = cast_for_loop(function, inputs, tensors, outputs, signature, casting)
        operands = operands if signature is None else looped
    if not any(isinstance(x, Tensor) for x in operands):
        operands[0] = _core.asarray(operands[0], _core.result_type(*operands), device=device)

    mask = None if where is True else read_mask(name, where, tensors[0])
    if mask is not None and name == "pow":  # a negative exponent raises only where it is used
        operands[1] = _core.where(mask, operands[1], _core.result_type(*operands).type(0))
    if (
        function._takes_out
        and outputs[0] is not None
        and mask is None
        and casting == "same_kind"
        and not core
    ):
        results: list[Any] = [function(*operands, outputs[0])]
    else:
        computed = _on_core_axes(function, *operands, **core) if core else function(*operands)
        results = list(computed) if isinstance(computed, tuple) else [computed]
        shapes = [x.shape for x in outputs if x is not None]
        for i, target in enumerate(outputs):
            if target is None and shapes:  # the inputs broadcast to the other output
                results[i] = _core.broadcast_to(results[i], shapes[0]).copy()
            results[i] = _finish(function, results[i], target, mask, casting)
            if target is None:
                results[i] = _in_order(name, results[i], order, tensors)
    for i, array in enumerate(given):
        if isinstance(array, np.ndarray):
            np.copyto(array, results[i].numpy())
            results[i] = array
    if out is ...:
        results = [_core.array(x) if x.ndim == 0 else x for x in results]
    return results[0] if function.nout == 1 else tuple(results)


def _finish(
    function: ufunc, result: Tensor, out: Tensor | None, mask: Tensor | None, casting: str
) -> Tensor:
    name = function.__name__
    if out is None:
        return result if mask is None else _core._as_scalar(_core.where(mask, result, result))
    check_cast(name, result.dtype, out.dtype, casting)
    if function.signature and out.shape != result.shape:
        raise ValueError(f"{name}: out must have shape {result.shape}, not {out.shape}")
    return store(result if mask is None else _core.where(mask, cast(result, out.dtype), out), out)


def check_binary(function: ufunc, method: str) -> str:
    """Gives the name for messages."""
    name = f"{function.__name__}.{method}"
    if function.signature:
        raise (TypeError if method == "outer" else RuntimeError)(
            f"{name} is not defined for a generalized ufunc"
        )
    if function.nin != 2 or (function.nout != 1 and method != "outer"):
        raise ValueError(f"{name} needs a function of two inputs and one output")
    return name


def outer(function: ufunc, A: Any, B: Any, /, **keywords: Any) -> Any:
    """Apply the function to every pair of elements. The result has the shape of A, then of B."""
    a, b = read_tensors(check_binary(function, "outer"), A, B)
    return function(a[..., *[None] * b.ndim] if a.ndim else a, b, **keywords)


def clip_with_keywords(
    x: Any, low: Any, high: Any, out: Any, where: Any, casting: Any, order: Any, dtype: Any
) -> Any:
    """`clip` with a ufunc's keywords. Those that were not given are None."""
    keywords = {"casting": casting or "same_kind", "order": order, "dtype": dtype}
    x = read_tensors("clip", x, *([] if out is None else [out]))[0]
    last: Callable[..., Any] = _core.maximum
    if dtype is None:
        x = bound = _core.clip(x, low, high)
    elif high is None:
        bound = x if low is None else low
    else:
        x = x if low is None else _core.maximum(x, low, **keywords)
        last, bound = _core.minimum, high
    return last(x, bound, out=out, where=True if where is None else where, **keywords)
