#include "regression/fit.h"

#include "model/elementary.h"
#include "model/lanes.h"

#include <math.h>
#include <string.h>

// Sums along a row have this many parts on every processor, so their bits are the same.
enum { PARTS = 4 };
typedef double Parts __attribute__((vector_size(8 * PARTS), aligned(8), may_alias));
_Static_assert((int)PARTS <= (int)ROW_OVERHANG, "a row is read to the end of its last vector");

Fit *fit_open(Arena *arena, Objective objective, size_t lanes) {
    Fit *fit = arena_new(arena, Fit, 1);
    fit->objective = objective;
    fit->lanes = lanes;
    fit->stride = (objective.width + PARTS - 1) / PARTS * PARTS;
    fit->weights = arena_doubles(arena, lanes * objective.outputs * fit->stride);
    fit->sums = arena_doubles(arena, lanes * objective.outputs * fit->stride);
    fit->scores = arena_doubles(arena, objective.outputs * FIT_CHUNK);
    return fit;
}

// Sparse rows are not centred, so their shift goes into the intercept.
KERNEL_PART void load_weights(Fit *fit, const Rows *rows, const double *theta) {
    size_t width = fit->objective.width, outputs = fit->objective.outputs, lanes = fit->lanes;
    for (size_t lane = 0; lane < lanes; lane++)
        for (size_t output = 0; output < outputs; output++) {
            double *restrict weights = fit->weights + (lane * outputs + output) * fit->stride;
            for (size_t j = 0; j < width; j++)
                weights[j] = theta[(output * width + j) * lanes + lane];
            double shift = 0;
            for (size_t j = 0; rows->starts && j + 1 < width; j++)
                shift += weights[j] * rows->shift[j];
            weights[width - 1] -= shift;
        }
}

