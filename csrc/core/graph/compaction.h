// A layout that acts as a view's does, without the wide gaps that the view may have.
//
// It keeps the order of the axes, their directions, which of them merge and which repeat. So the
// same calls give views or copies of both, and reduce both in the same order.
#pragma once

#include "core/tensor/tensor.h"

// Changes only the strides. They stay as they are if elements interleave or overlap.
void tc_compact_strides(tc_tensor *x);

// Turns `view`, of the storage of `compact`, into the same view of the elements of `original`.
// It borrows the storage.
void tc_view_expand(const tc_tensor *compact, const tc_tensor *original, tc_tensor *view);
