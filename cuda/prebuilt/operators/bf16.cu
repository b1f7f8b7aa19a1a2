#include "cuda/prebuilt/operators/common.h"

#define S bf16
#define TC_KIND FLOAT
#define REAL bf16
#define TOTAL f32
#define SUM bf16
#define KEY f32
#include "cuda/prebuilt/operators/instantiate.inc"
