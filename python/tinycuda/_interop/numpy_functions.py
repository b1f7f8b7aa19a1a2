"""NumPy's functions on tensors, which run as ours of the same names."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np

import tinycuda
from tinycuda import _core
from tinycuda._common.methods import add_methods
from tinycuda._core import Tensor
from tinycuda._interop.numpy_fallback import call_in_numpy, refuse_gpu

_Function: TypeAlias = Callable[..., Any]

# These packages mix what they are given with NumPy's arrays, and so read values on the host.
_READERS = ("matplotlib.", "mpl_toolkits.", "numpy.testing.")
# These may be given pipes, and names that would mean another format to our own.
_WRITERS = {np.save, np.savez, np.savez_compressed}
# Of the modules that NumPy's functions name, those that we have too.
_MODULES = {"numpy.fft", "numpy.linalg", "numpy.lib.stride_tricks", "numpy.polynomial.polynomial"}


def _find(func: _Function) -> _Function | None:
    module = func.__module__
    if module == "numpy":
        return getattr(tinycuda, func.__name__, None)
    if module == "numpy.lib.scimath":
        return getattr(tinycuda.emath, func.__name__, None)
    if module in _MODULES:
        return getattr(import_module(module.replace("numpy", "tinycuda")), func.__name__, None)
    return None


def _array_function(
    self: Tensor,
    func: _Function,
    types: Sequence[type],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    """Run a NumPy function as ours of the same name.

    Where we have none, or it does not support the call, NumPy takes CPU tensors as arrays, and CUDA
    tensors raise NotSupportedError.
    """
    known = (_array_function, np.ndarray.__array_function__)
    if any(kind.__array_function__ not in known for kind in types):  # type: ignore[attr-defined]
        return NotImplemented
    caller = sys._getframe().f_back
    if func in _WRITERS or (caller and str(caller.f_globals.get("__name__")).startswith(_READERS)):
        return call_in_numpy(func, args, kwargs)

    function, failure = _find(func), None
    if function:
        # Wrappers pass NumPy's mark for a missing argument on.
        options = {key: value for key, value in kwargs.items() if value is not np._NoValue}
        given = list(args)
        while given and given[-1] is np._NoValue:
            given.pop()
        # NumPy hands over the plain function only where `self` came as the argument `like`.
        if not hasattr(func, "_implementation") and options.get("device") is None:
            options["like"] = self
        try:
            return function(*given, **options)
        except _core.NotSupportedError as error:
            failure = str(error)

    refuse_gpu(func.__name__, (self, args, *kwargs.values()), failure)
    # Not `func`, which would come back here for a tensor inside some other container.
    result = call_in_numpy(getattr(func, "_implementation", func), args, kwargs)
    out = kwargs.get("out")
    return out if isinstance(out, Tensor) else result


def _array_wrap(
    self: Tensor, array: Any, context: Any = None, return_scalar: bool = False, /
) -> Tensor:
    """A NumPy array as a tensor on this one's device."""
    result = _core.asarray(array, device=self.device)
    return result[()] if return_scalar and result.ndim == 0 else result


# Dask picks the library for a product by the priority. It is above NumPy's and below wrappers'.
add_methods(__array_function__=_array_function, __array_priority__=1.0, __array_wrap__=_array_wrap)
