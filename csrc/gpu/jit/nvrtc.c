#include "gpu/jit/nvrtc.h"

#include <cuda_runtime_api.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/hash.h"
#include "core/stats.h"
#include "gpu/libs/library.h"

// The build generates these from csrc/ops and cuda.
extern const int tc_embedded_count;
extern const char *const tc_embedded_names[], *const tc_embedded_texts[];

#define FUNCTIONS(X)                                                                               \
    X(AddNameExpression)                                                                           \
    X(CompileProgram)                                                                              \
    X(CreateProgram)                                                                               \
    X(DestroyProgram)                                                                              \
    X(GetCUBIN)                                                                                    \
    X(GetCUBINSize)                                                                                \
    X(GetErrorString)                                                                              \
    X(GetLoweredName)                                                                              \
    X(GetPTX)                                                                                      \
    X(GetPTXSize)                                                                                  \
    X(GetProgramLog)                                                                               \
    X(GetProgramLogSize)                                                                           \
    X(Version)

static struct {
#define DECLARE(name) __typeof__(nvrtc##name) *name;
    FUNCTIONS(DECLARE)
#undef DECLARE
} nvrtc;

static atomic_int version; // 0 unless loaded
static char why_missing[512];

static void load(void) {
    static const tc_symbol symbols[] = {
#define SYMBOL(name) {"nvrtc" #name, &nvrtc.name},
        FUNCTIONS(SYMBOL){0},
#undef SYMBOL
    };
    if (tc_library_open(&(tc_library){.name = "nvrtc", symbols}) != TC_OK) {
        snprintf(why_missing, sizeof why_missing, "%s", tc_error_message());
        return;
    }
    int major = 0, minor = 0;
    nvrtc.Version(&major, &minor);
    version = 1000 * major + 10 * minor;
}

tc_status tc_nvrtc_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return version ? TC_OK : tc_fail(TC_ERROR_CUDA, "%s", why_missing);
}

int tc_nvrtc_version(void) { return atomic_load_explicit(&version, memory_order_relaxed); }

bool tc_nvrtc_is_foreign(void) {
    return tc_nvrtc_version() != 0 && tc_nvrtc_version() != CUDART_VERSION;
}

uint64_t tc_nvrtc_fingerprint(void) {
    uint64_t hash = CUDART_VERSION;
    for (int i = 0; i < tc_embedded_count; i++)
        hash = tc_hash(tc_embedded_texts[i], strlen(tc_embedded_texts[i]), hash);
    return hash;
}

bool tc_jit_embeds(const char *header) {
    for (int i = 0; i < tc_embedded_count; i++)
        if (strcmp(tc_embedded_names[i], header) == 0) return true;
    return false;
}

static tc_status no_memory(void) { return tc_fail(TC_ERROR_MEMORY, "out of host memory"); }

static tc_status check(nvrtcResult result) {
    if (result == NVRTC_SUCCESS) return TC_OK;
    return tc_fail(TC_ERROR_CUDA, "NVRTC failed with %s", nvrtc.GetErrorString(result));
}

// The caller frees the list, but not its strings.
static const char **join(tc_strings first, tc_strings second) {
    const char **all = calloc((size_t)first.count + (size_t)second.count, sizeof *all);
    for (int i = 0; all && i < first.count + second.count; i++)
        all[i] = i < first.count ? first.items[i] : second.items[i - first.count];
    return all;
}

static tc_status create(const tc_jit_request *request, nvrtcProgram *out) {
    const char **names =
        join((tc_strings){tc_embedded_count, tc_embedded_names}, request->header_names);
    const char **texts =
        join((tc_strings){tc_embedded_count, tc_embedded_texts}, request->header_texts);
    tc_status status = TC_OK;
    if (!names || !texts) TC_TRY(no_memory());
    TC_TRY(
        check(nvrtc.CreateProgram(out, request->source, request->filename,
                                  tc_embedded_count + request->header_names.count, texts, names)));
    for (int i = 0; i < request->expressions.count; i++)
        TC_TRY(check(nvrtc.AddNameExpression(*out, request->expressions.items[i])));
done:
    free(texts);
    free(names);
    return status;
}

static tc_status compile(nvrtcProgram program, tc_strings options, char **log) {
    // Without this, a compile would start the driver.
    const char **all = join((tc_strings){1, (const char *[]){"--no-cache"}}, options);
    if (!all) return no_memory();
    nvrtcResult result = nvrtc.CompileProgram(program, options.count + 1, all);
    free(all);
    if (result == NVRTC_SUCCESS) return TC_OK;
    size_t length = 0;
    nvrtc.GetProgramLogSize(program, &length);
    *log = length > 1 ? calloc(length, 1) : NULL;
    if (*log) nvrtc.GetProgramLog(program, *log);
    return tc_fail(TC_ERROR_CUDA, "NVRTC failed with %s\n%s", nvrtc.GetErrorString(result),
                   *log ? *log : "");
}

// Makes room at the end of the result.
static tc_status extend(tc_jit_result *result, size_t nbytes, char **out) {
    char *longer = realloc(result->bytes, result->nbytes + nbytes + 1); // never of no size
    if (!longer) return no_memory();
    *out = longer + result->nbytes;
    result->bytes = longer;
    result->nbytes += nbytes;
    return TC_OK;
}

static tc_status collect(nvrtcProgram program, const tc_jit_request *request, tc_jit_result *out) {
    char *place = NULL;
    size_t nbytes = 0;
    tc_status status = TC_OK;
    for (int i = 0; i < request->expressions.count; i++) {
        const char *symbol = NULL;
        TC_TRY(check(nvrtc.GetLoweredName(program, request->expressions.items[i], &symbol)));
        TC_TRY(extend(out, strlen(symbol) + 1, &place));
        memcpy(place, symbol, strlen(symbol) + 1);
    }
    if (request->with_ptx) {
        TC_TRY(check(nvrtc.GetPTXSize(program, &nbytes)));
        TC_TRY(extend(out, nbytes, &place));
        TC_TRY(check(nvrtc.GetPTX(program, place)));
    }
    if (request->with_cubin) {
        TC_TRY(check(nvrtc.GetCUBINSize(program, &nbytes)));
        TC_TRY(extend(out, nbytes, &place));
        TC_TRY(check(nvrtc.GetCUBIN(program, place)));
    }
done:
    return status;
}

tc_status tc_nvrtc_compile(const tc_jit_request *request, tc_jit_result *out) {
    nvrtcProgram program = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_nvrtc_load());
    TC_TRY(create(request, &program));
    TC_TRY(compile(program, request->options, &out->log));
    TC_TRY(collect(program, request, out));
    if (request->with_cubin) tc_stat_add(TC_STAT_COMPILES, 1);
done:
    if (program) nvrtc.DestroyProgram(&program);
    return status;
}
