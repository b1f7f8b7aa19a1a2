"""What the binding calls for a tensor that carries the number of a variable.

That variable's tape may be closed, or a primitive may be answering for it, so each of these also
does the right thing for constants. They compute on constant views, which do not come back here.
"""

import sys
from types import FrameType

from tinycuda._gradients.elementwise import elementwise as elementwise
from tinycuda._gradients.products import matmul as matmul
from tinycuda._gradients.rearranging import (
    concat as concat,
    gather as gather,
    move as move,
    scatter as scatter,
    sort as sort,
)
from tinycuda._gradients.reductions import (
    reduction as reduction,
    scan as scan,
    statistic as statistic,
)
from tinycuda._tracing import is_live


def _called_by_user() -> str | None:
    """The outermost of the package's functions that led here, if it is written in Python."""
    name = None
    frame: FrameType | None = sys._getframe(2)
    while frame and (module := frame.f_globals.get("__name__", "")).startswith("tinycuda."):
        if module.startswith("tinycuda._gradients"):
            break
        name = frame.f_code.co_name
        if name.startswith("_"):
            name = module.split(".")[1].lstrip("_")
        frame = frame.f_back
    return name


def check_untraced(name: str | None, variable: int) -> None:
    if is_live(variable):
        raise RuntimeError(
            f"grad: {_called_by_user() or name or 'an operator'} has no gradient rule, and got a "
            "traced tensor; give it a rule with custom_vjp, or a constant with stop_gradient"
        )
