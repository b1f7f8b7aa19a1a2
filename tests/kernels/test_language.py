"""Python kernels: index spaces, statements, calls, tensors and faults."""

import inspect
import math
import re
import types

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import ALL
from tinycuda._kernels.statements import Program
from tinycuda._kernels.to_cuda import to_cuda
from tinycuda._kernels.typesystem import FLOAT32, INT, INT64, Array, Number

SCALE = 2.0


@pytest.mark.parametrize("shape", [(), (300,), (7, 41), (3, 1, 5, 19), (4, 0)], ids=str)
def test_every_point_runs_once(engine, shape):
    @tc.kernel
    def count(out, x):
        point = tc.index()
        out[point] += x[point]

    x, out = np.arange(math.prod(shape)).reshape(shape) + 1, engine.zeros(shape, np.int64)
    count[shape](out, engine.tensor(x))
    check(out, x)


def test_views_have_their_own_strides_and_shapes(engine):
    @tc.kernel
    def combine(out, a, b):
        i, j = tc.index()
        rows, columns = a.shape
        out[i, j] = a[i, j] + b[-1 - i, j - columns] * (
            rows + len(b) + b.size + b.shape[-1] * a.ndim
        )

    def views(whole, a, b):
        return whole[::2, 1:], a[::-1, ::3].T, b

    whole, a, b = np.zeros((8, 6)), np.arange(60.0).reshape(5, 12), np.arange(5.0)
    on_device = engine.tensor(whole)
    combine[4, 5](*views(on_device, engine.tensor(a), tc.broadcast_to(engine.tensor(b), (4, 5))))
    out, a, b = views(whole, a, b)
    out[...] = a + b * (4 + 4 + 20 + 10)
    check(on_device, whole)


def test_control_flow_is_pythons(engine):
    def walk(n):
        total, steps = 0, 0
        while True:
            if n <= 1:
                last = -n
                break
            elif n % 2 == 0:
                n //= 2
                continue
            n, steps = 3 * n + 1, steps + 1
        for k in range(steps, -3, -2):
            for j in range(1, k):
                if j > 4 and not k % 3:
                    break
                total += j if j & 1 else -k
            k = 100
        a = b = total + k
        a, (b, total) = b + 1, (a * 2, 0)
        if 2 < steps <= 5 or steps == 0:
            return a
        return a + 7 * b + last + total + (steps and 1000) + (total or 50)

    callee = tc.kernel(walk)

    @tc.kernel
    def walks(out):
        i = tc.index()
        if i == 3:
            return
        out[i] = callee(i)

    out = engine.zeros(40, np.int64)
    walks[40](out)
    assert out.tolist() == [0 if n == 3 else walk(n) for n in range(40)]


def test_ranges_end_without_overflowing(engine):
    @tc.kernel
    def last_of(out, start, stop, step):
        n = 0
        for k in range(start, stop, step):  # noqa: B007
            n += 1
        out[0], out[1] = n, k

    out = engine.zeros(2, np.int64)
    for top in (2**31 - 1, 2**63 - 1):
        for bounds in [(top - 9, top, 4), (5 - top, -top - 1, -5), (-top, top, top), (3, 3, 1)]:
            last_of[1](out, *bounds)
            steps = range(*bounds)
            assert out.tolist() == [len(steps), steps[-1] if steps else 0]
    with pytest.raises(ValueError, match="range"):
        last_of[1](out, 0, 5, 0)
        out.numpy()


def test_counters_have_64_bits_wherever_they_need_them(engine):
    @tc.kernel
    def count(out, start, limit):
        once = twice = after = inner = other = start
        while once < limit:
            once += 1
        while twice < limit:
            twice += 1
            twice += 1
        while after < limit:
            after += 1
        after += 1
        while inner < limit:
            for _ in range(2):
                inner += 1
        while other < limit or other == limit:
            other += 1
        out[0], out[1], out[2], out[3], out[4] = once, twice, after, inner, other

    out = engine.zeros(5, np.int64)
    for limit in (2**31 - 1, 2**31):
        count[1](out, limit - 1, limit)
        assert out.tolist() == [limit] + [limit + 1] * 4


