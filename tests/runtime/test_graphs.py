import collections
import gc
import threading

import numpy as np
import pytest

import tinycuda as tc
from support.processes import run_script

CALLS = 12


def graphed(fn):
    """Also gives a list that grows whenever the Python code runs."""
    runs = []

    @tc.graph
    def counted(*args, **kwargs):
        runs.append(None)
        return fn(*args, **kwargs)

    def call(*args, **kwargs):
        tc.fusion.wait()
        return counted(*args, **kwargs)

    return call, runs


def vector(n, device="cuda"):
    return tc.asarray(np.arange(8, dtype=np.float32) + n, device=device)


def test_on_the_cpu_it_calls_the_function():
    step, runs = graphed(lambda x, extra: (x * extra[0]).sum().item())
    assert [step(vector(n, "cpu"), np.ones(1)) for n in range(CALLS)] == list(range(28, 124, 8))
    assert len(runs) == CALLS
    with pytest.raises(TypeError, match="expected a function"):
        tc.graph(3)


def test_results_are_right_and_stay_valid(gpu):
    def fn(x, w):
        return tc.tanh(x * 0.1 + 1) @ w

    w = tc.eye(8, dtype=tc.float32, device=gpu) * 2
    step, runs = graphed(fn)
    results = [step(vector(n), w) for n in range(CALLS)]
    assert len(runs) <= 6
    assert [y.tolist() for y in results] == [fn(vector(n), w).tolist() for n in range(CALLS)]


def test_a_replay_is_one_launch_of_fused_kernels(gpu):
    x = vector(0)

    def fn(x):
        x[...] = x * 1 + 1

    step, _ = graphed(fn)
    for _ in range(CALLS):
        before = tc.stats()
        step(x)
        tc.cuda.synchronize()
    assert tc.stats()["launches"] - before["launches"] == 1
    assert tc.stats()["operators"] == before["operators"]
    assert x.tolist() == vector(CALLS).tolist()


def test_effects_happen_once_on_arguments_and_closures(gpu):
    total = tc.zeros(8, device=gpu)

    def fn(x):
        x += 1
        total[...] += x
        return x[2:], total

    step, runs = graphed(fn)
    given = [vector(0) for _ in range(CALLS)]
    for x in given:
        tail, same = step(x)
    tail[...] = 0
    same += 1
    assert [x.tolist() for x in given[:-1]] == [vector(1).tolist()] * (CALLS - 1)
    assert given[-1].tolist() == [1, 2, 0, 0, 0, 0, 0, 0] and len(runs) <= 6
    assert total.tolist() == (vector(1) * CALLS + 1).tolist()


def test_updates_from_outside_are_seen_and_closures_kept_alive(gpu):
    box, x = [vector(0)], vector(0)
    step, _ = graphed(lambda x: x + box[0])
    for _ in range(CALLS):
        step(x)
    box[0] += 10
    x += 100
    box.clear()
    litter = [vector(-1) for _ in range(20)]
    assert step(x).tolist() == (vector(55) * 2).tolist() and litter


def test_an_argument_that_settles_is_no_longer_copied(gpu):
    step, _ = graphed(lambda x: x.__iadd__(1))
    for n in range(CALLS):
        step(vector(n))
    x = vector(0)
    for _ in range(30):
        before = tc.stats()["operators"]
        step(x)
    assert tc.stats()["operators"] == before and x.tolist() == vector(30).tolist()


@pytest.mark.parametrize("partner", ["argument", "closure"])
def test_shared_memory_stays_shared(gpu, partner):
    state = vector(0)

    def fn(a, b):
        (a if partner == "argument" else state)[...] += 1
        return b * 1

    step, _ = graphed(fn)
    for n in range(CALLS):
        step(vector(n), vector(n))
    for _ in range(CALLS):
        expected = (state + 1).tolist()
        assert step(state[:], state[:]).tolist() == expected == state.tolist()


def test_a_moving_view_of_a_settled_argument_sees_its_writes(gpu):
    step, _ = graphed(lambda whole, window: (whole.__iadd__(1), window * 1)[1])
    for n in range(CALLS):
        step(vector(n), vector(n)[:2])
    x = vector(0)
    for n in range(30):
        assert step(x, x[n % 6 :][:2]).tolist() == x[n % 6 :][:2].tolist()


