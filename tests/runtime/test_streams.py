"""Each test holds one stream up, so that a missing order gives a wrong value."""

import signal
import threading

import numpy as np
import pytest

import tinycuda as tc
from support.lending import InterfaceLender, Lender

pytestmark = pytest.mark.cuda
Stream, Event = tc.cuda.Stream, tc.cuda.Event


def zeros(n=1000):
    x = tc.zeros(n, tc.float32, device="cuda")
    tc.cuda.synchronize()
    return x


def test_the_current_stream_nests_and_belongs_to_its_thread():
    default, a, b = tc.cuda.current_stream(), Stream(), Stream()
    seen = []
    assert default.cuda_stream == 0 and len({default, a, b}) == 3 and a.device == "cuda:0"
    with a:
        with b, a:
            assert tc.cuda.current_stream() == a
        thread = threading.Thread(target=lambda: seen.append(tc.cuda.current_stream()))
        thread.start(), thread.join()
        assert tc.cuda.current_stream() == a and seen == [default]
    assert tc.cuda.current_stream() == default


def test_streams_are_reused_and_then_shared():
    assert len({Stream().cuda_stream for _ in range(100)}) == 1
    many = [Stream() for _ in range(70)]
    assert len(set(many)) == 31


def test_independent_streams_do_not_wait_for_each_other(spin):
    slow, fast, x, y = Stream(), Stream(), zeros(), zeros()
    with fast:
        (y + 1).sum().item()  # loading a kernel waits for all
        spin(None, 0)
    with slow:
        spin(x, 1)
    with fast:
        assert (y + 1).sum().item() == 1000
    assert not slow.query()
    slow.synchronize()
    assert slow.query()


def test_a_read_waits_for_a_write_on_another_stream(spin):
    x = zeros()
    with Stream():
        spin(x)
    assert (x * 2)[0].item() == 2


def test_a_write_waits_for_reads_on_other_streams(spin):
    x, copies, streams = zeros(), [], [Stream(), Stream()]
    for stream in streams:
        with stream:
            spin()
            copies.append(x + 1)
    x += 5
    tc.fusion.flush()
    assert [copy.max().item() for copy in copies] == [1, 1]


def test_memory_is_not_reused_while_another_stream_reads_it(spin):
    x = zeros(1 << 20)
    with Stream():
        spin()
        y = x + 1
    del x
    others = [tc.full(1 << 20, 7, tc.float32, device="cuda") for _ in range(8)]
    tc.fusion.flush()
    assert y.max().item() == 1 and others[0][0] == 7


def test_an_old_write_is_still_awaited_after_many_changes_of_stream(spin):
    x, y, a = zeros(), zeros(), Stream()
    with a:
        spin(x)
    for _ in range(40):
        with a:
            y += 1
    assert x[0].item() == 1 and y[0].item() == 40


