#include "cuda/dtypes/common.h"

#define S e5m2
#define TC_KIND FLOAT8
#include "cuda/dtypes/instantiate.inc"
