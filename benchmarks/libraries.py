"""One adapter for each library, at its best ordinary settings and with true float32.

Creating an adapter imports its library, so a process loads only the one that it measures.
"""

import functools
import importlib
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from benchmarks import expressions, jax_forms
from benchmarks.workloads import Array, Namespace, Workload, softmax

Program = Callable[..., Array]

COMMON_NAMES = (
    "abs",
    "arcsin",
    "argmax",
    "argmin",
    "clip",
    "concatenate",
    "cos",
    "exp",
    "fft",
    "floor",
    "linalg",
    "log",
    "max",
    "maximum",
    "mean",
    "meshgrid",
    "min",
    "roll",
    "sin",
    "sqrt",
    "stack",
    "sum",
    "tanh",
    "where",
    "zeros_like",
)


def namespace(module: Any, **own: Program) -> Namespace:
    return SimpleNamespace(**({name: getattr(module, name) for name in COMMON_NAMES} | own))


def numpys_functions(module: Any) -> dict[str, Any]:
    names = "add cross gradient histogram2d lexsort nanmedian partition polyval"
    return {name: getattr(module, name) for name in names.split()}


def numpys_idioms(module: Any) -> dict[str, Any]:
    """What PyTorch spells in other ways."""
    return {
        "astype": lambda x, dtype: x.astype(dtype),
        "cumsum_along": module.cumsum,
        "pad": module.pad,
        "running_maximum": lambda x, axis: module.maximum.accumulate(x, axis),
        "to_index": lambda x: x.astype(int),
    }


def added_with(add_at: Callable[..., object]) -> Program:
    def added_at(totals: Array, index: Array, values: Array) -> Array:
        add_at(totals := totals.copy(), index, values)
        return totals

    return added_at


def top_k_by_partition(module: Any) -> Program:
    return lambda x, k: module.sort(module.partition(x, -k)[..., -k:])[..., ::-1]


def csr_from(constructor: Program) -> Program:
    return lambda data, indices, indptr, shape: constructor((data, indices, indptr), shape)


def with_submodules(package: str) -> Any:
    for name in ("fft", "interpolate", "linalg", "ndimage", "signal", "sparse.linalg", "special"):
        importlib.import_module(f"{package}.{name}")
    return importlib.import_module(package)


def environment(folder: Path) -> dict[str, str]:
    """Settings that the libraries read on import. Every compiler starts with an empty cache."""
    caches = ("TINYCUDA", "TORCHINDUCTOR", "TRITON", "CUPY")
    return {f"{name}_CACHE_DIR": str(folder / name.lower()) for name in caches} | {
        "CUPY_TF32": "0",
        "TORCHINDUCTOR_COMPILE_THREADS": "1",  # no pool that runs on while others are timed
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }


class Library:
    title: str
    module: str
    first_result: str  # an expression for a NumPy array of `x + x`, computed on `device`
    version: str
    xp: Namespace

    def __init__(self, device: str) -> None:
        self.device = device

    def upload(self, array: Array) -> Array:
        """A copy of a NumPy array on the device."""
        raise NotImplementedError

    def download(self, array: Array) -> Array:
        return np.asarray(array)

    def arguments(self, workload: Workload, inputs: list[Array]) -> list[Any]:
        return workload.prepare(self.xp, *inputs) if workload.prepare else inputs

    @property
    def name(self) -> str:
        return next(name for name, kind in LIBRARIES.items() if kind is type(self))

    def bind(self, program: Program) -> Program:
        return functools.partial(program, self.xp)

    def finish(self, result: Array) -> None:
        """Waits until `result` has been computed."""

    def settings(self, workload: Workload) -> AbstractContextManager[object]:
        return nullcontext()

    def empty_cache(self) -> None:
        """Leaves the memory that it does not use to the other libraries' processes."""

    def reset_peak(self) -> None:
        """Lowers the peak to the bytes that are live now."""

    def peak_bytes(self) -> int | None:
        return None


