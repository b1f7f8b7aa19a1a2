"""Wrong types and absurd sizes raise. They run in another process, where a crash can be seen."""

from support.processes import ROOT, run_script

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
    find_faults({device!r})
"""


def test_every_public_callable_refuses_bad_arguments(device, tmp_path):
    script = SCRIPT.format(tests=str(ROOT / "tests"), folder=str(tmp_path), device=device)
    # A GPU would spend the time on compiling.
    settings = {"TINYCUDA_FUSION": "off"} if device == "cuda" else {"CUDA_VISIBLE_DEVICES": ""}
    lines = run_script(script, PYTHONFAULTHANDLER="1", **settings).splitlines()
    assert not (faults := [line for line in lines if line.startswith("fault")]), "\n".join(faults)
    assert {"tc.add", "tc.linalg.svd", "Tensor.reshape", "rng.choice"} <= set(lines)
