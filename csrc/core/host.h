// What the core needs from the interpreter that embeds it. The binding fills this in at import.
#pragma once

#include "core/backend.h"

struct tc_node;

typedef struct {
    // Give up and take back the interpreter's lock around waits and long loops. `suspend` is
    // called with the lock held, and no core lock is held at `resume`.
    void *(*suspend)(void);
    void (*resume)(void *state);

    // TC_ERROR_HOST if the user wants a wait to end. Called with the interpreter's lock alone.
    tc_status (*check_signals)(void);

    // The CPU's matrix product. Called with the interpreter's lock and no core lock.
    tc_status (*matmul)(const tc_gemm *gemm);

    // Writes the path of an NVIDIA library, named as cuda-pathfinder names it. Any thread may call
    // it, with or without the interpreter's lock, but under no core lock. A missing library is
    // TC_ERROR_CUDA with a message that names the extra to install.
    tc_status (*find_library)(const char *name, char *path, size_t capacity);

    // A number for the user's line that is running. Called as `matmul` is, while profiling.
    uint32_t (*find_site)(void);

    // For core/trace.h: a node is about to be submitted, or bytes are about to be used in another
    // way. Called as `matmul` is.
    tc_status (*trace_node)(const struct tc_node *node);
    tc_status (*check_untraced)(const char *name, uint64_t variable);

    // Issues a warning that nobody can catch as an error. Called as `find_library` is.
    void (*warn)(const char *message);
} tc_host_callbacks;

extern tc_host_callbacks tc_host;
