// Python values as the core's arguments. `name` is the operator's, for messages.
//
// Lists, NumPy's arrays and whatever has only __array__ have no device of their own, and go where
// the tensors are. Another library's array that lends its memory is a tensor where it lives.
#pragma once

#include "binding/basics/package.h"
#include "core/operators/elementwise.h"
#include "core/tensor/view.h"

// A Python or NumPy scalar.
bool tcpy_is_scalar(PyObject *object);
bool tcpy_read_scalar(const char *name, PyObject *object, tc_arg *out);

// Whether operators take it: a tensor, a scalar, a NumPy array, a list, a tuple or a range.
bool tcpy_is_operand(PyObject *object);

// Whether it is another library's array, a memoryview or `x.flat`.
bool tcpy_is_foreign_array(PyObject *object);

static inline bool tcpy_is_flatiter(PyObject *object) {
    return Py_IS_TYPE(object, tcpy_flatiter_type);
}

// Whether an operator leaves the call to `other`, as it does to arrays that have __array_ufunc__.
// In place it takes or refuses any array, since Python would go on to rebind the name, and write
// nothing.
bool tcpy_defers_to(PyObject *other, bool in_place);

// A Tensor over another library's array, on that array's device. None for an object that has
// neither __dlpack__ nor __cuda_array_interface__, and for whatever tcpy_is_operand takes.
PyObject *tcpy_borrow(const char *name, PyObject *object, tc_copy_mode copy);

// Where the tensors among these live: a GPU if any is on one. NULL if there are none.
tc_device *tcpy_device_among(Py_ssize_t count, PyObject *const *objects);

// Any input as a Tensor. One with no device of its own goes to `device`, or if NULL the default.
PyObject *tcpy_as_tensor(const char *name, PyObject *object, tc_device *device);

// The same, but a scalar or a 0-d NumPy array stays on the host. *owner keeps *out alive, and may
// be NULL.
bool tcpy_read_operand(const char *name, PyObject *object, tc_device *device, tc_arg *out,
                       PyObject **owner);

// target[...] = value. A value on the host may go into a tensor on any device.
bool tcpy_assign(const char *name, const tc_tensor *target, PyObject *value);
bool tcpy_assign_arg(const char *name, const tc_tensor *target, const tc_arg *source);
