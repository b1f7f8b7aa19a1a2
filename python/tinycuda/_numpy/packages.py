"""Which code is the user's own, and which belongs to installed packages."""

import os
import sys

_INSTALLED = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep

# Packages that count as the user's wherever they are.
included: set[str] = set()


def is_included(name: str) -> bool:
    return any(name == package or name.startswith(package + ".") for package in included)


def is_installed(name: str, path: str) -> bool:
    return not _INSTALLED.isdisjoint(path.split(os.sep)) and not is_included(name)


def is_users(name: str, path: str) -> bool:
    if name.partition(".")[0] in ("tinycuda", "numpy"):
        return False
    return is_included(name) or not (is_installed(name, path) or path.startswith(_STANDARD_LIBRARY))


class _ForeignModules(dict[object, bool]):
    """By name: whether a module must be handed NumPy's own arrays."""

    def __missing__(self, name: object) -> bool:
        top = str(name).partition(".")[0]
        module = sys.modules.get(top)
        path = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
        is_ours = top in ("tinycuda", "__main__")
        return self.setdefault(name, not is_ours and is_installed(str(name), path))


foreign_modules = _ForeignModules(numpy=True)
