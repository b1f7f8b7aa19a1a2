#include "cuda/dtypes/common.h"

#define S e4m3
#define TC_KIND FLOAT8
#include "cuda/dtypes/instantiate.inc"
