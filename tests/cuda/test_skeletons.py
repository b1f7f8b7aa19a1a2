"""A few small launches of every kernel skeleton and path, to run under compute-sanitizer.

Nothing here reaches NVIDIA's shared libraries, which are slow to instrument.
"""

import numpy as np

import tinycuda as tc
from support.checking import Expected, check
from support.dtypes import BFLOAT16, FLOAT8S, HALVES, ONE_OF_EACH_SIZE, convert, for_dtypes, named
from support.elementwise import check_operator
from support.inputs import place, sample, small_integers
from support.programs import check_fused
from support.reductions import SOFTMAXES, check_matmul, check_reduction, telling_input

SUM_AND_SEARCH = [("sum", "float32"), ("argmax", "int8")]


def check_reductions(shapes, axis, device, layout="contiguous", probes=SUM_AND_SEARCH):
    for shape in shapes:
        for name, dtype in probes:
            check_reduction(name, telling_input(name, shape, dtype, axis), device, axis, [layout])


@for_dtypes(ONE_OF_EACH_SIZE)
def test_maps(device, dtype):
    past_a_block = 512 * 16 // dtype.itemsize + 19
    cases = [
        ((3,), (3,), "contiguous"),
        ((past_a_block,), (past_a_block,), "contiguous"),
        ((past_a_block,), (past_a_block,), "misaligned"),
        ((past_a_block,), (past_a_block,), "reversed"),
        ((37, 48), (48,), "contiguous"),
        ((37, 48), (37, 1), "contiguous"),
        ((301, 3), (3,), "contiguous"),
        ((9, 45), (9, 45), "pitched"),
        ((3, 4, 5, 7), (3, 4, 5, 7), "padded"),
        ((2, 3, 2, 3, 2, 5), (2, 3, 2, 3, 2, 5), "padded"),
    ]
    for left, right, layout in cases:
        args = [sample(left, dtype), sample(right, dtype, 1)]
        check_operator("subtract", args, device, [layout, "contiguous"])
    a, mask = sample(past_a_block, dtype), sample(past_a_block, bool)
    check_operator("negative", [a], device)
    check_operator("less", [a, 1], device)
    check_operator("where", [mask, a, 2], device)
    check(tc.full(past_a_block, 3, dtype=dtype, device=device), np.full(past_a_block, 3, dtype))


def test_casts(device):
    pairs = [("uint8", "float32"), ("float32", "float16"), ("float64", "int8"), ("bool", "c16")]
    for source, target in pairs:
        values = abs(small_integers((33, 129), source))
        for layout in ("contiguous", "padded"):
            result = tc.astype(place(values, device, layout), target)
            check(result, convert(values, np.dtype(target)), f"{source} to {target} {layout}")


@for_dtypes(FLOAT8S)
def test_float8(device, dtype):
    values = small_integers((33, 131), np.float32)
    for layout in ("contiguous", "misaligned", "padded"):
        narrow = tc.astype(place(values, device, layout), dtype)
        check(tc.astype(narrow, tc.float32), values, layout)
    check_fused(lambda x: tc.astype(tc.astype(x, tc.float32) * 2, dtype), narrow, launches=1)


@for_dtypes(ONE_OF_EACH_SIZE)
def test_transposes(device, dtype):
    for shape in [(128, 64), (65, 131), (3, 70, 67)]:
        values = sample(shape, dtype)
        check(tc.ascontiguousarray(place(values, device, "transposed")), values, str(shape))


