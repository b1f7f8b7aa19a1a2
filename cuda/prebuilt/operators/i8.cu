#include "cuda/prebuilt/operators/common.h"

#define S i8
#define TC_KIND SIGNED
#define REAL i8
#define TOTAL i64
#define SUM i64
#define KEY i8
#include "cuda/prebuilt/operators/instantiate.inc"
