// Tells each level of a write. A tape gets an entry, and forward mode a *sequel*: the work that
// tinycuda._gradients.tracing.finish does once the result exists.
#include "binding/gradients/levels.h"

#include "binding/basics/callables.h"
#include "binding/gradients/store.h"
#include "core/backend/host.h"
#include "core/basics/dtype.h"
#include "core/basics/scalar_cast.h"
#include "core/tensor/node.h"

// A write to the first operand.
typedef struct {
    PyObject *name, *operands;
    PyObject *rule;  // NULL for an elementwise operator, whose rule depends on what is traced
    bool is_written; // or else it is the very next to be
    bool is_indexed; // it writes only some of that operand
    PyObject *exempt;
} write_call;

// What one level makes of it. It owns all but the level.
typedef struct {
    PyObject *level, *stores, *checkpoint_serial;
    PyObject *written, *inputs; // Parts, or None for constants
    PyObject *rule;             // None for a write of constants, or NULL if it is of no concern
    PyObject *saved, *versions;
    bool is_forward;
} note;

static PyObject *result_get(const write_call *call) { return PyTuple_GetItem(call->operands, 0); }

// Gives None for a constant result. In place of what to save, the rule has its positions.
static PyObject *elementwise_rule(const write_call *call, PyObject *inputs) {
    tc_dtype dtype = tcpy_tensor_get(result_get(call))->dtype;
    if (!tc_dtype_is(dtype, TC_CLASS_INEXACT)) {
        bool ok = !tc_dtype_is(dtype, TC_KIND_FLOAT8) ||
                  tcpy_succeeded_steal(PyObject_CallFunctionObjArgs(
                      tcpy_hooks.carries_gradient, call->name, result_get(call), NULL));
        return ok ? Py_NewRef(Py_None) : NULL;
    }
    PyObject *pattern = PyTuple_New(PyTuple_Size(inputs));
    for (Py_ssize_t i = 0; pattern && i < PyTuple_Size(inputs); i++) {
        PyObject *mark = PyTuple_GetItem(inputs, i), *x = PyTuple_GetItem(call->operands, i + 1);
        if (mark != Py_None)
            mark = tcpy_bool_get(tc_dtype_is(tcpy_tensor_get(x)->dtype, TC_KIND_COMPLEX));
        PyTuple_SetItem(pattern, i, Py_NewRef(mark));
    }
    PyObject *rule =
        pattern ? PyObject_CallFunctionObjArgs(tcpy_hooks.elementwise, call->name, pattern, NULL)
                : NULL;
    Py_XDECREF(pattern);
    return rule;
}

// Fills in what the rule will see of x, and the version that this must still have then.
static bool keep(const write_call *call, note *made, Py_ssize_t place, PyObject *x) {
    const tc_storage *target = tcpy_tensor_get(result_get(call))->storage;
    const tc_storage *storage = tcpy_is_tensor(x) ? tcpy_tensor_get(x)->storage : NULL;
    bool is_result = x == result_get(call);
    // Another library's writes would go unnoticed.
    bool is_copied = storage && !is_result &&
                     ((tc_storage_is_exposed(storage) && !made->is_forward) ||
                      (storage == target && !call->is_written));
    PyObject *kept = is_copied
                         ? PyObject_CallFunctionObjArgs(tcpy_hooks.snapshot, made->level, x, NULL)
                         : Py_NewRef(x);
    if (!kept || PyTuple_SetItem(made->saved, place, kept) < 0) return false;
    PyObject *version =
        !storage || is_copied
            ? Py_NewRef(Py_None)
            : PyLong_FromUnsignedLongLong(storage->version + (is_result && !call->is_written));
    return version && PyTuple_SetItem(made->versions, place, version) == 0;
}

