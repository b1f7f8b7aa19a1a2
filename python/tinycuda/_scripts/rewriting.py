"""Rewrites a module of the user's, as pytest does, and keeps every position in its source.

Its imports of NumPy become those of tinycuda.numpy. Once another package is in use, calls and
subscripts that may reach one go through guards, which hand it NumPy's own arrays.
"""

import ast
import builtins
import sys
from importlib.util import find_spec
from typing import Any, TypeVar

from tinycuda._numpy.packages import is_installed

_Node = TypeVar("_Node", bound=ast.AST)

_RUNTIME = "tinycuda._scripts.runtime"
# These are too common in tight loops to guard, and take any array where a package has them.
_CONTAINER_METHODS = frozenset({*dir(list), *dir(dict), *dir(set)})
_IMPORTERS = ("import_module", "__import__")


def _is_numpy(name: str | None) -> bool:
    return name is not None and name.partition(".")[0] == "numpy"


def _is_package(name: str) -> bool:
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names or top in ("numpy", "tinycuda", "__main__"):
        return False
    try:
        spec = find_spec(top)
    except ValueError:  # a module that was put into sys.modules by hand
        return False
    paths = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
    return any(is_installed(name, path) for path in paths)


def _root_of(node: ast.expr) -> str | None:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _at(place: ast.AST, node: _Node) -> _Node:
    return ast.fix_missing_locations(ast.copy_location(node, place))


def _statements(tree: ast.AST) -> list[Any]:
    found = [tree]
    for node in found:
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            found += getattr(node, field, ())
    return found


class Rewriter(ast.NodeTransformer):
    """One serves all modules or cells, since an object of a package may be passed to any of them."""

    def __init__(self) -> None:
        self._guards = False
        self._helpers: set[str] = set()
        self._plain_callees: set[str] = set()
        self._counters: set[str] = set()

    def rewrite(self, tree: ast.Module, source: str | None = None) -> ast.Module:
        statements = _statements(tree)
        self._helpers, self._plain_callees, self._counters = set(), {*dir(builtins)}, set()
        packages = set()
        for node in statements:
            self._survey(node, packages)
        self._guards |= any(map(_is_package, packages))
        # Visiting every expression is most of the time that this takes.
        if self._guards or source is None or any(word in source for word in ("type(", *_IMPORTERS)):
            self.generic_visit(tree)
        for node in statements:
            for field in ("body", "orelse", "finalbody"):
                if block := getattr(node, field, None):
                    block[:] = [new for old in block for new in self._swap_imports(old)]
        self._import_helpers(tree)
        return tree

    def _survey(self, node: ast.AST, packages: set[str]) -> None:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                module = alias.name if isinstance(node, ast.Import) else node.module or ""
                bound = (alias.asname or alias.name).partition(".")[0]
                is_relative = isinstance(node, ast.ImportFrom) and node.level > 0
                top = module.partition(".")[0]
                if not is_relative and (top == "numpy" or top in sys.stdlib_module_names):
                    self._plain_callees.add(bound)
                    continue
                self._plain_callees.discard(bound)
                if not is_relative:
                    packages.add(module)
        elif isinstance(node, ast.FunctionDef) and not node.decorator_list:
            self._plain_callees.add(node.name)
        elif isinstance(node, ast.For) and isinstance(node.target, ast.Name):
            if isinstance(node.iter, ast.Call) and _root_of(node.iter.func) == "range":
                self._counters.add(node.target.id)

    def _helper(self, name: str, place: ast.AST, *args: ast.expr) -> ast.Call:
        self._helpers.add(name)
        return _at(place, ast.Call(ast.Name(f"__tinycuda_{name}__", ast.Load()), [*args], []))

    def _import_helpers(self, tree: ast.Module) -> None:
        if not self._helpers:
            return
        start = int(ast.get_docstring(tree, clean=False) is not None)
        while getattr(tree.body[start], "module", None) == "__future__":
            start += 1
        names = [ast.alias(name, f"__tinycuda_{name}__") for name in sorted(self._helpers)]
        tree.body.insert(start, _at(tree.body[start], ast.ImportFrom(_RUNTIME, names, 0)))

    def _swap_imports(self, node: ast.stmt) -> list[ast.stmt]:
        if isinstance(node, ast.ImportFrom) and node.level == 0 and node.module:
            if _is_numpy(node.module):
                node.module = f"tinycuda.{node.module}"
            elif node.names[0].name == "*" and _is_package(node.module):  # such as pylab
                return [node, _at(node, ast.Expr(self._helper("swap_globals", node)))]
        if not isinstance(node, ast.Import) or not any(_is_numpy(x.name) for x in node.names):
            return [node]
        statements: list[ast.stmt] = []
        for alias in node.names:
            statements.append(_at(node, ast.Import([alias])))
            if _is_numpy(alias.name):
                name = alias.asname or "numpy"
                ours = self._helper("swap", node, ast.Name(name, ast.Load()))
                statements.append(_at(node, ast.Assign([ast.Name(name, ast.Store())], ours)))
        return statements

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        callee = node.func
        name = callee.attr if isinstance(callee, ast.Attribute) else getattr(callee, "id", None)
        if name in _IMPORTERS:
            return self._helper("swap", node, node)
        if isinstance(callee, ast.Name) and name == "type" and len(node.args) == 1:
            return self._helper("swap_type", node, node)
        is_method = isinstance(callee, ast.Attribute) and name in _CONTAINER_METHODS
        if self._guards and not is_method and _root_of(callee) not in self._plain_callees:
            node.func = self._helper("guard", callee, callee)
        return node

    def _may_be_mask(self, key: ast.expr) -> bool:
        match key:
            case ast.Tuple(elts=parts):
                return any(map(self._may_be_mask, parts))
            case ast.Name(id=name):
                return name not in self._counters
            case ast.BinOp(op=op) | ast.UnaryOp(op=op):
                return isinstance(op, ast.BitAnd | ast.BitOr | ast.BitXor | ast.Invert)
        return not isinstance(key, ast.Constant | ast.Slice | ast.JoinedStr)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if self._guards and not isinstance(node.ctx, ast.Del) and self._may_be_mask(node.slice):
            node.value = self._helper("guard_items", node.value, node.value)
        return node

    def visit(self, node: ast.AST) -> Any:
        # Annotations may be kept as text.
        kept = {name: getattr(node, name, None) for name in ("annotation", "returns")}
        kept = {name: value for name, value in kept.items() if value is not None}
        vars(node).update(dict.fromkeys(kept))
        result = super().visit(node)
        vars(node).update(kept)
        return result
