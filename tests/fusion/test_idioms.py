"""The idioms of real programs fuse, keep their bits, and give NumPy's values."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import FLOAT8S, ONE_OF_EACH_SIZE, for_dtypes, named
from support.inputs import place, small_integers
from support.programs import check_fused, counting


def check_idiom(program, shapes, device, launches=1, dtype=np.float32):
    """`program` takes a module first. Its arithmetic on small integers must be exact."""
    __tracebackhide__ = True
    arrays = [small_integers(shape, dtype, seed) for seed, shape in enumerate(shapes)]
    tensors = [place(x, device) for x in arrays]
    check_fused(lambda *xs: program(tc, *xs), *tensors, launches=launches)
    with tc.fusion.mode("blocking"):
        result = program(tc, *tensors)
    check(result, program(np, *arrays))


def on(xp, x):
    return {"device": x.device} if xp is tc else {}


def laplacian(p):
    return p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * p[1:-1, 1:-1]


def periodic(xp, u):
    return sum(xp.roll(u, shift, axis) for axis in range(u.ndim) for shift in (1, -2)) - 4 * u


def with_interior(xp, u):
    w = xp.zeros_like(u)
    w[1:-1, 1:-1] = laplacian(u)
    return w


def components(xp, a):
    out = xp.empty_like(a)
    for i in range(3):
        out[..., i] = a[..., i - 1] * a[..., i - 2]
    return out


def masks(xp, x):
    y = x * 3
    y[y < 0] = 1
    y[y > 5] = 2
    return y * y


def streaming(xp, f):
    moved = [xp.roll(f[..., i], (i % 3 - 1, i // 3 - 1), (0, 1)) for i in range(9)]
    f = xp.stack(moved, -1)
    return f - f.sum(2, keepdims=True)


def pairwise(xp, p):
    gap = p[None] - p[:, None]
    return (gap * (gap * gap).sum(2, keepdims=True)).sum(1)


IDIOMS = {
    "range": (lambda xp, x: xp.arange(50, **on(xp, x))[:, None] * x, [(50, 37)]),
    "indices": (lambda xp, x: (xp.indices(x.shape, **on(xp, x)) * x).sum(0), [(50, 37)]),
    "tril": (lambda xp, x: xp.tril(x * 2, 1) + 1, [(50, 37)]),
    "eye": (lambda xp, x: x - 2 * xp.eye(37, dtype=x.dtype, **on(xp, x)), [(37, 37)]),
    "meshgrid": (lambda xp, x, y: xp.subtract(*xp.meshgrid(x, y)), [(50,), (37,)]),
    "roll": (periodic, [(41, 67)]),
    "roll in 3-D": (periodic, [(9, 20, 33)]),
    "roll of an expression": (lambda xp, x: xp.roll(x * 2, 5) - x, [(1001,)]),
    "roll in a reduction": (lambda xp, x: (xp.roll(x, 3, 1) * x).sum(1), [(20, 130)]),
    "roll of rows": (lambda xp, x: (xp.roll(x, 3, 0) * x).sum(0), [(130, 20)]),
    "pad": (lambda xp, u: laplacian(xp.pad(u, 1, constant_values=2)), [(41, 67)]),
    "pad alone": (lambda xp, u: xp.pad(u, 2), [(41, 67)]),
    **{
        f"pad by {mode}": (lambda xp, u, mode=mode: laplacian(xp.pad(u, 1, mode)), [(41, 67)])
        for mode in ("edge", "wrap", "reflect")
    },
    "concat": (lambda xp, a, b: xp.concat([a * 2, b, -a], 1) + 1, [(30, 21), (30, 5)]),
    "equal concat": (lambda xp, a, b: xp.concat([a * b, b, -a], 1) + 1, [(30, 24)] * 2),
    "stack": (lambda xp, a, b: xp.stack([a * b, b, -a], -1) * a[..., None], [(30, 21)] * 2),
    "stack alone": (lambda xp, a, b: xp.stack([a * b, b, -a], -1), [(30, 21)] * 2),
    "interior": (with_interior, [(41, 67)]),
    "components": (components, [(500, 3)]),
    "stencil of an expression": (lambda xp, u: xp.diff(u * u, axis=0), [(41, 67)]),
    "short axis": (lambda xp, v: v * (v * v).sum(1, keepdims=True), [(500, 3)]),
    "short first axis": (lambda xp, v: v.max(0) * v.sum(0), [(11, 500)]),
    "streaming": (streaming, [(20, 31, 9)]),
    "pairwise": (pairwise, [(70, 3)]),
    "tiny product": (lambda xp, p, m: (p @ m.T + 1)[:, :2] * 2, [(2000, 3), (3, 3)]),
    "tiny products": (lambda xp, m, v: xp.einsum("nij,nj->ni", m, v), [(2000, 3, 3), (2000, 3)]),
    "scan": (lambda xp, x: (xp.cumsum(x * 2, 1) + x).max(1), [(30, 252)]),
    "two scans": (lambda xp, x: xp.maximum.accumulate(x.cumsum(1), 1) - x, [(5, 1001)]),
    "masked numbers": (masks, [(1001,)]),
    "transposed": (lambda xp, x: (x * 2).T + x, [(301, 301)]),
    "transposed batch": (lambda xp, x: x.mT * 2 + x, [(3, 170, 170)]),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", IDIOMS)
def test_an_idiom_is_one_kernel(device, name, dtype):
    check_idiom(*IDIOMS[name], device, dtype=dtype)


@for_dtypes(ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("name", ["roll", "concat", "transposed"])
def test_pieces_and_tiles_of_every_size(device, name, dtype):
    check_idiom(*IDIOMS[name], device, dtype=dtype)


@for_dtypes(FLOAT8S)
def test_pieces_of_a_dtype_that_has_no_operators(device, dtype):
    x = place(small_integers((9, 50), np.float32), device).astype(dtype)
    check_fused(lambda x: tc.roll(x, 3, 1).astype(tc.float32), x, launches=1)


@pytest.mark.parametrize("length", range(2, 14))
@pytest.mark.parametrize("axis", [0, 1])
def test_a_short_reduction_has_one_order(device, length, axis):
    rng = np.random.default_rng(length)
    parts = [place(rng.standard_normal(300).astype(np.float32), device) for _ in range(length)]
    check_fused(lambda *xs: tc.stack(xs, axis).mean(axis) * tc.stack(xs, axis).prod(axis), *parts)
    zeros = tc.stack([tc.full(5, -0.0, device=device)] * length, axis)
    with tc.fusion.mode("blocking"):
        assert not tc.signbit(zeros.sum(axis)).any()


def test_gathers_fuse_with_what_follows(device):
    table = place(small_integers((40, 24), np.float32), device)
    i, j = (place(np.random.default_rng(k).integers(-24, 24, 999), device) for k in range(2))
    checks = 0 if table.is_cuda else 2  # the CPU finds each index array's extremes, once
    check_fused(lambda t, i, j: t[i, j] * 2 + t[j, i], table, i, j, launches=1 + 2 * checks)
    check_fused(lambda t, i: (t[i] * 2).sum(1), table, i, launches=1 + checks)
    if table.is_cuda:
        check_fused(lambda t, i: t[i // 2, i % 5] + 1, table, i, launches=1)


@pytest.mark.parametrize("mode", ["auto", "blocking"])
@pytest.mark.parametrize(
    "use",
    [lambda y: None, lambda y: y[:3] + 1, lambda y: y * 2, lambda y: tc.roll(y, 1)[5:] * 2],
    ids=["dropped", "part", "whole", "rolled"],
)
def test_a_bad_index_raises_however_little_of_the_gather_is_used(device, mode, use):
    x, index = tc.ones(10, device=device), tc.arange(12, device=device)
    with tc.fusion.mode(mode), pytest.raises(IndexError):
        result = use(x[index * 1])
        float(x.sum())
        del result
    assert float(x.sum()) == 10


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("draw", ["random", "standard_normal", "standard_exponential"])
def test_draws_fuse_and_keep_a_seed_s_numbers(device, draw, dtype):
    def program():
        rng = tc.random.default_rng(5)
        x, y = (getattr(rng, draw)((33, 31), dtype, device=device) for _ in range(2))
        return x * y + 1, (x - y)[:, :].sum(1)

    def sliced():
        return getattr(tc.random.default_rng(5), draw)(1001, dtype, device=device)[3::2] * 2

    check_fused(program, launches=1)
    check_fused(sliced, launches=1)


@pytest.mark.parametrize("shape", [(1001,), (31, 33), (400, 3)], ids=str)
def test_a_masked_update_waits_once_and_finds_no_positions(device, shape):
    def update(z, c, inside):
        z[inside] = z[inside] ** 2 + c[inside]
        z[inside] += 1

    z, c = (small_integers(shape, np.float32, seed) for seed in range(2))
    inside = (z[:, 0] if shape[-1] == 3 else z) > 0
    tensors = [place(x, device) for x in (z, c, inside)]
    growth = check_fused(update, *tensors, launches=2)  # the count, and the update
    assert growth["syncs"] == tensors[0].is_cuda
    with tc.fusion.mode("blocking"):
        update(*tensors)
    update(z, c, inside)
    check(tensors[0], z)


def test_a_mask_is_counted_again_once_it_may_have_changed(device):
    x, mask = tc.arange(6, device=device), tc.ones(6, bool, device=device)
    assert len(x[mask]) == 6
    mask[:2] = False
    assert (len(x[mask]), len(x[1:][mask[1:]]), len(x[3:][mask[3:]])) == (4, 4, 3)
    if not x.is_cuda:
        shared = np.asarray(mask)
        assert len(x[mask]) == 4
        shared[2] = False
        del shared
        assert len(x[mask]) == 3


def test_shifts_and_sizes_cause_no_new_compile(device):
    def run(shape, shift):
        u = tc.tensor(np.ones(shape, np.float32), device=device)
        rolled = tc.roll(u, shift, 0) + tc.roll(u, shift, 1) + tc.roll(u, -shift, 1)
        assert float((rolled * 7 - 2)[0, 0]) == 19
        held = rolled * 7 - 3
        del rolled
        tc.fusion.flush()
        return held

    with tc.fusion.mode("blocking"):
        run((37, 51), 3)
        with counting() as growth:
            for shape in [(37, 51), (61, 99), (45, 201)]:
                for shift in (1, 2, 5, 17, 30, -1, -8):
                    run(shape, shift)
    assert growth["compiles"] <= 1  # for shifts whose two guards coincide


def filtered(x, starts):
    """Along the last axis."""
    length = x.shape[-1] - 80
    return sum((i % 3 + 1) * x[..., start : start + length] for i, start in enumerate(starts))


SLICES = [(0, 1), (3, 1, 2, 7, 6, 4), (0, 3, 6, 11, 12, 40), range(0, 80, 3)]


@for_dtypes(named("int8", "int16", "float32", "int64", "complex128"))
def test_reductions_of_shifted_slices(device, dtype):
    starts = SLICES[1]
    for shape, axis in [((20_083,), 0), ((9, 208), 1), ((300, 119), 0)]:
        check_idiom(lambda _, x, k=axis: filtered(x, starts).sum(k), [shape], device, None, dtype)


@pytest.mark.parametrize("starts", SLICES, ids=str)
def test_shifted_slices_of_any_spacing(device, starts):
    for shape, axis in [((83,), 0), ((2128,), 0), ((5, 7, 96), (0, 2)), ((70, 81), 0)]:
        check_idiom(lambda _, x, k=axis: filtered(x, starts).sum(k), [shape], device, None)


def test_slices_that_only_seem_shifted(device):
    programs = [
        lambda _, a, b: (a[:, :64] * b[:, 1:65] + a[:, 2:66]).sum(1),
        lambda _, a, b: (a[:4, :64] * a[::2, 1:65] + b[:4, :128:2] * b[:4, 1:129:2]).sum(1),
        lambda xp, a, _: (a[:, :64] * xp.roll(a[:, 1:65], 3, 1) + a[:, 1:65]).sum(1),
        lambda _, a, __: a[:, :64] * (a[:, 1:65] * a[:, 2:66]).sum(1, keepdims=True) + a[:, 5:69],
    ]
    for program in programs:
        check_idiom(program, [(8, 132)] * 2, device, None)
