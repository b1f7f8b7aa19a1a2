#include "cuda/prebuilt/operators/common.h"

#define S f32
#define TC_KIND FLOAT
#define REAL f32
#define TOTAL f32
#define SUM f32
#define KEY f32
#include "cuda/prebuilt/operators/instantiate.inc"
