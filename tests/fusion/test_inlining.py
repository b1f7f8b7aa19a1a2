"""What is computed again for each use, and what is stored once."""

import re

import pytest

import tinycuda as tc
from support.programs import check_fused, counting, sources_in
from tinycuda import _core

SIZE = 1 << 19  # large for both backends


def calls_of(name, program, *args):
    """How often the kernels of a program call a scalar function, and how many they are."""
    text = tc.fusion.explain(program, *args)
    lone = len(re.findall(rf"^  {name}$", text, re.MULTILINE))
    return lone + sum(source.count(f"tc_{name}_f") for source in sources_in(text)), text.count(
        "Group"
    )


def line(device):
    return tc.linspace(0, 1, SIZE, dtype=tc.float32, device=device)


@pytest.mark.nvrtc
def test_a_cheap_temporary_is_computed_for_each_view(device):
    x = line(device)
    assert calls_of("square", lambda x: tc.diff(x**2), x) == (2, 1)


@pytest.mark.nvrtc
def test_a_dear_one_is_stored(device):
    x = line(device)

    def smooth(x):
        y = tc.exp(tc.sin(x))
        return y[:-2] + y[1:-1] + y[2:]

    assert calls_of("exp", smooth, x) == (1, 2)


@pytest.mark.nvrtc
def test_a_cheap_one_with_many_views_is_stored(device):
    x = line(device)

    def smooth(x):
        y = (x * 2 + 1) ** 2
        return sum(y[i : i - 40] for i in range(30))

    assert calls_of("square", smooth, x) == (1, 2)


@pytest.mark.nvrtc
def test_a_dear_vector_is_not_computed_for_each_element_of_a_grid(device):
    x = line(device)
    assert calls_of("sin", lambda x: tc.sin(x[:1000, None]) * x[:1000], x) == (1, 2)
    assert calls_of("negative", lambda x: -x[:1000, None] * x[:1000], x) == (1, 1)


@pytest.mark.nvrtc
def test_two_kernels_each_compute_what_costs_less_than_its_traffic(device):
    x = line(device)

    def normalise(y):
        return y / y.sum()

    assert calls_of("negative", lambda x: normalise(-x), x) == (2, 2)
    assert calls_of("add", lambda x: normalise(x + x[::-1] * tc.exp(x) ** x), x) == (1, 2)


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.nvrtc
def test_steps_in_time_do_not_multiply_out(device, periodic):
    x = line(device)

    def advance(u):
        for _ in range(40):
            u = tc.roll(u, 1) + tc.roll(u, -1) - u if periodic else u[2:] + u[:-2] - u[1:-1]
        return u

    calls, kernels = calls_of("subtract", advance, x)
    assert calls <= 3 * 40 and kernels <= 40


@pytest.mark.nvrtc
def test_a_long_chain_has_few_kernels_and_computes_nothing_twice(device):
    x = line(device)

    def chain(x):
        for _ in range(300):
            x = tc.tanh(x * 2 + 1)
        return x

    calls, kernels = calls_of("tanh", chain, x)
    assert calls == 300 and kernels <= 10


def test_a_stencil_in_place_stores_one_temporary(device):
    def relax(u):
        u[1:-1] = (u[2:] + u[:-2]) * (u[2:] - u[:-2]) + abs(u[1:-1])

    growth = check_fused(relax, tc.arange(100.0, device=device), launches=2)
    text = tc.fusion.explain(relax, tc.arange(100.0, device=device))
    assert growth["fused_launches"] == 1 and "stores 1 result" in text


def test_a_read_runs_only_what_it_needs(device):
    x, y = tc.ones(100, device=device), tc.ones(50, device=device)
    with tc.fusion.mode("blocking"), counting() as growth:
        scaled, other = x * 2 + 1, y * 3
        before = tc.stats()["launches"]
        assert other.tolist() == [3] * 50
        assert tc.stats()["launches"] == before + 1
        product = y @ y
        result = scaled - product
        del scaled
    assert growth["fused_launches"] == 1 and result.tolist() == [-47] * 100


def test_a_write_by_another_operator_waits_for_pending_readers(device):
    x = tc.arange(5, device=device)
    with tc.fusion.mode("blocking"):
        doubled = x * 2
        x[tc.tensor([0, 1], device=device)] = 7
    assert (doubled.tolist(), x.tolist()) == ([0, 2, 4, 6, 8], [7, 7, 2, 3, 4])


@pytest.mark.parametrize("sweeps", [7, 19, 31, 60])
def test_a_long_step_settles_on_the_same_kernels_wherever_the_queue_fills(sweeps):
    """The step has 10 operators a sweep. Each run starts at another place in the queue."""

    def step(u, v):
        for sweep in range(sweeps):
            flux = tc.roll(u, 1) * v + (tc.sin(u) if sweep % 3 else abs(v))
            u, v = flux - u * 0.5, tc.minimum(v + flux * 0.1, 1)
        return u / 2, v

    def kernels(lead):
        def run(u, v):
            for _ in range(lead):
                u = -u
            for _ in range(40):
                u, v = step(u, v)
            return u, v

        sources = sources_in(tc.fusion.explain(run, tc.ones(30), tc.ones(30)))
        return set(sources[len(sources) // 3 : -len(sources) // 3])

    seen = [kernels(lead) for lead in (0, 1, 50, 177, 400)]
    assert all(each == seen[0] for each in seen) and len(seen[0]) <= 12


def test_a_temporary_of_pieces_is_right_while_its_readers_compile(device):
    def joined():
        n = tc.concat([tc.arange(5.0, device=device), tc.arange(10.0, 17, device=device)]) * 2
        return n[:5] + 1, n[5:] + 1

    def halves():
        """The first reader, without a kernel, frees what the second would have loaded."""
        n = tc.array([*range(1, 13)], float, device=device) * 2
        return n[:5] + 1, n[5:] + 1

    _core._scramble(True)
    try:
        for _ in range(4):
            with tc.fusion.mode("auto"):
                low, high = joined()
                tc.fusion.flush()
            assert low.tolist() + high.tolist() == [*range(1, 10, 2), *range(21, 34, 2)]
            with tc.fusion.mode("auto"):
                low, high = halves()
                tc.fusion.flush()
            assert low.tolist() + high.tolist() == [*range(3, 26, 2)]
    finally:
        _core._scramble(False)


@pytest.mark.nvrtc
def test_tiles_of_many_types_fit_in_shared_memory():
    def add(out, a, b, c):
        out[...] = a.T + b.T.astype("float32") + c.T.astype("float32")

    operands = [tc.ones((512, 512), dtype) for dtype in ("float32", "float32", "int32", "uint32")]
    (source,) = sources_in(tc.fusion.explain(add, *operands))
    assert "map_tiles" in source
    assert _core._build_cubin(source, 90).startswith(b"\x7fELF")