def test_row_reductions(device):
    for length in [2**power for power in range(2, 15)]:
        rows = max(2, 600 // length) + 1
        check_reductions([(rows, length), (rows, length - 1)], 1, device)
    check_reductions([(70, 5), (5, 300), (2, 5000)], 1, device, "stepped")
    wide_and_narrow = [("mean", "float16"), ("prod", "complex128"), ("min", "int64")]
    check_reductions([(70, 6), (5, 256), (2, 3001)], 1, device, probes=wide_and_narrow)


def test_split_reductions(device):
    check_reductions([(16_385,), (200_000,), (1_000_000,)], None, device)
    check_reductions([(3, 40_001)], 1, device)
    check_reductions([(40_001,)], None, device, "reversed")
    check_reductions([(30, 31, 33)], None, device, "padded")


def test_column_reductions(device):
    check_reductions([(5, 3), (9001, 3), (5, 3001), (1500, 70), (600, 256)], 0, device)
    check_reductions([(300, 64)], 0, device, "misaligned")
    check_reductions([(3, 200, 37)], 1, device)
    check_reductions([(900, 40)], 0, device, probes=[("mean", "float16"), ("sum", "complex128")])


def test_reductions_over_several_axes(device):
    for axis in [(0, 2, 4), (1, 3, 5), (0, 1, 2, 3, 4), 5]:
        check_reductions([(3, 2, 4, 3, 2, 5)], axis, device, "padded", [("sum", "int32")])


def test_softmax(device):
    for step, length in enumerate(2**power for power in range(2, 15)):
        rows = max(2, 600 // length) + 1
        check_reduction("softmax", sample((rows, length), np.float32), device, 1)
        dtype = named("float16", BFLOAT16, "float64", "float32")[step % 4]
        check_reduction(SOFTMAXES[step % 3], sample((rows, length - 1), dtype), device, 1)
    check_reduction("log_softmax", sample((3, 5, 70), np.float32), device, 2, ["padded", "stepped"])


def test_matmul(device):
    for dtype in named("bool", "int8", "int64", "float32", "float64"):
        a, b = small_integers((2, 35, 301), dtype), small_integers((301, 67), dtype, 1)
        check_matmul(a, b, device)
        check_matmul(a, b, device, ["transposed", "transposed"])
        if dtype.kind == "f":
            operands = [place(each, device) for each in (a, b.T, b[0])]
            check(tc.nn.linear(*operands), a @ b + b[0])


@for_dtypes(named("float32", "float64"))
def test_small_solves(device, dtype):
    for n in (3, 8, 13, 32):
        a = (small_integers((11, n, n), dtype) + 200 * np.eye(n, dtype=dtype))[:, ::-1]
        x = small_integers((11, n, 2), dtype, 1)
        found = tc.linalg.solve(place(a, device), place(a @ x, device))
        np.testing.assert_allclose(found.numpy(), x, rtol=0, atol=100 * np.finfo(dtype).eps)


@for_dtypes(HALVES)
def test_decoding(device, dtype):
    for keys, size in [(3, 8), (300, 72), (131, 256)]:
        q, k, v = (sample((1, 2, n, size), dtype, n) for n in (1, keys, keys))
        q, k, v = (place(each, device) for each in (q, k, v))
        for mask in (None, place(np.arange(keys) % 3 == 0, device)):
            found = tc.nn.scaled_dot_product_attention(q, k, v, mask, scale=0.01)
            wide = (each.to("cpu", tc.float32) for each in (q, k, v))
            on_cpu = None if mask is None else mask.cpu()
            expected = tc.nn.scaled_dot_product_attention(*wide, on_cpu, scale=0.01)
            check(found, Expected(expected.numpy(), dtype, ulps=256, scale=4))


def test_random_numbers(device):
    def draw(device):
        rng = tc.random.default_rng(0)
        for size in (1, 4099):
            yield rng.integers(0, 10, size, device=device)
            for method in (rng.random, rng.standard_normal, rng.exponential):
                for dtype in (tc.float32, tc.float64):
                    yield method(size=size, dtype=dtype, device=device)

    for found, expected in zip(draw(device), draw("cpu"), strict=True):
        np.testing.assert_allclose(found.numpy(), expected.numpy(), rtol=1e-4, atol=1e-4)


def test_rejection_samplers(device):
    def draw(device):
        rng, ramp = tc.random.default_rng(0), tc.arange(1031, device=device)
        yield rng.standard_gamma(0.5, 1, tc.float32, device=device)
        yield rng.gamma(ramp / 100)
        yield rng.vonmises(0, 2, 1031, device=device)
        yield rng.poisson(ramp / 7)
        yield rng.binomial(ramp, 0.75)
        yield rng.hypergeometric(ramp, 1031 - ramp, ramp)
        yield rng.zipf(3, 1031, device=device)
        yield rng.poisson(11, 2**20 + 300, device=device)  # some threads have two

    for found, expected in zip(draw(device), draw("cpu"), strict=True):
        np.testing.assert_allclose(found.numpy(), expected.numpy(), rtol=1e-6)


def test_iota_and_the_check_of_exponents(device):
    x = tc.arange(1031, device=device)
    check(x, np.arange(1031))
    check(x ** (x % 3), np.arange(1031) ** (np.arange(1031) % 3))


def test_fused_kernels(device):
    def rows(x, total):
        total += tc.sum(x, axis=1, keepdims=True)
        centred = x - total
        x[...] = centred / tc.max(centred, axis=1, keepdims=True)

    for shape in [(70, 6), (5, 700), (2, 16_384)]:
        args = [place(sample(each, np.float32), device) for each in (shape, (shape[0], 1))]
        check_fused(rows, *args, launches=1)
    x = place(sample((301, 68), np.float16), device)
    check_fused(lambda x: x * 2 + x[0], x, launches=1)
    check_fused(lambda x: x[1:, 1:] * 2 + x[:-1, :-1], x, launches=1)
    for axis in (None, 0, 1):
        check_fused(lambda x, axis=axis: (y := x[:, 1:] * 2, tc.argmax(y, axis=axis)), x)


def test_gathers_and_scatters(device):
    for places, width in [(7, 1), (50_000, 1), (300, 12)]:
        a = small_integers((places, width), np.float32)
        index = np.random.default_rng(0).integers(0, places, 9000)
        x, values = place(a, device), small_integers((9000, width), np.float32, 1)
        check(x[index], a[index])
        a[index] = x[index] = values
        tc.add_at(x, index, values)
        np.add.at(a, index, values)
        check(x, a)
        check(x[x > 0], a[a > 0])


def test_updates_of_less_than_a_word(device):
    index = np.random.default_rng(0).integers(0, 12, 300)
    for dtype in named("int8", "float16"):
        a, values = np.zeros(12, dtype), small_integers(300, dtype)
        x = place(a, device)
        tc.add_at(x, index, values)
        np.add.at(a, index, values)
        check(x, a)


def test_a_python_kernel(device):
    @tc.kernel
    def add_rows(totals, x):
        i, j = tc.index()
        tc.atomic_add(totals, j, x[i, j])

    for dtype in named("int8", "float32"):
        a, totals = small_integers((9, 44), dtype), tc.zeros(44, dtype, device=device)
        add_rows[a.shape](totals, place(a, device, "reversed"))
        check(totals, a.sum(0, dtype))


def test_scans(device):
    for shape in [(100, 50), (2, 4100)]:
        a = small_integers(shape, np.float32)
        for axis in (0, 1):
            check(tc.cumsum(place(a, device), axis), np.cumsum(a, axis))
            check(tc.maximum.accumulate(place(a, device), axis), np.maximum.accumulate(a, axis))


def test_segments(device):
    a = small_integers((3, 4100), np.float32)
    for x, axis in [(a, 1), (a.T.copy(), 0)]:
        starts = [0, 7, 3, 4099, 256, 3900]
        check(tc.add.reduceat(place(x, device), starts, axis), np.add.reduceat(x, starts, axis))


@for_dtypes(named("int32", "float64"))
def test_sorts(device, dtype):
    for shape in [(300, 20), (2, 9001)]:
        a = sample(shape, dtype)
        x, order = place(a, device), np.argsort(a, kind="stable")
        check(tc.sort(x), np.sort(a))
        check(tc.argsort(x), order)
        check(tc.top_k(x, shape[1] // 80, largest=False).indices, order[:, : shape[1] // 80])
        check(tc.searchsorted(np.sort(a[0]).tolist(), x[1]), np.searchsorted(np.sort(a[0]), a[1]))


def test_a_sort_by_radix(device):
    a = np.arange(2**21 + 3, dtype=np.int32)
    x = place(a[::-1], device)
    check(tc.sort(x), a)
    check(tc.argsort(x), a[::-1].astype(np.int64))
