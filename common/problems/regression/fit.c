#include "regression/fit.h"

#include "model/elementary.h"
#include "model/lanes.h"

#include <math.h>
#include <string.h>

_Static_assert((int)QUAD <= (int)ROW_OVERHANG, "a row is read to the end of its last vector");

// Under this batch size it is cheaper to bring rows to the lanes than weights to the rows.
enum { SMALL_BATCH = 6 };

Fit *fit_open(Arena *arena, Objective objective, size_t lanes) {
    Fit *fit = arena_new(arena, Fit, 1);
    fit->objective = objective;
    fit->lanes = lanes;
    fit->stride = (objective.width + QUAD - 1) / QUAD * QUAD;
    fit->weights = arena_doubles(arena, lanes * objective.outputs * fit->stride);
    fit->sums = arena_doubles(arena, lanes * objective.outputs * fit->stride);
    fit->scores = arena_doubles(arena, objective.outputs * FIT_CHUNK);
    fit->gathered = arena_doubles(arena, objective.width * lanes);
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

// A dense score is summed in QUAD interleaved parts, which are then added like this.
#define JOIN_PARTS(a, b, c, d) (((a) + (b)) + ((c) + (d)))

// Scores `count` rows, 1 or QUAD. What lies past a row's end meets weights of zero.
KERNEL_PART void score_dense(const double *values, const uint32_t *rows, size_t count, size_t width,
                             const double *weights, size_t stride, double *scores) {
    Quad sums[QUAD] = {0};
    for (size_t j = 0; j < stride; j += QUAD)
        for (size_t i = 0; i < count; i++)
            sums[i] += QUAD_AT(values + rows[i] * width + j) * QUAD_AT(weights + j);
    for (size_t i = 0; i < count; i++)
        scores[i] = JOIN_PARTS(sums[i][0], sums[i][1], sums[i][2], sums[i][3]);
}

KERNEL_PART double sparse_score(const Rows *rows, size_t row, const double *weights) {
    double sum = weights[rows->feature_count];
    for (size_t at = rows->starts[row]; at < rows->starts[row + 1]; at++)
        sum += rows->values[at] * weights[rows->indices[at]];
    return sum;
}

// Whether the chunk's next QUAD rows are one lane's, and so can share its loads and stores.
KERNEL_PART bool starts_quad(const Fit *fit, size_t i) {
    return i + QUAD <= fit->count && fit->row_lanes[i] == fit->row_lanes[i + QUAD - 1];
}

KERNEL_PART void score_chunk(Fit *fit, const Rows rows) {
    size_t outputs = fit->objective.outputs, width = fit->objective.width, stride = fit->stride;
    for (size_t output = 0, count = fit->count; output < outputs; output++) {
        double *scores = fit->scores + output * FIT_CHUNK;
        for (size_t i = 0; i < count; i++) {
            const double *weights = fit->weights + (fit->row_lanes[i] * outputs + output) * stride;
            if (rows.starts) {
                scores[i] = sparse_score(&rows, fit->rows[i], weights);
            } else if (starts_quad(fit, i)) {
                score_dense(rows.values, fit->rows + i, QUAD, width, weights, stride, scores + i);
                i += QUAD - 1;
            } else {
                score_dense(rows.values, fit->rows + i, 1, width, weights, stride, scores + i);
            }
        }
    }
}

// Turns each score into exp(score - the row's largest), and adds those up for each row.
KERNEL_PART void exponentiate(Fit *fit, double *restrict largest, double *restrict total) {
    size_t count = fit->count, outputs = fit->objective.outputs;
    double(*scores)[FIT_CHUNK] = (double(*)[FIT_CHUNK])fit->scores;
    for (size_t i = 0; i < count; i++) {
        largest[i] = scores[0][i];
        total[i] = 0;
    }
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
}

KERNEL_PART void softmax_residuals(Fit *fit, const double *targets) {
    size_t count = fit->count;
    double largest[FIT_CHUNK], total[FIT_CHUNK];
    double(*scores)[FIT_CHUNK] = (double(*)[FIT_CHUNK])fit->scores;
    exponentiate(fit, largest, total);
    for (size_t i = 0; i < count; i++)
        total[i] = -1 / total[i];
    for (size_t output = 0; output < fit->objective.outputs; output++)
        for (size_t i = 0; i < count; i++)
            scores[output][i] *= total[i];
    for (size_t i = 0; i < count; i++)
        scores[(int)targets[i]][i] += 1;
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

KERNEL_PART void add_dense(const double *values, const uint32_t *rows, size_t count, size_t width,
                           const double *residuals, size_t stride, double *sums) {
    const double *starts[QUAD];
    double factors[QUAD];
    for (size_t i = 0; i < count; i++) {
        starts[i] = values + rows[i] * width;
        factors[i] = residuals[i];
    }
    for (size_t j = 0; j < stride; j += QUAD) {
        Quad sum = QUAD_AT(sums + j);
        for (size_t i = 0; i < count; i++)
            sum += factors[i] * QUAD_AT(starts[i] + j);
        QUAD_AT(sums + j) = sum;
    }
}

KERNEL_PART void add_sparse(const Rows *rows, size_t row, double residual, double *sums) {
    sums[rows->feature_count] += residual;
    for (size_t at = rows->starts[row]; at < rows->starts[row + 1]; at++)
        sums[rows->indices[at]] += residual * rows->values[at];
}

KERNEL_PART void add_chunk(Fit *fit, const Rows rows) {
    size_t outputs = fit->objective.outputs, width = fit->objective.width, stride = fit->stride;
    for (size_t output = 0, count = fit->count; output < outputs; output++) {
        const double *residuals = fit->scores + output * FIT_CHUNK;
        for (size_t i = 0; i < count; i++) {
            double *sums = fit->sums + (fit->row_lanes[i] * outputs + output) * stride;
            if (rows.starts) {
                add_sparse(&rows, fit->rows[i], residuals[i], sums);
            } else if (starts_quad(fit, i)) {
                add_dense(rows.values, fit->rows + i, QUAD, width, residuals + i, stride, sums);
                i += QUAD - 1;
            } else {
                add_dense(rows.values, fit->rows + i, 1, width, residuals + i, stride, sums);
            }
        }
    }
}

KERNEL_PART uint32_t row_drawn(double uniform, const Rows *rows) {
    return (uint32_t)(int32_t)(uniform * (double)rows->count);
}

// The chunk is the draws from `first` on, in the order [lane][draw].
KERNEL_PART void choose_rows(Fit *fit, const Rows rows, const double *uniforms, size_t first,
                             size_t draws) {
    size_t lanes = fit->lanes, count = fit->count = min_size(draws * lanes - first, FIT_CHUNK);
    for (size_t i = 0, lane = first / draws, draw = first % draws; i < count; lane++, draw = 0)
        for (size_t end = min_size(count, i + draws - draw); i < end; i++, draw++) {
            fit->row_lanes[i] = (uint32_t)lane;
            fit->rows[i] =
                uniforms ? row_drawn(uniforms[draw * lanes + lane], &rows) : (uint32_t)draw;
        }
}

// From the sum over draws of residual times row, for a number or a Quad. `share` is 1 / draws.
#define DIRECTION(sum, share, l2, weight) ((share) * (sum) - (l2) * (weight))

KERNEL static void direction_by_row(Fit *fit, const Rows *rows, const double *uniforms,
                                    size_t draws, const double *theta, double *restrict y) {
    size_t width = fit->objective.width, outputs = fit->objective.outputs, lanes = fit->lanes;
    load_weights(fit, rows, theta);
    memset(fit->sums, 0, lanes * outputs * fit->stride * sizeof(double));
    for (size_t first = 0; first < draws * lanes; first += FIT_CHUNK) {
        choose_rows(fit, *rows, uniforms, first, draws);
        score_chunk(fit, *rows);
        residual_chunk(fit, rows);
        add_chunk(fit, *rows);
    }
    for (size_t lane = 0; rows->starts && lane < lanes * outputs; lane++)
        for (size_t j = 0, at = lane * fit->stride; j + 1 < width; j++)
            fit->sums[at + j] -= rows->shift[j] * fit->sums[at + width - 1];
    for (size_t output = 0; output < outputs; output++)
        for (size_t lane = 0; lane < lanes; lane++)
            for (size_t j = 0; j < width; j++)
                y[(output * width + j) * lanes + lane] =
                    fit->sums[(lane * outputs + output) * fit->stride + j];
    double share = 1 / (double)draws, l2 = fit->objective.l2;
    for (size_t i = 0; i < outputs * width * lanes; i++)
        y[i] = DIRECTION(y[i], share, l2, theta[i]);
}

// Lanes go LANE_MULTIPLE at a time, which is a whole cache line.
enum { LINE_QUADS = LANE_MULTIPLE / QUAD };

KERNEL_PART void add_products(const double *x, const double *weights, Quad *sums) {
    for (size_t i = 0; i < LINE_QUADS; i++)
        sums[i] += QUAD_AT(x + i * QUAD) * QUAD_AT(weights + i * QUAD);
}

KERNEL_PART void score_lanes(const double *x, const double *weights, size_t width, size_t lanes,
                             double *scores) {
    for (size_t lane = 0; lane < lanes; lane += LANE_MULTIPLE) {
        Quad parts[QUAD][LINE_QUADS] = {0};
        size_t j = 0, at = lane;
        for (; j + QUAD <= width; j += QUAD)
            for (size_t i = 0; i < QUAD; i++, at += lanes)
                add_products(x + at, weights + at, parts[i]);
#pragma GCC unroll 4
        for (size_t i = 0; i < QUAD; i++, at += lanes)
            if (j + i < width)
                add_products(x + at, weights + at, parts[i]);
        for (size_t i = 0; i < LINE_QUADS; i++)
            QUAD_AT(scores + lane + i * QUAD) =
                JOIN_PARTS(parts[0][i], parts[1][i], parts[2][i], parts[3][i]);
    }
}

// Adds a draw to the sums in y. The last also finishes them, which saves a pass over y.
KERNEL_PART void add_lanes(const Fit *fit, size_t draw, size_t draws, const double *theta,
                           double *y) {
    size_t lanes = fit->lanes, block = fit->objective.width * lanes;
    size_t outputs = fit->objective.outputs;
    double share = 1 / (double)draws, l2 = fit->objective.l2;
    const double *x = fit->gathered;
    for (size_t output = 0; output < outputs; output++, y += block, theta += block)
        for (size_t lane = 0; lane < lanes; lane += LANE_MULTIPLE) {
            const double *scores = fit->scores + output * FIT_CHUNK + lane;
            Quad residuals[LINE_QUADS] = {QUAD_AT(scores), QUAD_AT(scores + QUAD)};
            for (size_t first = lane; first < block; first += lanes)
                for (size_t i = 0, at = first; i < LINE_QUADS; i++, at += QUAD) {
                    Quad sum =
                        (draw ? QUAD_AT(y + at) : (Quad){0}) + residuals[i] * QUAD_AT(x + at);
                    if (draw + 1 == draws)
                        sum = DIRECTION(sum, share, l2, QUAD_AT(theta + at));
                    QUAD_AT(y + at) = sum;
                }
        }
}

// The same bits for dense rows, with one draw of every lane as a chunk.
KERNEL static void direction_by_lane(Fit *fit, const Rows *rows, const double *uniforms,
                                     size_t draws, const double *theta, double *restrict y) {
    size_t width = fit->objective.width, lanes = fit->count = fit->lanes;
    for (size_t draw = 0; draw < draws; draw++) {
        for (size_t lane = 0; lane < lanes; lane++)
            fit->rows[lane] = row_drawn(uniforms[draw * lanes + lane], rows);
        vector_gather(rows->values, fit->rows, width, lanes, fit->gathered);
        for (size_t output = 0; output < fit->objective.outputs; output++)
            score_lanes(fit->gathered, theta + output * width * lanes, width, lanes,
                        fit->scores + output * FIT_CHUNK);
        residual_chunk(fit, rows);
        add_lanes(fit, draw, draws, theta, y);
    }
}

void fit_direction(Fit *fit, const Rows *rows, const double *uniforms, size_t batch,
                   const double *theta, double *y) {
    size_t draws = uniforms ? batch : rows->count, lanes = fit->lanes;
    if (uniforms && batch < SMALL_BATCH && !rows->starts && lanes > 1 && lanes <= FIT_CHUNK)
        direction_by_lane(fit, rows, uniforms, draws, theta, y);
    else
        direction_by_row(fit, rows, uniforms, draws, theta, y);
}

// The sum of the logarithms of numbers from 1 to MAX_CLASSES, with few calls of log.
static double sum_of_logs(const double *numbers, size_t count) {
    enum { FACTORS = 64 };
    double sum = 0;
    for (size_t first = 0; first < count; first += FACTORS) {
        double product = 1;
        for (size_t i = first; i < min_size(count, first + FACTORS); i++)
            product *= numbers[i];
        sum += log(product);
    }
    return sum;
}

// Each adds the chunk's losses, and how many of its rows have their own class first.

KERNEL_PART void judge_logistic(Fit *fit, const double *targets, Score *total) {
    double *scores = fit->scores, wrongness = 0, right = 0;
    for (size_t i = 0; i < fit->count; i++) {
        double margin = (2 * targets[i] - 1) * scores[i];
        wrongness += (fabs(margin) - margin) / 2;
        right += (scores[i] > 0) == (targets[i] > 0);
        scores[i] = -fabs(margin);
    }
    elementary_exp(scores, fit->count);
    for (size_t i = 0; i < fit->count; i++)
        scores[i] += 1;
    total->loss += wrongness + sum_of_logs(scores, fit->count);
    total->accuracy += right;
}

KERNEL_PART void judge_softmax(Fit *fit, const double *targets, Score *total) {
    double own[FIT_CHUNK], largest[FIT_CHUNK], sums[FIT_CHUNK];
    double(*scores)[FIT_CHUNK] = (double(*)[FIT_CHUNK])fit->scores;
    size_t count = fit->count;
    for (size_t i = 0; i < count; i++) {
        size_t best = 0;
        for (size_t output = 1; output < fit->objective.outputs; output++)
            best = scores[output][i] > scores[best][i] ? output : best;
        own[i] = scores[(int)targets[i]][i];
        total->accuracy += best == (size_t)targets[i];
    }
    exponentiate(fit, largest, sums);
    for (size_t i = 0; i < count; i++)
        total->loss += largest[i] - own[i];
    total->loss += sum_of_logs(sums, count);
}

KERNEL Score fit_score(Fit *fit, const Rows *rows, double l2, const double *theta) {
    const Objective *objective = &fit->objective;
    Score total = {0};
    load_weights(fit, rows, theta);
    for (size_t first = 0; first < rows->count; first += FIT_CHUNK) {
        choose_rows(fit, *rows, NULL, first, rows->count);
        score_chunk(fit, *rows);
        const double *targets = rows->targets + first;
        if (objective->loss == LOSS_LOGISTIC)
            judge_logistic(fit, targets, &total);
        else if (objective->loss == LOSS_SOFTMAX)
            judge_softmax(fit, targets, &total);
        else
            for (size_t i = 0; i < fit->count; i++)
                total.loss += (targets[i] - fit->scores[i]) * (targets[i] - fit->scores[i]) / 2;
    }
    double norm_squared, count = (double)rows->count;
    vector_distance_squared(theta, NULL, objective->outputs * objective->width, 1, &norm_squared);
    return (Score){total.loss / count + l2 * norm_squared / 2,
                   objective->loss == LOSS_SQUARED ? NAN : total.accuracy / count};
}

KERNEL void fit_residuals(Fit *fit, const Rows *rows, const double *theta, size_t first) {
    if (!first)
        load_weights(fit, rows, theta);
    choose_rows(fit, *rows, NULL, first, rows->count);
    score_chunk(fit, *rows);
    residual_chunk(fit, rows);
}
