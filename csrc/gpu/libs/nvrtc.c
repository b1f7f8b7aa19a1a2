#include "gpu/libs/nvrtc.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <limits.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/basics/hash.h"
#include "core/basics/stats.h"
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
    X(GetNumSupportedArchs)                                                                        \
    X(GetPTX)                                                                                      \
    X(GetPTXSize)                                                                                  \
    X(GetProgramLog)                                                                               \
    X(GetProgramLogSize)                                                                           \
    X(GetSupportedArchs)                                                                           \
    X(Version)

static struct {
#define DECLARE(name) __typeof__(nvrtc##name) *name;
    FUNCTIONS(DECLARE)
#undef DECLARE
} nvrtc;

#define SYMBOL(name) {"nvrtc" #name, &nvrtc.name},
tc_library tc_nvrtc_library = {"nvrtc", CUDART_VERSION / 1000,
                               .symbols = (const tc_symbol[]){FUNCTIONS(SYMBOL){0}}};
#undef SYMBOL

static char *_Atomic paths; // to look for it at
static atomic_int version;  // 0 unless loaded
static char why_missing[1024];
// NVRTC 13.0's assembler keeps its options in global trees, which one compile changes while another
// reads them.
static pthread_mutex_t one_compile_at_a_time = PTHREAD_MUTEX_INITIALIZER;

tc_status tc_nvrtc_locate(void) {
    if (paths) return TC_OK;
    char *found = NULL, *none = NULL;
    tc_status status = tc_library_locate(&tc_nvrtc_library, &found);
    if (status == TC_OK && !atomic_compare_exchange_strong(&paths, &none, found)) free(found);
    return status;
}

// NVRTC asks for its other half by name, and would miss the copy beside it.
static void load_builtins(const char *path, int major, int minor) {
    const char *slash = strrchr(path, '/');
    char builtins[PATH_MAX];
    snprintf(builtins, sizeof builtins, "%.*slibnvrtc-builtins.so.%d.%d",
             slash ? (int)(slash + 1 - path) : 0, path, major, minor);
    (void)dlopen(builtins, RTLD_NOW);
}

static void unlock_in_child(void) {
    one_compile_at_a_time = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void load(void) {
    pthread_atfork(NULL, NULL, unlock_in_child);
    if (tc_library_load(&tc_nvrtc_library, paths) != TC_OK) {
        snprintf(why_missing, sizeof why_missing, "%s", tc_error_message());
        return;
    }
    int major = 0, minor = 0;
    nvrtc.Version(&major, &minor);
    load_builtins(tc_nvrtc_library.path, major, minor);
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

// The highest architecture that NVRTC knows, up to `wanted`; or `wanted` if they are all higher.
static tc_status find_known_architecture(int wanted, int *out) {
    int count = 0, best = 0;
    tc_status status = check(nvrtc.GetNumSupportedArchs(&count));
    if (status != TC_OK) return status;
    int *known = calloc((size_t)count, sizeof *known);
    status = known ? check(nvrtc.GetSupportedArchs(known)) : no_memory();
    for (int i = 0; status == TC_OK && i < count; i++)
        if (known[i] <= wanted && known[i] > best) best = known[i];
    free(known);
    *out = best ? best : wanted;
    return status;
}

// For a card that NVRTC does not know, it makes PTX alone, which the driver compiles.
static tc_status choose_target(const char *architecture, tc_text *option, bool *is_virtual) {
    int wanted = (int)strtol(architecture, NULL, 10), known = 0;
    tc_status status = find_known_architecture(wanted, &known);
    *is_virtual = known != wanted;
    if (*is_virtual)
        snprintf(option->text, sizeof option->text, "--gpu-architecture=compute_%d", known);
    else
        snprintf(option->text, sizeof option->text, "--gpu-architecture=sm_%s", architecture);
    return status;
}

static tc_status compile(nvrtcProgram program, const char *target, tc_strings options, char **log) {
    // Without --no-cache, a compile would start the driver.
    const char **all = join((tc_strings){2, (const char *[]){"--no-cache", target}}, options);
    if (!all) return no_memory();
    pthread_mutex_lock(&one_compile_at_a_time);
    nvrtcResult result = nvrtc.CompileProgram(program, options.count + 2, all);
    pthread_mutex_unlock(&one_compile_at_a_time);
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

static tc_status collect(nvrtcProgram program, const tc_jit_request *request, bool is_virtual,
                         tc_jit_result *out) {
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
        TC_TRY(check((is_virtual ? nvrtc.GetPTXSize : nvrtc.GetCUBINSize)(program, &nbytes)));
        TC_TRY(extend(out, nbytes, &place));
        TC_TRY(check((is_virtual ? nvrtc.GetPTX : nvrtc.GetCUBIN)(program, place)));
    }
done:
    return status;
}

tc_status tc_nvrtc_compile(const tc_jit_request *request, tc_jit_result *out) {
    nvrtcProgram program = NULL;
    tc_text target;
    bool is_virtual = false;
    tc_status status = TC_OK;
    TC_TRY(tc_nvrtc_load());
    TC_TRY(create(request, &program));
    TC_TRY(choose_target(request->architecture, &target, &is_virtual));
    TC_TRY(compile(program, target.text, request->options, &out->log));
    TC_TRY(collect(program, request, is_virtual, out));
    if (request->with_cubin) tc_stat_add(TC_STAT_COMPILES, 1);
done:
    if (program) nvrtc.DestroyProgram(&program);
    return status;
}