def test_a_function_is_checked_for_each_call(engine):
    @tc.kernel
    def halves(x, /, by=2, *, plus=0):
        """A docstring is no statement."""
        return x // by + plus, x / by

    @tc.kernel
    def put(out, i, pair):
        out[i, 0], out[i, 1] = pair

    @tc.kernel
    def run(out, x, n=7, *, offset=0.0):
        put(out, 0, halves(n))
        put(out, 1, halves(x[0], plus=offset, by=3))
        put(pair=(halves(x[0])[1], 1), i=2, out=out)

    out, x = engine.zeros((3, 2)), engine.tensor([10], np.float32)
    run[1](out, x=x, offset=0.5)
    assert out.tolist() == [[3, 3.5], [3.5, float(np.float32(10) / 3)], [5, 1]]


def test_operands_are_evaluated_in_order_and_once(engine):
    @tc.kernel
    def tick(clock):
        clock[()] += 1
        return clock

    @tc.kernel
    def run(out, clock):
        out[0] = tick(clock) * 10 - tick(clock)
        out[tick(clock) - 1] = tick(clock)
        out[tick(clock)] += tick(clock)
        out[1] = 0 < tick(clock) < 8 < tick(clock)
        out[2] = (tick(clock) or tick(clock)) + (tick(clock) if clock > 99 else clock)

    out, clock = engine.zeros(6, np.int64), engine.zeros((), np.int64)
    run[1](out, clock)
    assert (out.tolist(), clock.item()) == ([8, 0, 18, 3, 0, 6], 9)


def test_numbers_of_every_type_can_be_arguments(engine):
    @tc.kernel
    def collect(out, a, b, c, d, e, f, g, h, z, w, text):
        out[0], out[1], out[2], out[3], out[4], out[5] = a, b, c, d, e, f
        out[6], out[7], out[8], out[9], out[10] = g, h, z, w, text[()] * text

    numbers = [True, -(2**40), 0.1, np.True_, np.int8(-3), np.uint64(2**63), np.float16(0.1)]
    numbers += [tc.bfloat16(0.1), 1 - 2j, np.complex64(0.1j)]
    out = engine.zeros(11, np.complex128)
    collect[1](out, *numbers, tc.asarray(3.0, device="cpu"))
    assert out.tolist() == [*map(complex, numbers), 9]


def test_atomic_add_of_every_dtype(engine):
    @tc.kernel
    def tally(a, b, c, d, e, f, g, h, i, j, k, m, n, p, q):
        at = tc.index() % 3
        tc.atomic_add(a, at, at == 1), tc.atomic_add(b, at, -1), tc.atomic_add(c, at, 3)
        tc.atomic_add(d, at, -1), tc.atomic_add(e, at, 3), tc.atomic_add(f, at, -1)
        tc.atomic_add(g, at, 3), tc.atomic_add(h, at, -1), tc.atomic_add(i, at, 3)
        tc.atomic_add(j, at, 0.5), tc.atomic_add(k, at, 0.5), tc.atomic_add(m, at, 2**-149)
        tc.atomic_add(n, at, 0.5), tc.atomic_add(p, at, 1 + 2j), tc.atomic_add(q, at, 1 + 2j)

    sums = [engine.zeros(5, dtype) for dtype in ALL]
    tally[300](*(x[1:] for x in sums))
    totals = [*[-100, 300] * 4, 50, 50, 100 * 2**-149, 50, 100 + 200j, 100 + 200j]
    assert sums[0].tolist() == [False, False, True, False, False]
    for x, total in zip(sums[1:], totals, strict=True):
        check(x, np.array([0, total, total, total, 0]).astype(x.dtype))


