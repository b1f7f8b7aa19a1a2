import pytest

import tinycuda as tc

# Not by clock64, which jumps when processes take turns on the card.
SPIN = """
__device__ long long now() {
    long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

__global__ void spin(float *x, double seconds) {
    for (long long start = now(); now() - start < seconds * 1e9;) {}
    if (x) x[0] += 1;
}
"""


@pytest.fixture(scope="session")
def spin():
    """Keeps the current stream busy for so long, and then adds 1 to x[0]."""
    kernel = tc.cuda.compile(SPIN).spin
    return lambda x=None, seconds=0.02: kernel[1, 1](x, seconds)
