"""Our work stays on its own stream and context, and leaves those of other libraries alone."""

import ctypes

import numpy as np
import pytest

import tinycuda as tc
from support.families import MATRIX, PROGRAMS, read
from support.processes import ROOT, run_script


def radix_sorts(x):
    y = tc.tile(x.ravel(), 1000)
    return tc.sort(y), tc.argsort(y)


def uploads(x):
    sizes = [1, 1000, 700_000, 700_000, 3_000_000]
    return [
        tc.asarray(np.arange(size, dtype=np.float32), device=x.device) + x[0, 0] for size in sizes
    ]


FAMILIES = PROGRAMS | {"radix sorts": radix_sorts, "uploads": uploads}


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_runs_on_the_current_stream(gpu, spin, family):
    """Work on the default stream would come after the results are read, or before its inputs."""
    program, side = FAMILIES[family], tc.cuda.Stream()
    expected = read(program(tc.array(MATRIX, device=gpu)))
    with side:
        # Loading a kernel may wait for all streams. These also leave other values in the pool.
        for _ in range(4):
            program(tc.array(MATRIX[::-1, ::-1] * 2, device=gpu))
            tc.fusion.wait()
    spin(seconds=0.1)
    with side:
        x = tc.array(MATRIX, device=gpu)
        x[0, 0] -= 1
        spin(x, 0.01)
        assert read(program(x)) == expected
    tc.cuda.synchronize()


def test_an_upload_has_read_its_source_when_it_returns(gpu, spin):
    sizes = [1, 300, 70_000, 300_000, 1_500_000, 5_000_000] * 2
    source, copies = np.empty(max(sizes), np.float32), []
    spin(seconds=0.05)
    for value, size in enumerate(sizes):
        source[:size] = value
        copies.append(tc.asarray(source[:size], device=gpu))
        source[:size] = -1
    assert [tc.unique(x).tolist() for x in copies] == [[value] for value in range(len(sizes))]


def test_another_context_stays_current_and_may_be_destroyed(gpu):
    """The first pass makes every handle, plan and buffer of ours under the other context."""
    run_script(f"""
        import ctypes
        sys.path.insert(0, {str(ROOT / "tests")!r})
        from support.families import MATRIX, PROGRAMS, read

        def current():
            context = ctypes.c_void_p()
            driver.cuCtxGetCurrent(ctypes.byref(context))
            return context.value

        def with_runtime(x):
            start, end = tc.cuda.Event(), tc.cuda.Event()
            with tc.profile(), tc.cuda.Stream():
                start.record()
                y = (x.cpu().pin_memory().cuda() + 1).cpu(non_blocking=True)
                end.record()
            start.elapsed_time(end), tc.cuda.memory_stats(), tc.cuda.empty_cache()
            return y, tc.asarray(np.ones(3_000_000), device="cuda")

        driver, other = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        assert driver.cuInit(0) == driver.cuCtxCreate_v2(ctypes.byref(other), 0, 0) == 0
        programs, first = PROGRAMS | {{"runtime": with_runtime}}, {{}}
        for name, program in programs.items():
            first[name] = read(program(tc.array(MATRIX, device="cuda")))
            assert current() == other.value, name
        assert driver.cuCtxDestroy_v2(other) == 0
        for name, program in programs.items():
            assert read(program(tc.array(MATRIX, device="cuda"))) == first[name], name
    """)


CAPTURES = """
import ctypes
from support.lending import InterfaceLender, Lender

def with_raw_pointer():
    x = tc.ones(1000, device="cuda")
    x.data_ptr()
    return x

def used(x):
    x += 1
    return x

def borrowed_and_lent():
    x = tc.asarray(InterfaceLender(tc.ones(1000, device="cuda")))
    x.data_ptr()
    return x

def module():
    compiled = tc.cuda.compile("__global__ void nothing(float *x) {}")
    compiled.nothing[1, 1](tc.ones(1, tc.float32, device="cuda"))
    return compiled

def graph():
    step = tc.graph(lambda x: tc.fft.fft(x * 2 + 1))
    for _ in range(8):
        step(tc.ones(8, device="cuda"))
        tc.fusion.wait()
    return step

def event():
    made = tc.cuda.Event()
    made.record()
    return made

THINGS = {
    "a raw pointer": with_raw_pointer,
    "an interface": lambda: InterfaceLender(tc.ones(1000, device="cuda")),
    "a capsule": lambda: tc.ones(1000, device="cuda").__dlpack__(stream=-1),
    "an import": lambda: used(tc.from_dlpack(Lender(tc.ones(1000, device="cuda")))),
    "an import by interface": lambda: used(tc.asarray(InterfaceLender(tc.ones(9, device="cuda")))),
    "an import that was lent": borrowed_and_lent,
    "pinned memory": lambda: tc.ones(1000, device="cuda").cpu(non_blocking=True),
    "a module": module,
    "a graph": graph,
    "an event": event,
}
tc.cuda.Stream()
tc.cuda.synchronize()
driver, spoilt = ctypes.CDLL("libcuda.so.1"), []
for name, make in THINGS.items():
    for non_blocking in 0, 1:
        for mode in 0, 2:  # global and relaxed
            thing, stream, captured = make(), ctypes.c_void_p(), ctypes.c_void_p()
            tc.cuda.synchronize()
            assert driver.cuStreamCreate(ctypes.byref(stream), non_blocking) == 0
            assert driver.cuStreamBeginCapture_v2(stream, mode) == 0
            del thing
            if driver.cuStreamEndCapture(stream, ctypes.byref(captured)):
                spoilt.append((name, non_blocking, mode))
assert not spoilt, spoilt
tc.cuda.synchronize()
assert tc.stats()["live_storages"] == 0
"""


def test_no_destructor_invalidates_another_librarys_capture(gpu):
    run_script(f"sys.path.insert(0, {str(ROOT / 'tests')!r})" + CAPTURES)


def test_lent_memory_is_reused_only_after_the_borrowers_work(gpu, spin):
    driver, size = ctypes.CDLL("libcuda.so.1"), 1 << 24
    theirs = tc.cuda.Stream()  # as far as the tensors know, nobody uses it
    tc.cuda.empty_cache()
    addresses = set()
    for _ in range(8):
        x = tc.zeros(size, tc.uint8, device=gpu)
        addresses.add(address := x.data_ptr())
        assert not x.any()
        with theirs:
            spin(seconds=0.01)
        arguments = (
            ctypes.c_uint64(address),
            1,
            ctypes.c_size_t(size),
            ctypes.c_void_p(theirs.cuda_stream),
        )
        assert driver.cuMemsetD8Async(*arguments) == 0
        del x
        y = tc.zeros(size, tc.uint8, device=gpu)
        tc.cuda.synchronize()
        assert not y.any()
        del y
    assert len(addresses) < 8
