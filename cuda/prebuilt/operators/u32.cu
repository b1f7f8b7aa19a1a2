#include "cuda/prebuilt/operators/common.h"

#define S u32
#define TC_KIND UNSIGNED
#define REAL u32
#define TOTAL u64
#define SUM u64
#define KEY u32
#include "cuda/prebuilt/operators/instantiate.inc"
