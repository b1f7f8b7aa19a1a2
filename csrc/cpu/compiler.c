// On the CPU a kernel is an interpreter's plan, which costs less to make than one operator to run.
#include "core/basics/stats.h"
#include "cpu/backend.h"
#include "cpu/interpreter.h"

static void *compile(tc_device *device, const tc_program *program, const tc_variant *variant,
                     bool urgent) {
    (void)device, (void)variant, (void)urgent;
    tc_cpu_plan *plan = NULL;
    if (tc_cpu_prepare(program, &plan) != TC_OK) return NULL;
    tc_stat_add(TC_STAT_COMPILES, 1);
    return plan;
}

static bool is_ready(tc_device *device, void *kernel, bool wait) {
    (void)device, (void)kernel;
    static unsigned asked;
    return wait || !tc_cpu_scrambles() || ++asked % 4 == 0;
}

static tc_status launch(tc_device *device, const void *kernel, const tc_loop *loop) {
    return tc_cpu_run(device, kernel, loop);
}

static void discard(void *kernel) { tc_cpu_discard(kernel); }

const tc_compiler tc_cpu_compiler = {
    .runs_before_compiling = 1,
    .large_work = 1 << 17,
    .byte_cost = 2,
    .compile = compile,
    .is_ready = is_ready,
    .launch = launch,
    .discard = discard,
};
