#include "stability/tangent_system.h"

#include "analysis/dense.h"
#include "model/lanes.h"

#include <string.h>

static const uint64_t SEED = 0x6c61676c6f6f70;
static const double NUDGE = 1e-6; // of 1 + |equilibrium|

// The problem's noise shows as the difference of two evaluators on the same random numbers: one at
// the equilibrium, and one a nudge from it along the error.
typedef struct {
    Evaluator *still, *nudged;
    NoiseSource relative; // with a size of 0 for none
    Matrix sensitivity;   // a square root of it
} ReplySource;

struct TangentSystem {
    TangentLoop loop;
    Delays delays;
    Iterate iterate;
    Timeline timeline;
    size_t changes[MAX_EVALUATORS]; // the place in each series
    ReplySource sources[MAX_EVALUATORS];
    double nudge;
    double *centre, *point, *work; // [dimension][lanes]
    double *norms;                 // [lanes]: of the error, squared
    double *scales, *rescales;     // from the error to the nudge, and how that last changed
};

static size_t dimension_of(const TangentLoop *loop) {
    return loop->jacobians->size;
}

TangentLoop tangent_loop_of(const Linearisation *linearisation, bool has_noise) {
    const Scenario *scenario = linearisation->scenario;
    TangentLoop loop = {.noise = has_noise ? linearisation : NULL};
    if (linearisation->basis)
        loop.projector = linearisation->equilibria->roots.projector;
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        loop.gains[i] = scenario->evaluators[i].gain;
        loop.jacobians[i] = linearisation->jacobians[i];
    }
    return loop;
}

TangentLoop tangent_loop_of_block(const Equation *equation, const EquationBlock *block) {
    TangentLoop loop = {0};
    size_t size = (size_t)block->size;
    for (int term = 0; term < equation->term_count; term++) {
        loop.gains[term] = (Matrix){size, 1, NULL};
        loop.jacobians[term] = (Matrix){size, 0, block->matrix[term]};
    }
    return loop;
}

static double size_of(const Matrix *matrix) {
    return matrix->columns ? sqrt(sum_of_squares(matrix->columns, matrix->size * matrix->size))
                           : fabs(matrix->scale);
}

double tangent_loop_reach(const TangentLoop *loop, const Scenario *scenario) {
    double reach = 1;
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        double relative = loop->noise ? scenario->evaluators[i].model.noise.relative : 0;
        reach += scenario->alpha.scale * size_of(&loop->gains[i]) *
                 (size_of(&loop->jacobians[i]) + relative * sqrt((double)dimension_of(loop)));
    }
    return reach;
}

static double apply_cost(const Matrix *matrix) {
    return (double)matrix->size * (matrix->columns ? 0.5 + 0.2 * (double)matrix->size : 0.5);
}

double tangent_loop_cost(const TangentLoop *loop, const Delays *delays, size_t lanes) {
    const Scenario *scenario = &delays->scenario;
    double p = (double)dimension_of(loop), lane = p + apply_cost(&loop->projector), step = 10;
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        bool is_timed = delays->laws[i].kind != LAW_FIXED && !delays->series[i].count;
        lane += apply_cost(&loop->gains[i]) + apply_cost(&loop->jacobians[i]);
        lane += is_timed ? 6 + 2 * p : 0;
        step += is_timed ? 50 : 20;
        if (loop->noise && loop->noise->noises[i].multiplies)
            lane += 10 + 4 * p + 2 * linearisation_reply_cost(loop->noise, i);
        if (loop->noise && scenario->evaluators[i].model.noise.relative > 0)
            lane += 5 * p;
    }
    return step + (double)lanes * lane;
}

double tangent_loop_bytes(const TangentLoop *loop, const Delays *delays, size_t lanes) {
    double vectors = iterate_vectors(&delays->scenario, 0) + 8;
    return (double)lanes * (vectors * (double)((dimension_of(loop) + 2) * sizeof(double)) +
                            draws_bytes(&delays->scenario));
}

