// Properties of the fit on random problems of every loss, dense and sparse.
#include "regression/batch.h"

#include "check.h"

#include <string.h>

enum { TRIALS = 60, LANES = 16 };

typedef struct {
    Arena arena;
    uint64_t seed;
    Objective objective;
    Rows rows;
    size_t p;
    Fit *fit;
    double *theta;
} Trial;

static double *draw_vector(Trial *trial, size_t count, double low, double high) {
    double *vector = arena_doubles(&trial->arena, count);
    for (size_t i = 0; i < count; i++)
        vector[i] = draw_real(&trial->seed, low, high);
    return vector;
}

static void make_sparse(Trial *trial) {
    Rows *rows = &trial->rows;
    size_t *starts = arena_new(&trial->arena, size_t, rows->count + 1), at = 0;
    uint32_t *indices = arena_new(&trial->arena, uint32_t, rows->count * rows->feature_count);
    for (size_t row = 0; row < rows->count; starts[++row] = at)
        for (uint32_t j = 0; j < rows->feature_count; j++)
            if (draw_integer(&trial->seed, 0, 1))
                indices[at++] = j;
    rows->starts = starts;
    rows->indices = indices;
    rows->shift = draw_vector(trial, rows->feature_count, -1, 1);
}

static void open_trial(Trial *trial, int number) {
    *trial = (Trial){.seed = (uint64_t)number + 1};
    Loss loss = (Loss)(number % 3);
    size_t count = (size_t)draw_integer(&trial->seed, 1, 300);
    size_t width = (size_t)draw_integer(&trial->seed, 2, 11),
           classes = loss == LOSS_SOFTMAX ? 4 : 2;
    double *values = draw_vector(trial, count * width + ROW_OVERHANG, -2, 2);
    double *targets = draw_vector(trial, count, 0, (double)classes);
    for (size_t row = 0; row < count; row++) {
        values[(row + 1) * width - 1] = 1;
        targets[row] = loss == LOSS_SQUARED ? targets[row] : floor(targets[row]);
    }
    trial->rows = (Rows){count, width - 1, targets, .values = values};
    if (number % 2)
        make_sparse(trial);
    trial->objective =
        (Objective){loss, loss == LOSS_SOFTMAX ? classes : 1, width, draw_real(&trial->seed, 0, 1)};
    trial->p = trial->objective.outputs * width;
    trial->fit = fit_open(&trial->arena, trial->objective, 1);
    trial->theta = draw_vector(trial, trial->p, -1, 1);
}

#define FOR_EACH_TRIAL(trial)                                                                      \
    for (int number = 0; number < TRIALS && (open_trial(&(trial), number), true);                  \
         arena_free(&(trial).arena), number++)

static double *direction(Trial *trial, const double *uniforms, size_t batch) {
    double *y = arena_doubles(&trial->arena, trial->p);
    fit_direction(trial->fit, &trial->rows, uniforms, batch, trial->theta, y);
    return y;
}

TEST(the_direction_and_its_jacobian_match_finite_differences) {
    const double h = 1e-5;
    Trial t;
    FOR_EACH_TRIAL(t) {
        double *f = direction(&t, NULL, 0), *jacobian = arena_doubles(&t.arena, t.p * t.p);
        batch_jacobian(t.fit, &t.rows, t.theta, jacobian);
        for (size_t j = 0; j < t.p; j++) {
            t.theta[j] += h;
            double loss_above = fit_score(t.fit, &t.rows, t.fit->objective.l2, t.theta).loss,
                   *above = direction(&t, NULL, 0);
            t.theta[j] -= 2 * h;
            double loss_below = fit_score(t.fit, &t.rows, t.fit->objective.l2, t.theta).loss,
                   *below = direction(&t, NULL, 0);
            t.theta[j] += h;
            assert_near(f[j], (loss_below - loss_above) / (2 * h), 1e-8);
            for (size_t i = 0; i < t.p; i++)
                assert_near(jacobian[j * t.p + i], (above[i] - below[i]) / (2 * h), 1e-8);
        }
    }
}

TEST(single_rows_have_the_mean_and_the_covariance_that_are_claimed) {
    Trial t;
    FOR_EACH_TRIAL(t) {
        double *f = direction(&t, NULL, 0), *left = arena_doubles(&t.arena, t.p * t.p);
        double *mean = arena_doubles(&t.arena, t.p), count = (double)t.rows.count;
        ReplyNoise noise = batch_noise(&t.arena, t.objective, &t.rows, 5, t.theta);
        if (noise.covariance)
            memcpy(left, noise.covariance, t.p * t.p * sizeof *left);
        for (size_t row = 0; row < t.rows.count; row++) {
            const double *y = direction(&t, &(double){((double)row + 0.5) / count}, 1);
            for (size_t i = 0; i < t.p; i++) {
                mean[i] += y[i] / count;
                for (size_t j = 0; j < t.p; j++)
                    left[i * t.p + j] -= (y[i] - f[i]) * (y[j] - f[j]) / count / 5;
            }
        }
        for (size_t i = 0; i < t.p * t.p; i++) {
            assert_near(mean[i % t.p], f[i % t.p], 1e-12);
            assert_near(left[i], 0, 1e-11);
        }
    }
}

