// Python's operators on tensors, but for @.
#include "binding/basics/callables.h"
#include "binding/basics/tensor.h"
#include "binding/operators/elementwise.h"
#include "binding/values/operands.h"
#include "binding/values/scalars.h"
#include "core/operators/assign.h"

// As with NumPy's scalars, `[0] * n` repeats the list. Python does that once we decline.
static bool repeats(PyObject *tensor, PyObject *other) {
    return (PyList_Check(other) || PyTuple_Check(other)) && tcpy_is_scalar_tensor(tensor) &&
           tc_dtype_is(tcpy_tensor_get(tensor)->dtype, TC_CLASS_INTEGER);
}

static inline PyObject *binary(tc_op op, PyObject *left, PyObject *right, PyObject *out) {
    if (out && tcpy_is_scalar_tensor(out)) out = NULL;
    PyObject *other = tcpy_is_tensor(left) ? right : left;
    if (op == TC_OP_multiply && repeats(other == left ? right : left, other))
        Py_RETURN_NOTIMPLEMENTED;
    if (!tcpy_is_tensor(other) && tcpy_defers_to(other, out != NULL)) Py_RETURN_NOTIMPLEMENTED;
    return tcpy_apply(tc_ops[op].name, op, (PyObject *[]){left, right}, out);
}

#define UNARY(name)                                                                                \
    static PyObject *unary_##name(PyObject *x) { return tcpy_apply(#name, TC_OP_##name, &x, NULL); }

#define BINARY(name)                                                                               \
    static PyObject *binary_##name(PyObject *left, PyObject *right) {                              \
        return binary(TC_OP_##name, left, right, NULL);                                            \
    }                                                                                              \
    static PyObject *inplace_##name(PyObject *left, PyObject *right) {                             \
        return binary(TC_OP_##name, left, right, left);                                            \
    }

UNARY(abs)
UNARY(bitwise_invert)
UNARY(negative)
UNARY(positive)
BINARY(add)
BINARY(bitwise_and)
BINARY(bitwise_left_shift)
BINARY(bitwise_or)
BINARY(bitwise_right_shift)
BINARY(bitwise_xor)
BINARY(divide)
BINARY(floor_divide)
BINARY(multiply)
BINARY(pow)
BINARY(remainder)
BINARY(subtract)

static PyObject *power(PyObject *base, PyObject *exponent, PyObject *modulus) {
    return modulus == Py_None ? binary_pow(base, exponent) : Py_NewRef(Py_NotImplemented);
}

static PyObject *inplace_power(PyObject *base, PyObject *exponent, PyObject *modulus) {
    return modulus == Py_None ? inplace_pow(base, exponent) : Py_NewRef(Py_NotImplemented);
}

static PyObject *divmod(PyObject *left, PyObject *right) {
    PyObject *quotient = binary_floor_divide(left, right);
    if (!quotient || quotient == Py_NotImplemented) return quotient;
    return Py_BuildValue("NN", quotient, binary_remainder(left, right));
}

static PyObject *same_answer_everywhere(const tc_tensor *x, bool answer) {
    tc_tensor answers;
    tc_arg value = tc_arg_int(answer);
    PyObject *result =
        tcpy_wrap_steal(tc_tensor_new_like(x, tc_tensor_device(x), TC_BOOL, &answers), &answers);
    if (result && !tcpy_ok(tc_assign(tcpy_tensor_get(result), &value))) Py_CLEAR(result);
    return tcpy_mark_scalar(result);
}

static PyObject *compare(PyObject *left, PyObject *right, int comparison) {
    static const tc_op ops[] = {
        [Py_LT] = TC_OP_less,      [Py_LE] = TC_OP_less_equal, [Py_EQ] = TC_OP_equal,
        [Py_NE] = TC_OP_not_equal, [Py_GT] = TC_OP_greater,    [Py_GE] = TC_OP_greater_equal,
    };
    if (right == Py_None && (comparison == Py_EQ || comparison == Py_NE))
        return same_answer_everywhere(tcpy_tensor_get(left), comparison == Py_NE);
    return binary(ops[comparison], left, right, NULL);
}

static int contains(PyObject *self, PyObject *value) {
    if (!tcpy_is_operand(value)) return 0;
    PyObject *matches = binary(TC_OP_equal, self, value, NULL);
    PyObject *found = matches ? PyObject_CallMethod(matches, "any", NULL) : NULL;
    int truth = found ? PyObject_IsTrue(found) : -1;
    Py_XDECREF(found);
    Py_XDECREF(matches);
    return truth;
}

const PyType_Slot tcpy_operator_slots[] = {
    {Py_nb_absolute, unary_abs},
    {Py_nb_invert, unary_bitwise_invert},
    {Py_nb_negative, unary_negative},
    {Py_nb_positive, unary_positive},
    {Py_nb_add, binary_add},
    {Py_nb_inplace_add, inplace_add},
    {Py_nb_subtract, binary_subtract},
    {Py_nb_inplace_subtract, inplace_subtract},
    {Py_nb_multiply, binary_multiply},
    {Py_nb_inplace_multiply, inplace_multiply},
    {Py_nb_true_divide, binary_divide},
    {Py_nb_inplace_true_divide, inplace_divide},
    {Py_nb_floor_divide, binary_floor_divide},
    {Py_nb_inplace_floor_divide, inplace_floor_divide},
    {Py_nb_remainder, binary_remainder},
    {Py_nb_inplace_remainder, inplace_remainder},
    {Py_nb_power, power},
    {Py_nb_inplace_power, inplace_power},
    {Py_nb_and, binary_bitwise_and},
    {Py_nb_inplace_and, inplace_bitwise_and},
    {Py_nb_or, binary_bitwise_or},
    {Py_nb_inplace_or, inplace_bitwise_or},
    {Py_nb_xor, binary_bitwise_xor},
    {Py_nb_inplace_xor, inplace_bitwise_xor},
    {Py_nb_lshift, binary_bitwise_left_shift},
    {Py_nb_inplace_lshift, inplace_bitwise_left_shift},
    {Py_nb_rshift, binary_bitwise_right_shift},
    {Py_nb_inplace_rshift, inplace_bitwise_right_shift},
    {Py_nb_divmod, divmod},
    {Py_tp_richcompare, compare},
    {Py_sq_contains, contains},
    {0},
};
