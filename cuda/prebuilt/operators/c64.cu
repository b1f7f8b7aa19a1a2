#include "cuda/prebuilt/operators/common.h"

#define S c64
#define TC_KIND COMPLEX
#define REAL f32
#define TOTAL c64
#define SUM c64
#define KEY c64
#include "cuda/prebuilt/operators/instantiate.inc"
