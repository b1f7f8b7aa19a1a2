#include "cuda/prebuilt/operators/common.h"

#define S i32
#define TC_KIND SIGNED
#define REAL i32
#define TOTAL i64
#define SUM i64
#define KEY i32
#include "cuda/prebuilt/operators/instantiate.inc"
