"""One call of a distribution: its checked parameters, and the raw numbers to compose it from."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tinycuda import _core
from tinycuda._common.composing import cast, require
from tinycuda._common.typing import DeviceLike, DTypeLike, Operand, Shape
from tinycuda._core import Tensor
from tinycuda.random._parameters import as_asked, read_float_dtype, read_request, together
from tinycuda.random._stream import Stream

# Ten standard deviations below the greatest int64, as in NumPy.
LARGEST_MEAN = 2.0**63 - 10 * 2.0**31.5


class Domain(NamedTuple):
    text: str
    excludes: Callable[[Any], Any]
    is_count: bool = False


# As in NumPy, NaN passes where the result can be NaN too.
REAL = Domain("", lambda x: False)
POSITIVE = Domain("must be positive", lambda x: x <= 0)
NOT_NEGATIVE = Domain("must not be negative", lambda x: x < 0)
COUNT = Domain("must be from 0 to 2**63 - 1", lambda x: x < 0, is_count=True)
PROBABILITY = Domain("must be in [0, 1]", lambda x: (x < 0) | (x > 1) | (x != x))


def refuse(is_wrong: Any, message: str) -> None:
    if isinstance(is_wrong, Tensor):
        require(~is_wrong, ValueError(message))
    elif is_wrong:
        raise ValueError(message)


def read_count(name: str, what: str, value: Any) -> Any:
    """As in NumPy, a float is truncated. An array of floats, which it refuses, must be whole."""
    message = f"{name}: {what} must be an integer below 2**63"
    if not isinstance(value, Tensor):
        refuse(not abs(value) < 2**63, f"{message}, but is {value}")
        return int(value)
    if value.dtype.kind not in "biu":
        value = cast(value, np.float64)
        refuse((value != _core.trunc(value)) | (abs(value) >= 2.0**63), message)
    return cast(value, np.int64)


def _read(name: str, what: str, value: Any, domain: Domain) -> Any:
    if domain.is_count:
        value = read_count(name, what, value)
    else:
        value = cast(value, np.float64) if isinstance(value, Tensor) else float(value)
    shown = "" if isinstance(value, Tensor) else f", but is {value}"
    refuse(domain.excludes(value), f"{name}: {what} {domain.text}{shown}")
    return value


class Draw:
    """Everything computes in float64 or int64, and rounds to the dtype once."""

    def __init__(
        self,
        name: str,
        stream: Stream,
        size: Shape | None,
        dtype: DTypeLike | None,
        device: DeviceLike | None,
        **given: tuple[Operand, Domain],
    ) -> None:
        request = read_request(name, size, device, *(value for value, _ in given.values()))
        pairs = zip(given.items(), request.parameters, strict=True)
        checked = [_read(name, what, value, domain) for (what, (_, domain)), value in pairs]
        self.stream, self.size, self.dtype = stream, size, read_float_dtype(name, dtype)
        self.shape, self.device = request.shape, request.device
        # For checks of one against another, which raise at once on the host.
        self.unmoved = together(request._replace(parameters=checked))

    def parameters(self) -> list[Any]:
        """Python's numbers, and tensors on the device of the draw."""
        return [x.to(self.device) if isinstance(x, Tensor) else x for x in self.unmoved]

    def tensor(self, x: float | Tensor) -> Tensor:
        """For arithmetic that may divide by zero or overflow, at which Python's raises."""
        return x if isinstance(x, Tensor) else _core.full((), x, np.float64, device=self.device)

    def reals(self, family: str, *parameters: float | Tensor) -> Tensor:
        return self.stream.draw(family, self.shape, np.float64, self.device, *parameters)

    def counts(self, family: str, *parameters: float | Tensor) -> Tensor:
        return self.stream.draw(family, self.shape, np.int64, self.device, *parameters)

    def decay(self) -> Tensor:
        """Exponential numbers that are never 0."""
        return _core.maximum(self.reals("exponential"), 2.0**-54)

    def symmetric(self) -> Tensor:
        """Uniform numbers in (-1, 1) that are never 0."""
        return self.reals("uniform") * 2 - (1 - 2.0**-53)

    def gamma(self, shape: float | Tensor, scale: float = 1.0) -> Tensor:
        return self.reals("gamma", shape, scale)

    def log_gamma(self, shape: float | Tensor) -> Tensor:
        """The logarithms of gamma numbers, which for small shapes would underflow."""
        if not isinstance(shape, Tensor) and shape >= 1:
            return _core.log(self.gamma(shape))
        larger, decay = self.gamma(shape + 1), self.decay()
        return _core.log(larger) - decay / shape

    def geometric(self, log_failure: Tensor) -> Tensor:
        """The trials up to the first success. Those beyond int64 become its greatest value."""
        trials = _core.floor(self.decay() / abs(log_failure))
        most = math.nextafter(2.0**63, 0)
        return _core.where(
            trials <= most, cast(_core.minimum(trials, most), np.int64) + 1, 2**63 - 1
        )

    def finish(self, values: Tensor) -> Tensor:
        return as_asked(values if values.dtype.kind == "i" else cast(values, self.dtype), self.size)
