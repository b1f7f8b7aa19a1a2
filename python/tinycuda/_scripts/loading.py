"""Imports the user's own modules by way of the rewriter."""

import ast
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source
from types import CodeType, ModuleType
from typing import Any

from tinycuda._numpy.packages import is_users
from tinycuda._scripts.rewriting import Rewriter

_rewriter = Rewriter()


class Loader(SourceFileLoader):
    """It neither reads nor writes cached bytecode, which plain Python shares."""

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        # Not ast.parse, whose frame would show in the traceback of a SyntaxError.
        tree: Any = compile(source, self.path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        tree = _rewriter.rewrite(tree, decode_source(source))
        return compile(tree, self.path, "exec", dont_inherit=True)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and type(spec.loader) is SourceFileLoader and is_users(name, spec.loader.path):
            spec.loader = Loader(name, spec.loader.path)
        return spec


_finder = _Finder()


def install() -> None:
    if _finder not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _finder)


def uninstall() -> None:
    sys.meta_path.remove(_finder)
