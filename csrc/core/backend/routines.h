// The work that a device gives to its vendor's libraries. On the CPU the package calls NumPy and
// SciPy instead, so these entries of a backend are optional.
#pragma once

#include "ops/table.h"

// Factorisations, with LAPACK's meanings. Each names its operands; the first is overwritten unless
// it is marked. Those in brackets may be absent. Only lower triangles are read.
typedef enum {
    TC_GETRF,  // a, int32 pivots
    TC_GETRS,  // factors (kept), pivots (kept), b
    TC_GESV,   // the transpose of a small real a (kept), b
    TC_TRSM,   // a (kept), b
    TC_POTRF,  // a
    TC_GEQRF,  // a, tau
    TC_ORGQR,  // reflectors, tau (kept)
    TC_SYEVD,  // a, values, [a again, to turn it into the vectors]
    TC_GEEV,   // a, complex values, [vectors]
    TC_GESVD,  // a that is not wide, values, [u, v^H]
    TC_GESVDP, // the same by a polar decomposition, maybe of a perturbed a: a, values, u, v
    TC_GESVDJ, // the same by Jacobi's method, for a small a: a, values, square u, v
    TC_ROUTINE_COUNT,
} tc_routine;

extern const char *const tc_routine_names[TC_ROUTINE_COUNT];

enum { TC_MAX_GESV_SIZE = 32, TC_MAX_JACOBI_SIZE = 32 };
// Batched kernels give each matrix a block, and the others spread one over the whole GPU. So the
// former win once there is a matrix for every so many rows.
enum { TC_ROWS_PER_MATRIX = 64, TC_ALWAYS_BATCHED_SIZE = 2 * TC_ROWS_PER_MATRIX };
enum { TC_MAX_ROUTINE_OPERANDS = 4 };

// Dense column-major matrices of fewer than 2^31 elements, `nbytes` each. A vector is one column.
typedef struct {
    char *data;
    int rows, columns;
    int64_t nbytes;
} tc_matrix_batch;

typedef struct {
    tc_routine routine;
    tc_dtype dtype; // of the first operand: float32, float64 or complex
    int64_t batch;
    tc_matrix_batch operands[TC_MAX_ROUTINE_OPERANDS];
    int *info; // for each matrix, positive if it failed; only for routines that can
} tc_factorization;

enum { TC_MAX_FOURIER_RANK = 3 };

// Unscaled transforms over the last axes of dense, 16-byte aligned arrays. Where one side is real,
// `lengths` are that side's; a transform to real numbers needs Hermitian values, and destroys them.
typedef struct {
    tc_dtype from, to;
    int64_t rank, batch, lengths[TC_MAX_FOURIER_RANK];
} tc_fourier_shape;

typedef struct {
    tc_fourier_shape shape;
    bool inverse;
    char *values, *results;
} tc_fourier;

// results = a @ x, for a in CSR form with valid, sorted and distinct indices. x and the results
// are dense, in C order, and `width` wide.
typedef struct {
    tc_dtype dtype, index_dtype;
    int64_t rows, columns, count, width;
    char *entries, *indices, *starts, *x, *results;
} tc_sparse_product;
