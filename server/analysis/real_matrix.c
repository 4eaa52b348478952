#include "analysis/real_matrix.h"

#include "analysis/dense.h"
#include "blas/guard.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

enum { MIN_FOR_BLAS = 256 }; // multiplications

void dense_multiply(int rows, int inner, int columns, const double *left, const double *right,
                    double *product) {
    if ((double)rows * inner * columns < MIN_FOR_BLAS) {
        for (int column = 0; column < columns; column++)
            for (int row = 0; row < rows; row++) {
                double entry = 0;
                for (int k = 0; k < inner; k++)
                    entry += left[k * rows + row] * right[column * inner + k];
                product[column * rows + row] = entry;
            }
        return;
    }
    blas_enter();
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, rows, columns, inner, 1, left, rows,
                right, inner, 0, product, rows);
    blas_leave();
}

double *dense_transposed_product(Arena *arena, int rows, int inner, int columns, const double *left,
                                 const double *right) {
    double *product = arena_doubles(arena, (size_t)rows * columns);
    blas_enter();
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, rows, columns, inner, 1, left, inner,
                right, inner, 0, product, rows);
    blas_leave();
    return product;
}

void dense_add_congruent(int rows, int inner, const double *left, const double *middle,
                         double *work, double *sum) {
    dense_multiply(rows, inner, inner, left, middle, work);
    if ((double)rows * inner * rows < MIN_FOR_BLAS) {
        for (int at = 0; at < rows * rows; at++)
            for (int k = 0; k < inner; k++)
                sum[at] += work[k * rows + at % rows] * left[k * rows + at / rows];
        return;
    }
    blas_enter();
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, rows, rows, inner, 1, work, rows, left,
                rows, 1, sum, rows);
    blas_leave();
}

Matrix dense_add_matrix_product(Arena *arena, const Matrix *base, double factor, const Matrix *left,
                                const Matrix *right) {
    size_t p = base->size;
    if (!base->columns && !left->columns && !right->columns)
        return (Matrix){p, base->scale + factor * left->scale * right->scale, NULL};
    double *sum = arena_doubles(arena, p * p);
    if (left->columns && right->columns)
        dense_multiply((int)p, (int)p, (int)p, left->columns, right->columns, sum);
    for (size_t column = 0; column < p; column++)
        for (size_t row = 0; row < p; row++) {
            double product = !left->columns    ? left->scale * matrix_entry(right, row, column)
                             : !right->columns ? right->scale * matrix_entry(left, row, column)
                                               : sum[column * p + row];
            sum[column * p + row] = matrix_entry(base, row, column) + factor * product;
        }
    return (Matrix){p, 0, sum};
}

bool dense_invert(int size, double *matrix) {
    Arena arena = {0};
    int *pivots = arena_new(&arena, int, (size_t)size);
    blas_enter();
    bool ok = !LAPACKE_dgetrf(LAPACK_COL_MAJOR, size, size, matrix, size, pivots) &&
              !LAPACKE_dgetri(LAPACK_COL_MAJOR, size, matrix, size, pivots);
    blas_leave();
    arena_free(&arena);
    return ok;
}

bool dense_is_positive(int size, double *matrix) {
    blas_enter();
    int failed = LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', size, matrix, size);
    blas_leave();
    return !failed;
}

bool dense_symmetric_eigenvalues(int size, double *matrix, double *values) {
    blas_enter();
    int failed = LAPACKE_dsyev(LAPACK_COL_MAJOR, 'N', 'L', size, matrix, size, values);
    blas_leave();
    return !failed;
}

static int count_null_eigenvalues(Arena *arena, int n, const double *balanced, double tolerance) {
    size_t entries = (size_t)n * n;
    double *real = arena_doubles(arena, 2 * (size_t)n), *imaginary = real + n;
    double least = tolerance * sqrt(sum_of_squares(balanced, entries));
    int count = 0;
    if (!LAPACKE_dgeev(LAPACK_COL_MAJOR, 'N', 'N', n,
                       arena_copy(arena, balanced, entries * sizeof *balanced), n, real, imaginary,
                       NULL, 1, NULL, 1))
        for (int j = 0; j < n; j++)
            count += hypot(real[j], imaginary[j]) <= least;
    return count;
}

static void scale_rows(int n, double *matrix) {
    for (int row = 0; row < n; row++) {
        double norm = cblas_dnrm2(n, matrix + row, n);
        cblas_dscal(n, isnormal(norm) ? 1 / norm : 0, matrix + row, n);
    }
}

int dense_null_space(int size, const double *matrix, double tolerance, double *basis) {
    Arena arena = {0};
    size_t n = (size_t)size;
    double *work = arena_copy(&arena, matrix, n * n * sizeof *matrix);
    double *scale = arena_doubles(&arena, n), *values = arena_doubles(&arena, n);
    double *turned = arena_doubles(&arena, n * n);
    dense_balancing_scale(size, work, scale);
    blas_enter();
    int most = count_null_eigenvalues(&arena, size, work, tolerance), count = 0;
    scale_rows(size, work);
    if (most && !LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'O', size, size, work, size, values, NULL, 1,
                                turned, size))
        while (count < most && values[size - 1 - count] <= tolerance * values[0])
            count++;
    memset(basis, 0, n * n * sizeof *basis);
    for (size_t at = 0; at < (size_t)count * n; at++)
        basis[at] = scale[at % n] * turned[at % n * n + n - 1 - at / n];
    LAPACKE_dgeqrf(LAPACK_COL_MAJOR, size, count, basis, size, values);
    LAPACKE_dorgqr(LAPACK_COL_MAJOR, size, size, count, basis, size, values);
    blas_leave();
    arena_free(&arena);
    return count;
}
