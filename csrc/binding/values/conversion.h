// Any input as a Tensor of a given dtype and device.
#pragma once

#include "binding/values/operands.h"

// asarray, where `dtype` may be TC_DTYPE_NONE and `device` NULL.
PyObject *tcpy_convert(const char *name, PyObject *object, tc_dtype dtype, tc_device *device,
                       tc_copy_mode copy);
