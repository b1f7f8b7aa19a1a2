"""Hypothesis draws shapes, layouts and subscripts, and NumPy says what should come of them."""

import math

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from hypothesis.extra import numpy as arrays

import tinycuda as tc
from support.checking import Expected, check

DTYPES = st.sampled_from(["bool", "uint8", "int16", "int64", "float32", "float64", "complex64"])
SHAPES = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5)
SIZE = 128  # of the vector that overlapping views are cut from


@pytest.fixture
def for_all(request):
    """A decorator that runs a function of `draw` on the same examples every time."""
    chosen = settings(
        max_examples=request.config.getoption("--examples"),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )

    def run(body):
        chosen(given(st.data())(lambda data: body(data.draw)))()

    return run


def draw_pair(draw, device, shape, dtype=None):
    """An array and a tensor of one layout. Small whole numbers make every sum exact."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, -1, 2, -3])) for _ in shape]
    whole = [shape[axis] * abs(steps[axis]) for axis in order]
    rng = np.random.default_rng(draw(st.integers(0, 9)))
    base = np.array(rng.integers(-3, 4, whole)).astype(dtype or draw(DTYPES))
    key = (*(slice(None, None, step) for step in steps), ...)
    back = np.argsort(order).tolist()
    return base.transpose(back)[key], tc.tensor(base, device=device).transpose(back)[key]


def draw_subscript(draw, shape):
    """Mostly valid, and of every kind at once."""
    entries, axis = [], 0
    index_shape = draw(arrays.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=3))
    for kind in draw(st.lists(st.sampled_from("issaamn.b"), max_size=len(shape) + 1)):
        extent = shape[axis] if axis < len(shape) else 1
        places = st.integers(-extent, max(extent - 1, 0))
        has_ellipsis = any(entry is ... for entry in entries)
        if kind == "i":
            entries.append(draw(st.integers(-extent - 1, extent)))
        elif kind == "s":
            ends = st.none() | st.integers(-7, 7) | st.sampled_from([2**70, -(2**63)])
            entries.append(slice(draw(ends), draw(ends), draw(ends) or None))
        elif kind == "a" and extent:
            own = [draw(st.sampled_from([n, n, 1])) for n in index_shape]
            entries.append(draw(arrays.arrays("int64", tuple(own), elements=places)))
        elif kind == "m" and not (has_ellipsis and 0 in shape):  # NumPy takes any empty mask
            entries.append(draw(arrays.arrays(bool, shape[axis : axis + draw(st.integers(1, 2))])))
            axis += entries[-1].ndim - 1
        elif kind == "." and not has_ellipsis:
            entries.append(...)
            axis = draw(st.integers(min(axis, len(shape)), len(shape))) - 1
        else:
            entries.append(draw(st.booleans()) if kind == "b" else None)
            axis -= 1
        axis += 1
    return tuple(entries)


def agree(ours, numpys):
    """Both raise alike, or give the same. Returns whether there was a result."""
    try:
        with np.errstate(all="ignore"):
            expected = np.asarray(numpys())
    except (IndexError, TypeError, ValueError) as error:
        kinds = tuple(k for k in (IndexError, TypeError, ValueError) if isinstance(error, k))
        with pytest.raises(kinds):
            ours()
        return False
    # The sign of a zero depends on the order of a sum.
    check(ours(), Expected(expected, expected.dtype, signed_zeros=False))
    return True


def test_reading_by_any_subscript(device, for_all):
    @for_all
    def _(draw):
        a, x = draw_pair(draw, device, draw(SHAPES))
        key = draw_subscript(draw, a.shape)
        moved = [tc.asarray(k, device=device) if isinstance(k, np.ndarray) else k for k in key]
        if agree(lambda: x[key], lambda: a[key]):
            check(x[tuple(moved)], a[key])


def test_writing_by_any_subscript(device, for_all):
    @for_all
    def _(draw):
        a, x = draw_pair(draw, device, draw(SHAPES))
        key = draw_subscript(draw, a.shape)
        try:
            places = np.arange(a.size).reshape(a.shape)[key]
        except (IndexError, ValueError):
            return
        shape = [draw(st.sampled_from([n, n, 1])) for n in places.shape]
        b, y = draw_pair(draw, device, shape[draw(st.integers(0, len(shape))) :], a.dtype)
        expected, adds = a.flatten(), draw(st.booleans())
        # One by one, since NumPy does not promise which of repeated indices wins.
        for place, value in zip(places.flat, np.broadcast_to(b, places.shape).flat, strict=True):
            expected[place : place + 1] = expected[place : place + 1] + value if adds else value
        (tc.add_at if adds else tc.Tensor.__setitem__)(x, key, y)
        check(x, expected.reshape(a.shape))


def test_broadcasting(device, for_all):
    names = ["add", "subtract", "multiply", "equal", "logical_xor", "where"]

    @for_all
    def _(draw):
        name = draw(st.sampled_from(names))
        count = 3 if name == "where" else 2
        fitting = arrays.mutually_broadcastable_shapes(
            num_shapes=count, max_dims=5, min_side=0, max_side=4
        )
        shapes = draw(fitting.map(lambda s: s.input_shapes) | st.tuples(*[SHAPES] * count))
        given, tensors = zip(*(draw_pair(draw, device, shape) for shape in shapes), strict=True)
        agree(lambda: getattr(tc, name)(*tensors), lambda: getattr(np, name)(*given))


def draw_view(draw, shape):
    """A function that cuts a view of this shape from a vector."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, -1, 2])) for _ in shape]
    whole = [shape[axis] * abs(steps[axis]) for axis in order]
    start = draw(st.integers(0, min(6, SIZE - math.prod(whole))))
    key, back = tuple(slice(None, None, step) for step in steps), np.argsort(order).tolist()
    return lambda v: v[start : start + math.prod(whole)].reshape(whole).transpose(back)[key]