static ReplySource open_source(Arena *arena, const Linearisation *linearisation, size_t i,
                               const double *point, Paths paths, int64_t first_request) {
    const ReplyNoise *own = &linearisation->noises[i];
    const EvaluatorModel *model = &linearisation->scenario->evaluators[i].model;
    size_t p = model->problem->dimension;
    ReplySource source = {.sensitivity = {p, 1, NULL}};
    if (own->multiplies) {
        EvaluatorModel *steady = arena_copy(arena, model, sizeof *model);
        steady->noise.std =
            model->problem->noise_inputs ? noise_deviation(&model->noise, point, p) : 0;
        steady->noise.relative = 0;
        source.still = evaluator_open(arena, steady, paths, first_request, &(Failure){0});
        source.nudged = evaluator_open(arena, steady, paths, first_request, &(Failure){0});
    }
    Noise relative = {
        .relative = model->noise.relative, .correlation = model->noise.correlation, .size = p};
    if (relative.relative > 0)
        source.relative = noise_open(arena, &relative, paths, model->stream,
                                     arena_doubles(arena, p * paths.lanes));
    if (own->sensitivity) {
        double *factor = arena_doubles(arena, p * p);
        size_t rank = (size_t)dense_factor_covariance((int)p, own->sensitivity, factor);
        memset(factor + rank * p, 0, (p - rank) * p * sizeof *factor);
        source.sensitivity.columns = factor;
    }
    return source;
}

static void differ(TangentSystem *system, const ReplySource *source, int64_t k, double *reply) {
    size_t lanes = system->iterate.lanes, width = system->iterate.theta.width;
    const double *still = source->still->state;
    double *nudged = source->nudged->state;
    for (size_t row = 0; row < source->still->problem->state_size * lanes; row += lanes)
        for (size_t lane = 0, at = row; lane < lanes; lane++, at++)
            nudged[at] = still[at] + (nudged[at] - still[at]) * system->rescales[lane];
    evaluator_answer(source->still, k, system->centre, system->work, &(Failure){0});
    evaluator_answer(source->nudged, k, system->point, reply, &(Failure){0});
    for (size_t row = 0; row < width; row += lanes)
        for (size_t lane = 0; lane < lanes; lane++)
            reply[row + lane] =
                (reply[row + lane] - system->work[row + lane]) / system->scales[lane];
}

static void nudge(TangentSystem *system, const double *error) {
    size_t lanes = system->iterate.lanes;
    for (size_t lane = 0; lane < lanes; lane++) {
        double scale = system->norms[lane] > 0 ? system->nudge / sqrt(system->norms[lane]) : 1;
        system->rescales[lane] = scale / system->scales[lane];
        system->scales[lane] = scale;
    }
    for (size_t row = 0; row < system->iterate.theta.width; row += lanes)
        for (size_t lane = 0; lane < lanes; lane++)
            system->point[row + lane] =
                system->centre[row + lane] + system->scales[lane] * error[row + lane];
}

static void answer(TangentSystem *system, int64_t k) {
    Iterate *iterate = &system->iterate;
    double *error = iterate_theta(iterate);
    size_t p = iterate->dimension, lanes = iterate->lanes, bytes = p * lanes * sizeof *error;
    if (system->loop.projector.size)
        matrix_apply(&system->loop.projector, 1, memcpy(system->work, error, bytes), NULL, error,
                     lanes);
    vector_distance_squared(error, NULL, p, lanes, system->norms);
    if (system->nudge > 0)
        nudge(system, error);
    for (size_t i = 0; i < iterate->evaluator_count; i++) {
        ReplySource *source = &system->sources[i];
        int64_t first = 1 - iterate->replies[i].depth;
        if (k < first)
            continue;
        double *reply = iterate_reply(iterate, i, k);
        if (source->still)
            differ(system, source, k, reply);
        else
            matrix_apply(&system->loop.jacobians[i], 1, error, NULL, reply, lanes);
        if (!source->relative.noise.size)
            continue;
        noise_add(&source->relative, k, k == first, error, p, memset(system->work, 0, bytes));
        matrix_apply(&source->sensitivity, 1, system->work, reply, reply, lanes);
    }
}

static void open_noise(Arena *arena, TangentSystem *system, Paths paths) {
    const Linearisation *linearisation = system->loop.noise;
    size_t p = system->iterate.dimension;
    double *point = vector_difference(arena, linearisation->point, NULL, p);
    system->centre = arena_doubles(arena, p * paths.lanes);
    system->point = arena_doubles(arena, p * paths.lanes);
    system->scales = arena_doubles(arena, paths.lanes);
    system->rescales = arena_doubles(arena, paths.lanes);
    vector_spread(point, p, paths.lanes, system->centre);
    vector_spread((double[]){1}, 1, paths.lanes, system->scales);
    for (size_t i = 0; i < system->iterate.evaluator_count; i++) {
        system->sources[i] = open_source(arena, linearisation, i, point, paths,
                                         1 - system->iterate.replies[i].depth);
        if (system->sources[i].still)
            system->nudge = NUDGE * (1 + sqrt(sum_of_squares(point, p)));
    }
}

