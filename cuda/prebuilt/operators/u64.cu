#include "cuda/prebuilt/operators/common.h"

#define S u64
#define TC_KIND UNSIGNED
#define REAL u64
#define TOTAL u64
#define SUM u64
#define KEY u64
#include "cuda/prebuilt/operators/instantiate.inc"