// K e, for a batch of this one row.
static double *row_pull(Trial *t, size_t row, const double *jacobian, const double *e) {
    const Rows one = rows_slice(t->rows, row, 1);
    double *own = arena_doubles(&t->arena, t->p * t->p), *pull = arena_doubles(&t->arena, t->p);
    batch_jacobian(t->fit, &one, t->theta, own);
    for (size_t at = 0; at < t->p * t->p; at++)
        pull[at % t->p] += (own[at] - jacobian[at]) * e[at / t->p];
    return pull;
}

// Enough calls are made to reach the table, where there is one.
TEST(the_scatter_is_the_mean_over_single_rows) {
    Trial t;
    FOR_EACH_TRIAL(t) {
        size_t p = t.p;
        double *f = direction(&t, NULL, 0), *jacobian = arena_doubles(&t.arena, p * p);
        double *e = draw_vector(&t, p, -1, 1), *second = arena_doubles(&t.arena, p * p);
        double *expected = arena_doubles(&t.arena, p * p), count = (double)t.rows.count;
        batch_jacobian(t.fit, &t.rows, t.theta, jacobian);
        for (size_t row = 0; row < t.rows.count; row++) {
            const double *y = direction(&t, &(double){((double)row + 0.5) / count}, 1);
            const double *pull = row_pull(&t, row, jacobian, e);
            for (size_t i = 0; i < p; i++)
                for (size_t j = 0; j < p; j++) {
                    second[i * p + j] = e[i] * e[j];
                    expected[i * p + j] +=
                        (pull[i] * pull[j] + pull[i] * (y[j] - f[j]) + (y[i] - f[i]) * pull[j]) /
                        count / 5;
                }
        }
        ReplyNoise noise = batch_noise(&t.arena, t.objective, &t.rows, 5, t.theta);
        assert_int_equal(noise.multiplies, t.rows.count > 1);
        for (size_t call = 0; noise.multiplies && call < (p < 12 ? 50 : 2); call++) {
            double *sum = arena_doubles(&t.arena, p * p);
            noise.add_scatter(noise.context, second, e, sum);
            for (size_t at = 0; at < p * p; at++)
                assert_near(sum[at], expected[at], 1e-11);
        }
    }
}

static void take_lane(const double *vector, size_t size, size_t lane, double *out) {
    for (size_t j = 0; j < size; j++)
        out[j] = vector[j * LANES + lane];
}

TEST(a_lane_has_the_same_bits_alone_as_in_company) {
    static const size_t BATCHES[] = {0, 1, 3, 5, 6, 33, 130};
    Trial t;
    FOR_EACH_TRIAL(t) {
        size_t batch = BATCHES[(size_t)number % COUNT_OF(BATCHES)];
        double *thetas = draw_vector(&t, t.p * LANES, -3, 3),
               *ys = draw_vector(&t, t.p * LANES, 0, 1);
        double *uniforms = draw_vector(&t, batch * LANES, 0, 1),
               *own = draw_vector(&t, batch, 0, 1);
        double *y = arena_doubles(&t.arena, t.p);
        fit_direction(fit_open(&t.arena, t.objective, LANES), &t.rows, batch ? uniforms : NULL,
                      batch, thetas, ys);
        for (size_t lane = 0; lane < LANES; lane++) {
            take_lane(thetas, t.p, lane, t.theta);
            take_lane(uniforms, batch, lane, own);
            take_lane(ys, t.p, lane, y);
            assert_memory_equal(direction(&t, batch ? own : NULL, batch), y, t.p * sizeof *y);
        }
    }
}

TEST(huge_weights_give_a_finite_loss_and_direction) {
    Trial t;
    FOR_EACH_TRIAL(t) {
        for (size_t j = 0; j < t.p; j++)
            t.theta[j] *= 1e9;
        assert_true(isfinite(fit_score(t.fit, &t.rows, t.fit->objective.l2, t.theta).loss));
        assert_true(isfinite(direction(&t, NULL, 0)[t.p - 1]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_direction_and_its_jacobian_match_finite_differences),
        cmocka_unit_test(single_rows_have_the_mean_and_the_covariance_that_are_claimed),
        cmocka_unit_test(the_scatter_is_the_mean_over_single_rows),
        cmocka_unit_test(a_lane_has_the_same_bits_alone_as_in_company),
        cmocka_unit_test(huge_weights_give_a_finite_loss_and_direction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
