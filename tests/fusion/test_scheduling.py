"""When work runs and is compiled, and what it costs in memory."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.processes import run_script
from support.programs import counting, sources_in
from tinycuda import _core

MIB = 1 << 20


@pytest.fixture
def limit_memory(device):
    def limit(spare_bytes):
        _core._empty_cache(device)
        figures = _core._memory_stats(device)
        _core._set_memory_limit(
            device, figures["live_bytes"] + figures["cached_bytes"] + spare_bytes
        )

    yield limit
    _core._set_memory_limit(device, None)


def peak_of(function, device):
    _core._reset_peak(device)
    before = _core._memory_stats(device)["live_bytes"]
    result = function()
    peak = _core._memory_stats(device)["peak_bytes"] - before
    del result
    return peak


def test_operators_wait_unless_fusion_is_off(device):
    x = tc.tensor([1.0, 2.0], device=device)
    for mode, launches in [("auto", 0), ("blocking", 0), ("off", 1)]:
        with tc.fusion.mode(mode):
            before = tc.stats()["launches"]
            y = x + 1
            assert tc.stats()["launches"] == before + launches
        assert tc.stats()["launches"] == before + 1
        assert y.tolist() == [2, 3]


def test_an_unknown_mode_is_refused_at_once():
    with pytest.raises(ValueError, match="'auto', 'blocking' or 'off', not 'on'"):
        tc.fusion.mode("on")


@pytest.mark.parametrize(("setting", "fused"), [("", "1"), ("off", "0"), ("blocking", "1")])
def test_the_environment_sets_the_mode(setting, fused):
    script = "(tc.ones(3000) * 2 + 1).tolist(); print(tc.stats()['fused_launches'])"
    assert run_script(script, TINYCUDA_FUSION=setting).strip() == fused


def test_a_program_is_compiled_the_third_time_it_runs(gpu):
    x = tc.tensor(np.arange(1000, dtype=np.uint16), device=gpu)
    history = []
    tc.fusion.wait()  # for what earlier tests left to compile
    with tc.fusion.mode("auto"):
        for _ in range(5):
            with counting() as growth:
                y = (x ^ 5) * 3 - (x >> 2)
                tc.fusion.wait()
            history.append((growth["compiles"], growth["fused_launches"]))
            check(y, (x.numpy() ^ 5) * 3 - (x.numpy() >> 2))
    assert history == [(0, 0), (0, 0), (1, 0), (0, 1), (0, 1)]


def test_sizes_fall_into_few_classes(device):
    tc.fusion.wait()
    with tc.fusion.mode("blocking"), counting() as growth:
        for length in range(2, 3000, 7):
            x = tc.tensor(np.arange(length, dtype=np.int32), device=device)
            check((x * length + 1) // 3, (np.arange(length, dtype=np.int32) * length + 1) // 3)
    assert growth["compiles"] <= 2


def test_a_long_loop_with_changing_scalars(device):
    def advance(position, velocity, steps):
        for step in steps:
            velocity = velocity * (1 - 1e-9 * step) - position * 0.01
            position = position + velocity * 0.01
        return position, velocity

    expected = np.linspace(0, 1, 64), np.zeros(64)
    state = [tc.tensor(x, device=device) for x in expected]
    figures = []
    tc.fusion.wait()
    with tc.fusion.mode("auto"), counting() as growth:
        for steps in (range(10_000), range(10_000, 100_000)):
            _core._reset_peak(device)
            state, expected = advance(*state, steps), advance(*expected, steps)
            tc.fusion.wait()
            figures.append((_core._memory_stats(device)["peak_bytes"], tc.stats()["live_storages"]))
    check(state[0], expected[0])
    assert growth["compiles"] <= 8
    assert growth["fused_launches"] > 1000
    assert figures[1][0] <= figures[0][0] + 2048 and figures[1][1] == figures[0][1]


def test_more_programs_than_the_cache_holds():
    x = np.arange(5)
    steps = [np.negative, np.square, np.invert, np.abs]
    for number in [*range(4**6), *range(100)]:
        expected, found = x, tc.tensor(x)
        for digit in range(6):
            step = steps[number >> 2 * digit & 3]
            expected, found = step(expected), step(found)
        assert found.tolist() == expected.tolist()


def test_temporaries_take_no_memory_when_fused_and_no_more_than_eager_when_not(device):
    x = tc.ones(4 * MIB, dtype=tc.float32, device=device)

    def chain():
        return tc.sqrt(tc.floor(x * 2 + 1) - x) / 7

    peaks = {}
    for mode in ("off", "auto", "blocking"):
        with tc.fusion.mode(mode):
            peaks[mode] = peak_of(chain, device)
    assert peaks["blocking"] == 16 * MIB
    assert peaks["auto"] <= peaks["off"]


def test_unrelated_updates_do_not_double_the_memory(device):
    weights = [tc.ones(16 * MIB, dtype=tc.float32, device=device) for _ in range(6)]

    def update():
        for i in range(len(weights)):
            weights[i] = weights[i] * 0.5 + 1

    with tc.fusion.mode("blocking"):
        assert peak_of(update, device) == 64 * MIB


@pytest.mark.parametrize("mode", ["auto", "blocking"])
@pytest.mark.parametrize("starts_pending", [False, True])
def test_a_loop_does_not_hold_the_temporaries_of_all_its_steps(device, mode, starts_pending):
    x = tc.ones(16 * MIB + 1, dtype=tc.float32, device=device)
    total = tc.zeros_like(x[1:])

    def accumulate(total=total):
        if starts_pending:
            total += 1
        for step in range(6):
            total += (x * step)[1:]

    with tc.fusion.mode(mode):
        assert peak_of(accumulate, device) < 65 * MIB
    assert total[-1].item() == 15 + starts_pending


def test_a_group_that_does_not_fit_runs_unfused(device, limit_memory):
    xs = [tc.full(4 * MIB, i, dtype=tc.float32, device=device) for i in range(3)]
    limit_memory(20 * MIB)
    with tc.fusion.mode("blocking"):
        for i in range(3):
            xs[i] = xs[i] + 1
    assert [x[-1].item() for x in xs] == [1, 2, 3]


def test_running_out_of_memory_late_names_the_operator_and_loses_nothing(device, limit_memory):
    x, spare = (tc.ones(4 * MIB, dtype=tc.float32, device=device) for _ in range(2))
    limit_memory(20 * MIB)
    with tc.fusion.mode("blocking"):
        first, second = x + 1, x * 5
        with pytest.raises(tc.OutOfMemoryError, match="multiply: out of memory"):
            tc.fusion.flush()
        assert _core._memory_stats(device)["live_bytes"] >= 48 * MIB
        del spare
    assert (first[-1].item(), second[-1].item()) == (2, 5)


def test_explain_tells_the_groups_and_why_they_end(device):
    def program(x, *, weights):
        y = tc.relu(x * 2) @ weights
        y[1:] += 1
        return y, tc.sum(y * y)

    x = tc.ones((4, 4), device=device)
    with tc.fusion.mode("off"):
        text = tc.fusion.explain(program, x, weights=x)
    lines = [line.strip() for line in text.splitlines() if line.startswith(("Group", "  ends"))]
    assert lines == [
        f"Group 1: 2 operators over (4, 4) on {x.device}, one fused kernel",
        "ends because its results were needed, or an operator that does not fuse came next",
        f"Group 2: 1 operator over (3, 4) on {x.device}, a prebuilt kernel",
        "ends because the next operator uses another view of the memory that is used here",
        f"Group 3: 2 operators over (4, 4) on {x.device}, one fused kernel",
        "ends because its reduction is not along rows that fit one block",
    ]
    assert "multiply, relu\n" in text


@pytest.mark.nvrtc
def test_explain_shows_source_that_holds_no_size_or_scalar():
    texts = [tc.fusion.explain(lambda x, n=n: x * n + 1, tc.ones(n)) for n in (1000, 7776)]
    (first,), (second,) = map(sources_in, texts)
    assert first == second and "tc_multiply_f64(" in first


def test_explain_passes_on_an_exception_and_stops_listening():
    with pytest.raises(ZeroDivisionError):
        tc.fusion.explain(lambda: 1 / 0)
    assert tc.fusion.explain(lambda: None) == "No operator ran.\n"


def test_a_forked_child_finishes_pending_work_on_the_cpu():
    run_script("""
        pending = tc.ones(5) * 2 + 1
        child = os.fork()
        tc.fusion.wait()
        assert (pending * 2).tolist() == [6] * 5
        sys.exit(os.waitpid(child, 0)[1] != 0 if child else 0)
    """)


def test_without_a_kernel_a_result_takes_the_place_of_a_spent_temporary(device):
    x = tc.ones(4 * MIB, tc.float32, device=device)
    x.numpy()
    _core._scramble(True)  # so the CPU too lacks the kernel at times
    try:
        with tc.fusion.mode("auto"):
            peaks = [peak_of(lambda: tc.cbrt(tc.sinh(x * 3) - 7), device) for _ in range(3)]
    finally:
        _core._scramble(False)
    assert peaks == [16 * MIB] * 3


def test_a_gather_that_runs_for_its_check_is_not_stored_for_later_readers(gpu):
    table = tc.arange(100.0, device=gpu)
    index = tc.arange(200_000, device=gpu) % 100
    tc.fusion.flush()
    with tc.fusion.mode("blocking"), counting() as growth:
        doubled = table[index] * 2
        assert index[101].item() == 1
    assert growth["fused_launches"] == 1
    check(doubled, np.arange(200_000.0) % 100 * 2)