def test_each_signature_has_its_own_graph(gpu):
    step, runs = graphed(lambda x, k: 1 / (x * k))
    x = tc.ones((2, 2), tc.int32, device=gpu) * tc.asarray([1, 2], tc.int32, device=gpu)
    cases = [(x, 1), (x, 0.0), (x, -0.0), (x, np.nan), (x.T, 1), (x[0], 1), (x[:, ::-1], 1)]
    cases += [(x.astype(tc.float32), 1), (tc.broadcast_to(x[0], (2, 2)), 1)]
    for _ in range(CALLS):
        for a, k in cases:
            np.testing.assert_array_equal(step(a, k), 1 / (a * k), strict=True)
    assert len(runs) <= 5 * len(cases)


@pytest.mark.parametrize("view", [lambda x: x.T, lambda x: x[::-1, ::2], lambda x: x[:0]])
def test_moving_arguments_of_any_layout(gpu, view):
    step, _ = graphed(lambda x: (x.__imul__(2), x.sum()))
    for n in range(CALLS):
        a = np.arange(12).reshape(3, 4) + n
        x = tc.asarray(a, device=gpu)
        same, total = step(view(x))
        view(a)[...] *= 2
        assert (x.tolist(), same.tolist(), total) == (a.tolist(), view(a).tolist(), view(a).sum())


def test_nested_arguments_and_results(gpu):
    pair = collections.namedtuple("pair", "left right")

    def fn(tree, *, scale):
        y = tree["a"][0] * scale + tree["b"].left
        return {"y": y, "parts": [y[:4], pair(y, None)], "name": "text"}

    step, runs = graphed(fn)
    for n in range(CALLS):
        out = step({"a": [vector(n)], "b": pair(vector(0), 3)}, scale=tc.asarray(np.float32(n)))
        assert out["y"].tolist() == (vector(n) * n + vector(0)).tolist()
    out["parts"][0][...] = 0
    assert out["parts"][1].left is out["y"] and out["y"][0] == 0 and out["name"] == "text"
    assert len(runs) <= 6


def test_random_numbers_advance_as_without_a_graph(gpu):
    ours, theirs = tc.random.default_rng(1), tc.random.default_rng(1)
    tc.zeros(1, device=gpu)
    step, runs = graphed(lambda: ours.normal(size=5, device=gpu))
    for _ in range(CALLS):
        assert step().tolist() == theirs.normal(size=5, device=gpu).tolist()
    assert len(runs) <= 5


def assign(x):
    y = tc.zeros_like(x)
    y[[1, 1, 7]] = x[:3]
    return y


FAMILIES = {
    "matmul": lambda x: x @ x,
    "reduction": lambda x: x.sum() + tc.softmax(x),
    "scan": lambda x: x.reshape(-1).cumsum(),
    "radix sort": lambda x: tc.sort(tc.tile(x.reshape(-1), 40)),
    "top_k": lambda x: tc.top_k(x, 3)[1],
    "gather": lambda x: x[[5, 2, 5]],
    "scatter": assign,
    "constant": lambda x: tc.asarray([1.0, 2.0], device=x.device).__iadd__(x[0, :2]),
    "fft": lambda x: tc.fft.irfft2(tc.fft.rfft2(x)),
    "nested": lambda x: tc.graph(tc.exp)(x) + 1,
}


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_can_be_captured(gpu, family):
    step, runs = graphed(FAMILIES[family])
    rng = tc.random.default_rng(0)
    for _ in range(CALLS):
        x = rng.random((300, 300), device=gpu)
        assert tc.array_equal(step(x), FAMILIES[family](x))
    assert len(runs) <= 7


def test_it_keeps_the_plans_and_kernels_that_it_launches(gpu):
    source = "__global__ void bump(float *x) { x[threadIdx.x] += 1; }"
    modules = [tc.cuda.compile(source)]
    x = vector(0)
    step, _ = graphed(lambda: (modules[0].bump[1, 8](x), tc.fft.fft(x))[1])
    for _ in range(CALLS):
        step()
    modules.clear()
    gc.collect()
    for length in range(9, 80):
        tc.fft.fft(tc.ones(length, tc.complex64, device=gpu))
    np.testing.assert_allclose(step(), np.fft.fft(np.arange(8) + CALLS + 1), atol=1e-4)


