"""Finds the Python ints that 32 bits will hold. A GPU takes twice as long over 64."""

from collections.abc import Iterator

from tinycuda._kernels import ir
from tinycuda._kernels.arithmetic import FALSE, type_of
from tinycuda._kernels.typesystem import INT, INT32, promote


def is_narrow(value: ir.Value, names: frozenset[str]) -> bool:
    """Whether an integer surely fits, given that these locals do."""
    match value:
        case ir.Constant(_, number):
            return INT32.holds(int(number))
        case ir.Local(_, name) if name in names:
            return True
        case ir.Cast(to, inner) if to.dtype == INT.dtype and type_of(inner).kind in "iu":
            return is_narrow(inner, names)
    return not type_of(value).weak and promote(type_of(value), INT32) == INT32


def narrow_locals(function: ir.Function, narrow_parameters: frozenset[str]) -> frozenset[str]:
    """Supposes that all of them fit, and then drops those that an assignment may take beyond."""
    names = narrow_parameters | {name for name, type_ in function.locals.items() if type_ == INT}
    assigned = {name for statement in _walk(function.body) for name in _targets(statement)}
    names &= assigned | narrow_parameters
    while wide := names & set(_overflowing(function.body, names, bounded=set())):
        names -= wide
    return names


def _walk(block: ir.Block) -> Iterator[ir.Statement]:
    for statement in block:
        yield statement
        if isinstance(statement, ir.If):
            yield from _walk(statement.body + statement.otherwise)
        elif isinstance(statement, ir.While | ir.For):
            yield from _walk(statement.body)


def _targets(statement: ir.Statement) -> list[str]:
    match statement:
        case ir.Assign(_, name) | ir.For(_, name):
            return [name]
    return []


def _overflowing(block: ir.Block, names: frozenset[str], bounded: set[str]) -> Iterator[str]:
    """The locals in `bounded` are below a narrow limit, so they have room for one more."""
    for statement in block:
        match statement:
            case ir.Assign(_, name, value) if name in names:
                step = ir.Operation(INT, "add", INT, (ir.Local(INT, name), ir.Constant(INT, 1)))
                if not (is_narrow(value, names) or (name in bounded and value == step)):
                    yield name
            case ir.If(_, _, body, otherwise):
                yield from _overflowing(body + otherwise, names, bounded)
            case ir.While(_, condition, body):
                targets = [name for inner in _walk(body) for name in _targets(inner)]
                once = {name for name in _below(condition, names) if targets.count(name) == 1}
                yield from _overflowing(body, names, once)
            case ir.For(_, counter, start, stop, step, body):
                if not all(is_narrow(bound, names) for bound in (start, stop, step)):
                    yield counter
                yield from _overflowing(body, names, set())


def _below(condition: ir.Value, names: frozenset[str]) -> Iterator[str]:
    """The locals that are less than a narrow limit whenever the condition holds."""
    match condition:
        case ir.Cast(_, inner) if type_of(inner).kind == "b":
            yield from _below(inner, names)
        case ir.Choice(_, first, second, ir.Constant(_, FALSE.value)):
            yield from _below(first, names)
            yield from _below(second, names)
        case ir.Operation(_, "less", dtype, (ir.Cast(_, ir.Local(_, name)), limit)):
            if dtype.dtype == INT.dtype and is_narrow(limit, names):
                yield name