class Tinycuda(Library):
    title = module = "tinycuda"
    first_result = "((y := tinycuda.asarray(x).to(device)) + y).numpy()"

    def __init__(self, device: str) -> None:
        import tinycuda as tc

        super().__init__(device)
        self.version = tc.__version__
        rng = tc.random.default_rng(0)
        own = {
            "added_at": added_with(tc.add_at),
            "top_k": lambda x, k: tc.top_k(x, k).values,
            "fft": tc.fft,
            "linalg": tc.linalg,
            "normal": lambda n: rng.standard_normal(n, tc.float32, device=device),
            "draw": lambda n: rng.random(n, tc.float32, device=device),
            "gamma": lambda shape, n: rng.standard_gamma(shape, n, device=device),
            "poisson": lambda lam, n: rng.poisson(lam, n, device=device),
            "csr": csr_from(tc.sparse.csr_array),
            "scipy": tc,
            "small": np.asarray,
            "upload": self.upload,
        }
        self.xp = SimpleNamespace(**(vars(tc) | numpys_functions(tc) | numpys_idioms(tc) | own))
        self.synchronize = tc.cuda.synchronize if device == "cuda" else tc.fusion.flush

    def upload(self, array: Array) -> Array:
        return self.xp.array(array, device=self.device)

    def download(self, array: Array) -> Array:
        return array.numpy()

    def finish(self, result: Array) -> None:
        self.synchronize()

    def settings(self, workload: Workload) -> AbstractContextManager[object]:
        return nullcontext() if workload.fusion else self.xp.fusion.mode("off")

    def reset_peak(self) -> None:
        if self.device == "cuda":
            self.xp._core._reset_peak(self.xp.Device(self.device))

    def peak_bytes(self) -> int | None:
        return self.xp.cuda.memory_stats()["peak_bytes"] if self.device == "cuda" else None


class NumPy(Library):
    title, module = "NumPy", "numpy"
    first_result = "x + x"

    def __init__(self, device: str) -> None:
        from scipy import sparse

        super().__init__(device)
        self.version = np.__version__
        self.xp = namespace(
            np,
            **numpys_functions(np),
            **numpys_idioms(np),
            draw=functools.partial(np.random.default_rng(0).random, dtype=np.float32),
            gamma=np.random.default_rng(0).standard_gamma,
            poisson=np.random.default_rng(0).poisson,
            normal=functools.partial(np.random.default_rng(0).standard_normal, dtype=np.float32),
            csr=csr_from(sparse.csr_array),
            scipy=with_submodules("scipy"),
            small=np.asarray,
            upload=self.upload,
            added_at=added_with(np.add.at),
            cumsum=np.cumsum,
            sort=np.sort,
            top_k=top_k_by_partition(np),
            ascontiguousarray=np.ascontiguousarray,
            relu=lambda x: np.maximum(x, 0),
            sigmoid=lambda x: 1 / (1 + np.exp(-x)),
            softmax=functools.partial(softmax, np),
        )

    def upload(self, array: Array) -> Array:
        return np.array(array)


class NumExpr(NumPy):
    title = module = "numexpr"

    def __init__(self, device: str) -> None:
        import numexpr

        super().__init__(device)
        self.evaluate, self.version = numexpr.evaluate, numexpr.__version__
        numexpr.set_num_threads(len(os.sched_getaffinity(0)))

    def bind(self, program: Program) -> Program:
        text, names, constants = expressions.as_text(program)

        def run(*arrays: Array) -> Array:
            numbers = {name: arrays[0].dtype.type(value) for name, value in constants.items()}
            return self.evaluate(text, dict(zip(names, arrays, strict=True)) | numbers)

        return run


class Torch(Library):
    title, module = "PyTorch", "torch"
    first_result = "((y := torch.from_numpy(x).to(device)) + y).cpu().numpy()"

    def __init__(self, device: str) -> None:
        import torch

        super().__init__(device)
        self.torch, self.version = torch, str(torch.__version__)
        torch.set_float32_matmul_precision("highest")

        def pad(x: Array, width: int, mode: str = "constant") -> Array:
            widths = (width,) * 2 * x.ndim
            if mode == "constant":
                return torch.nn.functional.pad(x, widths)
            return torch.nn.functional.pad(x[None], widths, {"edge": "replicate"}[mode])[0]

        self.xp = namespace(
            torch,
            astype=lambda x, dtype: x.to(dtype),
            cumsum_along=torch.cumsum,
            draw=lambda n: torch.rand(n, device=device),
            pad=pad,
            running_maximum=lambda x, axis: torch.cummax(x, axis).values,
            to_index=lambda x: x.long(),
            normal=lambda n: torch.randn(n, device=device),
            csr=lambda data, indices, indptr, shape: torch.sparse_csr_tensor(
                indptr, indices, data, shape
            ),
            added_at=lambda totals, index, values: totals.index_add(0, index, values),
            cumsum=lambda x: torch.cumsum(x, 0),
            sort=lambda x: torch.sort(x).values,
            top_k=lambda x, k: torch.topk(x, k).values,
            ascontiguousarray=lambda x: x.contiguous(),
            max=torch.amax,
            min=torch.amin,
            relu=torch.relu,
            sigmoid=torch.sigmoid,
            softmax=lambda x, axis=-1: torch.softmax(x, axis),
        )
        # Waiting on the stream spares the Python that torch.cuda.synchronize runs.
        self.stream = torch.cuda.current_stream() if device == "cuda" else None

    def upload(self, array: Array) -> Array:
        return self.torch.from_numpy(array).to(self.device, copy=True)

    def download(self, array: Array) -> Array:
        return (array.float() if array.dtype == self.torch.bfloat16 else array).cpu().numpy()

    def finish(self, result: Array) -> None:
        if self.stream is not None:
            self.stream.synchronize()

    def empty_cache(self) -> None:
        self.torch.cuda.empty_cache()

    def reset_peak(self) -> None:
        if self.device == "cuda":
            self.torch.cuda.reset_peak_memory_stats()

    def peak_bytes(self) -> int | None:
        return self.torch.cuda.max_memory_allocated() if self.device == "cuda" else None