def test_atomic_add_gives_what_was_there(engine):
    @tc.kernel
    def compact(out, count, x):
        i = tc.index()
        if x[i] > 0:
            out[tc.atomic_add(count, (0, 0), 1)] = x[i]

    x = np.random.default_rng(0).normal(size=700)
    out, count = engine.zeros(np.sum(x > 0)), engine.zeros((1, 1), np.int32)
    compact[700](out, count, engine.tensor(x))
    assert sorted(out.tolist()) == sorted(x[x > 0]) and count.item() == len(out)


def test_a_bad_index_raises_and_touches_nothing(engine):
    @tc.kernel
    def access(out, x, how, i, j):
        if how == 0:
            out[0] = x[i, j]
        elif how == 1:
            x[i, j] = 5
        else:
            tc.atomic_add(x, (i, j), 5)

    whole = engine.tensor(np.ones((4, 5)))
    for how in range(3):
        for i, j in [(2, 0), (0, 3), (-3, 0), (0, -4), (-(2**63), 0), (np.uint64(2**64 - 1), 0)]:
            out = engine.tensor([7.0])
            with pytest.raises(IndexError, match="out of bounds"):
                access[1](out, whole[1:3, 1:4], how, i, j)
                out.numpy()
            assert out.item() == (0 if how == 0 and engine.name != "python" else 7)
    check(whole, np.ones((4, 5)))


def test_a_negative_integer_power_raises(engine):
    @tc.kernel
    def power(out, n):
        out[0] = 3**n

    out = engine.zeros(1, np.int64)
    with pytest.raises(ValueError, match="negative"):
        power[1](out, -1)
        out.numpy()
    power[1](out, 4)
    assert out.item() == 81


def test_only_a_tensor_that_is_written_must_be_writable(engine):
    @tc.kernel
    def put(target, value):
        target[0] = value

    @tc.kernel
    def move(a, b):
        put(a, b[0])

    x, frozen = engine.zeros(2), tc.broadcast_to(engine.tensor(1.0), (2,))
    move[1](x, frozen)
    assert x.tolist() == [1, 0]
    with pytest.raises(ValueError, match="read-only"):
        move[1](frozen, x)


def test_changes_outside_are_seen(engine, monkeypatch):
    settings, offset = types.SimpleNamespace(pair=(1, 0.0)), 10

    @tc.kernel
    def scaled(x):
        return x * SCALE

    @tc.kernel
    def read(out):
        out[0] = scaled(offset) + math.copysign(settings.pair[0], settings.pair[1])

    def result():
        out = engine.zeros(1)
        read[1](out)
        return out.item()

    assert result() == 21
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert result() == 31
    offset = 20
    assert result() == 61
    settings.pair = (1, -0.0)
    assert result() == 59


def test_names_and_paths_are_only_text(engine, tmp_path):
    path = tmp_path / 'a "b" \\ ??= é\n#error.py'
    path.write_text(
        "def größe(thread, void, π, extent0):\n"
        "    t0, __global__, ρ, σ = void + π, extent0, 3, 4\n"  # noqa: RUF001
        "    '''*/ #error \\\\'''\n"
        "    thread[0] = t0 * __global__ + ρ - σ\n"  # noqa: RUF001
    )
    namespace, out = {}, engine.zeros(1)
    exec(compile(path.read_text(), str(path), "exec"), namespace)
    tc.kernel(namespace["größe"])[1](out, 1, 2, 5)
    assert out.item() == 14


