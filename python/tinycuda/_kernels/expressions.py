"""Checks expressions, and gives each its type."""

import ast
import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from tinycuda._core import CompileError, Tensor
from tinycuda._kernels import arithmetic, intrinsics, ir, library
from tinycuda._kernels.arithmetic import FALSE, TRUE, as_index, as_number, cast, operate, type_of
from tinycuda._kernels.scope import Scope
from tinycuda._kernels.source import Definition
from tinycuda._kernels.typesystem import (
    BOOL,
    INT,
    Array,
    Number,
    Refusal,
    Tuple,
    Type,
    join,
    number_type,
)

_OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "pow",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
    ast.LShift: "bitwise_left_shift",
    ast.RShift: "bitwise_right_shift",
    ast.USub: "negative",
    ast.UAdd: "positive",
    ast.Invert: "bitwise_invert",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
}


@dataclass
class Outside:
    """An object from outside that is no value, such as a module or a function."""

    object: Any


def operator_name(operator: ast.AST) -> str:
    if type(operator) not in _OPERATORS:
        raise Refusal("the operators @, is and in are not supported in a kernel")
    return _OPERATORS[type(operator)]


def storable(value: ir.Value) -> ir.Value:
    """What a local can hold: a number or a tuple."""
    return value if isinstance(value.type, Tuple) else as_number(value)


def pack(items: list[ir.Value]) -> ir.Pack:
    return ir.Pack(Tuple(tuple(item.type for item in items)), tuple(items))


def constant(value: Any) -> ir.Value | Outside:
    if isinstance(value, tuple):
        items = [item for item in map(constant, value) if not isinstance(item, Outside)]
        return pack(items) if len(items) == len(value) else Outside(value)
    dtype = number_type(type(value))
    return ir.Constant(dtype, value) if dtype else Outside(value)


def as_value(found: ir.Value | Outside, text: str) -> ir.Value:
    if not isinstance(found, Outside):
        return found
    if isinstance(found.object, Tensor):
        raise Refusal(f"{text} is a tensor from outside the kernel; pass it as an argument")
    raise Refusal(
        f"{text} is of type {type(found.object).__name__}, but a kernel has only numbers, "
        "tuples of them, and the tensors that it is given"
    )


