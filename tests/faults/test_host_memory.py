"""The CPU's pool gives up its cache before NumPy's work for us runs out of memory."""

import os

import pytest

from support.processes import run_script

CALLS = [
    "x.numpy()",
    "tc.load(path)",
    "tc.asarray(swapped)",
    "tc.asarray(range(x.size // 2))",
    "pickle.dumps(x, 4)",
    "tc.linalg.det(x.reshape(-1, 1, 1))",
    "halves @ halves[:8]",
]


@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="sanitizers reserve all addresses")
def test_the_cache_makes_room(tmp_path):
    run_script(
        f"""
        import pickle, resource
        x, path = tc.ones(4 << 20), {str(tmp_path / "x.npy")!r}
        swapped, halves = np.ones(x.size, ">f8"), tc.ones((1 << 20, 8), tc.float16)
        tc.save(path, x)
        tc.linalg.det(tc.eye(2)), tc.ones((200, 200)) @ tc.ones((200, 200))
        unlimited = resource.getrlimit(resource.RLIMIT_AS)
        for call in {CALLS!r}:
            freed = [tc.empty_like(x) for _ in range(12)]
            del freed
            used = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
            resource.setrlimit(resource.RLIMIT_AS, (used + (8 << 20), unlimited[1]))
            eval(call)
            resource.setrlimit(resource.RLIMIT_AS, unlimited)
        """,
        OPENBLAS_NUM_THREADS="1",
    )