static bool keep_saved(const write_call *call, note *made) {
    PyObject *wanted = made->rule == Py_None
                           ? PyTuple_New(0)
                           : PySequence_Tuple(PyTuple_GetItem(made->rule, TCPY_RULE_SAVED));
    bool ok = wanted && (made->saved = PyTuple_New(PyTuple_Size(wanted))) &&
              (made->versions = PyTuple_New(PyTuple_Size(wanted)));
    for (Py_ssize_t i = 0; ok && i < PyTuple_Size(wanted); i++) {
        PyObject *x = PyTuple_GetItem(wanted, i);
        if (!call->rule) x = PyTuple_GetItem(call->operands, PyLong_AsSsize_t(x));
        ok = x && keep(call, made, i, x);
    }
    Py_XDECREF(wanted);
    return ok;
}

static bool find_parts(const write_call *call, note *made, bool *has_traced_input) {
    Py_ssize_t count = PyTuple_Size(call->operands) - 1;
    bool ok =
        (made->stores = PyObject_GetAttr(made->level, tcpy_names.stores)) &&
        (made->written = tcpy_part_of(made->stores, call->exempt, call->name, result_get(call))) &&
        (made->inputs = PyTuple_New(count));
    for (Py_ssize_t i = 0; ok && i < count; i++) {
        PyObject *x = PyTuple_GetItem(call->operands, i + 1);
        PyObject *part = tcpy_part_of(made->stores, call->exempt, call->name, x);
        *has_traced_input |= part != Py_None;
        ok = part && PyTuple_SetItem(made->inputs, i, part) == 0;
    }
    return ok;
}

static bool take_note(const write_call *call, note *made) {
    bool has_traced_input = false;
    if (!find_parts(call, made, &has_traced_input)) return false;
    bool is_variable = made->written != Py_None;
    if (!has_traced_input && !(is_variable && call->is_indexed))
        made->rule = Py_NewRef(Py_None);
    else
        made->rule = call->rule ? Py_NewRef(call->rule) : elementwise_rule(call, made->inputs);
    if (!made->rule) return false;
    if (made->rule == Py_None && !is_variable) {
        Py_CLEAR(made->rule);
        return true;
    }

    PyObject *is_forward = PyObject_GetAttr(made->level, tcpy_names.is_forward);
    made->is_forward = is_forward == Py_True;
    if (!tcpy_succeeded_steal(is_forward) ||
        !(made->checkpoint_serial = PyObject_GetAttr(made->level, tcpy_names.checkpoint_serial)))
        return false;
    if ((tc_storage_is_exposed(tcpy_tensor_get(result_get(call))->storage) ||
         made->checkpoint_serial != Py_None) &&
        !tcpy_succeeded_steal(PyObject_CallFunctionObjArgs(tcpy_hooks.check_target, call->name,
                                                           made->level, result_get(call), NULL)))
        return false;
    return keep_saved(call, made);
}

// Gives the result's storage a new number, under which this level knows it too.
static bool make_variable(const write_call *call, note *made) {
    const tc_tensor *result = tcpy_tensor_get(result_get(call));
    unsigned long long old = tcpy_variable_in(result_get(call));
    PyObject *number = old ? PyObject_CallFunction(tcpy_hooks.renumber, "K", old)
                           : PyIter_Next(tcpy_hooks.numbers);
    PyObject *type = number ? PyObject_GetAttr(made->level, tcpy_names.store_type) : NULL;
    int64_t size = result->storage->nbytes / tc_itemsize(result->dtype);
    PyObject *store = type ? tcpy_store_new(type, result, 0, size) : NULL;
    bool ok = store && PyDict_SetItem(made->stores, number, store) == 0;
    if (ok) {
        result->storage->variable = PyLong_AsUnsignedLongLong(number);
        Py_DECREF(made->written);
        made->written = tcpy_part_of(made->stores, call->exempt, call->name, result_get(call));
    }
    Py_XDECREF(store);
    Py_XDECREF(type);
    Py_XDECREF(number);
    if (ok && made->written == Py_None)
        return tcpy_fail(PyExc_RuntimeError, "grad: %U writes to a constant view", call->name);
    return ok && made->written;
}

