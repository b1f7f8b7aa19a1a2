#include "cuda/prebuilt/operators/common.h"

#define S u16
#define TC_KIND UNSIGNED
#define REAL u16
#define TOTAL u64
#define SUM u64
#define KEY u16
#include "cuda/prebuilt/operators/instantiate.inc"
