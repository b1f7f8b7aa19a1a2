"""The names by which pickles refer to functions and classes.

pickle stores an object's `__module__` and name. `publish` makes that module the public one, so that
private modules are free to change. The first release stored the private ones: a name in any of
those is looked up in the public namespace, whether or not the module still exists.
"""

import sys
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any

# What the first release's pickles can name: a package, its public namespace, and its modules.
_RELEASED_PACKAGES = (
    ("tinycuda", "tinycuda", "_printing"),
    (
        "tinycuda._functions",
        "tinycuda",
        "arithmetic averages binning closeness creation diagonals dtypes einsum grids indexing "
        "manipulation nan padding products quantiles scans sets sorting stacking windows",
    ),
    ("tinycuda._gradients", "tinycuda", "custom transform"),
    ("tinycuda._interop", "tinycuda", "files footprint inspection numpy_functions sharing"),
    ("tinycuda._kernels", "tinycuda", "intrinsics launch"),
    ("tinycuda._runtime", "tinycuda", "graphs precision profiles waiting"),
    ("tinycuda._runtime", "tinycuda.cuda", "streams"),
    ("tinycuda.fft", "tinycuda.fft", "_frequencies _transforms"),
    (
        "tinycuda.linalg",
        "tinycuda.linalg",
        "_decompositions _equations _least_squares _norms _products",
    ),
    (
        "tinycuda.nn",
        "tinycuda.nn",
        "_activations _attention _classes _convolution _linear _low_precision _normalization "
        "_pooling",
    ),
    ("tinycuda.optim", "tinycuda.optim", "_optimisers"),
    ("tinycuda.random", "tinycuda.random", "_generator"),
    ("tinycuda.sparse", "tinycuda.sparse", "_csr"),
)
_NAMESPACE_OF = {
    f"{package}.{module}": namespace
    for package, namespace, modules in _RELEASED_PACKAGES
    for module in modules.split()
}

# Where to find what those pickles name and no public namespace has under that name.
_ELSEWHERE = {
    "DenseGrid": "tinycuda:mgrid.__class__",
    "FloatInfo": "tinycuda._functions.results:FloatInfo",
    "OpenGrid": "tinycuda:ogrid.__class__",
    "TopK": "tinycuda._functions.results:TopK",
    "UniqueAll": "tinycuda._functions.results:UniqueAll",
    "UniqueCounts": "tinycuda._functions.results:UniqueCounts",
    "UniqueInverse": "tinycuda._functions.results:UniqueInverse",
    "__array_namespace_info__": "tinycuda:__array_namespace_info__",
    "_array_function": "tinycuda:Tensor.__array_function__",
    "_sizeof": "tinycuda:Tensor.__sizeof__",
    "array_namespace": "tinycuda:Tensor.__array_namespace__",
    "sort_in_place": "tinycuda:Tensor.sort",
    "to_format": "tinycuda:Tensor.__format__",
    "to_repr": "tinycuda:Tensor.__repr__",
    "to_rounded": "tinycuda:Tensor.__round__",
    "to_str": "tinycuda:Tensor.__str__",
}


def _find_released(module: str, name: str) -> Any:
    if name in _ELSEWHERE:
        from pkgutil import resolve_name

        return resolve_name(_ELSEWHERE[name])
    namespace = import_module(_NAMESPACE_OF[module])
    # Python itself asks for names like __path__. A namespace has no list until it has loaded.
    if not name.startswith("_") and name in getattr(namespace, "__all__", ()):
        return getattr(namespace, name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def _forward_missing_names(module: ModuleType) -> None:
    vars(module).setdefault("__getattr__", partial(_find_released, module.__name__))


class _ReleasedModules:
    """The finder and loader of those modules that no longer exist. Python asks it last."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        loader: Any = self  # importlib.abc is slow to import
        return ModuleSpec(name, loader) if name in _NAMESPACE_OF else None

    def create_module(self, spec: ModuleSpec) -> None:
        """None asks for a plain module."""

    def exec_module(self, module: ModuleType) -> None:
        _forward_missing_names(module)


def install() -> None:
    sys.meta_path.append(_ReleasedModules())


def publish(namespace: dict[str, Any]) -> None:
    """A public module calls this with its globals, once it has imported its contents."""
    for name, value in list(namespace.items()):
        is_public = not name.startswith("_") or name.endswith("__")
        if is_public and isinstance(value, FunctionType | type) and value.__name__ == name:
            home = value.__module__
            if home.startswith("tinycuda.") and "._" in home and home != "tinycuda._core":
                value.__module__ = namespace["__name__"]
    for name in _NAMESPACE_OF:
        if module := sys.modules.get(name):
            _forward_missing_names(module)
