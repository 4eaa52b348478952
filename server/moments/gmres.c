#include "moments/gmres.h"

#include "base/arena.h"
#include "base/numbers.h"
#include "model/lanes.h"

#include <math.h>
#include <string.h>

enum { MAX_BASIS = 400, MAX_RESTARTS = 6 };
static const double ROUGHLY = 1e-2;
static const double ROUNDING = 1e-14; // of x

typedef struct {
    const LinearOperator *matrix;
    Arena *arena;
    size_t capacity;
    double **basis, **columns; // of the Hessenberg matrix, rotated to triangular
    double *cosines, *sines, *residuals, *shares;
    double *work, *sum, *trial; // [size]
} Krylov;

KERNEL static double dot(const double *a, const double *b, size_t size) {
    double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
    for (size_t i = 0; i < size; i++)
        sum += a[i] * b[i];
    return sum;
}

KERNEL static void add_scaled(double factor, const double *restrict from, size_t size,
                              double *restrict sum) {
    for (size_t i = 0; i < size; i++)
        sum[i] += factor * from[i];
}

// The two in one pass over `sum`, which returns its product with `next` afterwards.
KERNEL static double add_and_dot(double factor, const double *restrict from,
                                 const double *restrict next, size_t size, double *restrict sum) {
    double product = 0;
#pragma omp simd reduction(+ : product) simdlen(16)
    for (size_t i = 0; i < size; i++) {
        sum[i] += factor * from[i];
        product += next[i] * sum[i];
    }
    return product;
}

static double normalise(double *vector, size_t size) {
    double norm = sqrt(dot(vector, vector, size)), factor = norm > 0 ? 1 / norm : 0;
    for (size_t i = 0; i < size; i++)
        vector[i] *= factor;
    return norm;
}

// Adds basis vector k + 1, and returns the residual's norm with it.
static double extend(Krylov *krylov, size_t k) {
    const LinearOperator *matrix = krylov->matrix;
    if (!krylov->basis[k + 1]) {
        krylov->basis[k + 1] = arena_doubles(krylov->arena, matrix->size);
        krylov->columns[k] = arena_doubles(krylov->arena, k + 1);
    }
    double *next = krylov->basis[k + 1], *column = krylov->columns[k];
    matrix->precondition(matrix->context, krylov->basis[k], krylov->work);
    matrix->multiply(matrix->context, krylov->work, next);
    column[0] = dot(krylov->basis[0], next, matrix->size);
    for (size_t j = 0; j < k; j++)
        column[j + 1] =
            add_and_dot(-column[j], krylov->basis[j], krylov->basis[j + 1], matrix->size, next);
    add_scaled(-column[k], krylov->basis[k], matrix->size, next);
    for (size_t j = 0; j < k; j++) {
        double upper = column[j], lower = column[j + 1];
        column[j] = krylov->cosines[j] * upper + krylov->sines[j] * lower;
        column[j + 1] = krylov->cosines[j] * lower - krylov->sines[j] * upper;
    }
    double below = normalise(next, matrix->size), length = hypot(column[k], below);
    krylov->cosines[k] = column[k] / length;
    krylov->sines[k] = below / length;
    column[k] = length;
    krylov->residuals[k + 1] = -krylov->sines[k] * krylov->residuals[k];
    krylov->residuals[k] *= krylov->cosines[k];
    return fabs(krylov->residuals[k + 1]);
}

static void add_correction(Krylov *krylov, size_t count, double *x) {
    const LinearOperator *matrix = krylov->matrix;
    double *shares = memcpy(krylov->shares, krylov->residuals, count * sizeof *shares);
    double *sum = memset(krylov->sum, 0, matrix->size * sizeof *sum);
    for (size_t k = count; k--;) {
        shares[k] /= krylov->columns[k][k];
        add_scaled(-shares[k], krylov->columns[k], k, shares);
        add_scaled(shares[k], krylov->basis[k], matrix->size, sum);
    }
    matrix->precondition(matrix->context, sum, krylov->work);
    add_scaled(1, krylov->work, matrix->size, x);
}

// A nearly singular system stalls at the rounding of its large solution. So once that is roughly
// known, its size sets the goal.
static bool improve(Krylov *krylov, double goal, double *x, Effort *effort) {
    const LinearOperator *matrix = krylov->matrix;
    double rough = ROUGHLY * krylov->residuals[0];
    size_t count = 0;
    for (double residual = INFINITY; residual > goal && count < krylov->capacity;) {
        if (!effort_spend(effort, matrix->cost + (double)(matrix->size * count) / 2))
            return false;
        residual = extend(krylov, count++);
        if (residual < rough) {
            add_correction(krylov, count, memset(krylov->trial, 0, matrix->size * sizeof *x));
            goal = fmax(goal, ROUNDING * sqrt(dot(krylov->trial, krylov->trial, matrix->size)));
            rough = 0;
        }
    }
    add_correction(krylov, count, x);
    return true;
}

bool gmres_solve(const LinearOperator *matrix, const double *b, double *x, Effort *effort) {
    Arena arena = {0};
    size_t size = matrix->size;
    size_t capacity = min_size(MAX_BASIS, (size_t)(MAX_ANALYSIS_BYTES / sizeof(double)) / size);
    Krylov krylov = {matrix,
                     &arena,
                     min_size(capacity, size),
                     arena_new(&arena, double *, capacity + 1),
                     arena_new(&arena, double *, capacity),
                     arena_doubles(&arena, capacity),
                     arena_doubles(&arena, capacity),
                     arena_doubles(&arena, capacity + 1),
                     arena_doubles(&arena, capacity),
                     arena_doubles(&arena, size),
                     arena_doubles(&arena, size),
                     arena_doubles(&arena, size)};
    double *residual = krylov.basis[0] = arena_copy(&arena, b, size * sizeof *b);
    double least = matrix->tolerance * sqrt(dot(b, b, size));
    bool is_solved = false;
    memset(x, 0, size * sizeof *x);
    for (int round = 0; capacity && round <= MAX_RESTARTS; round++) {
        double goal = least + ROUNDING * sqrt(dot(x, x, size));
        double norm = krylov.residuals[0] = normalise(residual, size);
        is_solved = isfinite(goal) && norm <= 4 * goal;
        if (is_solved || !isfinite(norm) || !improve(&krylov, goal, x, effort))
            break;
        matrix->multiply(matrix->context, x, krylov.work);
        for (size_t i = 0; i < size; i++)
            residual[i] = b[i] - krylov.work[i];
    }
    arena_free(&arena);
    return is_solved;
}
