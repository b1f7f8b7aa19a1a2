#include "cuda/prebuilt/operators/common.h"

#define S f64
#define TC_KIND FLOAT
#define REAL f64
#define TOTAL f64
#define SUM f64
#define KEY f64
#include "cuda/prebuilt/operators/instantiate.inc"
