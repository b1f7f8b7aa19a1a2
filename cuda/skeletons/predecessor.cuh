// On Hopper and later the host launches a kernel while its predecessor still runs, which hides the
// launch.
#pragma once

#include "ops/prelude.h"

namespace tc {

// Waits for the predecessor's results, so it comes before any load or store. No pointer of the
// kernel may be __restrict__, or the compiler could move a load ahead of it.
TC_FN void await_predecessor() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// May come before the wait, since the predecessor writes through the same cache.
TC_FN void prefetch_to_l2([[maybe_unused]] const void *address) {
#if __CUDA_ARCH__ >= 900
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

} // namespace tc
