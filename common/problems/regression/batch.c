#include "regression/batch.h"

#include "model/lanes.h"

#include <math.h>

// One row, as the fit sees it.
typedef struct {
    const Objective *objective;
    size_t target;
    const double *residuals; // [outputs], `stride` apart
    size_t stride;
    const double *x;
} Sight;

// Each matrix is a mean over rows of the Kronecker product of M and x x'. This is M[a][b].
typedef double Coupling(const Sight *row, size_t a, size_t b);

typedef struct {
    const Objective *objective;
    const Rows *rows;
    Coupling *coupling;
    double *features; // a sparse row written out
    double *sum;      // only the blocks and entries on or below the diagonal
} Accumulator;

static double chance(const Sight *row, size_t output) {
    return (output == row->target) - row->residuals[output * row->stride];
}

static double curvature(const Sight *row, size_t a, size_t b) {
    double miss = fabs(*row->residuals);
    if (row->objective->loss == LOSS_SOFTMAX)
        return chance(row, a) * ((a == b) - chance(row, b));
    return row->objective->loss == LOSS_SQUARED ? 1 : miss * (1 - miss);
}

static double squared_curvature(const Sight *row, size_t a, size_t b) {
    double sum = 0, length_squared;
    for (size_t c = 0; c < row->objective->outputs; c++)
        sum += curvature(row, a, c) * curvature(row, c, b);
    vector_distance_squared(row->x, NULL, row->objective->width, 1, &length_squared);
    return sum * length_squared;
}

static double residual_product(const Sight *row, size_t a, size_t b) {
    return row->residuals[a * row->stride] * row->residuals[b * row->stride];
}

static const double *features_of(const Accumulator *accumulator, size_t row) {
    const Rows *rows = accumulator->rows;
    if (!rows->starts)
        return rows->values + row * (rows->feature_count + 1);
    double *features = accumulator->features;
    for (size_t j = 0; j < rows->feature_count; j++)
        features[j] = -rows->shift[j];
    for (size_t at = rows->starts[row]; at < rows->starts[row + 1]; at++)
        features[rows->indices[at]] += rows->values[at];
    features[rows->feature_count] = 1;
    return features;
}

KERNEL static void add_row(void *visitor, size_t row, const double *residuals, size_t stride) {
    const Accumulator *accumulator = visitor;
    size_t outputs = accumulator->objective->outputs, width = accumulator->objective->width;
    const double *x = features_of(accumulator, row);
    bool has_classes = accumulator->objective->loss == LOSS_SOFTMAX;
    Sight sight = {accumulator->objective,
                   has_classes ? (size_t)accumulator->rows->targets[row] : 0, residuals, stride, x};
    for (size_t a = 0; a < outputs; a++)
        for (size_t b = 0; b <= a; b++) {
            double coupling = accumulator->coupling(&sight, a, b);
            for (size_t i = 0; i < width; i++) {
                double *restrict sum = accumulator->sum + ((a * width + i) * outputs + b) * width;
                double factor = coupling * x[i];
                for (size_t j = 0; j <= i; j++)
                    sum[j] += factor * x[j];
            }
        }
}

static void add_mean(Fit *fit, const Rows *rows, const double *theta, Coupling *coupling,
                     double factor, double *out) {
    size_t width = fit->objective.width, p = fit->objective.outputs * width;
    Arena scratch = {0};
    Accumulator accumulator = {&fit->objective, rows, coupling, arena_doubles(&scratch, width),
                               arena_doubles(&scratch, p * p)};
    fit_visit(fit, rows, theta, add_row, &accumulator);
    for (size_t r = 0; r < p; r++)
        for (size_t c = 0; c < p; c++) {
            size_t row = max_size(r / width, c / width) * width + max_size(r % width, c % width);
            size_t column = min_size(r / width, c / width) * width + min_size(r % width, c % width);
            out[r * p + c] += factor * accumulator.sum[row * p + column] / (double)rows->count;
        }
    arena_free(&scratch);
}

void batch_jacobian(Fit *fit, const Rows *rows, const double *theta, double *out) {
    size_t p = fit->objective.outputs * fit->objective.width;
    add_mean(fit, rows, theta, curvature, -1, out);
    for (size_t j = 0; j < p; j++)
        out[j * p + j] -= fit->objective.l2;
}

void batch_covariance(Fit *fit, const Rows *rows, size_t batch, const double *theta, double *out) {
    size_t p = fit->objective.outputs * fit->objective.width;
    Arena scratch = {0};
    double *mean = arena_doubles(&scratch, p);
    fit_direction(fit, rows, NULL, 0, theta, mean);
    for (size_t j = 0; j < p; j++)
        mean[j] += fit->objective.l2 * theta[j]; // the penalty is not random
    add_mean(fit, rows, theta, residual_product, 1 / (double)batch, out);
    for (size_t r = 0; r < p; r++)
        for (size_t c = 0; c < p; c++)
            out[r * p + c] -= mean[r] * mean[c] / (double)batch;
    arena_free(&scratch);
}

void batch_scatter(Fit *fit, const Rows *rows, size_t batch, const double *theta, double *out) {
    size_t p = fit->objective.outputs * fit->objective.width;
    double share = 1 / ((double)batch * (double)p);
    Arena scratch = {0};
    double *hessian = arena_doubles(&scratch, p * p);
    add_mean(fit, rows, theta, curvature, 1, hessian);
    for (size_t j = 0; j < p; j++)
        matrix_apply(&(Matrix){p, 0, hessian}, -share, hessian + j * p, NULL, out + j * p, 1);
    add_mean(fit, rows, theta, squared_curvature, share, out);
    arena_free(&scratch);
}
