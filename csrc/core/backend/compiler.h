// How a backend turns programs into kernels. Every entry runs under the device's lock.
#pragma once

#include "core/backend/backend.h"

// What a kernel depends on besides its program: a few classes of layout and size, in bytes that
// only the backend reads.
typedef struct {
    int nbytes;
    uint8_t bytes[32 + 6 * TC_MAX_OPERANDS];
} tc_variant;

typedef struct tc_compiler {
    // How often a program runs before it is worth compiling.
    int runs_before_compiling;
    // From this many elements on, moving a byte to or from memory takes as long as `byte_cost`
    // units of tc_op_cost. Below, launches count for more than either.
    int64_t large_work;
    int byte_cost;

    // Optional. Whether an operator on arguments of `dtype` would keep its bits in a program.
    bool (*accepts)(tc_op op, tc_dtype dtype);
    // Optional. Whether one large operator would run faster than in its prebuilt kernel.
    bool (*improves)(const tc_program *program, const tc_loop *loop);
    // Optional. The loop's operands need not be allocated yet.
    void (*classify)(const tc_program *program, const tc_loop *loop, tc_variant *variant);

    // Begins to compile. NULL means not now; an `urgent` program is not put off for being busy.
    void *(*compile)(tc_device *device, const tc_program *program, const tc_variant *variant,
                     bool urgent);
    // Optional. False while the kernel is being compiled, unless `wait`, and for good if that
    // fails.
    bool (*is_ready)(tc_device *device, void *kernel, bool wait);
    // For a loop of the kernel's variant. On any failure but a fault, nothing was written.
    tc_status (*launch)(tc_device *device, const void *kernel, const tc_loop *loop);
    // The kernel may still be compiling, or running.
    void (*discard)(void *kernel);
} tc_compiler;
