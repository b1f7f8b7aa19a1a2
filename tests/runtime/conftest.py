import pytest

import tinycuda as tc

SPIN = """
__global__ void spin(float *x, long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
    if (x) x[0] += 1;
}
"""


@pytest.fixture(scope="session")
def spin():
    """Keeps the current stream busy for some 20 ms, and then adds 1 to x[0]."""
    kernel = tc.cuda.compile(SPIN).spin
    return lambda x=None, cycles=40_000_000: kernel[1, 1](x, cycles)
