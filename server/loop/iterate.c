#include "loop/iterate.h"

#include "model/lanes.h"

int64_t iterate_reach(const Scenario *scenario) {
    int64_t reach = 0;
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        reach = max_i64(reach, scenario->evaluators[i].delay.hi);
    return reach;
}

double iterate_vectors(const Scenario *scenario, int64_t history) {
    int64_t vectors = history + 2;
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
                       .dimension = dimension,
                       .lanes = lanes,
                       .evaluator_count = scenario->evaluator_count,
                       .theta = open_ring(arena, width, history),
                       .gathered = arena_doubles(arena, width)};
    for (size_t i = 0; i < iterate.evaluator_count; i++) {
        iterate.gains[i] = scenario->evaluators[i].gain;
        iterate.replies[i] = open_ring(arena, width, scenario->evaluators[i].delay.hi);
    }
    return iterate;
}

// Sums one lane's picked replies, oldest first.
static void sum_lane(const Ring *ring, Pick pick, size_t lane, size_t lanes, double *restrict sum) {
    for (size_t at = lane; at < ring->width; at += lanes)
        sum[at] = 0;
    for (int32_t j = pick.count; j--;) {
        const double *y = ring_back(ring, pick_delay(pick, j));
        for (size_t at = lane; at < ring->width; at += lanes)
            sum[at] += y[at];
    }
}

// Lane j's pick is picks[j * stride].
static const double *gather(Iterate *iterate, size_t i, const Pick *picks, size_t stride) {
    const Ring ring = iterate->replies[i];
    size_t lanes = iterate->lanes, alike = stride ? 1 : lanes;
    while (alike < lanes && pick_repeats(picks[alike], *picks))
        alike++;
    if (alike == lanes && picks->count == 1)
        return ring_back(&ring, picks->delay);
    double *restrict sum = iterate->gathered;
    for (size_t lane = 0; lane < lanes; lane++) {
        Pick pick = picks[lane * stride];
        const double *newest = ring_back(&ring, pick.delay);
        if (pick.count == 1)
            for (size_t at = lane; at < ring.width; at += lanes)
                sum[at] = newest[at];
        else
            sum_lane(&ring, pick, lane, lanes, sum);
    }
    return iterate->gathered;
}

static void step(Iterate *iterate, const Pick *picks, size_t stride) {
    double alpha = step_size(&iterate->alpha, iterate->n);
    const double *before = iterate_theta(iterate);
    turn(&iterate->theta);
    double *after = iterate_theta(iterate);
    for (size_t i = 0; i < iterate->evaluator_count; i++) {
        const double *y = gather(iterate, i, picks + (stride ? i * iterate->lanes : i), stride);
        matrix_apply(&iterate->gains[i], alpha, y, i ? after : before, after, iterate->lanes);
        turn(&iterate->replies[i]);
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
        copy_ring_lane(&iterate->replies[i], iterate->lanes, from, to);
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
    archive_ring(&iterate->replies[i], iterate->n, archive, "iterate.replies");
}
