#include "cuda/prebuilt/operators/common.h"

#define S b8
#define TC_KIND BOOL
#define REAL b8
#define TOTAL i64
#define SUM i64
#define KEY b8
#include "cuda/prebuilt/operators/instantiate.inc"
