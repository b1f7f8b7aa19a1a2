// Stands in for csrc/gpu/jit in a build without CUDA.
#include "gpu/api/jit.h"

#include "gpu/api/devices.h"

void tc_jit_write_source(FILE *text, const tc_program *program, const tc_loop *loop) {
    (void)program, (void)loop;
    fputs("// There is no CUDA source: this tinycuda was built without CUDA.\n", text);
}

tc_status tc_jit_configure(void) { return TC_OK; }

tc_status tc_jit_compile(const tc_jit_request *request, tc_jit_result *out) {
    (void)request, (void)out;
    int count = 0;
    return tc_gpu_count(&count);
}

bool tc_jit_embeds(const char *header) {
    (void)header;
    return false;
}

tc_status tc_jit_build(const char *source, int architecture, char **cubin, size_t *nbytes) {
    (void)source, (void)architecture, (void)cubin, (void)nbytes;
    int count = 0;
    return tc_gpu_count(&count);
}

bool tc_jit_wait(int milliseconds) {
    (void)milliseconds;
    return true;
}

void tc_jit_stop(void) {}

int64_t tc_jit_failures(void) { return 0; }
