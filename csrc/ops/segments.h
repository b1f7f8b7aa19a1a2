// Where the segments of NumPy's reduceat lie, on both devices.
#pragma once

#include "ops/prelude.h"

typedef struct {
    int64_t start, end;
} tc_segment;

// Never empty, and always inside the axis.
TC_FN tc_segment tc_segment_at(const int64_t *starts, int64_t count, int64_t length, int64_t i) {
    int64_t start = starts[i] < 0 ? 0 : starts[i] < length ? starts[i] : length - 1;
    int64_t end = i + 1 < count && starts[i + 1] < length ? starts[i + 1] : length;
    tc_segment segment = {start, end > start ? end : start + 1};
    return segment;
}
