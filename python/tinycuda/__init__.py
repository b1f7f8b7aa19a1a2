"""NumPy on the GPU, in a few megabytes of C."""

from typing import TYPE_CHECKING

from numpy import (
    bool as bool,
    bool_ as bool_,
    complex64 as complex64,
    complex128 as complex128,
    dtype as dtype,
    e as e,
    float16 as float16,
    float32 as float32,
    float64 as float64,
    inf as inf,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    intp as intp,
    nan as nan,
    newaxis as newaxis,
    pi as pi,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
)

from tinycuda import _core, _host, _pickling, cuda as cuda, fusion as fusion
from tinycuda._core import *  # noqa: F403
from tinycuda._functions import printing as _printing
from tinycuda._functions.creation.grids import indices as indices, mgrid as mgrid, ogrid as ogrid
from tinycuda._functions.creation.ranges import (
    arange as arange,
    eye as eye,
    identity as identity,
    linspace as linspace,
    logspace as logspace,
)
from tinycuda._functions.dtypes import (
    can_cast as can_cast,
    finfo as finfo,
    iinfo as iinfo,
    isdtype as isdtype,
)
from tinycuda._functions.indexing import diagonals as _diagonals, index_arrays as _index_arrays
from tinycuda._functions.indexing.diagonals import (
    diag as diag,
    diagonal as diagonal,
    trace as trace,
)
from tinycuda._functions.indexing.index_arrays import (
    argwhere as argwhere,
    bincount as bincount,
    flatnonzero as flatnonzero,
    nonzero as nonzero,
    put_along_axis as put_along_axis,
    repeat as repeat,
    take as take,
    take_along_axis as take_along_axis,
)
from tinycuda._functions.math import scans as _scans, ufunc_methods as _ufunc_methods
from tinycuda._functions.math.arithmetic import (
    angle as angle,
    count_nonzero as count_nonzero,
    deg2rad as deg2rad,
    diff as diff,
    fabs as fabs,
    rad2deg as rad2deg,
    rint as rint,
)
from tinycuda._functions.math.closeness import (
    allclose as allclose,
    array_equal as array_equal,
    isclose as isclose,
)
from tinycuda._functions.math.scans import (
    cumprod as cumprod,
    cumsum as cumsum,
    cumulative_prod as cumulative_prod,
    cumulative_sum as cumulative_sum,
)
from tinycuda._functions.numpy_names import *  # noqa: F403
from tinycuda._functions.products import contractions as _contractions
from tinycuda._functions.products.contractions import (
    dot as dot,
    inner as inner,
    outer as outer,
    tensordot as tensordot,
    vdot as vdot,
    vecdot as vecdot,
)
from tinycuda._functions.products.einsum import einsum as einsum
from tinycuda._functions.shapes.manipulation import (
    broadcast_arrays as broadcast_arrays,
    broadcast_shapes as broadcast_shapes,
    fliplr as fliplr,
    flipud as flipud,
    meshgrid as meshgrid,
    ndim as ndim,
    roll as roll,
    shape as shape,
    size as size,
    stack as stack,
    tile as tile,
    tril as tril,
    triu as triu,
    unstack as unstack,
)
from tinycuda._functions.shapes.padding import pad as pad
from tinycuda._functions.shapes.stacking import (
    array_split as array_split,
    atleast_1d as atleast_1d,
    atleast_2d as atleast_2d,
    atleast_3d as atleast_3d,
    column_stack as column_stack,
    hstack as hstack,
    split as split,
    vstack as vstack,
)
from tinycuda._functions.shapes.windows import (
    convolve as convolve,
    correlate as correlate,
    sliding_window_view as sliding_window_view,
)
from tinycuda._functions.sorting import ordering as _ordering
from tinycuda._functions.sorting.ordering import (
    argsort as argsort,
    searchsorted as searchsorted,
    sort as sort,
    top_k as top_k,
)
from tinycuda._functions.sorting.sets import (
    isin as isin,
    unique as unique,
    unique_all as unique_all,
    unique_counts as unique_counts,
    unique_inverse as unique_inverse,
    unique_values as unique_values,
)
from tinycuda._functions.statistics.averages import (
    average as average,
    corrcoef as corrcoef,
    cov as cov,
)
from tinycuda._functions.statistics.binning import (
    digitize as digitize,
    histogram as histogram,
    interp as interp,
)
from tinycuda._functions.statistics.nan import (
    nan_to_num as nan_to_num,
    nanmax as nanmax,
    nanmean as nanmean,
    nanmin as nanmin,
    nanstd as nanstd,
    nansum as nansum,
    nanvar as nanvar,
)
from tinycuda._functions.statistics.quantiles import (
    median as median,
    percentile as percentile,
    quantile as quantile,
)
from tinycuda._interop import (
    footprint as _footprint,
    inspection as _inspection,
    numpy_functions as _numpy_functions,
    pickled_names as _pickled_names,
    sharing as _sharing,
)
from tinycuda._interop.files import load as load, save as save
from tinycuda._interop.inspection import __array_namespace_info__ as __array_namespace_info__
from tinycuda._interop.sharing import from_dlpack as from_dlpack
from tinycuda._runtime.graphs import graph as graph
from tinycuda._runtime.precision import allow_tf32 as allow_tf32
from tinycuda._runtime.profiles import profile as profile
from tinycuda._runtime.waiting import forbid_sync as forbid_sync

