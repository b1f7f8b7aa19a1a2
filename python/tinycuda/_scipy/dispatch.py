"""Sends a call to our own code on a GPU, and to SciPy on the CPU."""

import functools
import inspect
import re
from collections.abc import Callable, Iterable
from importlib import import_module
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

import numpy as np

from tinycuda import _core
from tinycuda._common.composing import check_computes
from tinycuda._core import Device, Tensor
from tinycuda._gradients.levels import is_traced, locate, open_levels, this_thread
from tinycuda._runtime.host_memory import making_room

_P = ParamSpec("_P")
_R = TypeVar("_R")

_LONGEST_RANGE = 2**24
_OUTPUTS = ("output", "out", "distances", "indices")  # the arguments that SciPy writes to

# The kinds of device that run our own code. The tests add "cpu", and emulate the kernels.
own_device_types = {"cuda"}


def scipy_module(name: str) -> ModuleType:
    """Such as "signal.windows"."""
    try:
        return import_module(f"scipy.{name}")
    except ImportError as error:
        raise ImportError(
            f"this needs scipy.{name}; install SciPy with `pip install 'tinycuda[scipy]'`"
        ) from error


def runs_own_code(device: Device) -> bool:
    return device.type in own_device_types


def has_traced(values: Iterable[Any]) -> bool:
    """`is_traced`, which also looks into lists and tuples."""
    return bool(open_levels) and any(
        has_traced(x[: _core._MAX_DIMS]) if type(x) in (list, tuple) else is_traced(x)
        for x in values
    )


def needs_rules(x: Tensor, *others: Any) -> bool:
    """Whether a kernel cannot serve: something is traced, or has brought the call to the CPU."""
    return not runs_own_code(x.device) or is_traced(x, *others)


def no_rule(name: str, case: str = "") -> RuntimeError:
    return RuntimeError(
        f"grad: {name} has no gradient rule{case and ' for ' + case}, and got a traced tensor "
        "(one that depends on an argument being differentiated); give it a rule with custom_vjp, "
        "or make the tensor a constant with stop_gradient"
    )


def _devices(values: Iterable[Any]) -> Iterable[Device]:
    for value in values:
        if type(value) in (list, tuple):
            # A long list holds numbers.
            yield from _devices(value[: _core._MAX_DIMS])
        elif isinstance(device := getattr(value, "device", None), Device):
            yield device


def device_of(*values: Any) -> Device:
    """A GPU if any of the tensors is on one. Without tensors, the default device."""
    found = None
    for found in _devices(values):
        if found.type != "cpu":
            break
    return found or _core.get_default_device()


def _is_in_derivative() -> bool:
    return bool(open_levels) and bool(this_thread.levels or this_thread.paused)


def on_host(value: Any) -> Any:
    """With arrays in the place of tensors. For small arguments: it waits for a GPU."""
    if isinstance(value, Tensor):
        # Lending writable memory counts as a write, and a gradient may still need the values.
        copies = value.is_cuda or (_is_in_derivative() and not locate(value).is_readonly)
        array = value.numpy() if copies else np.asarray(value)
        return array if array.ndim else array[()]
    return type(value)(map(on_host, value)) if type(value) in (list, tuple) else value


def _as_tensors(value: Any, given: dict[int, Tensor]) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind != "O":
        return given[id(value)] if id(value) in given else _core.array(value, device="cpu")
    if type(value) is dict:
        return {key: _as_tensors(item, given) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_as_tensors(item, given) for item in value)
    return value


def _check_lengths(name: str, values: Iterable[Any]) -> None:
    """SciPy, and our own code too, would make a list of an iterator or a range, however long."""
    for value in values:
        if hasattr(value, "__next__") or (type(value) is range and value[_LONGEST_RANGE:]):
            raise TypeError(f"{name}: expected an array or a short sequence, not {value!r}")


def in_scipy(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """SciPy works on the memory of CPU tensors. Its new arrays are copied, so that they fuse."""
    return _in_scipy(function, args, kwargs, ())


def _in_scipy(
    function: Callable[..., Any], args: Any, kwargs: dict[str, Any], outputs: Iterable[Tensor]
) -> Any:
    name = getattr(function, "__name__", type(function).__name__)
    _check_lengths(name, (*args, *kwargs.values()))
    given: dict[int, Tensor] = {}
    # SciPy may ask whether two arguments are one.
    arrays: dict[int, Any] = {id(x): np.asarray(x) for x in outputs}

    def lend(value: Any) -> Any:
        if isinstance(value, Tensor):
            check_computes(name, value)
        array = arrays.setdefault(id(value), on_host(value))
        if isinstance(array, np.ndarray) and isinstance(value, Tensor):
            given[id(array)] = value
        return array

    args, kwargs = tuple(map(lend, args)), {key: lend(x) for key, x in kwargs.items()}
    try:
        result = making_room(function)(*args, **kwargs)
    except Exception as error:
        # Each of f2py's modules has an exception of its own, which nobody can name to catch it.
        if type(error).__name__ == "error" or isinstance(error, AttributeError):
            raise TypeError(f"{name}: SciPy cannot take these arguments: {error}") from error
        raise
    if isinstance(result, np.generic):
        return _core._as_scalar(_core.array(result, device="cpu"))
    return _as_tensors(result, given)


def _outputs(own: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> list[Tensor]:
    named = dict(zip(inspect.signature(own).parameters, args, strict=False)) | kwargs
    return [x for name in _OUTPUTS if isinstance(x := named.get(name), Tensor)]


def _dispatching(own: Callable[_P, _R], has_rules: bool) -> Callable[_P, _R]:
    module = re.sub(r"^tinycuda\.|\._.*", "", own.__module__)

    @functools.wraps(own)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> Any:
        values = *args, *kwargs.values()
        if runs_own_code(device_of(*values)) or (has_rules and has_traced(values)):
            _check_lengths(own.__name__, values)
            return own(*args, **kwargs)
        outputs = _outputs(own, args, kwargs) if _is_in_derivative() else ()
        return _in_scipy(getattr(scipy_module(module), own.__name__), args, kwargs, outputs)

    # Errors name the outermost function of ours that is running.
    named: Any = call
    named.__code__ = named.__code__.replace(co_name=own.__name__, co_qualname=own.__name__)
    return call


def like_scipy(own: Callable[_P, _R]) -> Callable[_P, _R]:
    """For a function in a private module of, say, tinycuda.ndimage, that SciPy's has too."""
    return _dispatching(own, False)


def differentiable_like_scipy(own: Callable[_P, _R]) -> Callable[_P, _R]:
    """Traced tensors run its body on the CPU too, so each of its kernels asks `needs_rules`."""
    return _dispatching(own, True)
