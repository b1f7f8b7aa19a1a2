"""Runs NumPy's installed tests of its numeric functions, with tinycuda in NumPy's place.

    python -m tools.numpy_suite [linalg einsum ...] [-- pytest's options]

The test files build arrays of objects as they load, so the swap comes after collection. It covers
the modules' globals, the classes' attributes and the tests' parameters.
"""

import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy
import pytest

FILES = {
    name: f"{folder}/tests/test_{name}.py"
    for folder, names in {
        "_core": "numeric einsum indexing",
        "lib": "arraypad arraysetops function_base histograms index_tricks nanfunctions packbits "
        "polynomial shape_base stride_tricks twodim_base type_check ufunclike",
        "linalg": "linalg",
        "fft": "pocketfft helper",
    }.items()
    for name in names.split()
}
SUBMODULES = ("testing", "lib.stride_tricks", "random", "fft", "linalg", "polynomial.polynomial")


def _absent(name: str) -> Any:
    def fail(*args: object, **kwargs: object) -> None:
        raise AttributeError(f"tinycuda has no {name}")

    return fail


def _counterparts() -> dict[int, Any]:
    """By the identity of NumPy's object. What we lack fails, and is not left to NumPy."""
    table: dict[int, Any] = {}
    for suffix in (*(f".{name}" for name in SUBMODULES), ""):
        theirs = import_module(f"numpy{suffix}")
        try:
            ours = table[id(theirs)] = import_module(f"tinycuda{suffix}")
        except ImportError:
            ours = None
        for name in getattr(theirs, "__all__", ("as_strided", "sliding_window_view")):
            value = getattr(theirs, name)
            is_scalar_type = isinstance(value, type) and issubclass(value, numpy.generic)
            if (callable(value) and not is_scalar_type) or name in ("r_", "c_", "mgrid", "ogrid"):
                table[id(value)] = getattr(ours, name) if hasattr(ours, name) else _absent(name)
    return table


def _swapped(value: Any, table: dict[int, Any]) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_swapped(item, table) for item in value)
    if type(value) is dict:
        return {_swapped(key, table): _swapped(item, table) for key, item in value.items()}
    return table.get(id(value), value)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    table = _counterparts()
    classes = {base for item in items if item.cls for base in item.cls.__mro__[:-1]}
    for owner in {item.module for item in items} | classes:
        for name, value in list(vars(owner).items()):
            swapped = value if name.startswith(("__", "@", "pytest")) else _swapped(value, table)
            if swapped is not value:
                is_method = isinstance(owner, type) and callable(swapped)
                setattr(owner, name, staticmethod(swapped) if is_method else swapped)
    for item in items:
        if hasattr(item, "callspec"):
            item.callspec.params.update(_swapped(item.callspec.params, table))


def main(arguments: list[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    root = Path(numpy.__file__).parent
    files = [str(root / FILES[name]) for name in arguments[:split] or FILES]
    with tempfile.NamedTemporaryFile(suffix=".ini") as no_settings:
        options = ["-c", no_settings.name, f"--rootdir={root}", "-p", "no:cacheprovider"]
        options += ["-p", "tools.numpy_suite", "-m", "not slow", "-q"]
        return pytest.main([*files, *options, *arguments[split + 1 :]])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