class TorchCompile(Torch):
    title = "torch.compile"

    def bind(self, program: Program) -> Program:
        self.torch._dynamo.config.capture_dynamic_output_shape_ops = True
        # Dynamo caches by code object. Given one wrapper for all programs, it would reach its
        # limit of recompiles; `fullgraph` makes that, or any other retreat to eager, an error.
        return super().bind(self.torch.compile(program, dynamic=False, fullgraph=True))


class Triton(Torch):
    """Its kernels, on PyTorch's tensors."""

    title, module = "Triton", "triton"

    def __init__(self, device: str) -> None:
        import triton

        super().__init__(device)
        self.version = triton.__version__


class CuPy(Library):
    title, module = "CuPy", "cupy"
    first_result = "((y := cupy.asarray(x)) + y).get()"

    def __init__(self, device: str) -> None:
        import cupy
        from cupyx.scipy import sparse, special

        if device != "cuda":
            raise ValueError(f"CuPy runs only on cuda, not on {device}")
        super().__init__(device)
        self.cupy, self.version = cupy, cupy.__version__
        self.xp = namespace(
            cupy,
            **numpys_functions(cupy),
            **numpys_idioms(cupy),
            draw=lambda n: cupy.random.random(n, cupy.float32),
            gamma=cupy.random.default_rng(0).standard_gamma,
            poisson=cupy.random.default_rng(0).poisson,
            normal=lambda n: cupy.random.standard_normal(n, cupy.float32),
            csr=csr_from(sparse.csr_matrix),
            scipy=with_submodules("cupyx.scipy"),
            small=self.upload,
            upload=self.upload,
            added_at=added_with(cupy.add.at),
            cumsum=cupy.cumsum,
            sort=cupy.sort,
            top_k=top_k_by_partition(cupy),
            ascontiguousarray=cupy.ascontiguousarray,
            relu=lambda x: cupy.maximum(x, 0),
            sigmoid=special.expit,
            softmax=functools.partial(softmax, cupy),
        )
        self.stream = cupy.cuda.get_current_stream()

    def upload(self, array: Array) -> Array:
        return self.cupy.asarray(array)

    def download(self, array: Array) -> Array:
        return array.get()

    def finish(self, result: Array) -> None:
        self.stream.synchronize()

    def empty_cache(self) -> None:
        self.cupy.get_default_memory_pool().free_all_blocks()


class Jax(Library):
    title, module = "JAX", "jax"
    first_result = "numpy.asarray((y := jax.device_put(x, jax.devices(device)[0])) + y)"

    def __init__(self, device: str) -> None:
        import jax

        super().__init__(device)
        self.jax, self.version = jax, jax.__version__
        jax.config.update("jax_platforms", device)
        jax.config.update("jax_default_matmul_precision", "highest")
        self.xp = namespace(
            jax.numpy,
            **numpys_idioms(jax.numpy) | {"running_maximum": jax.lax.cummax},
            random=jax.random,
            added_at=lambda totals, index, values: totals.at[index].add(values),
            cumsum=jax.numpy.cumsum,
            sort=functools.partial(jax.numpy.sort, stable=False),
            top_k=lambda x, k: jax.lax.top_k(x, k)[0],
            ascontiguousarray=lambda x: x,  # every result of a jitted function is dense
            relu=jax.nn.relu,
            sigmoid=jax.nn.sigmoid,
            softmax=jax.nn.softmax,
        )

    def upload(self, array: Array) -> Array:
        with self.jax.enable_x64(array.dtype == np.float64):
            return self.jax.device_put(array)

    def settings(self, workload: Workload) -> AbstractContextManager[object]:
        """64 bits only where a row has them, since they would widen every index too."""
        return self.jax.enable_x64(any(spec.dtype == "float64" for spec in workload.inputs))

    def bind(self, program: Program) -> Program:
        compiled: Program = self.jax.jit(super().bind(jax_forms.FORMS.get(program, program)))
        return compiled

    def finish(self, result: Array) -> None:
        result.block_until_ready()


LIBRARIES: dict[str, type[Library]] = {
    "tinycuda": Tinycuda,
    "numpy": NumPy,
    "numexpr": NumExpr,
    "torch": Torch,
    "compile": TorchCompile,
    "triton": Triton,
    "cupy": CuPy,
    "jax": Jax,
}
PEERS = ("torch", "compile", "triton", "cupy", "jax")
COMPILING_PEERS = ("compile", "cupy", "jax")
