"""A kernel's text, and the names that it takes from outside."""

import ast
import builtins
import inspect
from collections.abc import Callable
from functools import partial
from types import CellType, FunctionType
from typing import Any

from tinycuda._core import CompileError
from tinycuda._kernels.typesystem import Refusal, number_type

_MISSING = object()


class Source:
    """Read when the function is defined, since its file may be edited before the first launch."""

    def __init__(self, function: FunctionType) -> None:
        code = function.__code__
        self.function, self.name, self.file = function, code.co_name, code.co_filename
        self.signature = inspect.signature(function, follow_wrapped=False)
        self.locals = {*code.co_varnames, *code.co_cellvars}
        self.cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        try:
            self._lines, self._first = inspect.getsourcelines(code)
        except OSError:
            raise CompileError(
                f"kernel: cannot find the source of {self.name}; define it in a file or a notebook"
            ) from None
        if self.name == "<lambda>":
            raise self.error(self._first, "a kernel must be defined by def, not by lambda")
        # Dedenting would move the columns, and fail on a string that starts further left.
        indented = self._lines[0][0].isspace()
        module = ast.parse("if 1:\n" * indented + "".join(self._lines))
        ast.increment_lineno(module, self._first - 1 - indented)
        tree = module.body[0].body[0] if isinstance(module.body[0], ast.If) else module.body[0]
        if not isinstance(tree, ast.FunctionDef) or tree.args.vararg or tree.args.kwarg:
            raise self.error(tree.lineno, "a kernel cannot be async, nor take *args or **kwargs")
        self.tree = tree

    def error(self, line: int, message: str) -> CompileError:
        text = self._lines[line - self._first].strip()
        return CompileError(f"{self.file}:{line}: in {self.name}: {message}\n    {text}")


class Definition:
    """A function that kernels may call."""

    _source: Source


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING


def _same(old: Any, new: Any) -> bool:
    if type(old) is not type(new):
        return False
    if isinstance(old, tuple):
        return len(old) == len(new) and all(map(_same, old, new))
    # The text tells the two zeros apart, and equates NaNs.
    return old is new or (number_type(type(old)) is not None and repr(old) == repr(new))


class Surroundings:
    """Looks up globals, closure variables and their attributes, and notices when they change."""

    def __init__(self) -> None:
        self._seen: dict[tuple[int, str], tuple[Callable[[], Any], Any]] = {}

    def name(self, source: Source, name: str) -> Any:
        function = source.function
        if name in source.cells:
            value = self._read(function, name, partial(_contents, source.cells[name]))
        else:
            value = self._read(function, name, partial(function.__globals__.get, name, _MISSING))
            if value is _MISSING:
                value = getattr(builtins, name, _MISSING)
        if value is _MISSING:
            raise Refusal(f"the name {name!r} is not defined")
        return value

    def attribute(self, owner: Any, name: str) -> Any:
        value = self._read(owner, name, partial(getattr, owner, name, _MISSING))
        if value is _MISSING:
            raise Refusal(f"{getattr(owner, '__name__', owner)!r} has no attribute {name!r}")
        return value

    def have_changed(self) -> bool:
        for read, old in self._seen.values():
            if (new := read()) is not old and not _same(old, new):
                return True
        return False

    def _read(self, owner: Any, name: str, read: Callable[[], Any]) -> Any:
        return self._seen.setdefault((id(owner), name), (read, read()))[1]
