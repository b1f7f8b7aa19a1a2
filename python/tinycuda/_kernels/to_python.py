"""Makes a Python function of a checked one, with the user's names, file and line numbers."""

import ast
from collections.abc import Callable
from functools import partial
from types import CellType, CodeType, FunctionType
from typing import Any, assert_never

import numpy as np

from tinycuda._kernels import intrinsics, ir, scalars
from tinycuda._kernels.arithmetic import type_of

_OBJECTS = ".objects"  # the closure variable that holds the scalar functions and constants


def _name(name: str, context: ast.expr_context | None = None) -> ast.Name:
    return ast.Name(name, context or ast.Load())


def _define(name: str, parameters: list[str], body: list[ast.stmt], line: int) -> ast.stmt:
    definition = ast.parse("def f(): pass").body[0]
    assert isinstance(definition, ast.FunctionDef)
    definition.name, definition.body = name, body
    definition.args.args = [ast.arg(parameter) for parameter in parameters]
    return _placed(definition, line)


def _placed(statement: ast.stmt, line: int) -> ast.stmt:
    statement.lineno = statement.end_lineno = line
    statement.col_offset = statement.end_col_offset = -1  # a traceback then marks no columns
    return statement


def _inner(code: CodeType) -> CodeType:
    return next(constant for constant in code.co_consts if isinstance(constant, CodeType))


def to_python(function: ir.Function) -> Callable[..., Any]:
    """It takes NumPy's arrays and scalars."""
    source, writer = function.source, _Writer()
    line = source.tree.lineno
    definition = _define(source.name, [*function.parameters], writer.block(function.body), line)
    cells = source.cells | {_OBJECTS: CellType(writer.objects)}
    module = ast.Module([_define("outer", [*cells], [definition], line)], [])
    code = _inner(_inner(compile(ast.fix_missing_locations(module), source.file, "exec")))
    closure = tuple(cells[name] for name in code.co_freevars)
    return FunctionType(code, source.function.__globals__, closure=closure)


class _Writer:
    def __init__(self) -> None:
        self.objects: list[Any] = []
        self.callees: dict[ir.Function, Callable[..., Any]] = {}

    def block(self, block: ir.Block) -> list[ast.stmt]:
        return [self._statement(statement) for statement in block] or [ast.Pass()]

    def _statement(self, statement: ir.Statement) -> ast.stmt:
        node: ast.stmt
        match statement:
            case ir.Assign(_, name, value):
                node = ast.Assign([_name(name, ast.Store())], self._value(value))
            case ir.Store(_, value, target):
                node = ast.Assign([self._element(target, ast.Store())], self._value(value))
            case ir.Evaluate(_, value):
                node = ast.Expr(self._value(value))
            case ir.If(_, condition, body, otherwise):
                rest = self.block(otherwise) if otherwise else []
                node = ast.If(self._value(condition), self.block(body), rest)
            case ir.While(_, condition, body):
                node = ast.While(self._value(condition), self.block(body), [])
            case ir.For(_, counter, start, stop, step, body):
                steps = self._call(scalars.count, start, stop, step)
                node = ast.For(_name(counter, ast.Store()), steps, self.block(body), [])
            case ir.Jump(_, keyword):
                node = ast.Break() if keyword == "break" else ast.Continue()
            case ir.Return(_, result):
                node = ast.Return(self._value(result) if result else None)
            case ir.Debug(_, written):
                return written
            case _:
                assert_never(statement)
        return _placed(node, statement.line)

    def _object(self, value: Any) -> ast.expr:
        self.objects.append(value)
        return ast.Subscript(_name(_OBJECTS), ast.Constant(len(self.objects) - 1), ast.Load())

    def _call(self, function: Callable[..., Any], *arguments: ir.Value) -> ast.Call:
        return ast.Call(self._object(function), [*map(self._value, arguments)], [])

    def _tuple(self, items: tuple[ir.Value, ...]) -> ast.expr:
        return ast.Tuple([*map(self._value, items)], ast.Load())

    def _element(self, element: ir.Load, context: ast.expr_context) -> ast.expr:
        return ast.Subscript(_name(element.array.name), self._tuple(element.indices), context)

    def _value(self, value: ir.Value) -> ast.expr:
        match value:
            case ir.Constant(dtype, number):
                return self._object(dtype.dtype.type(number))
            case ir.Local(_, name):
                return _name(name)
            case ir.Bind(_, name, inner):
                return ast.NamedExpr(_name(name, ast.Store()), self._value(inner))
            case ir.Point():
                return self._call(partial(getattr, intrinsics.running, "point"))
            case ir.Extent(_, array, axis):
                return self._call(lambda x: np.int64(x.shape[axis]), array)
            case ir.Cast(to, inner):
                if type_of(inner).dtype == to.dtype:
                    return self._value(inner)
                return self._call(scalars.caster(type_of(inner), to), inner)
            case ir.Operation(_, name, _, operands):
                return self._call(scalars.function(name), *operands)
            case ir.Choice(_, condition, chosen, otherwise):
                return ast.IfExp(*map(self._value, (condition, chosen, otherwise)))
            case ir.Pack(_, items):
                return self._tuple(items)
            case ir.Item(_, inner, position):
                return ast.Subscript(self._value(inner), ast.Constant(position), ast.Load())
            case ir.Load():
                return self._element(value, ast.Load())
            case ir.AtomicAdd(_, target, addend):
                indices = ir.Pack(None, target.indices)
                return self._call(scalars.atomic_add, target.array, indices, addend)
            case ir.Call(_, function, arguments):
                if function not in self.callees:
                    self.callees[function] = to_python(function)
                return self._call(self.callees[function], *arguments)
        assert_never(value)
