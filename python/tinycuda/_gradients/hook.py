"""What the binding calls for a tensor that carries the number of a variable.

That variable's tape may be closed, or a running primitive may exempt it, so each of these also
does the right thing for constants. They compute on constant views, which do not come back here.
"""

from tinycuda._gradients.elementwise import elementwise as elementwise
from tinycuda._gradients.levels import (
    check_recorded as check_recorded,
    find_place as find_place,
    is_live,
    numbers as numbers,
    open_levels as open_levels,
    places as places,
    public_name,
    renumber as renumber,
    this_thread as this_thread,
)
from tinycuda._gradients.places import Part as Part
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
from tinycuda._gradients.tape import Entry as Entry, add_gradient as add_gradient
from tinycuda._gradients.tracing import (
    carries_gradient as carries_gradient,
    check_target as check_target,
    finish as finish,
    snapshot as snapshot,
)


def check_untraced(name: str | None, variable: int) -> None:
    if is_live(variable):
        raise RuntimeError(
            f"grad: {public_name(name or 'an operator')} has no gradient rule, and got a traced "
            "tensor (one that depends on an argument being differentiated); give it a rule with "
            "custom_vjp, or make the tensor a constant with stop_gradient"
        )
