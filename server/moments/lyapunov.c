#include "moments/lyapunov.h"

#include "analysis/dense.h"
#include "analysis/real_matrix.h"
#include "blas/guard.h"

#include <lapacke.h>

Lyapunov lyapunov_open(Arena *arena, int size, const double *matrix) {
    size_t entries = (size_t)size * size;
    Lyapunov lyapunov = {.size = size,
                         .basis = arena_doubles(arena, entries),
                         .schur = arena_copy(arena, matrix, entries * sizeof *matrix),
                         .diagonal = arena_doubles(arena, (size_t)size),
                         .work = arena_doubles(arena, entries)};
    dense_schur_basis(size, lyapunov.schur, lyapunov.basis);
    lyapunov.turned = dense_from_rows(arena, size, lyapunov.basis);
    for (int j = 0; j < size; j++)
        lyapunov.diagonal[j] = lyapunov.schur[j * size + j];
    return lyapunov;
}

void lyapunov_shift(Lyapunov *lyapunov, double radius, double gap) {
    lyapunov->radius = radius;
    for (int j = 0; j < lyapunov->size; j++)
        lyapunov->schur[j * lyapunov->size + j] = -fmax(fabs(radius - lyapunov->diagonal[j]), gap);
}

void lyapunov_solve(const Lyapunov *lyapunov, double *matrix) {
    int n = lyapunov->size;
    double scale;
    dense_multiply(n, n, n, lyapunov->turned, matrix, lyapunov->work);
    dense_multiply(n, n, n, lyapunov->work, lyapunov->basis, matrix);
    blas_enter();
    LAPACKE_dtrsyl_work(LAPACK_COL_MAJOR, 'N', 'T', 1, n, n, lyapunov->schur, n, lyapunov->schur, n,
                        matrix, n, &scale);
    blas_leave();
    dense_multiply(n, n, n, lyapunov->basis, matrix, lyapunov->work);
    dense_multiply(n, n, n, lyapunov->work, lyapunov->turned, matrix);
    for (int k = 0; k < n * n; k++)
        matrix[k] *= -lyapunov->radius / scale;
}