class Expressions:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    @contextlib.contextmanager
    def at(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            raise self.scope.source.error(node.lineno, str(refusal)) from None

    def resolve(self, node: ast.expr) -> ir.Value | Outside:
        with self.at(node):
            return self._resolve(node)

    def value(self, node: ast.expr) -> ir.Value:
        with self.at(node):
            found = self._resolve(node)
            return as_value(found, ast.unparse(node)) if isinstance(found, Outside) else found

    def number(self, node: ast.expr) -> ir.Value:
        with self.at(node):
            return as_number(self.value(node))

    def condition(self, node: ast.expr) -> ir.Value:
        """Here only the truth of the operands of `and` and `or` counts, whatever their types."""
        if not isinstance(node, ast.BoolOp):
            return arithmetic.truth(self.number(node))
        return reduce(partial(self._either, node.op), map(self.condition, node.values))

    def element(self, array: ir.Value, subscript: ir.Value) -> ir.Load:
        if not (isinstance(array, ir.Local) and isinstance(array.type, Array)):
            raise Refusal(f"expected a tensor, but got {array.type}")
        indices = self.items(subscript) if isinstance(subscript.type, Tuple) else [subscript]
        if len(indices) != array.type.ndim:
            raise Refusal(
                f"{array.name} has {array.type.ndim} dimension(s) and needs an index for each, "
                f"but got {len(indices)}"
            )
        return ir.Load(array.type.element, array, tuple(as_index(as_number(i)) for i in indices))

    def items(self, value: ir.Value) -> list[ir.Value]:
        """A tuple's items, to be evaluated in order and once each."""
        if isinstance(value, ir.Pack):
            return list(value.items)
        assert isinstance(value.type, Tuple)
        first, again = self.scope.keep(value)
        return [ir.Item(t, again if k else first, k) for k, t in enumerate(value.type.items)]

    def convert(self, value: ir.Value, to: Type) -> ir.Value:
        if isinstance(to, Tuple):
            if value.type == to and not isinstance(value, ir.Pack):
                return value
            pairs = zip(self.items(value), to.items, strict=True)
            return pack([self.convert(item, item_type) for item, item_type in pairs])
        return value if to is None or isinstance(to, Array) else cast(value, to)

    def settled(self, value: ir.Value) -> ir.Value:
        """The value in its own type, which a huge literal does not fit."""
        return self.convert(value, value.type)

    def _resolve(self, node: ast.expr) -> ir.Value | Outside:
        scope = self.scope
        match node:
            case ast.Constant(value):
                return constant(value)
            case ast.Name(name) if name in scope.source.locals:
                return scope.read(name)
            case ast.Name(name):
                return constant(scope.program.surroundings.name(scope.source, name))
            case ast.Attribute(owner, name):
                return self._attribute(self.resolve(owner), name)
            case ast.Tuple(items):
                return pack([storable(self.value(item)) for item in items])
            case ast.Subscript(owner, subscript):
                return self._subscript(self.value(owner), self.value(subscript))
            case ast.UnaryOp(ast.Not(), operand):
                return ir.Choice(BOOL, self.condition(operand), FALSE, TRUE)
            case ast.UnaryOp(operator, operand):
                return operate(operator_name(operator), self.number(operand))
            case ast.BinOp(left, operator, right):
                return operate(operator_name(operator), self.number(left), self.number(right))
            case ast.BoolOp(operator, operands):
                return reduce(partial(self._either, operator), map(self.number, operands))
            case ast.Compare(left, operators, operands):
                return self._compare(self.number(left), operators, operands)
            case ast.IfExp(test, chosen, otherwise):
                return self._choose(self.condition(test), self.value(chosen), self.value(otherwise))
            case ast.Call():
                return self._call(node)
            case ast.Slice():
                raise Refusal("slices are not supported in a kernel; index one element at a time")
        raise Refusal(f"the expression {ast.unparse(node)} is not supported in a kernel")

    def _attribute(self, owner: ir.Value | Outside, name: str) -> ir.Value | Outside:
        if isinstance(owner, Outside):
            if isinstance(owner.object, Tensor):
                raise Refusal("a tensor from outside the kernel must be passed as an argument")
            return constant(self.scope.program.surroundings.attribute(owner.object, name))
        if isinstance(owner, ir.Local) and isinstance(owner.type, Array):
            shape: list[ir.Value] = [ir.Extent(INT, owner, k) for k in range(owner.type.ndim)]
            match name:
                case "shape":
                    return pack(shape)
                case "size":
                    return reduce(partial(operate, "multiply"), shape or [ir.Constant(INT, 1)])
                case "ndim":
                    return constant(owner.type.ndim)
                case "dtype":
                    return Outside(owner.type.element.dtype)
        elif name in ("real", "imag") and isinstance(owner.type, Number) and owner.type.kind == "c":
            return ir.Operation(owner.type.part, name, owner.type, (owner,))
        raise Refusal(f"in a kernel, {owner.type} has no attribute {name!r}")

    def _subscript(self, owner: ir.Value, subscript: ir.Value) -> ir.Value:
        if not isinstance(owner.type, Tuple):
            is_scalar = subscript.type == Tuple(()) and not isinstance(owner.type, Array)
            return as_number(owner) if is_scalar else self.element(owner, subscript)
        if not (isinstance(subscript, ir.Constant) and subscript.type.kind in "iu"):
            raise Refusal("the index of a tuple must be a constant integer")
        count = len(owner.type.items)
        if not -count <= subscript.value < count:
            raise Refusal(f"index {subscript.value} is out of range for a tuple of {count}")
        position = int(subscript.value) % count
        if isinstance(owner, ir.Pack) and all(
            isinstance(item, ir.Constant | ir.Extent) for item in owner.items
        ):
            return owner.items[position]
        return ir.Item(owner.type.items[position], self.settled(owner), position)

    def _choose(self, condition: ir.Value, chosen: ir.Value, otherwise: ir.Value) -> ir.Value:
        a, b = storable(chosen), storable(otherwise)
        both = join(a.type, b.type, "a conditional expression")
        return ir.Choice(both, condition, self.convert(a, both), self.convert(b, both))

    def _either(self, operator: ast.boolop, left: ir.Value, right: ir.Value) -> ir.Value:
        is_and = isinstance(operator, ast.And)
        again: ir.Value = FALSE if is_and else TRUE
        if type_of(left).kind != "b":
            left, again = self.scope.keep(self.settled(left))
        else:
            again = cast(again, type_of(left))
        branches = (right, again) if is_and else (again, right)
        return self._choose(arithmetic.truth(left), *branches)

    def _compare(
        self, left: ir.Value, operators: list[ast.cmpop], rest: list[ast.expr]
    ) -> ir.Value:
        name, right = operator_name(operators[0]), self.number(rest[0])
        if len(rest) == 1:
            return arithmetic.compare(name, left, right, self.scope.keep)
        right, again = self.scope.keep(right)
        first = arithmetic.compare(name, left, right, self.scope.keep)
        return self._either(ast.And(), first, self._compare(again, operators[1:], rest[1:]))

    def _call(self, node: ast.Call) -> ir.Value:
        found, name = self.resolve(node.func), ast.unparse(node.func)
        if not isinstance(found, Outside):
            raise Refusal(f"{name} is {found.type}, which cannot be called")
        function = found.object
        if isinstance(function, Definition):
            return self._call_kernel(function, node)
        if function is range:
            raise Refusal("range() works only in a for statement")
        special: dict[int, tuple[int, Callable[..., ir.Value]]] = {
            id(intrinsics.index): (0, self._index),
            id(intrinsics.atomic_add): (3, self._atomic_add),
            id(len): (1, self._length),
        }
        if id(function) in special:
            count, make = special[id(function)]
            if node.keywords or len(node.args) != count:
                raise Refusal(f"{name}() takes {count} argument(s), by position")
            return make(*map(self.value, node.args))
        make = library.find(function, name, len(node.args) + len(node.keywords))
        if node.keywords:
            raise Refusal(f"in a kernel, {name}() takes no keywords")
        return make(*map(self.number, node.args))

    def _index(self) -> ir.Value:
        ndim = self.scope.program.ndim
        return ir.Point(INT if ndim == 1 else Tuple((INT,) * ndim))

    def _length(self, value: ir.Value) -> ir.Value:
        if isinstance(value, ir.Local) and isinstance(value.type, Array) and value.type.ndim:
            return ir.Extent(INT, value, 0)
        if isinstance(value.type, Tuple):
            return ir.Constant(INT, len(value.type.items))
        raise Refusal(f"{value.type} has no length")

    def _atomic_add(self, array: ir.Value, subscript: ir.Value, value: ir.Value) -> ir.Value:
        target, value = self.element(array, subscript), as_number(value)
        if target.type.kind in "biu" and type_of(value).kind == "f":
            raise Refusal(f"cannot add {value.type} to {target.type}; convert it with int()")
        self.scope.function.written.add(target.array.name)
        return ir.AtomicAdd(target.type, target, cast(value, target.type))

    def _call_kernel(self, callee: Definition, node: ast.Call) -> ir.Value:
        source = callee._source
        if any(keyword.arg is None for keyword in node.keywords):
            raise Refusal("** is not supported in a kernel's calls")
        keywords = {str(keyword.arg): self.value(keyword.value) for keyword in node.keywords}
        try:
            given = source.signature.bind(*map(self.value, node.args), **keywords).arguments
        except TypeError as error:
            raise Refusal(f"{source.name}(): {error}") from None
        arguments = [
            self.settled(given.get(name) or as_value(constant(p.default), f"the default of {name}"))
            for name, p in source.signature.parameters.items()
        ]
        if any(argument.type is None for argument in arguments):
            raise Refusal(f"an argument of {source.name}() has no value")
        try:
            function = self.scope.program.check(source, tuple(x.type for x in arguments))
        except CompileError as error:
            caller = self.scope.source
            raise CompileError(f"{error}\ncalled from {caller.file}:{node.lineno}") from None
        for name, argument in zip(source.signature.parameters, arguments, strict=True):
            if name in function.written and isinstance(argument, ir.Local):
                self.scope.function.written.add(argument.name)
        return ir.Call(function.result, function, tuple(arguments))
