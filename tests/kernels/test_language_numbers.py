"""Arithmetic in Python kernels, against NumPy's. One kernel holds many expressions, to be quick."""

import math

import numpy as np
import pytest
from scipy import special

import tinycuda as tc
from support.checking import Expected, check
from support.dtypes import ALL, BFLOAT16, FLOATS, INTEGERS, computed_in, for_dtypes, kind, named


@pytest.fixture
def evaluate(engine, tmp_path):
    """Gives each expression's values over the arrays, in a tensor of the dtype that it maps to."""

    def run(dtypes, **arrays):
        outputs = [f"out{k}" for k in range(len(dtypes))]
        lines = [f"def f({', '.join([*outputs, *(f'all_{name}' for name in arrays)])}):"]
        lines += ["i = tc.index()", *(f"{name} = all_{name}[i]" for name in arrays)]
        lines += [f"{out}[i] = {text}" for out, text in zip(outputs, dtypes, strict=True)]
        path = tmp_path / "generated.py"
        path.write_text("\n    ".join(lines))
        namespace = {"tc": tc, "math": math}
        exec(compile(path.read_text(), str(path), "exec"), namespace)
        (length,) = {len(array) for array in arrays.values()}
        results = [engine.zeros(length, dtype) for dtype in dtypes.values()]
        tc.kernel(namespace["f"])[length](*results, *map(engine.tensor, arrays.values()))
        return dict(zip(dtypes, results, strict=True))

    return run


def edges(dtype):
    if kind(dtype) == "b":
        return np.array([False, True])
    if kind(dtype) in "iu":
        limits = np.iinfo(dtype)
        small = np.array([0, 1, -1, 2, 3, -7, limits.bits, 100]).astype(dtype)
        return np.append(small, np.array([limits.min, limits.max], dtype))
    if kind(dtype) == "c":
        return np.array([0, 1, -2.5j, 3 - 4j, 0.1 + 0.7j], dtype)
    return np.array([0, -0.0, 1, -1, 0.1, -7.5, 3, 300, np.inf, -np.inf, np.nan]).astype(dtype)


def pairs(first, second):
    return (grid.ravel() for grid in np.meshgrid(edges(first), edges(second)))


def numpys(text, **arrays):
    """bfloat16 goes through float32, and is rounded once."""
    is_bfloat = any(array.dtype == BFLOAT16 for array in arrays.values())
    if is_bfloat:
        arrays = {name: array.astype(np.float32) for name, array in arrays.items()}
    with np.errstate(all="ignore"):
        result = eval(text, {"min": np.minimum, "max": np.maximum, "tc": np}, arrays)
    return result.astype(BFLOAT16) if is_bfloat and result.dtype == np.float32 else result


def check_exact(evaluate, texts, **arrays):
    """Results go to the widest dtype of their kind, so that one computed too widely shows."""
    widest = {"b": np.int8, "i": np.int64, "u": np.uint64, "f": np.float64, "c": np.complex128}
    expected = {text: numpys(text, **arrays) for text in texts}
    expected = {text: x.astype(widest[kind(x.dtype)]) for text, x in expected.items()}
    results = evaluate({text: x.dtype for text, x in expected.items()}, **arrays)
    for text, x in expected.items():
        has_sign = not text.startswith(("min", "max"))
        wanted = Expected(x, x.dtype, signed_zeros=has_sign)
        check(results[text], wanted, text, inputs=arrays.values())


COMPARISONS = [f"a {operator} b" for operator in ("==", "!=", "<", "<=", ">", ">=")]
BITS = ["a & b", "a | b", "a ^ b", "~a", "a << b", "a >> b"]
REAL = ["a + b", "a * b", "a / b", "a // b", "a % b", "abs(a)", "min(a, b)", "max(a, b)"]
SIGNED = ["a - b", "-a", "+a", "a ** 2"]


@for_dtypes()
def test_operators(evaluate, dtype):
    texts = {
        "b": REAL + COMPARISONS + BITS,
        "i": [*REAL, *COMPARISONS, *BITS, *SIGNED, "a ** (b & 7)"],
        "f": REAL + COMPARISONS + SIGNED,
        "c": ["a + b", "a - b", "-a", "a * 2j", "a / 4", "a == b", "a != b", "a.real - b.imag"],
    }[kind(dtype).replace("u", "i")]
    a, b = pairs(dtype, dtype)
    check_exact(evaluate, texts, a=a, b=b)


@pytest.mark.parametrize(
    "names", ["int8 uint8", "int64 uint64", "int16 float16", "int32 float32", "bool uint16"]
)
def test_mixed_dtypes_promote(evaluate, names):
    a, b = pairs(*named(*names.split()))
    if names == "int64 uint64":  # neighbours that float64 cannot tell apart
        a, b = np.append(a, [2**63 - 1, 2**60 + 1]), np.append(b, np.uint64([2**63, 2**60]))
    check_exact(evaluate, ["a + b", "a * b", "b // a", "b > a", *COMPARISONS], a=a, b=b)


def test_literals_are_weak(evaluate):
    texts = ["x * 0.1", "x + 1", "x * 10**-3", "x ** 0.5", "u + 200", "u * 0.1", "u / 3", "u < 300"]
    texts += ["u > -1", "h * (2**64 - 59)", "h == 2**64 - 1", "h > -1", "(u > 1) + 1", "x * x + x"]
    texts += ["x * x - 0.1 * 0.1", "tc.float64(x) * 0.1", "tc.int8(u) * 2"]
    x, u, h = edges(np.dtype("f4"))[:10], edges(np.dtype("u1")), edges(np.dtype("u8"))
    check_exact(evaluate, texts, x=x, u=u, h=h)


