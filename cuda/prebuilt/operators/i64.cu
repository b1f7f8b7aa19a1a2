#include "cuda/prebuilt/operators/common.h"

#define S i64
#define TC_KIND SIGNED
#define REAL i64
#define TOTAL i64
#define SUM i64
#define KEY i64
#include "cuda/prebuilt/operators/instantiate.inc"
