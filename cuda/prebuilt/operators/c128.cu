#include "cuda/prebuilt/operators/common.h"

#define S c128
#define TC_KIND COMPLEX
#define REAL f64
#define TOTAL c128
#define SUM c128
#define KEY c128
#include "cuda/prebuilt/operators/instantiate.inc"
