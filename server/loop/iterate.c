#include "loop/iterate.h"

#include "formula/weight.h"
#include "model/lanes.h"

int64_t iterate_reach(const Scenario *scenario) {
    int64_t reach = 0;
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        reach = max_i64(reach, scenario->evaluators[i].delay.hi);
    return reach;
}

double iterate_vectors(const Scenario *scenario, int64_t history) {
    int64_t vectors = history + 2 + (scenario->momentum > 0);
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        vectors += scenario->evaluators[i].delay.hi + 1;
    return (double)vectors;
}

static Ring open_ring(Arena *arena, size_t width, int64_t oldest) {
    return (Ring){arena_doubles(arena, width * (size_t)(oldest + 1)), width, oldest + 1, 0};
}

static void turn(Ring *ring) {
    ring->newest_slot = ring->newest_slot + 1 < ring->depth ? ring->newest_slot + 1 : 0;
}

Iterate iterate_open(Arena *arena, const Scenario *scenario, size_t dimension, size_t lanes,
                     int64_t history) {
    size_t width = dimension * lanes;
    Iterate iterate = {.alpha = scenario->alpha,
                       .momentum = scenario->momentum,
                       .dimension = dimension,
                       .lanes = lanes,
                       .evaluator_count = scenario->evaluator_count,
                       .theta = open_ring(arena, width, max_i64(history, scenario->momentum > 0)),
                       .terms = arena_new(arena, UpdateTerm, scenario->evaluator_count),
                       .gathered = arena_doubles(arena, width)};
    for (size_t i = 0; i < iterate.evaluator_count; i++) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        const DelayRule *rule = &plan->delay;
        const double *weights = !plan->weight      ? NULL
                                : plan->model.copy ? iterate.terms[i - 1].weights
                                                   : weight_table(arena, plan->weight, 0, rule->hi);
        iterate.terms[i] = (UpdateTerm){plan->gain, weights, open_ring(arena, width, rule->hi)};
    }
    return iterate;
}

static double weight_of(const UpdateTerm *term, int32_t delay) {
    return term->weights ? term->weights[delay] : 1;
}

// Sums one lane's picked replies with their weights, oldest first.
static void sum_lane(const UpdateTerm *term, Pick pick, size_t lane, size_t lanes,
                     double *restrict sum) {
    const Ring *ring = &term->replies;
    for (size_t at = lane; at < ring->width; at += lanes)
        sum[at] = 0;
    for (int32_t j = pick.count; j--;) {
        const double *y = ring_back(ring, pick_delay(pick, j));
        double weight = weight_of(term, pick_delay(pick, j));
        for (size_t at = lane; at < ring->width; at += lanes)
            sum[at] += weight * y[at];
    }
}

// Lane j's pick is picks[j * stride].
static const double *gather(Iterate *iterate, const UpdateTerm *term, const Pick *picks,
                            size_t stride) {
    const Ring ring = term->replies;
    size_t lanes = iterate->lanes, alike = stride ? 1 : lanes;
    while (alike < lanes && pick_repeats(picks[alike], *picks))
        alike++;
    if (alike == lanes && picks->count == 1 && !term->weights)
        return ring_back(&ring, picks->delay);
    double *restrict sum = iterate->gathered;
    for (size_t lane = 0; lane < lanes; lane++) {
        Pick pick = picks[lane * stride];
        const double *newest = ring_back(&ring, pick.delay);
        if (pick.count == 1 && !term->weights)
            for (size_t at = lane; at < ring.width; at += lanes)
                sum[at] = newest[at];
        else
            sum_lane(term, pick, lane, lanes, sum);
    }
    return iterate->gathered;
}

// `after` may be `earlier`.
static void carry_on(const double *earlier, const double *before, double momentum, size_t width,
                     double *after) {
    for (size_t at = 0; at < width; at++)
        after[at] = before[at] + momentum * (before[at] - earlier[at]);
}

static void step(Iterate *iterate, const Pick *picks, size_t stride) {
    double alpha = step_size(&iterate->alpha, iterate->n);
    const double *base = iterate_theta(iterate);
    const double *earlier = iterate->momentum > 0 ? ring_back(&iterate->theta, 1) : NULL;
    turn(&iterate->theta);
    double *after = iterate_theta(iterate);
    if (earlier) {
        carry_on(earlier, base, iterate->momentum, iterate->theta.width, after);
        base = after;
    }
    for (size_t i = 0; i < iterate->evaluator_count; i++, base = after) {
        UpdateTerm *term = &iterate->terms[i];
        const double *y = gather(iterate, term, picks + (stride ? i * iterate->lanes : i), stride);
        matrix_apply(&term->gain, alpha, y, base, after, iterate->lanes);
        turn(&term->replies);
    }
    if (iterate->kick != 0)
        after[0] += iterate->kick;
    iterate->kick = 0;
    iterate->n++;
}

void iterate_step(Iterate *iterate, const Pick *picks) {
    step(iterate, picks, 0);
}

void iterate_step_lanes(Iterate *iterate, const Pick *picks) {
    step(iterate, picks, 1);
}

static void copy_ring_lane(Ring *ring, size_t lanes, size_t from, size_t to) {
    COPY_LANE(ring->values, ring->width / lanes * (size_t)ring->depth, lanes, from, to);
}

void iterate_copy_lane(Iterate *iterate, size_t from, size_t to) {
    copy_ring_lane(&iterate->theta, iterate->lanes, from, to);
    for (size_t i = 0; i < iterate->evaluator_count; i++)
        copy_ring_lane(&iterate->terms[i].replies, iterate->lanes, from, to);
}

static void archive_ring(Ring *ring, int64_t n, Archive *archive, const char *name) {
    ring->newest_slot = n % ring->depth;
    archive->reals(archive, name, ring->values, ring->width * (size_t)ring->depth);
}

void iterate_archive(Iterate *iterate, int64_t n, Archive *archive) {
    iterate->n = n;
    archive_ring(&iterate->theta, iterate->n, archive, "iterate.theta");
}

void iterate_archive_replies(Iterate *iterate, size_t i, Archive *archive) {
    archive_ring(&iterate->terms[i].replies, iterate->n, archive, "iterate.replies");
}
