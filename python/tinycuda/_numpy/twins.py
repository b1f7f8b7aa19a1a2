"""tinycuda's counterparts of NumPy's functions, held to what NumPy would give.

Each adapter takes the twin and then the call's arguments.
"""

import operator
import warnings
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._core import NotSupportedError, Tensor
from tinycuda._numpy import layouts
from tinycuda._numpy.engine import state
from tinycuda._numpy.layouts import Function


def _on_device(twin: Function, /, *args: Any, **kwargs: Any) -> Any:
    return twin(*args, **{"device": state.device, **kwargs})


def _refusing(is_refused: Callable[[Tensor], bool], reason: str) -> Function:
    def adapter(twin: Function, /, *args: Any, **kwargs: Any) -> Any:
        for x in (*args, *kwargs.values()):
            if isinstance(x, Tensor) and is_refused(x):
                raise NotSupportedError(reason)
        return twin(*args, **kwargs)

    return adapter


def _without_ties(
    twin: Function, /, a: Any, axis: Any = -1, kind: Any = None, *args: Any, **kwargs: Any
) -> Any:
    places = twin(a, axis, kind, *args, **kwargs)
    if kind not in ("stable", "mergesort") and not kwargs.get("stable"):
        values = import_module("tinycuda").take_along_axis(a, places, axis)
        values = _core.moveaxis(values, axis or 0, 0)
        if not (values[:-1] < values[1:]).all():
            raise NotSupportedError('NumPy has its own order for ties, except with kind="stable"')
    return places


def _warning_of_nan(message: str) -> Function:
    """Without infinities, a NaN in the result means that a slice had too few numbers."""

    def adapter(twin: Function, /, a: Any, *args: Any, **kwargs: Any) -> Any:
        result = twin(a, *args, **kwargs)
        if _core.isnan(result).any() and not _core.isinf(a).any():
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return result

    return adapter


def _named_as(example: Callable[[], Any]) -> Function:
    """The class of a named tuple shows in prints and pickles. NumPy does not export them."""
    find_class = cache(lambda: type(example()))

    def adapter(twin: Function, /, *args: Any, **kwargs: Any) -> Any:
        result = twin(*args, **kwargs)
        return find_class()(*result) if isinstance(result, tuple) else result

    return adapter


def _row_major(twin: Function, /, *args: Any, **kwargs: Any) -> Any:
    """cuSOLVER's results lie by columns."""
    result = twin(*args, **kwargs)
    if not isinstance(result, tuple):
        return _core.ascontiguousarray(result)
    # The raw form of qr lies by columns in NumPy too.
    return (
        result
        if "raw" in (*args[1:], *kwargs.values())
        else (*map(_core.ascontiguousarray, result),)
    )


def _conjugate_method(twin: Function, /, x: Any, *args: Any) -> Any:
    return twin(x, *args) if args or x.dtype.kind == "c" else x


def _matrix_power(twin: Function, /, a: Any, n: Any) -> Any:
    result = twin(a, n)
    return a if n == 1 and isinstance(a, Tensor) else result


def _squeeze(twin: Function, /, a: Any, axis: Any = None) -> Any:
    result = twin(a, axis)
    return a if isinstance(a, Tensor) and result.ndim == a.ndim else result


def _imag(twin: Function, /, val: Any) -> Any:
    if not isinstance(val, Tensor) or val.dtype.kind == "c":
        return twin(val)
    zeros = _core.zeros_like(val, order="A")
    zeros.setflags(write=False)
    return zeros


def _meshgrid(twin: Function, /, *axes: Any, **kwargs: Any) -> Any:
    if not kwargs.get("copy", True) and not kwargs.get("sparse"):
        raise NotSupportedError("NumPy's grids with copy=False are writeable")
    return twin(*axes, **kwargs)


_SCANS = "cumsum cumprod cumulative_sum cumulative_prod nancumsum nancumprod"
_QUANTILES = "percentile quantile nanpercentile nanquantile"
_SOLVERS = "solve cholesky det slogdet inv qr eigvalsh svdvals pinv lstsq matrix_rank"
_TRANSFORMS = "fft ifft rfft irfft hfft ihfft fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn"

# By the last part of a function's name, from the innermost to the outermost.
_ADAPTERS: dict[str, Function] = {
    "zeros ones empty full eye identity tri arange linspace indices": _on_device,
    "argsort": _without_ties,
    "matrix_power": _matrix_power,
    "squeeze": _squeeze,
    "imag": _imag,
    "meshgrid": _meshgrid,
    "cholesky inv solve qr": _row_major,
    "qr": _named_as(lambda: np.linalg.qr([[1.0]])),
    "slogdet": _named_as(lambda: np.linalg.slogdet([[1.0]])),
    "unique_counts": _named_as(lambda: np.unique_counts([1])),
    "argsort argmax argmin take choose select tensordot": layouts.in_c_order,
    f"sort accumulate {_TRANSFORMS}": layouts.like_input,
    f"round around pow {_QUANTILES}": _refusing(
        lambda x: x.dtype.kind == "b", "NumPy has its own rules for booleans"
    ),
    "reciprocal": _refusing(
        lambda x: x.dtype.kind in "biu", "the integer reciprocal of 0 depends on the processor"
    ),
    f"{_SCANS} accumulate {_SOLVERS} matrix_power norm {_TRANSFORMS}": _refusing(
        lambda x: x.dtype.char == "e", "the device would work in more than float16's precision"
    ),
    "correlate fftn ifftn fftshift ifftshift histogram2d tensordot median nanmedian nanmean "
    "nanvar nanstd imag": _refusing(
        lambda x: x.ndim == 0, "NumPy has its own rules for 0-d arrays"
    ),
    # Outermost, so that a warning names the line of the script.
    "nanmax nanmin nanmedian nanpercentile nanquantile": _warning_of_nan(
        "All-NaN slice encountered"
    ),
    "nanmean": _warning_of_nan("Mean of empty slice"),
    "nanvar nanstd": _warning_of_nan("Degrees of freedom <= 0 for slice."),
}
_JOINS = ("concatenate", "stack", "hstack", "vstack", "dstack", "column_stack")


def adapted(name: str, twin: Any) -> Any:
    for names, adapter in _ADAPTERS.items():
        if name.rpartition(".")[2] in names.split():
            twin = partial(adapter, twin)
    return partial(layouts.as_joined, name, twin) if name in _JOINS else twin


def of_function(name: str) -> Any:
    """None if there is none."""
    if name.startswith("arctan2.reduce"):
        return None  # with AVX-512, NumPy's is not the fold that ours is
    try:
        return adapted(name, operator.attrgetter(name)(import_module("tinycuda")))
    except AttributeError:
        return None


def of_method(name: str) -> Any:
    if name in ("conj", "conjugate"):
        return partial(_conjugate_method, getattr(Tensor, name))
    twin = getattr(Tensor, name, None)
    return twin if twin is None or name == "sort" else adapted(name, twin)