static bool append_steal(PyObject *list, PyObject *item) {
    bool ok = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return ok;
}

static bool act_on_note(const write_call *call, note *made, Py_ssize_t depth, PyObject *sequels) {
    bool is_first = made->written == Py_None;
    if (is_first && !make_variable(call, made)) return false;
    PyObject *is_indexed = tcpy_bool_get(call->is_indexed);
    if (made->is_forward)
        return append_steal(sequels,
                            Py_BuildValue("nOOOOOOO", depth, made->level, call->name, made->rule,
                                          made->saved, made->written, made->inputs, is_indexed));
    if (made->checkpoint_serial != Py_None) return true;
    PyObject *fields[TCPY_ENTRY_FIELDS] = {
        [TCPY_ENTRY_NAME] = call->name,
        [TCPY_ENTRY_RESULT] = made->written,
        [TCPY_ENTRY_IS_FIRST] = tcpy_bool_get(is_first),
        [TCPY_ENTRY_IS_INDEXED] = is_indexed,
        [TCPY_ENTRY_INPUTS] = made->inputs,
        [TCPY_ENTRY_BACKWARD] =
            made->rule == Py_None ? Py_None : PyTuple_GetItem(made->rule, TCPY_RULE_BACKWARD),
        [TCPY_ENTRY_SAVED] = made->saved,
        [TCPY_ENTRY_VERSIONS] = made->versions,
    };
    PyObject *steps = PyObject_GetAttr(made->level, tcpy_names.steps);
    bool ok = steps && append_steal(steps, tcpy_named_tuple_new(tcpy_hooks.Entry, TCPY_ENTRY_FIELDS,
                                                                fields));
    Py_XDECREF(steps);
    return ok;
}

static void discard_note(note *made) {
    PyObject *owned[] = {
        made->stores, made->checkpoint_serial, made->written, made->inputs, made->rule,
        made->saved,  made->versions};
    for (size_t i = 0; i < sizeof owned / sizeof(PyObject *); i++)
        Py_XDECREF(owned[i]);
}

// Returns a list of sequels.
static PyObject *record(write_call call) {
    PyObject *levels = NULL, *sequels = NULL;
    bool ok = tcpy_forget_abandoned() &&
              (levels = PyObject_GetAttr(tcpy_hooks.this_thread, tcpy_names.levels)) &&
              (call.exempt = PyObject_GetAttr(tcpy_hooks.this_thread, tcpy_names.exempt));
    Py_ssize_t count = ok ? PyTuple_Size(levels) : 0;
    if (ok && count != PySet_Size(tcpy_hooks.open_levels))
        ok = tcpy_succeeded_steal(PyObject_CallFunctionObjArgs(tcpy_hooks.check_recorded, call.name,
                                                               call.operands, NULL));
    note *notes = ok ? PyMem_Calloc(count, sizeof *notes) : NULL;
    if (ok && !notes) PyErr_NoMemory();
    ok = notes && (sequels = PyList_New(0));
    // Snapshots come first, since they are operators for the outer levels.
    for (Py_ssize_t i = 0; ok && i < count; i++) {
        notes[i].level = PyTuple_GetItem(levels, i);
        ok = take_note(&call, &notes[i]);
    }
    for (Py_ssize_t i = 0; ok && i < count; i++)
        ok = !notes[i].rule || act_on_note(&call, &notes[i], i, sequels);
    for (Py_ssize_t i = 0; notes && i < count; i++)
        discard_note(&notes[i]);
    PyMem_Free(notes);
    Py_XDECREF(call.exempt);
    Py_XDECREF(levels);
    if (!ok) Py_CLEAR(sequels);
    return sequels;
}

