"""`round` to a number of decimals. The extension rounds to whole numbers itself."""

from tinycuda import _core
from tinycuda._core import Tensor


def round_to_decimals(x: Tensor, decimals: int, out: Tensor | None) -> Tensor:
    """Scale, round and scale back, in the steps that give NumPy's values."""
    if x.dtype.kind == "b":
        raise TypeError(f"round: cannot round bool to {decimals} decimals; cast it first")
    if x.dtype.kind == "c":
        result = _core._deferred_like(x)
        result.real = round_to_decimals(x.real, decimals, None)
        result.imag = round_to_decimals(x.imag, decimals, None)
    elif x.dtype.kind in "iu" and decimals > 0:
        result = x
    else:
        scale = float(f"1e{abs(decimals)}")
        rounded = (x * scale).round() / scale if decimals > 0 else (x / scale).round() * scale
        result = rounded.astype(x.dtype, copy=False)
    return _core.positive(result, out)
