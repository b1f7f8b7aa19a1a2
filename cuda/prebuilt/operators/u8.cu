#include "cuda/prebuilt/operators/common.h"

#define S u8
#define TC_KIND UNSIGNED
#define REAL u8
#define TOTAL u64
#define SUM u64
#define KEY u8
#include "cuda/prebuilt/operators/instantiate.inc"
