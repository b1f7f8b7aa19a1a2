// Casts single values with the scalar functions that kernels use, so that both round alike.
#pragma once

#include "core/basics/dtype.h"

tc_scalar tc_scalar_cast(tc_scalar value, tc_dtype from, tc_dtype to);