HOST = tc.ones(8)
REFUSED = {
    "item": lambda x: x[0].item(),
    "numpy": lambda x: x.numpy(),
    "bool": lambda x: bool(x[0]),
    "copy to the CPU": lambda x: x.cpu(),
    "boolean index": lambda x: x[x > 1],
    "synchronize": lambda x: tc.cuda.synchronize(),
    "data_ptr": lambda x: (x + 1).data_ptr(),
    "factoring": lambda x: tc.linalg.det(tc.diag(x)),
    "recording an event": lambda x: tc.cuda.Event().record(),
    "changing the stream": lambda x: tc.cuda.Stream().__enter__().__exit__(),
    "without a seed": lambda x: tc.random.default_rng(),
    "spawn": lambda x: tc.random.default_rng(0).spawn(1),
    "a tensor on cpu": lambda x: x + HOST.cuda(),
}


@pytest.mark.parametrize("call", REFUSED)
def test_what_cannot_be_captured_is_named(gpu, call):
    x = vector(0)
    step, runs = graphed(lambda x: (x.__iadd__(1), REFUSED[call](x))[0])
    with pytest.raises(RuntimeError, match=f"graph: .*{call}"):
        for _ in range(CALLS):
            step(x)
    assert x.tolist() == vector(len(runs)).tolist()


def test_what_a_replay_could_not_repeat_is_refused(gpu):
    x = vector(0)
    with pytest.raises(RuntimeError, match="changes a dict or list"):
        tc.graph(lambda state: state.update(h=state["h"] + 1))({"h": x})
    with pytest.raises(TypeError, match="returns a deque"):
        tc.graph(lambda x: collections.deque([x + 1]))(x)
    with pytest.raises(TypeError, match="ndarray"):
        tc.graph(lambda x, a: x + 1)(x, np.ones(2))


def test_a_bad_index_in_a_replay_is_raised(gpu):
    x = vector(0)
    step, _ = graphed(lambda index: x[index])
    for n in range(CALLS):
        assert step(tc.asarray([n % 8], device=gpu)).item() == n % 8
    with pytest.raises(IndexError):
        step(tc.asarray([8], device=gpu)).item()


def test_graphs_and_their_memory_are_bounded(gpu):
    x = tc.zeros(1 << 18, tc.float32, device=gpu)
    before = tc.cuda.memory_stats()["live_bytes"]
    step, _ = graphed(lambda x, k: x + k)
    for k in range(150):
        assert [step(x, k)[0].item() for _ in range(4)] == [k] * 4
    assert tc.cuda.memory_stats()["live_bytes"] - before <= 65 * x.nbytes
    del step
    assert tc.cuda.memory_stats()["live_bytes"] <= before


def test_threads_and_streams_share_a_function(gpu):
    step = tc.graph(lambda x: (x * 2 + 1).cumsum())
    wrong = []

    def work(n):
        with tc.cuda.Stream():
            results = [step(vector(n + k)) for k in range(200)]
            expected = [np.cumsum((np.arange(8) + n + k) * 2 + 1).tolist() for k in range(200)]
            wrong.append([y.tolist() for y in results] != expected)

    step(vector(0)), step(vector(0)), step(vector(0)), tc.fusion.wait()
    threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert wrong == [False] * 4


def test_debugging_turns_capture_off(gpu):
    script = """
        step = tc.graph(lambda x: print(end=".") or x + 1)
        x = tc.zeros(2, device="cuda")
        for _ in range(6):
            x = step(x)
        print(x.tolist())
    """
    assert run_script(script, TINYCUDA_DEBUG="1") == "......[6.0, 6.0]\n"


VIEWS = {
    "column": lambda x, i: x[:, 0, i],
    "reversed block": lambda x, i: x[::-1, 1:4, i : i + 5],
    "transposed rows": lambda x, i: x[:, i].T,
    "broadcast": lambda x, i: tc.broadcast_to(x[::2, None, 3, i], (32, 3)),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_moving_view_needs_memory_for_its_own_elements(gpu, name):
    def function(view):
        if name != "broadcast":
            view += 1
        return view.sum(0), view[1::3], view[::-1].T, view.ravel()

    shape = (64, 32, 1024)
    values = np.random.default_rng(0).random(shape, np.float32)
    ours, plain, step = (
        tc.array(values, device=gpu),
        tc.array(values, device=gpu),
        tc.graph(function),
    )
    tc.fusion.flush()
    before = tc.cuda.memory_stats()["live_bytes"]
    for i in range(20):
        results, expected = step(VIEWS[name](ours, i)), function(VIEWS[name](plain, i))
        assert [x.tolist() for x in results] == [x.tolist() for x in expected]
        assert results[1].strides == expected[1].strides
        tc.fusion.wait()
    assert tc.cuda.memory_stats()["live_bytes"] - before < ours.nbytes / 2
    assert tc.array_equal(ours, plain)
