// What the bookkeeping of derivatives takes from tinycuda._gradients, looked up once.
#pragma once

#include "binding/values/tracing.h"

// The members of tinycuda._gradients.hook.
#define TCPY_HOOK_MEMBERS(X)                                                                       \
    X(Entry)                                                                                       \
    X(Part)                                                                                        \
    X(add_gradient)                                                                                \
    X(carries_gradient)                                                                            \
    X(check_recorded)                                                                              \
    X(check_target)                                                                                \
    X(elementwise)                                                                                 \
    X(find_place)                                                                                  \
    X(finish)                                                                                      \
    X(numbers)                                                                                     \
    X(open_levels)                                                                                 \
    X(places)                                                                                      \
    X(reduction)                                                                                   \
    X(renumber)                                                                                    \
    X(snapshot)                                                                                    \
    X(this_thread)

// The attributes of `this_thread`, and of levels, layouts, adjoints and checkpoints.
#define TCPY_ATTRIBUTES(X)                                                                         \
    X(checkpoint_serial)                                                                           \
    X(exempt)                                                                                      \
    X(is_forward)                                                                                  \
    X(itemsize)                                                                                    \
    X(levels)                                                                                      \
    X(packed_size)                                                                                 \
    X(paused)                                                                                      \
    X(propagate)                                                                                   \
    X(shape)                                                                                       \
    X(steps)                                                                                       \
    X(store_type)                                                                                  \
    X(stores)                                                                                      \
    X(take)                                                                                        \
    X(writable)

#define TCPY_FIELD(name) PyObject *name;
extern struct tcpy_hooks { TCPY_HOOK_MEMBERS(TCPY_FIELD) } tcpy_hooks;
extern struct tcpy_names { TCPY_ATTRIBUTES(TCPY_FIELD) } tcpy_names;
#undef TCPY_FIELD

// The fields of a Rule, an Entry, a Part and a Place.
enum { TCPY_RULE_BACKWARD, TCPY_RULE_SAVED };
enum {
    TCPY_ENTRY_NAME,
    TCPY_ENTRY_RESULT,
    TCPY_ENTRY_IS_FIRST,
    TCPY_ENTRY_IS_INDEXED,
    TCPY_ENTRY_INPUTS,
    TCPY_ENTRY_BACKWARD,
    TCPY_ENTRY_SAVED,
    TCPY_ENTRY_VERSIONS,
    TCPY_ENTRY_FIELDS,
};
enum { TCPY_PART_STORE, TCPY_PART_PLACE };
enum { TCPY_PLACE_OFFSET, TCPY_PLACE_LAYOUT };

// Does nothing after the first time.
bool tcpy_install_hook(PyObject *hook);

// An instance of a NamedTuple, without a call of Python.
PyObject *tcpy_named_tuple_new(PyObject *type, Py_ssize_t count, PyObject *const *items);

// Whether a call for its effect alone has succeeded.
static inline bool tcpy_succeeded_steal(PyObject *answer) {
    Py_XDECREF(answer);
    return answer != NULL;
}

static inline PyObject *tcpy_bool_get(bool value) { return value ? Py_True : Py_False; }
