// Defines scan_<S>, for one dense line of the dtype whose suffix is S.
#define T TC_PASTE(tc_, S)

static void TC_PASTE(scan_, S)(const tc_scan *scan, const T *values, T *results) {
    T total = results[0] = values[0];
    const tc_op op = scan->op;
    for (int64_t i = 1, length = scan->length; i < length; i++)
        results[i] = total = op == TC_OP_add        ? TC_PASTE(tc_add_, S)(total, values[i])
                             : op == TC_OP_multiply ? TC_PASTE(tc_multiply_, S)(total, values[i])
                             : op == TC_OP_maximum  ? TC_PASTE(tc_maximum_, S)(total, values[i])
                                                    : TC_PASTE(tc_minimum_, S)(total, values[i]);
}

#undef T
#undef S