// What lies past a row's end meets weights of zero.
KERNEL_PART double dense_score(const double *row, const double *weights, size_t stride) {
    Parts sum = *(const Parts *)row * *(const Parts *)weights;
    for (size_t j = PARTS; j < stride; j += PARTS)
        sum += *(const Parts *)(row + j) * *(const Parts *)(weights + j);
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

KERNEL_PART double sparse_score(const Rows *rows, size_t row, const double *weights) {
    double sum = weights[rows->feature_count];
    for (size_t at = rows->starts[row]; at < rows->starts[row + 1]; at++)
        sum += rows->values[at] * weights[rows->indices[at]];
    return sum;
}

KERNEL_PART void score_chunk(Fit *fit, const Rows rows) {
    size_t outputs = fit->objective.outputs, width = fit->objective.width, stride = fit->stride;
    for (size_t output = 0, count = fit->count; output < outputs; output++) {
        const double *first = fit->weights + output * stride;
        double *scores = fit->scores + output * FIT_CHUNK;
        for (size_t i = 0; i < count; i++) {
            const double *weights = first + fit->row_lanes[i] * (outputs * stride);
            scores[i] = rows.starts
                            ? sparse_score(&rows, fit->rows[i], weights)
                            : dense_score(rows.values + fit->rows[i] * width, weights, stride);
        }
    }
}

KERNEL_PART void softmax_residuals(Fit *fit, const double *targets) {
    size_t count = fit->count, outputs = fit->objective.outputs;
    double largest[FIT_CHUNK], total[FIT_CHUNK] = {0};
    double(*scores)[FIT_CHUNK] = (double(*)[FIT_CHUNK])fit->scores;
    memcpy(largest, scores[0], sizeof largest);
    for (size_t output = 1; output < outputs; output++)
        for (size_t i = 0; i < count; i++)
            largest[i] = scores[output][i] > largest[i] ? scores[output][i] : largest[i];
    for (size_t output = 0; output < outputs; output++) {
        for (size_t i = 0; i < count; i++)
            scores[output][i] -= largest[i];
        elementary_exp(scores[output], count);
        for (size_t i = 0; i < count; i++)
            total[i] += scores[output][i];
    }
    for (size_t output = 0; output < outputs; output++)
        for (size_t i = 0; i < count; i++)
            scores[output][i] = -scores[output][i] / total[i];
    for (size_t i = 0; i < count; i++)
        scores[(size_t)targets[i]][i] += 1;
}

// Turns the chunk's scores into residuals.
KERNEL_PART void residual_chunk(Fit *fit, const Rows *rows) {
    size_t count = fit->count;
    double targets[FIT_CHUNK], *scores = fit->scores;
    for (size_t i = 0; i < count; i++)
        targets[i] = rows->targets[fit->rows[i]];
    if (fit->objective.loss == LOSS_SOFTMAX) {
        softmax_residuals(fit, targets);
    } else if (fit->objective.loss == LOSS_LOGISTIC) {
        // As sign / (1 + exp(sign * score)), which keeps the tiny residuals of sure rows.
        for (size_t i = 0; i < count; i++)
            scores[i] *= 2 * targets[i] - 1;
        elementary_exp(scores, count);
        for (size_t i = 0; i < count; i++)
            scores[i] = (2 * targets[i] - 1) / (1 + scores[i]);
    } else {
        for (size_t i = 0; i < count; i++)
            scores[i] = targets[i] - scores[i];
    }
}

KERNEL_PART void add_dense(const double *row, double residual, double *sums, size_t stride) {
    for (size_t j = 0; j < stride; j += PARTS)
        *(Parts *)(sums + j) += residual * *(const Parts *)(row + j);
}

KERNEL_PART void add_sparse(const Rows *rows, size_t row, double residual, double *sums) {
    sums[rows->feature_count] += residual;
    for (size_t at = rows->starts[row]; at < rows->starts[row + 1]; at++)
        sums[rows->indices[at]] += residual * rows->values[at];
}

KERNEL_PART void add_chunk(Fit *fit, const Rows rows) {
    size_t outputs = fit->objective.outputs, width = fit->objective.width, stride = fit->stride;
    for (size_t output = 0, count = fit->count; output < outputs; output++) {
        double *first = fit->sums + output * stride;
        const double *residuals = fit->scores + output * FIT_CHUNK;
        for (size_t i = 0; i < count; i++) {
            double *sums = first + fit->row_lanes[i] * (outputs * stride);
            if (rows.starts)
                add_sparse(&rows, fit->rows[i], residuals[i], sums);
            else
                add_dense(rows.values + fit->rows[i] * width, residuals[i], sums, stride);
        }
    }
}

// The chunk is the draws from `first` on, in the order [draw][lane].
KERNEL_PART void choose_rows(Fit *fit, const Rows *rows, const double *uniforms, size_t first,
                             size_t total) {
    size_t count = fit->count = min_size(total - first, FIT_CHUNK), lanes = fit->lanes;
    for (size_t i = 0, lane = first % lanes, draw = first / lanes; i < count; i++) {
        fit->row_lanes[i] = (uint32_t)lane;
        fit->rows[i] = (uint32_t)draw;
        lane = lane + 1 < lanes ? lane + 1 : 0;
        draw += !lane;
    }
    double row_count = (double)rows->count;
    for (size_t i = 0; uniforms && i < count; i++)
        fit->rows[i] = (uint32_t)(int32_t)(uniforms[first + i] * row_count);
}

KERNEL_PART void store_direction(Fit *fit, const Rows *rows, double share, const double *theta,
                                 double *restrict y) {
    size_t width = fit->objective.width, outputs = fit->objective.outputs, lanes = fit->lanes;
    for (size_t lane = 0; lane < lanes; lane++)
        for (size_t output = 0; output < outputs; output++) {
            double *sums = fit->sums + (lane * outputs + output) * fit->stride;
            for (size_t j = 0; rows->starts && j + 1 < width; j++)
                sums[j] -= rows->shift[j] * sums[width - 1];
            for (size_t j = 0; j < width; j++)
                y[(output * width + j) * lanes + lane] = sums[j];
        }
    double l2 = fit->objective.l2;
    for (size_t i = 0; i < outputs * width * lanes; i++)
        y[i] = share * y[i] - l2 * theta[i];
}

KERNEL void fit_direction(Fit *fit, const Rows *rows, const double *uniforms, size_t batch,
                          const double *theta, double *y) {
    size_t draws = uniforms ? batch : rows->count, total = draws * fit->lanes;
    load_weights(fit, rows, theta);
    memset(fit->sums, 0, fit->lanes * fit->objective.outputs * fit->stride * sizeof(double));
    for (size_t first = 0; first < total; first += FIT_CHUNK) {
        choose_rows(fit, rows, uniforms, first, total);
        score_chunk(fit, *rows);
        residual_chunk(fit, rows);
        add_chunk(fit, *rows);
    }
    store_direction(fit, rows, 1 / (double)draws, theta, y);
}

// scores[output * FIT_CHUNK] are one row's. Adds its loss, and 1 if its class comes first.
static void score_row(const Objective *objective, const double *scores, double target,
                      Score *total) {
    if (objective->loss == LOSS_SQUARED) {
        total->loss += (target - *scores) * (target - *scores) / 2;
    } else if (objective->loss == LOSS_LOGISTIC) {
        double margin = target ? *scores : -*scores;
        total->loss += log1p(exp(-fabs(margin))) + (margin < 0 ? -margin : 0);
        total->accuracy += (*scores > 0) == (target != 0);
    } else {
        size_t best = 0;
        for (size_t output = 1; output < objective->outputs; output++)
            best = scores[output * FIT_CHUNK] > scores[best * FIT_CHUNK] ? output : best;
        double sum = 0, largest = scores[best * FIT_CHUNK];
        for (size_t output = 0; output < objective->outputs; output++)
            sum += output == best ? 0 : exp(scores[output * FIT_CHUNK] - largest);
        total->loss += log1p(sum) + (largest - scores[(size_t)target * FIT_CHUNK]);
        total->accuracy += best == (size_t)target;
    }
}

KERNEL Score fit_score(Fit *fit, const Rows *rows, const double *theta) {
    const Objective *objective = &fit->objective;
    Score total = {0};
    load_weights(fit, rows, theta);
    for (size_t first = 0; first < rows->count; first += FIT_CHUNK) {
        choose_rows(fit, rows, NULL, first, rows->count);
        score_chunk(fit, *rows);
        for (size_t i = 0; i < fit->count; i++)
            score_row(objective, fit->scores + i, rows->targets[first + i], &total);
    }
    double norm_squared, count = (double)rows->count;
    vector_distance_squared(theta, NULL, objective->outputs * objective->width, 1, &norm_squared);
    return (Score){total.loss / count + objective->l2 * norm_squared / 2,
                   objective->loss == LOSS_SQUARED ? NAN : total.accuracy / count};
}

KERNEL void fit_visit(Fit *fit, const Rows *rows, const double *theta, ResidualVisitor *visit,
                      void *visitor) {
    load_weights(fit, rows, theta);
    for (size_t first = 0; first < rows->count; first += FIT_CHUNK) {
        choose_rows(fit, rows, NULL, first, rows->count);
        score_chunk(fit, *rows);
        residual_chunk(fit, rows);
        for (size_t i = 0; i < fit->count; i++)
            visit(visitor, first + i, fit->scores + i, FIT_CHUNK);
    }
}
