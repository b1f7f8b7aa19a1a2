"""A checked function. Every value has a type, and operands are evaluated in their order here."""

import ast
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from tinycuda._kernels.source import Source
from tinycuda._kernels.typesystem import Number, Type


@dataclass(frozen=True)
class Constant:
    """A weak one keeps its Python value, which may exceed its dtype until it is converted."""

    type: Number
    value: Any


@dataclass(frozen=True)
class Local:
    type: Type
    name: str


@dataclass(frozen=True)
class Bind:
    """Gives the value, and keeps it in a local for later operands."""

    type: Type
    name: str
    value: "Value"


@dataclass(frozen=True)
class Point:
    """What `tc.index()` gives."""

    type: Type


@dataclass(frozen=True)
class Extent:
    type: Number
    array: Local
    axis: int


@dataclass(frozen=True)
class Cast:
    type: Number
    value: "Value"


@dataclass(frozen=True)
class Operation:
    """A scalar function, by its name in csrc/ops. Its operands all have the dtype `dtype`."""

    type: Number
    name: str
    dtype: Number
    operands: tuple["Value", ...]


@dataclass(frozen=True)
class Choice:
    """Evaluates only the branch that it takes."""

    type: Type
    condition: "Value"
    chosen: "Value"
    otherwise: "Value"


@dataclass(frozen=True)
class Pack:
    type: Type
    items: tuple["Value", ...]


@dataclass(frozen=True)
class Item:
    type: Type
    value: "Value"
    position: int


@dataclass(frozen=True)
class Load:
    type: Number
    array: Local
    indices: tuple["Value", ...]


@dataclass(frozen=True)
class AtomicAdd:
    type: Number
    target: Load
    value: "Value"


@dataclass(frozen=True)
class Call:
    type: Type
    function: "Function"
    arguments: tuple["Value", ...]


_Leaf: TypeAlias = Constant | Local | Point | Extent
Value: TypeAlias = _Leaf | Bind | Cast | Operation | Choice | Pack | Item | Load | AtomicAdd | Call


@dataclass(frozen=True)
class Assign:
    line: int
    name: str
    value: Value


@dataclass(frozen=True)
class Store:
    """Evaluates the value before the indices, as Python does."""

    line: int
    value: Value
    target: Load


@dataclass(frozen=True)
class Evaluate:
    line: int
    value: Value


@dataclass(frozen=True)
class If:
    line: int
    condition: Value
    body: "Block"
    otherwise: "Block"


@dataclass(frozen=True)
class While:
    line: int
    condition: Value
    body: "Block"


@dataclass(frozen=True)
class For:
    """Nothing else assigns to the counter."""

    line: int
    counter: str
    start: Value
    stop: Value
    step: Value
    body: "Block"


@dataclass(frozen=True)
class Jump:
    line: int
    keyword: str  # break or continue


@dataclass(frozen=True)
class Return:
    line: int
    value: Value | None


@dataclass(frozen=True)
class Debug:
    """A call of print or breakpoint, as it was written."""

    line: int
    statement: ast.Expr


Statement: TypeAlias = Assign | Store | Evaluate | If | While | For | Jump | Return | Debug
Block: TypeAlias = list[Statement]


@dataclass(eq=False)
class Function:
    source: Source
    parameters: dict[str, Type] = field(default_factory=dict)
    locals: dict[str, Type] = field(default_factory=dict)  # without the parameters
    result: Type = None
    body: Block = field(default_factory=list)
    written: set[str] = field(default_factory=set)  # the tensors that it may change