@pytest.mark.nvrtc
def test_the_compiled_kernel_has_pythons_lines_and_a_lean_loop():
    @tc.kernel
    def halvings(out, limit):
        x, n = out[0], 0
        while n < limit and x * x > 1:
            x = x * 0.5 + 0.125
            n += 1
        out[0] = n

    function = Program(1).check(halvings._source, (Array(FLOAT32, 1), INT))
    ptx = tc.cuda.compile(to_cuda(function, 1, frozenset(["limit"])), arch=75).ptx
    file = re.search(rf'\.file\s+(\d+) "{re.escape(__file__)}"', ptx)[1]
    lines = {int(line) for line in re.findall(rf"\.loc\s+{file} (\d+)", ptx)}
    assert {inspect.getsourcelines(halvings)[1] + k for k in (2, 3, 4, 6)} <= lines
    loop = re.search(r"(?s)(\$L\w+):[^:]*?bra\s+\1;", re.sub(r"\.loc.*", "", ptx))[0]
    assert "mul.rn.f32" in loop and not re.search(r"\.[bsuf](16|64)|fma", loop), loop


def short_loop_in_a_loop():
    """ptxas unrolls the inner loop, and then merges the range checks of both."""

    @tc.kernel
    def exchange(out, real, a, x, first):
        i = tc.index()
        kept, u = int(a[i]), x[i]
        for _ in range(first - 2, first + 2):
            count = 2**31 - 4
            while count < 2**31 - 1:
                count += 1
                kept = len(a)
                u = x[i] % 1.5 % 1.25 % 8.0
            out[i, 0], kept = kept, int(out[i, 0])
        if i == first:
            for _ in range(5, -3, -3):
                kept = len(x) % (kept | 1)
            if not round(0.5):  # folded too late for the loops above to go
                u = kept % 64 / (abs(x[i]) + 1) % 8.0
        else:
            u = max(x[i], 0.5) % 8.0
        real[i] = u

    return exchange


def test_range_checks_in_nested_loops_raise_only_when_they_should(engine):
    exchange, x = short_loop_in_a_loop(), np.arange(12) / 8
    inputs = engine.zeros(12, np.int64), engine.tensor(x), 5 - 2**31
    out, real = engine.zeros((12, 2), np.int64), engine.zeros(12)
    exchange[12](out, real, *inputs)
    assert out.tolist() == [[12, 0]] * 12 and real.tolist() == np.maximum(x, 0.5).tolist()
    with pytest.raises(IndexError):
        exchange[12](out[:11], real, *inputs)
        real.tolist()


@pytest.mark.nvrtc
def test_range_checks_are_joined_as_predicates():
    """Joined as integers, they meet a fault of ptxas that reports an index in range as outside."""
    vector = Array(Number(np.dtype(np.float64)), 1)
    types = (Array(INT64, 2), vector, Array(INT64, 1), vector, INT)
    function = Program(1).check(short_loop_in_a_loop()._source, types)
    ptx = tc.cuda.compile(to_cuda(function, 1, frozenset(["first"])), ("--minimal",), arch=90).ptx
    assert "or.pred" in ptx and not re.search(r"\bor\.b(16|32)", ptx)


def test_a_launch_neither_waits_nor_copies_nor_compiles_again(gpu):
    @tc.kernel
    def shift(x, by):
        x[tc.index()] += by

    x = tc.zeros(1000, tc.float32, device=gpu)
    shift[10](x, 0.0)
    before = tc.stats()
    with tc.forbid_sync():
        shift[1000](x, 1.5)
        shift[500](x[::2], 1.0)
    after = tc.stats()
    assert after["launches"] == before["launches"] + 2
    assert all(after[name] == before[name] for name in ("compiles", "bytes_to_device", "syncs"))
    assert x.tolist() == [2.5, 1.5] * 500


def test_more_points_than_32_bits_count(gpu):
    @tc.kernel
    def corner(out, rows, columns):
        i, j = tc.index()
        if i >= rows - 2 and j >= columns - 2:
            tc.atomic_add(out, (i - rows, j - columns), i * columns + j)

    out, rows, columns = tc.zeros((2, 2), tc.int64, device=gpu), 2**16 + 1, 2**16 + 3
    corner[rows, columns](out, rows, columns)
    assert (rows * columns - out).tolist() == [[columns + 2, columns + 1], [2, 1]]
