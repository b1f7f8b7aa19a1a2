// Defines scan_<S> and total_segments_<S>, for the dtype whose suffix is S.
#define T TC_PASTE(tc_, S)
#define NAMED(name) TC_PASTE(name, S)

static inline T NAMED(combine_)(tc_op op, T a, T b) {
    if (op == TC_OP_add) return NAMED(tc_add_)(a, b);
    if (op == TC_OP_multiply) return NAMED(tc_multiply_)(a, b);
    return op == TC_OP_maximum ? NAMED(tc_maximum_)(a, b) : NAMED(tc_minimum_)(a, b);
}

// Of one dense line.
static void NAMED(scan_)(const tc_scan *scan, const T *values, T *results) {
    T total = results[0] = values[0];
    const tc_op op = scan->op;
    for (int64_t i = 1, length = scan->length; i < length; i++)
        results[i] = total = NAMED(combine_)(op, total, values[i]);
}

// By halves, so that the error of a long sum stays small.
static T NAMED(total_)(tc_op op, const T *values, int64_t count, int64_t step) {
    const int64_t longest_run = 32, half = count / 2;
    if (count > longest_run)
        return NAMED(combine_)(op, NAMED(total_)(op, values, half, step),
                               NAMED(total_)(op, values + half * step, count - half, step));
    T total = values[0];
    for (int64_t i = 1; i < count; i++)
        total = NAMED(combine_)(op, total, values[i * step]);
    return total;
}

static void NAMED(total_segments_)(const tc_segments *segments) {
    const tc_scan *array = &segments->array;
    T *results = (T *)array->results;
    for (int64_t outer = 0; outer < array->outer; outer++)
        for (int64_t i = 0; i < segments->count; i++) {
            tc_segment segment = tc_segment_at(segments->starts, segments->count, array->length, i);
            const T *first =
                (const T *)array->values + (outer * array->length + segment.start) * array->inner;
            for (int64_t column = 0; column < array->inner; column++)
                *results++ = NAMED(total_)(array->op, first + column, segment.end - segment.start,
                                           array->inner);
        }
}

#undef NAMED
#undef T
#undef S
