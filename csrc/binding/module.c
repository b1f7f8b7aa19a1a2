// Assembles tinycuda._core. Devices and pools belong to the process, so its types do too.
#define TCPY_DEFINE_NUMPY_API
#include "binding/basics/callables.h"

#include "binding/basics/device.h"
#include "binding/basics/dtypes.h"
#include "binding/basics/tensor.h"
#include "binding/constants.h"
#include "binding/gradients/store.h"
#include "binding/interop/array_ufunc.h"
#include "binding/numpy/function.h"
#include "binding/numpy/slots.h"
#include "binding/operators/elementwise.h"
#include "binding/runtime/host.h"
#include "cpu/backend.h"
#include "fusion/fusion.h"

static tcpy_callable *const callable_tables[] = {
    tcpy_conversion_callables,
    tcpy_memory_callables,
    tcpy_move_callables,
    tcpy_creation_callables,
    tcpy_device_callables,
    tcpy_elementwise_callables,
    tcpy_fusion_callables,
    tcpy_thread_callables,
    tcpy_host_callables,
    tcpy_matmul_callables,
    tcpy_indexing_callables,
    tcpy_ordering_callables,
    tcpy_readback_callables,
    tcpy_reduction_callables,
    tcpy_reshape_callables,
    tcpy_routine_callables,
    tcpy_collective_callables,
    tcpy_runtime_callables,
    tcpy_scalar_callables,
    tcpy_ufunc_callables,
    tcpy_view_callables,
    tcpy_export_callables,
    tcpy_import_callables,
    tcpy_strided_callables,
    tcpy_stream_callables,
    tcpy_graph_callables,
    tcpy_profile_callables,
    tcpy_tracing_callables,
    tcpy_level_callables,
    tcpy_recording_callables,
    tcpy_backward_callables,
    tcpy_compile_callables,
    tcpy_kernel_callables,
    tcpy_engine_callables,
    tcpy_guard_callables,
    tcpy_array_callables,
    NULL, // the end
};

static const PyType_Slot *const slot_tables[] = {
    tcpy_attribute_slots, tcpy_indexing_slots, tcpy_matmul_slots, tcpy_operator_slots,
    tcpy_readback_slots,  tcpy_tensor_slots,   tcpy_export_slots, NULL,
};

// The type stays mutable, so that the package can add the methods that are written in Python.
static bool tensor_type_init(void) {
    PyType_Slot slots[Py_am_send + 1] = {0}; // room for one of every slot
    PyType_Slot *next = slots;
    for (const PyType_Slot *const *table = slot_tables; *table; table++)
        for (const PyType_Slot *slot = *table; slot->slot; slot++)
            *next++ = *slot;
    PyType_Spec spec = {"tinycuda.Tensor", sizeof(tcpy_tensor), 0, Py_TPFLAGS_DEFAULT, slots};
    tcpy_tensor_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return tcpy_tensor_type != NULL;
}

static bool process_init(void) {
    static bool done;
    if (done) return true;
    tcpy_host_init();
    tc_fusion_init();
    done = PyArray_ImportNumPyAPI() == 0 && tcpy_errors_init() && tcpy_dtypes_init() &&
           tcpy_device_init() && tensor_type_init() && tcpy_array_type_init() &&
           tcpy_function_type_init() && tcpy_store_type_init() &&
           tcpy_ok(tc_core_init(&tc_cpu_backend));
    return done;
}

static bool add_callable(PyObject *module, PyObject *module_name, tcpy_callable *callable) {
    PyMethodDef *definition = &callable->definition;
    PyObject *owner = callable->is_method ? (PyObject *)tcpy_tensor_type : module;
    PyObject *object = callable->is_method ? PyDescr_NewMethod(tcpy_tensor_type, definition)
                                           : PyCFunction_NewEx(definition, module, module_name);
    bool ok = object && PyObject_SetAttrString(owner, definition->ml_name, object) == 0;
    Py_XDECREF(object);
    return ok;
}

static bool add_callables(PyObject *module) {
    PyObject *module_name = PyModule_GetNameObject(module);
    bool ok = module_name != NULL;
    for (tcpy_callable *const *table = callable_tables; *table; table++)
        for (tcpy_callable *callable = *table; ok && callable->definition.ml_name; callable++)
            ok = add_callable(module, module_name, callable);
    Py_XDECREF(module_name);
    return ok;
}

static int module_exec(PyObject *module) {
    bool ok = process_init() && PyModule_AddType(module, tcpy_tensor_type) == 0 &&
              PyModule_AddType(module, tcpy_device_type) == 0 &&
              PyModule_AddObjectRef(module, "_Array", (PyObject *)tcpy_array_type) == 0 &&
              PyModule_AddObjectRef(module, "_Function", (PyObject *)tcpy_function_type) == 0 &&
              PyModule_AddType(module, tcpy_store_type) == 0 &&
              PyModule_AddObjectRef(module, "CudaError", tcpy_cuda_error) == 0 &&
              PyModule_AddObjectRef(module, "CompileError", tcpy_compile_error) == 0 &&
              PyModule_AddObjectRef(module, "OutOfMemoryError", tcpy_out_of_memory_error) == 0 &&
              PyModule_AddObjectRef(module, "NotSupportedError", tcpy_not_supported_error) == 0 &&
              tcpy_add_constants(module) && add_callables(module) && tcpy_add_operators(module) &&
              tcpy_pair_ufuncs(module);
    return ok ? 0 : -1;
}

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef_Slot slots[] = {{Py_mod_exec, module_exec}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tinycuda._core",
                                     .m_doc = "Tensors and their operators, in C.",
                                     .m_slots = slots};
    return PyModuleDef_Init(&definition);
}
