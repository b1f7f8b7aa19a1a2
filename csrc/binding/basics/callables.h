// What each file adds to the module and to the Tensor type.
#pragma once

#include "binding/basics/package.h"
#include "binding/basics/python.h"

// The parameters of every function and method: METH_FASTCALL | METH_KEYWORDS. One C function can
// serve as both, since tcpy_parse counts `self` as the first argument when it is a tensor.
#define TCPY_PARAMETERS PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames
#define TCPY_ARGUMENTS self, args, nargs, kwnames

typedef struct {
    PyMethodDef definition;
    bool is_method;
} tcpy_callable;

// clang-format off
#define TCPY_DEFINITION(name, function, doc) \
    {name, (PyCFunction)(void (*)(void))(function), METH_FASTCALL | METH_KEYWORDS, doc}
#define TCPY_FUNCTION(name, function, parameters, doc) \
    {TCPY_DEFINITION(name, function, name "($module, " parameters ")\n--\n\n" doc), false}
#define TCPY_METHOD(name, function, parameters, doc) \
    {TCPY_DEFINITION(name, function, name "($self, " parameters ")\n--\n\n" doc), true}
// For the package alone, which passes a tuple of arguments.
#define TCPY_PRIVATE(name, function, doc) {{name, function, METH_VARARGS, doc}, false}
#define TCPY_FUNCTION_AND_METHOD(name, function, parameters, doc) \
    TCPY_FUNCTION(name, function, "x, " parameters, doc), \
    TCPY_METHOD(name, function, parameters, doc)
// The same, where the function takes the tensor by NumPy's keyword too.
#define TCPY_ARRAY_FUNCTION_AND_METHOD(name, function, parameters, doc) \
    TCPY_FUNCTION(name, function, "a, " parameters, doc), \
    TCPY_METHOD(name, function, "/, " parameters, doc)
// clang-format on

// Each table ends with a zeroed entry.
extern tcpy_callable tcpy_compile_callables[], tcpy_conversion_callables[],
    tcpy_creation_callables[], tcpy_device_callables[], tcpy_elementwise_callables[],
    tcpy_export_callables[], tcpy_fusion_callables[], tcpy_thread_callables[],
    tcpy_graph_callables[], tcpy_host_callables[], tcpy_import_callables[],
    tcpy_indexing_callables[], tcpy_kernel_callables[], tcpy_matmul_callables[],
    tcpy_memory_callables[], tcpy_move_callables[], tcpy_ordering_callables[],
    tcpy_profile_callables[], tcpy_readback_callables[], tcpy_reduction_callables[],
    tcpy_reshape_callables[], tcpy_routine_callables[], tcpy_runtime_callables[],
    tcpy_scalar_callables[], tcpy_stream_callables[], tcpy_strided_callables[],
    tcpy_tracing_callables[], tcpy_ufunc_callables[], tcpy_view_callables[], tcpy_array_callables[],
    tcpy_engine_callables[], tcpy_guard_callables[], tcpy_collective_callables[],
    tcpy_level_callables[], tcpy_recording_callables[], tcpy_backward_callables[];
extern const PyType_Slot tcpy_attribute_slots[], tcpy_export_slots[], tcpy_indexing_slots[],
    tcpy_matmul_slots[], tcpy_operator_slots[], tcpy_readback_slots[], tcpy_tensor_slots[];
