"""Wrong types and absurd sizes raise. They run in another process, where a crash can be seen."""

import pytest

from support.misuse import public_callables
from support.processes import ROOT, run_script

PARTS = 8  # or on a shared GPU it would outlast all other tests
SCRIPT = """
    import resource
    sys.path.insert(0, {tests!r})
    os.chdir({folder!r})
    from support.misuse import find_faults

    tc.ones(1, device={device!r}).item()
    # Some systems would promise NumPy terabytes.
    with open("/proc/self/statm") as file:
        limit = int(file.read().split()[0]) * resource.getpagesize() + 2**38
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    {walk}
"""
AS_ON_A_GPU = """
    import pytest
    from support import emulator
    emulator.install(pytest.MonkeyPatch())
    find_faults("cpu", slice(None), ("tc.fft.", "tc.linalg.", "tc.sparse.", "csr."))
"""


def check_walk(walk, device, folder):
    script = SCRIPT.format(tests=str(ROOT / "tests"), folder=str(folder), device=device, walk=walk)
    # A GPU would spend the time on compiling.
    settings = {"TINYCUDA_FUSION": "off"} if device == "cuda" else {"CUDA_VISIBLE_DEVICES": ""}
    lines = run_script(script, PYTHONFAULTHANDLER="1", **settings).splitlines()
    assert not (faults := [line for line in lines if line.startswith("fault")]), "\n".join(faults)
    assert len(lines) > 50


@pytest.mark.parametrize("part", range(PARTS))
def test_every_public_callable_refuses_bad_arguments(device, part, tmp_path):
    check_walk(f"find_faults({device!r}, slice({part}, None, {PARTS}))", device, tmp_path)


def test_our_own_code_refuses_what_the_cpu_leaves_to_scipy(tmp_path):
    check_walk(AS_ON_A_GPU, "cpu", tmp_path)


def test_the_walk_reaches_functions_and_methods():
    names = public_callables("cpu").keys()
    assert {"tc.add", "tc.linalg.svd", "Tensor.reshape", "rng.choice"} <= names