RNG = np.random.default_rng(0)
MATRIX = RNG.random((300, 300)) + 300 * np.eye(300)
FAMILIES = {
    "matmul": lambda x: x @ x,
    "reduction": lambda x: x.sum(),
    "scan": lambda x: x.reshape(-1).cumsum(),
    "radix sort": lambda x: tc.sort(tc.tile(x.reshape(-1), 40)),
    "gather": lambda x: x[[5, 2, 5]],
    "fft": lambda x: tc.fft.fft2(x),
    "solve": lambda x: tc.linalg.solve(x, x.T),
    "sparse": lambda x: tc.sparse.csr_array(np.eye(300) * 2, device=x.device) @ x,
    "large copy": lambda x: tc.tile(x, (20, 1)).cpu().to(x.device),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_runs_on_the_current_stream(family, spin):
    x, source = tc.zeros(MATRIX.shape, device="cuda"), tc.asarray(MATRIX, device="cuda")
    expected = FAMILIES[family](source).numpy()
    with Stream():
        spin()
        x[...] = source
        np.testing.assert_allclose(FAMILIES[family](x).numpy(), expected, rtol=1e-12, atol=1e-12)


def test_events_order_and_time(spin):
    a, b, start, end = Stream(), Stream(), Event(), Event()
    assert start.query()
    with a:
        start.record()
        spin(None, 0.2)
    b.wait_stream(a)
    b.record_event(end)
    assert not end.query()
    assert start.elapsed_time(end) > 100 and a.query()


def test_events_that_cannot_be_timed_say_why():
    recorded = tc.cuda.current_stream().record_event()
    with pytest.raises(RuntimeError, match="first record"):
        recorded.elapsed_time(Event())
    with pytest.raises(RuntimeError, match="enable_timing"):
        recorded.elapsed_time(Stream().record_event(Event(enable_timing=False)))
    with pytest.raises(TypeError, match="expected a tinycuda Stream"):
        recorded.record(0)


def test_a_fault_is_raised_once_where_its_result_is_read():
    x, index = zeros(), tc.asarray([1000], device="cuda")
    with Stream():
        y = x[index]
    with pytest.raises(IndexError):
        y.item()
    tc.cuda.synchronize()


@pytest.mark.parametrize("lender", [Lender, InterfaceLender])
def test_sharing_follows_the_current_stream(lender, spin):
    x = zeros()
    with Stream():
        spin(x)
        lent = lender(x)
    with Stream():
        assert tc.asarray(lent)[0].item() == 1


def test_threads_share_tensors_and_streams():
    shared, streams, totals = zeros(1 << 16) + 1, [Stream() for _ in range(3)], {}

    def work(n):
        own = tc.zeros((256, 256), tc.float32, device="cuda")
        for step in range(100):
            with streams[(n + step) % 3]:
                own = own + shared.reshape(256, 256) @ shared.reshape(256, 256) * n
        totals[n] = set(own.numpy().flat)

    threads = [threading.Thread(target=work, args=(n,)) for n in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == {n: {25600 * n} for n in range(8)}


@pytest.mark.parametrize("wait", [tc.Tensor.item, lambda x: tc.cuda.synchronize()])
def test_a_wait_ends_while_another_thread_keeps_the_stream_busy(wait, spin):
    x, done, launched = zeros(1), threading.Event(), []

    def feed():
        while len(launched) < 150 and not done.is_set():
            launched.append(tc.cuda.current_stream().record_event())
            spin()
            launched[-1].synchronize()

    feeder = threading.Thread(target=feed)
    spin(x, 0.1)
    feeder.start()
    wait(x)
    done.set()
    feeder.join()
    assert len(launched) < 150


def test_the_current_device():
    tc.cuda.set_device("cuda:0")
    with pytest.raises(tc.CudaError, match="there is no cuda:63"):
        tc.cuda.set_device(63)
    with pytest.raises(ValueError, match="not a GPU"):
        tc.cuda.set_device("cpu")
    assert tc.cuda.current_device() == 0


def test_copies_between_gpus():
    if tc.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    x = tc.arange(6, device="cuda:0")
    with Stream(1):
        y = x.cuda("cuda") * 2
    assert y.device == "cuda:1" and y.to("cuda:0").tolist() == [0, 2, 4, 6, 8, 10]


def test_pinned_memory_keeps_values_and_layout():
    x = tc.asarray(np.arange(24.0).reshape(4, 6)).T
    pinned = x.pin_memory()
    assert pinned._is_pinned() and not x._is_pinned() and pinned.pin_memory() is pinned
    for view in (pinned, pinned[::-2], pinned[:0], pinned[1, 2, ...]):
        back = view.cuda(non_blocking=True).to("cpu", tc.float32, non_blocking=True)
        assert back._is_pinned() and back.dtype == tc.float32 and back.tolist() == view.tolist()
    assert x.cuda()[::2, ::-1].cpu(non_blocking=True).tolist() == x[::2, ::-1].tolist()
    with pytest.raises(ValueError, match="non_blocking"):
        x.cuda().pin_memory()


def test_pinned_copies_do_not_wait_but_their_uses_do(spin):
    pinned = tc.ones(1000, tc.float32).pin_memory()
    (pinned.cuda() * 3).cpu(non_blocking=True).tolist()
    spin(None, 0.5)
    with tc.forbid_sync():
        result = (pinned.cuda() * 3).cpu(non_blocking=True)
        with pytest.raises(RuntimeError, match="pinned memory"):
            result.tolist()
    pinned[...] = 0
    tc.fusion.flush()
    assert result.tolist() == [3] * 1000


def test_pinned_memory_is_not_reused_during_a_copy(spin):
    spin(None, 0)
    copies = []
    for n in range(4):
        spin()
        copies.append(tc.full(1000, n).pin_memory().cuda())
    assert [copy.tolist() for copy in copies] == [[n] * 1000 for n in range(4)]


def test_pinned_memory_that_numpy_shares_is_copied_at_once(spin):
    pinned = tc.ones(1000).pin_memory()
    array = np.asarray(pinned)
    spin()
    copy = pinned.cuda(non_blocking=True)
    array[:] = 0
    assert copy.sum() == 1000


@pytest.mark.parametrize("wait", ["synchronize", "item", "event"])
def test_ctrl_c_ends_a_wait_and_leaves_the_work(wait, spin):
    x, stream = zeros(1), tc.cuda.current_stream()
    spin(x, 1.5)
    waits = {
        "synchronize": tc.cuda.synchronize,
        "item": x.item,
        "event": stream.record_event().synchronize,
    }
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        waits[wait]()
    assert not stream.query()
    assert x.item() == 1
