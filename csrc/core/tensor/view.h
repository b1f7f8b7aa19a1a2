// Operators that only change metadata. Arguments are unchecked user values unless noted.
#pragma once

#include "core/tensor/tensor.h"

typedef enum {
    TC_INDEX_INTEGER,
    TC_INDEX_SLICE,
    TC_INDEX_NEW_AXIS,
    TC_INDEX_ELLIPSIS
} tc_index_kind;

// One entry of a basic index. An integer is in `start`. A slice is as PySlice_Unpack gives it:
// bounds not yet clipped, open ends as huge values, and a step that is not zero.
typedef struct {
    tc_index_kind kind;
    int64_t start, stop, step;
} tc_index;

TC_CHECKED tc_view_index(const tc_tensor *x, int count, const tc_index *index, tc_tensor *out);
TC_CHECKED tc_view_permute(const tc_tensor *x, int naxes, const int64_t *axes, tc_tensor *out);

bool tc_broadcasts_to(const tc_tensor *x, int ndim, const int64_t *shape);
// The result is read-only, as NumPy's is.
TC_CHECKED tc_view_broadcast(const tc_tensor *x, int ndim, const int64_t *shape, tc_tensor *out);

// The real or imaginary parts of a complex tensor.
void tc_view_part(const tc_tensor *x, bool imaginary, tc_tensor *out);

// The same bytes as another dtype. One of another size changes the length of the last axis.
TC_CHECKED tc_view_as(const tc_tensor *x, tc_dtype dtype, tc_tensor *out);

typedef enum { TC_COPY_IF_NEEDED, TC_COPY_NEVER, TC_COPY_ALWAYS } tc_copy_mode;

// Fails unless the elements of x fill that shape.
TC_CHECKED tc_reshape_check(const tc_tensor *x, int ndim, const int64_t *shape);

// In C order. One extent may be -1.
TC_CHECKED tc_reshape(const tc_tensor *x, int ndim, const int64_t *shape, tc_copy_mode copy,
                      tc_tensor *out);
