#include "equilibria/solve.h"

#include "blas/guard.h"

#include <float.h>
#include <lapacke.h>
#include <math.h>

static double solve_one(Arena *scratch, lapack_int n, double *a, const double *b, double *x) {
    size_t p = (size_t)n;
    char equilibrated = 'N';
    double condition, forward_error, backward_error, pivot_growth;
    lapack_int status =
        LAPACKE_dgesvx(LAPACK_COL_MAJOR, 'E', 'N', n, 1, a, n, arena_doubles(scratch, p * p), n,
                       arena_new(scratch, lapack_int, p), &equilibrated, arena_doubles(scratch, p),
                       arena_doubles(scratch, p), arena_copy(scratch, b, p * sizeof *b), n, x, n,
                       &condition, &forward_error, &backward_error, &pivot_growth);
    return status == 0 ? condition : 0;
}

double solve_equilibrated(const Matrix *matrix, const double *b, double *x) {
    size_t p = matrix->size;
    if (!matrix->columns) {
        for (size_t j = 0; j < p; j++)
            x[j] = b[j] / matrix->scale;
        return matrix->scale != 0;
    }
    Arena scratch = {0};
    double *a = arena_copy(&scratch, matrix->columns, p * p * sizeof *x);
    blas_enter();
    double condition = solve_one(&scratch, (lapack_int)p, a, b, x);
    blas_leave();
    arena_free(&scratch);
    return condition;
}

static double norm_of(const double *columns, size_t size) {
    double norm = 0;
    for (const double *column = columns; column < columns + size * size; column += size) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t i = 0; i < size; i++)
            sum += fabs(column[i]);
        norm = fmax(norm, sum);
    }
    return norm;
}

double solve_linear(LinearSystem system) {
    Arena scratch = {0};
    lapack_int n = (lapack_int)system.size, *pivots = arena_new(&scratch, lapack_int, system.size);
    double *a = system.matrix, norm = system.wants_condition ? norm_of(a, system.size) : 0;
    blas_enter();
    double condition = LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, n, n, a, n, pivots) == 0;
    if (condition && system.wants_condition)
        LAPACKE_dgecon_work(LAPACK_COL_MAJOR, '1', n, a, n, norm, &condition,
                            arena_doubles(&scratch, 4 * system.size),
                            arena_new(&scratch, lapack_int, system.size));
    LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, system.is_by_rows ? 'T' : 'N', n,
                        (lapack_int)system.count, a, n, pivots, system.sides, n);
    blas_leave();
    arena_free(&scratch);
    return condition >= DBL_EPSILON / 2 ? condition : 0;
}
