// Running sums, products and extremes, one element after another as NumPy's are.
#include "core/basics/dtype.h"
#include "cpu/entries.h"
#include "cpu/kernels.h"
#include "ops/scalar.h"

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

tc_status tc_cpu_scan(tc_device *device, const tc_scan *scan) {
    (void)device;
    int64_t nbytes = scan->length * scan->inner * tc_itemsize(scan->dtype);
    void *host = tc_cpu_begin(scan->outer * scan->length * scan->inner);
    for (int64_t at = 0; at < scan->outer * nbytes; at += nbytes) {
        if (scan->inner == 1)
            scan_line(scan, scan->values + at, scan->results + at);
        else
            scan_columns(scan, scan->values + at, scan->results + at);
    }
    tc_cpu_end(host);
    return TC_OK;
}
