"""The two ways to run a checked kernel. `examples` are arguments like those that it will get."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tinycuda import _core, cuda
from tinycuda._core import Tensor
from tinycuda._kernels import intrinsics, ir
from tinycuda._kernels.to_cuda import entry_name, to_cuda
from tinycuda._kernels.to_python import to_python
from tinycuda._kernels.typesystem import INT, INT32, Array, Number

# Takes the extents of the index space, and the arguments.
Runner = Callable[[tuple[int, ...], Sequence[Any]], None]


def on_cpu(function: ir.Function, ndim: int, examples: Sequence[Any]) -> Runner:
    body = to_python(function)

    def unwrap(name: str, x: Any) -> Any:
        type_ = function.parameters[name]
        if isinstance(type_, Number):
            return type_.dtype.type(x)
        array = np.asarray(x)
        if name in function.written and not array.flags.writeable:
            raise ValueError(f"{function.source.name}: {name} is read-only; pass a copy")
        return array

    def run(extents: tuple[int, ...], args: Sequence[Any]) -> None:
        values = [*map(unwrap, function.parameters, args)]
        if 0 in extents:
            return
        axes = [np.arange(extent, dtype=np.int64) for extent in extents]
        running, outer = intrinsics.running, intrinsics.running.point
        try:
            with np.errstate(all="ignore"):
                for running.point in axes[0] if ndim == 1 else itertools.product(*axes):
                    body(*values)
        finally:
            running.point = outer

    return run


def on_gpu(function: ir.Function, ndim: int, examples: Sequence[Any]) -> Runner:
    pairs = list(zip(function.parameters.items(), examples, strict=True))
    narrow = frozenset(name for (name, type_), x in pairs if type_ == INT and INT32.holds(x))
    module = cuda.compile(to_cuda(function, ndim, narrow), ("--minimal",))
    entry = module[entry_name(function)]
    has_host_tensors = any(isinstance(x, Tensor) != isinstance(t, Array) for (_, t), x in pairs)

    def run(extents: tuple[int, ...], args: Sequence[Any]) -> None:
        if has_host_tensors:  # 0-d ones, which count as numbers
            args = [x.item() if isinstance(x, Tensor) and not x.is_cuda else x for x in args]
        if points := math.prod(extents):
            entry[-(-points // _core._BLOCK_THREADS), _core._BLOCK_THREADS](*args, *extents)

    return run
