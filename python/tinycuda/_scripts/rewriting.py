"""Rewrites a module of the user's, as pytest does, and keeps every position in its source.

Its imports of NumPy become those of tinycuda.numpy. Once another package may be in use, the calls,
decorators, subscripts and in-place operators that may reach one go through guards, which hand it
NumPy's own arrays.
"""

import ast
import sys
from typing import Any, TypeVar

from tinycuda._scripts.inference import SCOPES, Inference, Kind, imported, is_plain_module

_Node = TypeVar("_Node", bound=ast.AST)

_RUNTIME = "tinycuda._scripts.runtime"
_CONTAINER_METHODS = frozenset({*dir(list), *dir(dict), *dir(set)})
# These call their first argument, on behalf of the user.
_CALLERS = ("map", "starmap", "partial", "submit")
_IMPORTERS = ("import_module", "__import__")


def is_helper(name: str) -> bool:
    return name.startswith("__tinycuda_")


def _is_numpy(name: str | None) -> bool:
    return name is not None and name.partition(".")[0] == "numpy"


def _may_import_package(node: ast.AST) -> bool:
    """A module of the user's counts, since it may pass a package's objects on."""
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return False
    return not all(is_plain_module(imported(node, alias)) for alias in node.names)


def _at(place: ast.AST, node: _Node) -> _Node:
    return ast.fix_missing_locations(ast.copy_location(node, place))


def _start_at_method(call: ast.Call, method: ast.Attribute) -> None:
    """In a chain over several lines, Python reports a method's call on the line of its name."""
    has_stars = any(isinstance(x, ast.Starred) for x in call.args)
    has_stars |= any(x.arg is None for x in call.keywords)
    if method.end_lineno and method.end_lineno != call.lineno and not has_stars:
        call.lineno = method.end_lineno
        call.col_offset = max((method.end_col_offset or 0) - len(method.attr), 0)


def _statements(tree: ast.AST) -> list[Any]:
    found = [tree]
    for node in found:
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            found += getattr(node, field, ())
    return found


