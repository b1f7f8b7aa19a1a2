"""NumPy's or SciPy's answer for every row of the operator table."""

import numpy as np

import tinycuda as tc
import tinycuda.special
from support import higher, special
from support.checking import Expected, check
from support.dtypes import BFLOAT16, FLOAT32, convert, kind, promote, result_dtype, widen
from support.inputs import place
from support.tolerances import SCIPY_ULPS, ulps_for
from tinycuda import _core

ARITY = {name: arity for name, arity, *_ in _core._operators}
SPECIAL = sorted(_core._special)
FUNCTIONS = {name: getattr(tc.special if name in SPECIAL else tc, name) for name in ARITY}


def _shifted(z, amount):
    """z + amount, keeping the sign of a zero imaginary part."""
    z = np.array(z)
    z.real += amount
    return z


def _expm1(x):
    if x.dtype.kind != "c":
        return np.expm1(x)
    # NumPy's special cases are not the standard's.
    return np.where((abs(x) < 1) & (x != 0), np.expm1(x), _shifted(np.exp(x), -1))


def _log1p(x):
    if x.dtype.kind != "c":
        return np.log1p(x)
    # NumPy's loses its digits near zero.
    result = np.array(np.log(_shifted(x, 1)))
    near_zero = np.log1p(x.real * (2 + x.real) + x.imag**2) / 2
    result.real = np.where(abs(x) < 0.5, near_zero, result.real)
    return result


def _nextafter(x1, x2):
    # Between two zeros the standard asks for x2, which NumPy's float16 does not always give.
    stepped = np.nextafter(x1, x2)
    return np.where(x1 == x2, x2, stepped).astype(stepped.dtype)


def _relu(x):
    if x.dtype.kind == "c":
        raise TypeError("relu needs real numbers")
    return np.maximum(x, np.int8(0) if x.dtype.kind == "b" else 0)


def _round(x):
    return x if x.dtype.kind == "b" else np.round(x)


def _sigmoid(x):
    if x.dtype.kind == "c":
        raise TypeError("sigmoid needs real numbers")
    return 1 / (1 + np.exp(-x.astype(np.exp(x).dtype)))


REFERENCES = {name: getattr(np, name) for name in ARITY if hasattr(np, name)} | {
    "expm1": _expm1,
    "log1p": _log1p,
    "nextafter": _nextafter,
    "relu": _relu,
    "round": _round,
    "sigmoid": _sigmoid,
}
REFERENCES |= {name: special.reference(name) for name in SPECIAL}

# Which of two zeros NumPy picks depends on the processor.
PICKS_EITHER_ZERO = {"maximum", "minimum", "fmax", "fmin", "clip", "relu"}
# For complex numbers, neither NumPy nor the standard fixes their zeros, infinities and NaNs.
COMPLEX_ARITHMETIC = {"multiply", "divide", "square", "reciprocal", "pow", "sign", "xlogy"}


def _operand_dtype(name, args, dtype):
    """The type that the operands are converted to before the operator sees them."""
    if name == "abs" or kind(dtype) == "b":
        return promote(*args)
    return dtype


def expect(name, *args):
    """What tc.<name> must give for these arrays and scalars. Raises where NumPy does."""
    function = REFERENCES[name]
    if name == "where":
        condition, *args = args
        dtype = promote(*args)
        branches = (convert(arg, dtype) for arg in args)
        return Expected(np.where(convert(condition, np.dtype(bool)), *branches), dtype)

    dtype = result_dtype(function, *args)
    operand_dtype = _operand_dtype(name, args, dtype)
    is_complex = kind(operand_dtype) == "c"
    ulps = ulps_for(name, operand_dtype) if kind(operand_dtype) in "fc" else 0
    # NumPy compares int64 with uint64 exactly, though the two promote to float64.
    compares_integers = kind(dtype) == "b" and all(np.asarray(x).dtype.kind in "iu" for x in args)
    if kind(operand_dtype) in "fc" and not compares_integers:
        args = [convert(arg, operand_dtype) for arg in args]
    if ulps:
        args = [widen(arg) for arg in args]
    elif operand_dtype == BFLOAT16 and name != "nextafter":
        args = [convert(arg, FLOAT32) for arg in args]

    with np.errstate(all="ignore"):
        expected = Expected(np.asarray(function(*args)), dtype, ulps)
        if name in higher.ROWS:
            expected.scale = higher.error_scale(name, args, expected.values)
            expected.ulps += SCIPY_ULPS * (dtype == np.float64)
        elif name in SPECIAL and dtype == np.float64:
            expected.values = special.with_all_digits(name, args, expected.values)
            expected.scale = special.gammaln_terms(*args) if name == "gammaln" else 0
        if name == "logaddexp":
            larger = np.maximum(*args)
            expected.scale = np.where(np.isfinite(larger), abs(larger), 0)
        if name == "exp2" and is_complex:
            expected.scale = np.nan_to_num(abs(expected.values) * (1 + abs(args[0].imag)))
        if name == "pow" and is_complex:
            magnified = 1 + abs(args[1] * np.log(args[0]))
            expected.scale = np.nan_to_num(abs(expected.values) * magnified)
    if name in PICKS_EITHER_ZERO or (is_complex and name in COMPLEX_ARITHMETIC):
        expected.signed_zeros = False
    elif is_complex and ulps:
        expected.signed_zeros = np.isfinite(args[0])
    return expected


def accepts(name, *dtypes):
    try:
        expect(name, *(np.ones(1, dtype) for dtype in dtypes))
    except TypeError:
        return False
    return True


def within_domain(name, args):
    """Replaces the integers for which NumPy raises or has no one answer."""
    if name in higher.ROWS:  # and the floats for which SciPy is no judge
        return higher.ordinary(name, args)
    if name == "pow" and kind(promote(*args)) in "iu" and kind(promote(args[1])) == "i":
        return [args[0], np.where(args[1] < 0, ~args[1], args[1])]
    if name == "reciprocal" and kind(args[0].dtype) in "biu":
        return [np.where(args[0] == 0, np.ones_like(args[0]), args[0])]
    return args


def describe(arg):
    return f"{arg.dtype}{arg.shape}" if isinstance(arg, np.ndarray) else repr(arg)


def check_operator(name, args, device, layouts=None, *, expected=None):
    """Runs tc.<name> with each array in its layout. Scalars are passed as they are."""
    __tracebackhide__ = True
    layouts = layouts or ["contiguous"] * len(args)
    operands = [
        place(arg, device, layout) if isinstance(arg, np.ndarray) else arg
        for arg, layout in zip(args, layouts, strict=True)
    ]
    label = f"{name}({', '.join(map(describe, args))}) {'/'.join(layouts)}"
    result = FUNCTIONS[name](*operands)
    check(result, expected or expect(name, *args), label, inputs=args, device=device)
