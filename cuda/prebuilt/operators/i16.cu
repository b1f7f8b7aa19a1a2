#include "cuda/prebuilt/operators/common.h"

#define S i16
#define TC_KIND SIGNED
#define REAL i16
#define TOTAL i64
#define SUM i64
#define KEY i16
#include "cuda/prebuilt/operators/instantiate.inc"
