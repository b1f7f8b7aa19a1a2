// Assignment to a tensor, whose source may overlap it.
#pragma once

#include "core/operators/elementwise.h"

// target[...] = source, with broadcasting and any cast. A Python int must fit, and a Python
// complex number needs a complex target.
TC_CHECKED tc_assign(const tc_tensor *target, const tc_arg *source);

// Whether writing `target` element by element could change x, broadcast to it, before it is read.
bool tc_write_would_clobber(const tc_tensor *target, const tc_tensor *x);