def test_the_index_and_pythons_conversions_are_weak(evaluate):
    x, u = np.float32([0.1, 2.5, -3.5]), np.uint8([250, 255, 0])
    expected = {
        "x * (i + 0.1)": x * np.float32([0.1, 1.1, 2.1]),
        "u + i": [250, 0, 2],
        "u < i - 1": [0, 0, 1],
        "int(u) + i + 200": [450, 456, 202],
        "float(x) * 0.1": x.astype(float) * 0.1,
        "round(x)": [0, 2, -4],
        "(i > 0) + (i > 1) - bool(u)": [-1, 0, 2],
        "7 // i + 7 % i": [0, 7, 4],
        "1 / i": [np.inf, 1, 0.5],
        "(i + 1) * 2**62 >> 62": [1, -2, -1],
        "abs(complex(3 * i, x * 0 + 4 * i))": [0, 5, 10],
        "all_x.dtype.type(0.1) + i": np.float32(0.1) + np.float32([0, 1, 2]),
        "max(i, 1, u)": [250, 255, 2],
    }
    for text, result in evaluate(dict.fromkeys(expected, np.float64), x=x, u=u).items():
        check(result, np.asarray(expected[text], np.float64), text)


def test_a_local_has_one_type_from_its_first_line(engine):
    @tc.kernel
    def run(out, x, scale):
        total = 0.1
        out[0] = total
        wide = x[0]
        out[1] = wide * wide
        out[2] = scale
        state = 14695981039346656037
        for k in range(len(x)):
            total += x[k]
            scale = scale * x[k]
            state = (state ^ tc.uint64(k)) * 1099511628211
        wide = tc.float64(0)
        out[3], out[4] = total, state % 1000

    x, out = np.float32([0.3, 1e-3]), engine.zeros(5)
    run[1](out, engine.tensor(x), 0.7)
    state = ((14695981039346656037 * 1099511628211 ^ 1) * 1099511628211) % 2**64
    expected = [np.float32(0.1), float(x[0]) ** 2, np.float32(0.7), 0.1 + x[0] + x[1], state % 1000]
    assert out.tolist() == [*map(float, expected)]


@for_dtypes([*named("bool", "int8", "uint64"), *FLOATS])
def test_casts_are_those_of_tensors(evaluate, dtype):
    a = edges(dtype)
    if dtype.itemsize > 2 and kind(dtype) == "f":
        a = np.append(a, np.array([3e9, -3e9, 1e19, 1e30, 1 + 2**-11 + 2**-40], dtype))
    results = evaluate({f"tc.{to.name}(a)": to for to in ALL}, a=a)
    for (text, result), to in zip(results.items(), ALL, strict=True):
        check(result, tc.asarray(a, device="cpu").astype(to).numpy(), text, inputs=[a])


UNARY = """
    acos acosh asin asinh atan atanh cbrt ceil cos cosh degrees exp exp2 expm1 fabs floor isfinite
    isinf isnan log log10 log1p log2 radians sin sinh sqrt tan tanh trunc
"""
MATH = {
    **{f"math.{name}(a)": lambda a, b, f=name: getattr(np, f)(a) for name in UNARY.split()},
    **{f"math.{f}(a, b)": getattr(np, f) for f in ("atan2", "copysign", "fmod", "hypot", "pow")},
    "math.erf(a)": lambda a, b: special.erf(a),
    "math.erfc(a)": lambda a, b: special.erfc(a),
    "math.gamma(a)": lambda a, b: special.gamma(a),
    "math.lgamma(a)": lambda a, b: special.gammaln(np.where(np.isinf(a), np.inf, a)),
    "math.log(a, b)": lambda a, b: np.log(a) / np.log(b),
    "a ** b": np.pow,
}


@for_dtypes([*FLOATS, INTEGERS[0]])
def test_math_keeps_the_dtype_and_never_raises(evaluate, dtype):
    a, b = pairs(dtype, dtype)
    result = dtype if kind(dtype) == "f" else np.dtype(np.float64)
    texts = [text for text in MATH if result == dtype or text != "a ** b"]
    for text, got in evaluate(dict.fromkeys(texts, np.float64), a=a, b=b).items():
        with np.errstate(all="ignore"):
            exact = MATH[text](a.astype(float), b.astype(float)).astype(float)
            check(got, got.numpy().astype(result).astype(float), f"{text} has more digits")
        # These round more than once, which shows in the half types.
        is_composed = text in ("math.log(a, b)", "math.degrees(a)", "math.radians(a)")
        ulps = 2**17 if is_composed and computed_in(result) != result else 16
        check(got.astype(result), Expected(exact, result, ulps), text, inputs=[a, b])


def test_nextafter_steps_in_the_dtype_of_its_arguments(evaluate):
    ones = {name: np.ones(1, dtype) for name, dtype in zip("abcd", FLOATS, strict=True)}
    results = evaluate({f"math.nextafter({name}, 2)": np.float64 for name in ones}, **ones)
    assert [x.item() - 1 for x in results.values()] == [2**-10, 2**-7, 2**-23, 2**-52]