class Rewriter(ast.NodeTransformer):
    """One serves all modules or cells, since a package's object may be passed to any of them."""

    def __init__(self) -> None:
        self._guards = False
        self._helpers: set[str] = set()

    def rewrite(self, tree: ast.Module, source: str | None = None) -> ast.Module:
        """Without its source it is a cell, before or after which any package may be imported."""
        statements = _statements(tree)
        self._helpers = set()
        self._guards |= source is None or any(map(_may_import_package, statements))
        # Visiting every expression is most of the time that this takes.
        if self._guards or any(
            word in (source or "") for word in ("type(", "__array__", *_IMPORTERS)
        ):
            self._visit_module(tree, is_cell=source is None)
        for node in statements:
            for field in ("body", "orelse", "finalbody"):
                if block := getattr(node, field, None):
                    block[:] = [new for old in block for new in self._swap_imports(old)]
        self._import_helpers(tree)
        return tree

    def _visit_module(self, tree: ast.Module, *, is_cell: bool) -> None:
        # A generated formula nests as deep as it is long, and each level takes a few frames.
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit * 5)
        try:
            self._inference = Inference(tree, is_cell=is_cell)
            self._scope = self._inference.scopes[tree]
            self.generic_visit(tree)
        finally:
            sys.setrecursionlimit(limit)

    def _helper(self, name: str, place: ast.AST, *args: ast.expr) -> ast.Call:
        self._helpers.add(name)
        helper = _at(place, ast.Name(f"__tinycuda_{name}__", ast.Load()))
        return ast.copy_location(ast.Call(helper, [*args], []), place)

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
            elif node.names[0].name == "*" and _may_import_package(node):  # such as pylab
                return [node, _at(node, ast.Expr(self._helper("swap_globals", node)))]
        if not isinstance(node, ast.Import) or not any(_is_numpy(x.name) for x in node.names):
            return [node]
        statements: list[ast.stmt] = []
        for alias in node.names:
            statements.append(_at(node, ast.Import([alias])))
            if _is_numpy(alias.name):
                name = alias.asname or "numpy"
                ours = self._helper("swap", node, _at(node, ast.Name(name, ast.Load())))
                statements.append(_at(node, ast.Assign([ast.Name(name, ast.Store())], ours)))
        return statements

    def _needs_guard(self, node: ast.expr) -> bool:
        return self._guards and self._scope.kind_of(node) == Kind.ANY

    def _is_own_method(self, callee: ast.Attribute) -> bool:
        """Whether it is likely to be. Guarding the object then costs less than the call."""
        is_instance = not (isinstance(callee.value, ast.Call) or self._scope.import_of(callee))
        is_known = callee.attr in self._inference.methods or callee.attr in _CONTAINER_METHODS
        return is_instance and is_known and not callee.attr.startswith("__")

    def _guard(self, node: ast.expr) -> ast.expr:
        """Visits it too."""
        needs_guard = self._needs_guard(node) and not isinstance(node, ast.Starred)
        visited: ast.expr = self.visit(node)
        return self._helper("guard", node, visited) if needs_guard else visited

    def visit_Call(self, node: ast.Call) -> ast.AST:
        callee = node.func
        method = callee if isinstance(callee, ast.Attribute) else None
        name = method.attr if method else getattr(callee, "id", None)
        needs_guard = self._needs_guard(callee)
        if method and self._scope.import_of(method) is None:
            needs_guard = self._needs_guard(method.value)
        arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
        # Elsewhere the guard is worth having for the result, which it makes ours if it is large.
        if arguments and self._scope.import_of(callee) is None:
            needs_guard &= self._scope.widest(arguments) > Kind.SCALAR
        is_own_method = method and self._is_own_method(method)
        passed = [self._guard(node.args.pop(0))] if name in _CALLERS and node.args else []
        self.generic_visit(node)
        node.args[:0] = passed
        for keyword in node.keywords if name == "Thread" and self._guards else ():
            if keyword.arg == "target":
                keyword.value = self._helper("guard", keyword.value, keyword.value)
        if name in _IMPORTERS:
            return self._helper("swap", node, node)
        if not method and name == "type" and len(node.args) == 1:
            return self._helper("swap_type", node, node)
        if needs_guard and method and is_own_method:
            method.value = self._helper("guard_object", method.value, method.value)
        elif needs_guard:
            node.func = self._helper("guard", callee, node.func)
            if method:
                _start_at_method(node, method)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        # Integers store one element, but a slice or a label may store an array.
        parts = getattr(node.slice, "elts", [node.slice])
        may_store_array = isinstance(node.ctx, ast.Store) and any(
            isinstance(x, ast.Slice | ast.JoinedStr) or isinstance(getattr(x, "value", None), str)
            for x in parts
        )
        may_pass_array = may_store_array or self._scope.kind_of(node.slice) > Kind.SCALAR
        needs_guard = may_pass_array and self._needs_guard(node.value)
        self.generic_visit(node)
        if needs_guard:
            node.value = self._helper("guard_object", node.value, node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        """Other operators can hand over to ours, but pandas' in-place ones cannot."""
        root: ast.expr = node.target
        while isinstance(root, ast.Attribute | ast.Subscript):
            root = root.value
        needs_guard = self._needs_guard(root) and self._scope.kind_of(node.value) > Kind.SCALAR
        self.generic_visit(node)
        if needs_guard and isinstance(root, ast.Name) and not self._scope.starts_plain(root.id):
            target = _at(root, ast.Name(root.id, ast.Load()))
            node.value = self._helper("guard_operand", node.value, target, node.value)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self.generic_visit(node)
        # NumPy takes only its own arrays from this method.
        for statement in _statements(node) if node.name == "__array__" else ():
            if isinstance(statement, ast.Return) and statement.value:
                statement.value = self._helper("as_numpy", statement.value, statement.value)
        return node

    def visit(self, node: ast.AST) -> Any:
        # Annotations may be kept as text. Decorators belong to the scope outside.
        fields = ("annotation", "returns", "decorator_list")
        kept = {name: vars(node).pop(name) for name in fields if name in vars(node)}
        outer = self._scope
        if isinstance(node, SCOPES):
            self._scope = self._inference.scopes[node]
        result = super().visit(node)
        self._scope = outer
        vars(node).update(kept)
        if decorators := kept.get("decorator_list"):
            decorators[:] = map(self._guard, decorators)
        return result
