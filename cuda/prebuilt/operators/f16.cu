#include "cuda/prebuilt/operators/common.h"

#define S f16
#define TC_KIND FLOAT
#define REAL f16
#define TOTAL f32
#define SUM f16
#define KEY f32
#include "cuda/prebuilt/operators/instantiate.inc"
