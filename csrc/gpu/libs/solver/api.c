#include "gpu/libs/solver/api.h"

#include "gpu/libs/library.h"

struct tc_cusolver_api tc_cusolver;
struct tc_cublas_api tc_cublas;

// clang-format off
#define SYMBOL(name) {"cusolverDn" #name, &tc_cusolver.name},
#define SYMBOLS(name, complex_name)                      \
    {"cusolverDnS" #name, &tc_cusolver.name[0]},         \
    {"cusolverDnD" #name, &tc_cusolver.name[1]},         \
    {"cusolverDnC" #complex_name, &tc_cusolver.name[2]}, \
    {"cusolverDnZ" #complex_name, &tc_cusolver.name[3]},
tc_library tc_cusolver_library = {
    "cusolver", CUSOLVER_VER_MAJOR,
    .symbols = (const tc_symbol[]){TC_CUSOLVER_FUNCTIONS(SYMBOL, SYMBOLS) {0}}};
#undef SYMBOLS
#undef SYMBOL

#define SYMBOL(name) {"cublas" #name, &tc_cublas.name},
#define SYMBOLS(name)                                                             \
    {"cublasS" #name, &tc_cublas.name[0]}, {"cublasD" #name, &tc_cublas.name[1]}, \
    {"cublasC" #name, &tc_cublas.name[2]}, {"cublasZ" #name, &tc_cublas.name[3]},
tc_library tc_cublas_library = {
    "cublas", CUBLAS_VER_MAJOR,
    .symbols = (const tc_symbol[]){TC_CUBLAS_FUNCTIONS(SYMBOL, SYMBOLS) {0}}};
#undef SYMBOLS
#undef SYMBOL
// clang-format on
