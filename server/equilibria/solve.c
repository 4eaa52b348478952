#include "equilibria/solve.h"

#include "blas/guard.h"

#include <lapacke.h>
#include <string.h>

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

double solve_linear(const Matrix *matrix, const double *b, double *x, size_t count) {
    size_t p = matrix->size;
    if (!matrix->columns) {
        for (size_t j = 0; j < p * count; j++)
            x[j] = b[j] / matrix->scale;
        return matrix->scale != 0;
    }
    Arena scratch = {0};
    lapack_int n = (lapack_int)p;
    double *a = arena_copy(&scratch, matrix->columns, p * p * sizeof *x);
    blas_enter();
    double condition = count == 1 ? solve_one(&scratch, n, a, b, x)
                                  : LAPACKE_dgesv(LAPACK_COL_MAJOR, n, (lapack_int)count, a, n,
                                                  arena_new(&scratch, lapack_int, p),
                                                  memcpy(x, b, p * count * sizeof *x), n) == 0;
    blas_leave();
    arena_free(&scratch);
    return condition;
}
