#include "regression/moments.h"

#include "model/lanes.h"

#include <math.h>

// Both matrices are a mean over rows of M (x) x x^T, with M an [outputs][outputs] matrix.
typedef double Coupling(Loss loss, double target, const double *residuals, size_t stride, size_t a,
                        size_t b);

typedef struct {
    const Objective *objective;
    const Rows *rows;
    Coupling *coupling;
    double *features; // a sparse row written out
    double *sum;      // only the blocks and entries on or below the diagonal
} Accumulator;

static double curvature(Loss loss, double target, const double *residuals, size_t stride, size_t a,
                        size_t b) {
    if (loss != LOSS_SOFTMAX)
        return loss == LOSS_SQUARED ? 1 : fabs(*residuals) * (1 - fabs(*residuals));
    double chance_a = (a == (size_t)target) - residuals[a * stride];
    double chance_b = (b == (size_t)target) - residuals[b * stride];
    return chance_a * ((a == b) - chance_b);
}

static double residual_product(Loss loss, double target, const double *residuals, size_t stride,
                               size_t a, size_t b) {
    (void)loss, (void)target;
    return residuals[a * stride] * residuals[b * stride];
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
    for (size_t a = 0; a < outputs; a++)
        for (size_t b = 0; b <= a; b++) {
            double coupling =
                accumulator->coupling(accumulator->objective->loss, accumulator->rows->targets[row],
                                      residuals, stride, a, b);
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

void moments_jacobian(Fit *fit, const Rows *rows, const double *theta, double *out) {
    size_t p = fit->objective.outputs * fit->objective.width;
    add_mean(fit, rows, theta, curvature, -1, out);
    for (size_t j = 0; j < p; j++)
        out[j * p + j] -= fit->objective.l2;
}

void moments_covariance(Fit *fit, const Rows *rows, size_t batch, const double *theta,
                        double *out) {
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
