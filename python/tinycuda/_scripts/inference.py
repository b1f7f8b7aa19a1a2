"""What a module's expressions can hold, so that tight loops need few guards.

A name has the widest kind of all that its scope assigns to it, in whatever order. Kinds start
narrow and only widen, so repeating the assignments until nothing changes ends.
"""

import ast
import builtins
import sys
from enum import IntEnum


class Kind(IntEnum):
    SCALAR = 0  # neither an array nor a package's object
    PLAIN = 1  # not a package's object
    ANY = 2


_SCALAR_MAKERS = {"len", "int", "float", "complex", "bool", "str", "ord"}
_PLAIN_MAKERS = {
    *["list", "tuple", "dict", "set", "sorted", "bytearray", "deque", "defaultdict"],
    *["array", "asarray", "arange", "linspace", "zeros", "ones", "empty", "full", "eye"],
    *["zeros_like", "ones_like", "empty_like", "full_like"],
}
_CONTAINERS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
SCOPES = (*_FUNCTIONS, ast.ClassDef, ast.ListComp, ast.DictComp, ast.SetComp, ast.GeneratorExp)


def imported(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> str:
    """The top package, which is empty for a relative import."""
    name = alias.name if isinstance(node, ast.Import) else "" if node.level else node.module or ""
    return name.partition(".")[0]


def is_plain_module(top: str) -> bool:
    return top == "numpy" or top in sys.stdlib_module_names


class Scope:
    def __init__(self, node: ast.AST, parent: "Scope | None") -> None:
        self.node, self.parent = node, parent
        self.kinds: dict[str, Kind] = {}
        self.imports: dict[str, str] = {}
        # Names that it sets to a number somewhere, as it does a running total.
        self.totals: set[str] = set()
        # Names that it assigns in an outer scope.
        self.shared: set[str] = set()

    def outer(self) -> "list[Scope]":
        return [self, *self.parent.outer()] if self.parent else [self]

    def home_of(self, name: str) -> "Scope":
        """The module, for a name that nothing binds."""
        visible = [x for x in self.outer() if x is self or not isinstance(x.node, ast.ClassDef)]
        return next((x for x in visible if name in x.kinds), visible[-1])

    def starts_plain(self, name: str) -> bool:
        return name == "self" or name in self.home_of(name).totals

    def import_of(self, node: ast.expr) -> str | None:
        """The package that a dotted name comes from."""
        while isinstance(node, ast.Attribute):
            node = node.value
        return self.home_of(node.id).imports.get(node.id) if isinstance(node, ast.Name) else None

    def kind_of(self, node: ast.expr) -> Kind:
        match node:
            case ast.Constant() | ast.JoinedStr() | ast.Slice():
                return Kind.SCALAR
            case ast.Name(id=name):
                kinds = self.home_of(name).kinds
                unbound = kinds.get("*", Kind.PLAIN if hasattr(builtins, name) else Kind.ANY)
                return kinds.get(name, unbound)
            case ast.Attribute(attr="size" | "ndim") | ast.Subscript(ast.Attribute(attr="shape")):
                return Kind.SCALAR
            case ast.Attribute() if is_plain_module(self.import_of(node) or ""):
                return self.kind_of(node.value)
            case ast.Tuple(elts=parts):
                return min(Kind.PLAIN, self.widest(parts))
            case ast.BinOp(left=ast.List()):
                return Kind.PLAIN
            case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
                return self.widest([left, right])
            case ast.UnaryOp(operand=operand):
                return self.kind_of(operand)
            case ast.Call() if self.kind_of(node.func) < Kind.ANY:
                return self._result_of(node)
        return Kind.PLAIN if isinstance(node, (*_CONTAINERS, ast.Lambda)) else Kind.ANY

    def widest(self, nodes: list[ast.expr]) -> Kind:
        return max([self.kind_of(node) for node in nodes], default=Kind.SCALAR)

    def _result_of(self, call: ast.Call) -> Kind:
        name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
        if name in _SCALAR_MAKERS or self.import_of(call.func) == "math":
            return Kind.SCALAR
        if name in ("min", "max") and len(call.args) > 1:
            return self.widest(call.args)
        return Kind.PLAIN if name in _PLAIN_MAKERS else Kind.ANY


class Inference(ast.NodeVisitor):
    def __init__(self, tree: ast.Module, *, is_cell: bool) -> None:
        self._scope = module = Scope(tree, None)
        self.scopes: dict[ast.AST, Scope] = {tree: module}
        # The names of the methods that its classes define.
        self.methods: set[str] = set()
        self._assignments: list[tuple[Scope, str, Scope, ast.expr | Kind]] = []
        self.generic_visit(tree)
        if is_cell:  # other cells assign its names too
            module.kinds = dict.fromkeys(module.kinds, Kind.ANY)
        while self._widen():
            pass

    def _widen(self) -> bool:
        has_changed = False
        for home, name, scope, value in self._assignments:
            kind = value if isinstance(value, Kind) else scope.kind_of(value)
            if kind > home.kinds[name]:
                home.kinds[name], has_changed = kind, True
        return has_changed

    def _bind(self, name: str, value: ast.expr | Kind) -> None:
        scope = self._scope
        for home in scope.outer()[1:] if name in scope.shared else [scope]:
            home.kinds.setdefault(name, Kind.SCALAR)
            self._assignments.append((home, name, scope, value))

    def _assign(self, target: ast.expr, value: ast.expr | Kind) -> None:
        match target, value:
            case ast.Name(id=name), _:
                self._bind(name, value)
            case ast.Tuple(elts=names), ast.Tuple(elts=values) if len(names) == len(values):
                for pair in zip(names, values, strict=True):
                    self._assign(*pair)
            case ast.Tuple(elts=names), ast.Attribute(attr="shape"):
                for each in names:
                    self._assign(each, Kind.SCALAR)
            case _:
                self.visit(target)

    def _loop(self, target: ast.expr, source: ast.expr) -> None:
        match target, source:
            case _, ast.Call(ast.Name("range")):
                self._assign(target, Kind.SCALAR)
            case ast.Tuple([count, item]), ast.Call(ast.Name("enumerate")):
                self._assign(count, Kind.SCALAR)
                self.visit(item)
            case _:
                self.visit(target)

    def _enter(self, node: ast.AST) -> None:
        outer = self._scope
        self._scope = self.scopes[node] = Scope(node, outer)
        self.generic_visit(node)
        self._scope = outer

    def visit(self, node: ast.AST) -> None:
        rest = list(ast.iter_child_nodes(node))
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                self._bind(name, Kind.ANY)
            case ast.MatchAs(name=str(name)) | ast.ExceptHandler(name=str(name)):
                self._bind(name, Kind.ANY)
            case ast.Global(names) | ast.Nonlocal(names):
                self._scope.shared.update(names)
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                for alias in aliases:
                    name = (alias.asname or alias.name).partition(".")[0]
                    top = self._scope.imports[name] = imported(node, alias)
                    self._bind(name, Kind.PLAIN if is_plain_module(top) else Kind.ANY)
            case ast.Assign(targets, value):
                for target in targets:
                    self._assign(target, value)
                if isinstance(getattr(value, "value", None), int | float):
                    self._scope.totals.update(x.id for x in targets if isinstance(x, ast.Name))
                rest = [value]
            case ast.AugAssign(target, _, value) | ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, value)
                rest.remove(target)
            case ast.For(target, source) | ast.comprehension(target, source):
                self._loop(target, source)
                rest.remove(target)
            case ast.FunctionDef(name=name, decorator_list=decorators):
                self._bind(name, Kind.ANY if decorators else Kind.PLAIN)
                if isinstance(self._scope.node, ast.ClassDef):
                    self.methods.add(name)
            case ast.ClassDef(name=name, decorator_list=decorators):
                self._bind(name, Kind.ANY if decorators else Kind.PLAIN)
        if isinstance(node, SCOPES):
            self._enter(node)
        else:
            for child in rest:
                self.visit(child)