__version__ = "0.1.0"
__array_api_version__ = _inspection.API_VERSIONS[-1]

_core._install_host(_host)
for _module in (
    _contractions,
    _diagonals,
    _footprint,
    _index_arrays,
    _inspection,
    _numpy_functions,
    _ordering,
    _pickling,
    _printing,
    _scans,
    _sharing,
):
    for _name, _method in _module.METHODS.items():
        setattr(_core.Tensor, _name, _method)
_ufunc_methods.install()
_pickled_names.install()
_pickled_names.publish(globals())

if TYPE_CHECKING:
    from ml_dtypes import (
        bfloat16 as bfloat16,
        float8_e4m3fn as float8_e4m3fn,
        float8_e5m2 as float8_e5m2,
    )

    from tinycuda import (
        fft as fft,
        linalg as linalg,
        nn as nn,
        optim as optim,
        random as random,
        sparse as sparse,
        special as special,
    )
    from tinycuda._gradients.custom import custom_vjp as custom_vjp, stop_gradient as stop_gradient
    from tinycuda._gradients.transform import grad as grad, value_and_grad as value_and_grad
    from tinycuda._kernels import atomic_add as atomic_add, index as index, kernel as kernel
else:
    del TYPE_CHECKING

    # Imported on first use. ml_dtypes alone takes several times as long as tinycuda does.
    _SUBMODULES = ("fft", "linalg", "nn", "optim", "random", "sparse", "special")
    _HOMES = {
        **dict.fromkeys(("bfloat16", "float8_e4m3fn", "float8_e5m2"), "ml_dtypes"),
        **dict.fromkeys(("atomic_add", "index", "kernel"), "tinycuda._kernels"),
        **dict.fromkeys(("custom_vjp", "stop_gradient"), "tinycuda._gradients.custom"),
        **dict.fromkeys(("grad", "value_and_grad"), "tinycuda._gradients.transform"),
    }
    _LAZY = (*_SUBMODULES, *_HOMES)

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module 'tinycuda' has no attribute {name!r}")
        from importlib import import_module

        if name in _HOMES:
            value = getattr(import_module(_HOMES[name]), name)
        else:
            value = import_module(f"tinycuda.{name}")
        globals()[name] = value
        _pickled_names.publish(globals())
        return value

    def __dir__():
        return sorted({*globals(), *__all__})

    __all__ = sorted(name for name in {*globals(), *_LAZY} if not name.startswith("_"))
