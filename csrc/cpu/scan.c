// Running sums, products and extremes, one element after another as NumPy's are, and the
// totals of segments.
#include "core/basics/dtype.h"
#include "cpu/entries.h"
#include "cpu/kernels/table.h"
#include "ops/scalar.h"
#include "ops/segments.h"

#define S i64
#include "cpu/scan.inc"
#define S f32
#include "cpu/scan.inc"
#define S f64
#include "cpu/scan.inc"
#define S c64
#include "cpu/scan.inc"
#define S c128
#include "cpu/scan.inc"

static void scan_line(const tc_scan *scan, const void *values, void *results) {
    switch (scan->dtype) {
    case TC_I64: scan_i64(scan, values, results); break;
    case TC_F32: scan_f32(scan, values, results); break;
    case TC_F64: scan_f64(scan, values, results); break;
    case TC_C64: scan_c64(scan, values, results); break;
    default: scan_c128(scan, values, results); break;
    }
}

static void scan_columns(const tc_scan *scan, const char *values, char *results) {
    tc_cpu_map_kernel *combine = tc_cpu_kernels_get(scan->dtype)->apply[scan->op];
    int64_t pitch = scan->inner * tc_itemsize(scan->dtype);
    memmove(results, values, (size_t)pitch);
    for (int64_t at = pitch; at < scan->length * pitch; at += pitch)
        combine(results + at, results + at - pitch, values + at, NULL, scan->inner);
}

void tc_cpu_accumulate(const tc_scan *scan) {
    int64_t nbytes = scan->length * scan->inner * tc_itemsize(scan->dtype);
    for (int64_t at = 0; at < scan->outer * nbytes; at += nbytes) {
        if (scan->inner == 1)
            scan_line(scan, scan->values + at, scan->results + at);
        else
            scan_columns(scan, scan->values + at, scan->results + at);
    }
}

tc_status tc_cpu_scan(tc_device *device, const tc_scan *scan) {
    tc_cpu_begin_locked(device, scan->outer * scan->length * scan->inner);
    tc_cpu_accumulate(scan);
    return TC_OK;
}

tc_status tc_cpu_reduce_segments(tc_device *device, const tc_segments *segments) {
    (void)device;
    const tc_scan *array = &segments->array;
    void *host = tc_cpu_begin(array->outer * (array->length + segments->count) * array->inner);
    switch (array->dtype) {
    case TC_I64: total_segments_i64(segments); break;
    case TC_F32: total_segments_f32(segments); break;
    case TC_F64: total_segments_f64(segments); break;
    case TC_C64: total_segments_c64(segments); break;
    default: total_segments_c128(segments); break;
    }
    tc_cpu_end(host);
    return TC_OK;
}
