// Run-time compilation, as the binding sees it. None of this needs a GPU.
#pragma once

#include <stdio.h>

#include "core/backend/program.h"
#include "core/basics/status.h"

// The CUDA source of the kernel that would run the program over this loop.
void tc_jit_write_source(FILE *text, const tc_program *program, const tc_loop *loop);

// Reads from the environment where NVRTC may be, and where compiled kernels are kept. Call it with
// the host's lock before a compile. Only the first call counts.
TC_CHECKED tc_jit_configure(void);

typedef struct {
    int count;
    const char *const *items;
} tc_strings;

typedef struct {
    const char *source, *filename;
    const char *architecture; // such as "90" or "90a"
    tc_strings options;
    tc_strings expressions;                // addresses of kernels or variables, such as "&f<int>"
    tc_strings header_names, header_texts; // besides the embedded ones
    bool with_ptx, with_cubin;
    bool cacheable; // it reads no file that could change
} tc_jit_request;

// The caller frees both pointers, even after a failure.
typedef struct {
    // The symbol of each expression and the PTX, each ending in a zero byte, and then the cubin.
    // For an architecture that NVRTC does not know, PTX stands in for the cubin.
    char *bytes;
    size_t nbytes;
    char *log; // NVRTC's whole account, if it refused the source or the options
} tc_jit_result;

// From the disk cache or from NVRTC. `out` starts zeroed. Call without the host's lock.
TC_CHECKED tc_jit_compile(const tc_jit_request *request, tc_jit_result *out);

// Whether a source can include this name, such as "cuda/array.cuh", with no file behind it.
bool tc_jit_embeds(const char *header);

// A fused kernel's cubin for sm_<architecture>; the caller frees it. Call without the host's lock.
TC_CHECKED tc_jit_build(const char *source, int architecture, char **cubin, size_t *nbytes);

// Whether the worker finished all its work within the time. Call without the host's lock.
bool tc_jit_wait(int milliseconds);
// Drops the backlog, and ends the worker for good. Call without the host's lock.
void tc_jit_stop(void);
// How many programs stay unfused because they could not be compiled or loaded.
int64_t tc_jit_failures(void);