// A bound that the delay never nears would only make the rings long.
static void fit_bound(DelayRule *rule, const Delays *delays, size_t i) {
    if (delay_follows_clock(rule) && delays->laws[i].states)
        rule->hi = min_i64(rule->hi, delays_longest(delays, i) + rule->lo + 1);
}

TangentSystem *tangent_system_open(Arena *arena, const TangentLoop *loop, const Delays *delays,
                                   size_t lanes) {
    TangentSystem *system = arena_new(arena, TangentSystem, 1);
    size_t p = dimension_of(loop);
    Paths paths = {SEED, 0, lanes};
    *system = (TangentSystem){*loop, *delays, .work = arena_doubles(arena, p * lanes),
                              .norms = arena_doubles(arena, lanes)};
    Scenario *scenario = &system->delays.scenario;
    const Nanoseconds *tables[MAX_EVALUATORS];
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        scenario->evaluators[i].gain = loop->gains[i];
        fit_bound(&scenario->evaluators[i].delay, delays, i);
        tables[i] = injector_table(arena, &scenario->evaluators[i].latency);
    }
    system->timeline = timeline_open(arena, scenario, tables, paths);
    system->iterate = iterate_open(arena, scenario, p, lanes, 0);
    if (loop->noise)
        open_noise(arena, system, paths);
    Random history = random_open(arena, (RandomStream){paths, 0, RANDOM_GROWTH, RANDOM_NORMAL}, p);
    for (int64_t k = -iterate_reach(scenario); k <= 0; k++) {
        memcpy(iterate_theta(&system->iterate), random_draw(&history, k),
               p * lanes * sizeof(double));
        answer(system, k);
    }
    return system;
}

static void repeat_series(TangentSystem *system) {
    const Delays *delays = &system->delays;
    Timeline *timeline = &system->timeline;
    int64_t place = system->iterate.n % delays->period;
    for (size_t i = 0; i < system->iterate.evaluator_count; i++) {
        const PickSeries *series = &delays->series[i];
        size_t next = system->changes[i] + 1;
        if (!series->count ||
            (place && (next == series->count || series->changes[next].n > delays->from + place)))
            continue;
        const PickChange *change = &series->changes[system->changes[i] = place ? next : 0];
        for (size_t lane = 0; lane < timeline->lanes; lane++)
            timeline->picks[i * timeline->lanes + lane] =
                (Pick){change->delay, change->count, NULL};
    }
}

void tangent_system_advance(TangentSystem *system, int64_t steps, double *energies) {
    Iterate *iterate = &system->iterate;
    memset(energies, 0, iterate->lanes * sizeof *energies);
    for (int64_t step = 0; step < steps; step++) {
        timeline_step(&system->timeline);
        if (system->delays.period)
            repeat_series(system);
        (system->timeline.by_lane ? iterate_step_lanes : iterate_step)(iterate,
                                                                       system->timeline.picks);
        answer(system, iterate->n);
        for (size_t lane = 0; lane < iterate->lanes; lane++)
            energies[lane] += system->norms[lane];
    }
}

static void scale_ring(Ring *ring, size_t lanes, size_t lane, double factor) {
    for (size_t at = lane; at < ring->width * (size_t)ring->depth; at += lanes)
        ring->values[at] *= factor;
}

void tangent_system_scale_lane(TangentSystem *system, size_t lane, double factor) {
    Iterate *iterate = &system->iterate;
    scale_ring(&iterate->theta, iterate->lanes, lane, factor);
    for (size_t i = 0; i < iterate->evaluator_count; i++)
        scale_ring(&iterate->replies[i], iterate->lanes, lane, factor);
    if (system->scales)
        system->scales[lane] /= factor;
}

double tangent_system_copy_cost(const TangentSystem *system) {
    return iterate_vectors(&system->delays.scenario, 0) * (double)system->iterate.dimension;
}

void tangent_system_copy_lane(TangentSystem *system, size_t from, size_t to) {
    size_t lanes = system->iterate.lanes;
    iterate_copy_lane(&system->iterate, from, to);
    timeline_copy_lane(&system->timeline, from, to);
    if (system->scales)
        system->scales[to] = system->scales[from];
    for (size_t i = 0; i < system->iterate.evaluator_count; i++) {
        const ReplySource *source = &system->sources[i];
        size_t state = source->still ? evaluator_state_size(source->still->model) : 0;
        if (state) {
            COPY_LANE(source->still->state, state, lanes, from, to);
            COPY_LANE(source->nudged->state, state, lanes, from, to);
        }
        if (source->relative.last)
            COPY_LANE(source->relative.last, source->relative.noise.size, lanes, from, to);
    }
}