WRITES = {
    "assign": lambda xp, out, a, b: out.__setitem__(..., a),
    "in place": lambda xp, out, a, b: out.__iadd__(a),
    "out": lambda xp, out, a, b: xp.subtract(a, b, out=out),
    "chain": lambda xp, out, a, b: out.__setitem__(..., (a + 1) * 2 - b),
    "row": lambda xp, out, a, b: out.__isub__(a[:1]),
    "sum": lambda xp, out, a, b: xp.sum(a, axis=0, out=out[0, ...]),
    "scan": lambda xp, out, a, b: xp.cumsum(a, axis=-1, out=out),
    "scatter": lambda xp, out, a, b: out.__setitem__(list(range(len(out)))[::-1], a),
}


@pytest.mark.parametrize("mode", ["off", "auto"])
def test_overlapping_views_are_read_before_they_are_written(device, mode, for_all):
    @for_all
    def _(draw):
        expected = np.arange(SIZE) ** 2
        x = tc.tensor(expected, device=device)
        with tc.fusion.mode(mode):
            for name in draw(st.lists(st.sampled_from(sorted(WRITES)), min_size=1, max_size=3)):
                shape = draw(arrays.array_shapes(max_dims=2, max_side=5))
                out, *inputs = (draw_view(draw, shape) for _ in range(3))
                WRITES[name](np, out(expected), *(view(expected).copy() for view in inputs))
                WRITES[name](tc, out(x), *(view(x) for view in inputs))
        check(x, expected)


def test_reductions(device, for_all):
    names = ["sum", "max", "min", "any", "all", "count_nonzero", "argmax", "argmin", "cumsum"]

    @for_all
    def _(draw):
        name, shape = draw(st.sampled_from(names)), [*draw(SHAPES)]
        shape.insert(draw(st.integers(0, len(shape))), draw(st.sampled_from([1, 2, 33, 130])))
        a, x = draw_pair(draw, device, shape, draw(DTYPES.filter(lambda name: name[0] != "c")))
        axes = st.integers(-a.ndim - 1, a.ndim)
        if name not in names[-3:]:
            axes |= arrays.valid_tuple_axes(a.ndim) | st.tuples(axes, axes)
        options = {"axis": draw(st.none() | axes)}
        if name != "cumsum":
            options["keepdims"] = draw(st.booleans())
        agree(lambda: getattr(tc, name)(x, **options), lambda: getattr(np, name)(a, **options))


def test_einsum(device, for_all):
    @for_all
    def _(draw):
        sizes = {label: draw(st.sampled_from([2, 3, 4, 1, 0])) for label in "abcD"} | {".": 2}
        terms = draw(st.lists(st.text("abcD.", max_size=3), min_size=1, max_size=4))
        dtype = draw(st.sampled_from(["int64", "float64", "complex128", "bool"]))
        pairs = []
        for term in terms:
            own = {label: draw(st.sampled_from([n, n, n, 1])) for label, n in sizes.items()}
            pairs.append(draw_pair(draw, device, [own[label] for label in term], dtype))
        text = ",".join(terms)
        if draw(st.booleans()):
            labels = draw(st.permutations(sorted(set("".join(terms)))))
            text += "->" + "".join(labels[draw(st.integers(0, len(labels))) :])
        text = text.replace(".", "...")
        given, tensors = zip(*pairs, strict=True)
        agree(lambda: tc.einsum(text, *tensors), lambda: np.einsum(text, *given))
