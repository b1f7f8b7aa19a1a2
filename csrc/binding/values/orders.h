// NumPy's memory orders: C, F (Fortran's), A (whichever of those it has) and K (as it is).
#pragma once

#include "binding/basics/tensor.h"

// Whether x is contiguous in the order C or F.
bool tcpy_has_order(const tc_tensor *x, char order);
// C or F in place of A. Any other order is left as it is.
char tcpy_resolve_order(const tc_tensor *x, char order);

// Lists the axes of the order C or F, slowest first.
void tcpy_axes_in_order(int ndim, char order, int *axes);

// A new Tensor with the values of x, in the order C, F or K.
PyObject *tcpy_copy_in_order(const tc_tensor *x, char order);
