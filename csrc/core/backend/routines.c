#include "core/backend/routines.h"

const char *const tc_routine_names[TC_ROUTINE_COUNT] = {
    [TC_GETRF] = "getrf", [TC_GETRS] = "getrs",   [TC_TRSM] = "trsm",     [TC_POTRF] = "potrf",
    [TC_GEQRF] = "geqrf", [TC_ORGQR] = "orgqr",   [TC_SYEVD] = "syevd",   [TC_GEEV] = "geev",
    [TC_GESVD] = "gesvd", [TC_GESVDP] = "gesvdp", [TC_GESVDJ] = "gesvdj", [TC_GESV] = "gesv",
};