// A Tensor of the node's shape, but with extents of 1 for `without`; or a Python number.
static PyObject *wrap_operand(const tc_node *node, const tc_node_operand *x, uint32_t without) {
    if (!x->storage) {
        tc_c128 z = tc_scalar_cast(x->scalar, x->dtype, TC_C128).as_c128;
        return z.im == 0 ? PyFloat_FromDouble(z.re) : PyComplex_FromDoubles(z.re, z.im);
    }
    tc_tensor view = {.storage = x->storage,
                      .offset = x->offset,
                      .dtype = x->dtype,
                      .ndim = node->ndim,
                      .variable = x->variable};
    for (int axis = 0; axis < node->ndim; axis++) {
        view.shape[axis] = without >> axis & 1 ? 1 : node->shape[axis];
        view.strides[axis] = x->stride[axis];
    }
    tc_storage_retain(view.storage);
    return tcpy_wrap_steal(TC_OK, &view);
}

static tc_status trace_node(const tc_node *node, void **sequel) {
    PyObject *operands = PyTuple_New(node->noperands);
    for (int i = 0; operands && i < node->noperands; i++) {
        PyObject *operand = wrap_operand(node, &node->operands[i], i ? 0 : node->axes);
        if (!operand || PyTuple_SetItem(operands, i, operand) < 0) Py_CLEAR(operands);
    }
    PyObject *name = operands ? PyUnicode_InternFromString(tc_node_name(node)) : NULL;
    PyObject *sequels = NULL;
    if (name)
        sequels = node->kind == TC_NODE_REDUCE
                      ? PyObject_CallFunctionObjArgs(tcpy_hooks.reduction, name, operands, NULL)
                      : record((write_call){.name = name, .operands = operands});
    Py_XDECREF(name);
    Py_XDECREF(operands);
    if (!sequels || PyList_Size(sequels) == 0)
        return tcpy_succeeded_steal(sequels) ? TC_OK : TC_ERROR_HOST;
    *sequel = sequels;
    return TC_OK;
}

static tc_status finish_node(void *sequels, tc_status status) {
    if (status == TC_OK &&
        !tcpy_succeeded_steal(PyObject_CallFunctionObjArgs(tcpy_hooks.finish, sequels, NULL)))
        status = TC_ERROR_HOST;
    Py_DECREF((PyObject *)sequels);
    return status;
}

static tc_status check_untraced(const char *name, uint64_t variable) {
    PyObject *none =
        PyObject_CallMethod(tcpy_hook, "check_untraced", "zK", name, (unsigned long long)variable);
    return tcpy_succeeded_steal(none) ? TC_OK : TC_ERROR_HOST;
}

static PyObject *watch(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *hook, *open_levels;
    if (!PyArg_ParseTuple(args, "OO!", &hook, &PySet_Type, &open_levels) ||
        !tcpy_install_hook(hook))
        return NULL;
    tc_host.check_untraced = check_untraced;
    tc_host.trace_node = trace_node;
    tc_host.finish_node = finish_node;
    tc_is_tracing = PySet_Size(open_levels) > 0;
    Py_RETURN_NONE;
}

static PyObject *record_rule(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *name, *operands, *rule;
    int is_written, is_indexed;
    if (!PyArg_ParseTuple(args, "UO!O!pp", &name, &PyTuple_Type, &operands, &PyTuple_Type, &rule,
                          &is_written, &is_indexed))
        return NULL;
    if (PyTuple_Size(operands) == 0 || !tcpy_is_tensor(PyTuple_GetItem(operands, 0)))
        return tcpy_wrong_type("_record", "a Tensor first", operands);
    if (!tc_is_tracing) return PyList_New(0);
    return record((write_call){name, operands, rule, is_written, is_indexed, NULL});
}

tcpy_callable tcpy_recording_callables[] = {
    TCPY_PRIVATE("_watch", watch, "Install the hook, and trace if any level is open."),
    TCPY_PRIVATE("_record", record_rule, "See tinycuda._gradients.tracing.record."),
    {{0}, false},
};
