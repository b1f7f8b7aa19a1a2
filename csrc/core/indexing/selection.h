// NumPy's advanced indexing: which elements of a tensor some index arrays name.
#pragma once

#include "core/tensor/view.h"

typedef struct {
    // The tensor over the shape of what is selected, before any index is added.
    tc_tensor base;
    uint32_t index_axes; // those of that shape along which the index arrays run
    bool is_distinct;    // no element can be named twice
    bool is_checked;     // every index is known to be in range
    int count;
    struct {
        tc_tensor array; // of int64, on the tensor's device, with as many axes as `base`
        int64_t extent, stride;
    } indices[TC_MAX_DIMS];
} tc_selection;

// A subscript. Where `arrays[i]` is not NULL, that integer or bool tensor stands for `entries[i]`.
// It may be on the CPU whatever the device of the tensor that it indexes.
typedef struct {
    int count;
    const tc_index *entries;
    const tc_tensor *const *arrays;
} tc_subscript;

// The subscript has at least one array. Indices on the CPU are checked here.
TC_CHECKED tc_select(const tc_tensor *x, const tc_subscript *subscript, tc_selection *out);
// As take_along_axis. `axis` is in range.
TC_CHECKED tc_select_along(const tc_tensor *x, const tc_tensor *indices, int axis,
                           tc_selection *out);
void tc_selection_clear(tc_selection *selection);

// If the subscript's only array is a mask on the device of x, gives the view that it applies to,
// and sets *mask to one that broadcasts to that and borrows its storage. Else *found is false.
TC_CHECKED tc_select_masked(const tc_tensor *x, const tc_subscript *subscript, bool *found,
                            tc_tensor *mask, tc_tensor *out);
