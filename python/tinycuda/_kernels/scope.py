"""What one pass over a function knows about its locals."""

from typing import Protocol

from tinycuda._kernels import ir
from tinycuda._kernels.source import Source, Surroundings
from tinycuda._kernels.typesystem import Array, Refusal, Type, join

RESULT = "the result"  # it gets its type as a local does


class Program(Protocol):
    """A kernel and all that it calls."""

    ndim: int
    surroundings: Surroundings

    def check(self, source: Source, arguments: tuple[Type, ...]) -> ir.Function: ...


class Scope:
    def __init__(self, program: Program, source: Source, assumed: dict[str, Type]) -> None:
        self.program, self.source = program, source
        self.function = ir.Function(source)
        self.assumed = assumed  # the types that the pass before found
        self.found: dict[str, Type] = {}
        # The locals that surely have a value here, or None where control cannot reach.
        self.assigned: frozenset[str] | None = frozenset()

    def read(self, name: str) -> ir.Local:
        if name not in (self.assigned or ()):
            raise Refusal(f"{name} may be used before it has a value; assign to it on every path")
        return ir.Local(self.assumed.get(name, self.found[name]), name)

    def write(self, name: str, given: Type) -> Type:
        """Notes that the local gets such a value, and returns the local's type."""
        known = self.found.get(name, given)
        if name in self.found and isinstance(known, Array):
            raise Refusal(f"{name} is a tensor, so only its elements can be assigned to")
        self.found[name] = join(known, given, name)
        if self.assigned is not None:
            self.assigned |= {name}
        return self.assumed.get(name, self.found[name])

    def temporary(self, type_: Type) -> ir.Local:
        local = ir.Local(type_, f".{len(self.function.locals)}")  # no user can write this name
        self.function.locals[local.name] = type_
        return local

    def keep(self, value: ir.Value) -> tuple[ir.Value, ir.Value]:
        """For a value that is needed again: what computes it, and what repeats it."""
        if isinstance(value, ir.Constant | ir.Local | ir.Point):
            return value, value
        local = self.temporary(value.type)
        return ir.Bind(value.type, local.name, value), local
