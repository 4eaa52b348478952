#include "stability/tangent_system.h"

#include "analysis/dense.h"
#include "analysis/real_matrix.h"
#include "formula/weight.h"
#include "loop/delay_profile.h"
#include "loop/miniature.h"
#include "loop/start.h"
#include "loop/timeline.h"
#include "model/lanes.h"
#include "stability/series_sum.h"
#include "stability/tangent_reply.h"

#include <string.h>

static const uint64_t SEED = 0x6c61676c6f6f70;
static const double GOLDEN = 0.6180339887498949;

// What a group adds beyond the copies that are played, before its gain.
typedef struct {
    size_t group, first; // the first of its played copies
    Matrix jacobian;
    const double *offset; // [dimension][lanes], or NULL
    // Its picks are one of these, or else those of that copy, with `weights`.
    const SeriesSum *series;
    const DelayProfile *profile;
    const double *weights;
    int64_t opening; // the steps before the profile holds
} Bulk;

typedef struct {
    Miniature played;
    Iterate iterate;
    Timeline timeline;
    Pick *picks;    // as the timeline's, but with the series
    size_t *places; // in the series
    TangentRequest request;
    TangentReply *replies;
    bool *is_centred; // the bulk has the copy's mean reply
    Bulk *bulks;
    size_t bulk_count;
    const DelayProfile *opening;   // [step][group]
    double *update, *used, *total; // [dimension][lanes]
} Replica;

struct TangentSystem {
    TangentLoop loop;
    Delays delays;
    TangentShape shape;
    Matrix projector;     // keeps the error off a line of roots; of size 0 for none
    const double *origin; // the error at the root, if the loop is forced
    size_t opening;
    SeriesSum **sums; // [group], or NULL
    Replica *replicas;
};

static void answer(const TangentSystem *system, Replica *replica, int64_t k, double *error) {
    Iterate *iterate = &replica->iterate;
    size_t lanes = iterate->lanes;
    if (system->projector.size && system->loop.noise != TANGENT_FORCED)
        matrix_apply(&system->projector, 1,
                     memcpy(replica->used, error, iterate->theta.width * sizeof *error), NULL,
                     error, lanes);
    tangent_request_set(&replica->request, error);
    for (size_t i = 0; i < iterate->evaluator_count; i++) {
        TangentReply *source = &replica->replies[i];
        if (k < source->first_request)
            continue;
        double *reply = iterate_reply(iterate, i, k);
        tangent_reply_answer(source, &replica->request, k, reply);
        if (replica->is_centred[i])
            matrix_apply(&source->jacobian, -1, error, reply, reply, lanes);
    }
}

// The copies' mean replies, less those that the played ones bring.
static void subtract_played(Arena *arena, const TangentSystem *system, const Replica *replica,
                            double scale, Bulk *bulk) {
    const Linearisation *linearisation = system->loop.linearisation;
    const LinearGroup *group = &linearisation->groups[bulk->group];
    size_t p = group->gain.size, lanes = system->shape.lanes;
    const Matrix identity = {p, 1, NULL};
    bool has_offset = system->loop.noise == TANGENT_FORCED && group->reply;
    double *offset = has_offset ? vector_difference(arena, group->reply, NULL, p) : NULL;
    bulk->jacobian = group->jacobian;
    for (size_t k = 0; k < replica->played.scenario.evaluators[bulk->first].model.count; k++) {
        size_t copy = replica->played.originals[bulk->first + k] - group->first;
        bulk->jacobian = dense_add_matrix_product(arena, &bulk->jacobian, -scale, &identity,
                                                  &replica->replies[bulk->first + k].jacobian);
        if (has_offset)
            matrix_apply(&identity, -scale,
                         linearisation_copy_reply(arena, linearisation, group, copy), offset,
                         offset, 1);
    }
    if (has_offset) {
        double *spread = arena_doubles(arena, p * lanes);
        vector_spread(offset, p, lanes, spread);
        bulk->offset = spread;
    }
}

// A bound that the delay never nears would only make the rings long.
static void fit_bound(DelayRule *rule, const Delays *delays, size_t i) {
    if (delay_follows_clock(rule) && !rule->is_datagram && !rule->in_flight &&
        !delays->laws[i].is_coupled &&
        !latency_takes_time(&delays->scenario.evaluators[i].compute) && delays->laws[i].states)
        rule->hi = min_i64(rule->hi, delays_longest(delays, i) + rule->lo + 1);
}

// A forced loop must rest at the equilibrium, which was found for the delays' own sample of the
// total. The opening is sampled too, and adds a variance of its own, so it ends as soon as it can.
static void take_profile(Arena *arena, const TangentSystem *system, const DelayRule *rule,
                         DelayProfile profile, Bulk *bulk) {
    double total = delay_profile_total(&profile);
    double share = system->delays.shares[system->loop.linearisation->groups[bulk->group].first];
    if (system->loop.noise == TANGENT_FORCED && total != 0)
        profile.weights = dense_scaled(arena, share / total, profile.weights, profile.count);
    if (profile.count && delay_follows_clock(rule))
        bulk->opening =
            min_i64((int64_t)system->opening, 2 * (profile.delays[profile.count - 1] + 1));
    bulk->profile = arena_copy(arena, &profile, sizeof profile);
}

// Gives the played copies their gains and replies, and a group that has others its bulk.
static void open_groups(Arena *arena, const TangentSystem *system, Replica *replica, Paths paths,
                        uint32_t draw) {
    const Delays *delays = &system->delays;
    const Linearisation *linearisation = system->loop.linearisation;
    EvaluatorPlan *plans = scenario_edit(arena, &replica->played.scenario);
    const DelayProfile *profiles = NULL;
    for (size_t g = 0, first = 0; g < linearisation->group_count;
         g++, first += plans[first].model.count) {
        const LinearGroup *group = &linearisation->groups[g];
        size_t count = plans[first].model.count, p = group->gain.size;
        double scale = sqrt((double)group->count / (double)count);
        for (size_t i = first; i < first + count; i++) {
            plans[i].gain = dense_add_matrix_product(arena, &(Matrix){p, 0, NULL}, scale,
                                                     &(Matrix){p, 1, NULL}, &group->gain);
            replica->replies[i] = tangent_reply_open(arena, &system->loop, group,
                                                     replica->played.originals[i] - group->first,
                                                     paths, delay_first_request(&plans[i].delay));
            fit_bound(&plans[i].delay, delays, group->first);
            if (!device_serves_all(&plans[i], delays->scenario.tick))
                tangent_reply_keep_states(arena, &replica->replies[i], paths.lanes);
            replica->is_centred[i] = system->sums[g];
        }
        if (count == group->count)
            continue;
        Bulk *bulk = &replica->bulks[replica->bulk_count++];
        *bulk = (Bulk){g, first, .series = system->sums[g]};
        if (bulk->series)
            continue;
        subtract_played(arena, system, replica, scale, bulk);
        if (delays_is_random(delays, group->first)) {
            profiles = profiles ? profiles : delay_profiles(arena, &delays->scenario, draw);
            take_profile(arena, system, &plans[first].delay, profiles[g], bulk);
        } else {
            bulk->weights =
                weight_table(arena, plans[first].weight, 0, delay_reach(&plans[first].delay));
        }
    }
}

static void fill_history(Arena *arena, const TangentSystem *system, Replica *replica, Paths paths) {
    const Scenario *scenario = &replica->played.scenario;
    Iterate *iterate = &replica->iterate;
    size_t p = iterate->dimension;
    bool is_forced = system->loop.noise == TANGENT_FORCED;
    StartSource start = is_forced ? start_open(arena, scenario, paths) : (StartSource){0};
    Random history = random_open(arena, (RandomStream){paths, 0, RANDOM_GROWTH, RANDOM_NORMAL}, p);
    for (int64_t k = -max_i64(iterate_reach(scenario), scenario->momentum > 0); k <= 0; k++) {
        double *error = iterate_start(iterate, k);
        if (is_forced) {
            start_fill(&start, k, error);
            matrix_apply(&(Matrix){p, 1, NULL}, -1, replica->request.centre, error, error,
                         paths.lanes);
        } else {
            memcpy(error, random_draw(&history, k), p * paths.lanes * sizeof *error);
        }
        answer(system, replica, k, error);
    }
}

static void open_replica(Arena *arena, const TangentSystem *system, Replica *replica,
                         uint32_t draw) {
    const Linearisation *linearisation = system->loop.linearisation;
    size_t *kept = arena_new(arena, size_t, linearisation->group_count);
    for (size_t g = 0; g < linearisation->group_count; g++)
        kept[g] = tangent_loop_played(&system->loop, &system->delays, &linearisation->groups[g]);
    Miniature played =
        miniature_make(arena, &system->delays.scenario, kept, fmod(GOLDEN * draw, 1));
    size_t p = tangent_loop_dimension(&system->loop), lanes = system->shape.lanes,
           count = played.scenario.evaluator_count;
    // In path 0 all copies would start a trace at its top.
    bool has_copies = system->delays.scenario.evaluator_count > linearisation->group_count;
    Paths paths = {SEED + draw, has_copies ? LANE_MULTIPLE : 0, .lanes = lanes};
    *replica = (Replica){played,
                         .picks = arena_new(arena, Pick, count * lanes),
                         .places = arena_new(arena, size_t, count),
                         .request = tangent_request_open(arena, &system->loop, lanes),
                         .replies = arena_new(arena, TangentReply, count),
                         .is_centred = arena_new(arena, bool, count),
                         .bulks = arena_new(arena, Bulk, linearisation->group_count),
                         .update = arena_doubles(arena, p * lanes),
                         .total = arena_doubles(arena, p * lanes),
                         .used = arena_doubles(arena, p * lanes)};
    scenario_drop_outages(arena, &replica->played.scenario);
    open_groups(arena, system, replica, paths, draw);
    const Scenario *scenario = &replica->played.scenario;
    int64_t history = 0, opening = 0;
    for (const Bulk *bulk = replica->bulks; bulk < replica->bulks + replica->bulk_count; bulk++) {
        history = max_i64(history, delay_reach(&scenario->evaluators[bulk->first].delay));
        opening = max_i64(opening, bulk->opening);
    }
    if (opening)
        replica->opening = delay_profiles_opening(arena, scenario, (size_t)opening, draw);
    replica->timeline = timeline_open(arena, scenario, injector_tables(arena, scenario), paths);
    replica->iterate = iterate_open(arena, scenario, p, lanes, history);
    fill_history(arena, system, replica, paths);
}

TangentSystem *tangent_system_open(Arena *arena, const TangentLoop *loop, const Delays *delays,
                                   TangentShape shape, uint32_t draw) {
    const Linearisation *linearisation = loop->linearisation;
    TangentSystem *system = arena_new(arena, TangentSystem, 1);
    *system = (TangentSystem){*loop,
                              *delays,
                              shape,
                              .opening = tangent_loop_opening(loop, delays),
                              .sums = arena_new(arena, SeriesSum *, linearisation->group_count),
                              .replicas = arena_new(arena, Replica, shape.replicas)};
    if (linearisation->basis || loop->noise == TANGENT_FORCED)
        system->projector = linearisation->equilibria->roots.projector;
    if (loop->noise == TANGENT_FORCED)
        system->origin = vector_difference(arena, NULL, linearisation_shift(arena, linearisation),
                                           tangent_loop_dimension(loop));
    FOR_EACH_LINEAR_GROUP(group, linearisation)
        if (delays->series[group->first].count &&
            tangent_loop_played(loop, delays, group) < group->count)
            system->sums[group - linearisation->groups] =
                series_sum_open(arena, &system->delays, group);
    for (size_t i = 0; i < shape.replicas; i++)
        open_replica(arena, system, &system->replicas[i],
                     draw * (uint32_t)shape.replicas + (uint32_t)i);
    return system;
}

// Adds the error of so many steps ago to `sum`, and returns its weight.
static double add_past(const Iterate *iterate, int64_t delay, double weight, double *sum) {
    matrix_apply(&(Matrix){iterate->dimension, weight, NULL}, 1, ring_back(&iterate->theta, delay),
                 sum, sum, iterate->lanes);
    return weight;
}

// Sets replica->used.
static void apply_bulk(const TangentSystem *system, Replica *replica, const Bulk *bulk) {
    const Iterate *iterate = &replica->iterate;
    double *errors = memset(replica->request.work, 0, iterate->theta.width * sizeof *errors),
           total = 0;
    if (bulk->series) {
        series_sum_apply(bulk->series, &iterate->theta, iterate->lanes, errors, replica->used);
        return;
    }
    const DelayRule *rule = &replica->played.scenario.evaluators[bulk->first].delay;
    bool opens = iterate->n < bulk->opening;
    const DelayProfile *profile =
        opens ? &replica->opening[(size_t)iterate->n * system->loop.linearisation->group_count +
                                  bulk->group]
              : bulk->profile;
    for (size_t k = 0; profile && k < profile->count; k++) {
        double weight =
            opens ? profile->weights[k] : delay_profile_at(profile, k, rule, iterate->n);
        total += weight != 0 ? add_past(iterate, profile->delays[k], weight, errors) : 0;
    }
    Pick pick = timeline_pick(&replica->timeline, bulk->first, 0);
    for (int32_t j = 0; !profile && j < pick.count; j++)
        total += add_past(iterate, pick_delay(pick, j), bulk->weights[pick_delay(pick, j)], errors);
    matrix_apply(&bulk->jacobian, 1, errors, NULL, replica->used, iterate->lanes);
    if (bulk->offset)
        matrix_apply(&(Matrix){iterate->dimension, total, NULL}, 1, bulk->offset, replica->used,
                     replica->used, iterate->lanes);
}

// Returns the picks of the next step.
static const Pick *pick(const TangentSystem *system, Replica *replica) {
    const Timeline *timeline = &replica->timeline;
    size_t lanes = timeline->by_lane ? system->shape.lanes : 1;
    timeline_step(&replica->timeline);
    for (size_t i = 0; i < replica->iterate.evaluator_count; i++)
        for (size_t lane = 0; replica->replies[i].before && lane < system->shape.lanes; lane++)
            if (!timeline_served(timeline, i, lane))
                tangent_reply_take_back(&replica->replies[i], system->shape.lanes, lane);
    if (!system->delays.period)
        return timeline->picks;
    for (size_t i = 0; i < replica->iterate.evaluator_count; i++) {
        size_t original = replica->played.originals[i];
        bool occurred = system->delays.series[original].count;
        Pick repeated = occurred ? delays_repeat(&system->delays, original, replica->iterate.n,
                                                 &replica->places[i])
                                 : (Pick){0};
        for (size_t lane = 0; lane < lanes; lane++)
            replica->picks[i * lanes + lane] =
                occurred ? repeated : timeline_pick(timeline, i, lane);
    }
    return replica->picks;
}

static void step(const TangentSystem *system, Replica *replica) {
    Iterate *iterate = &replica->iterate;
    const Pick *picks = pick(system, replica);
    double alpha = replica->bulk_count ? step_size(&iterate->alpha, iterate->n) : 0;
    for (size_t i = 0; i < replica->bulk_count; i++) {
        apply_bulk(system, replica, &replica->bulks[i]);
        matrix_apply(&system->loop.linearisation->groups[replica->bulks[i].group].gain, alpha,
                     replica->used, i ? replica->update : NULL, replica->update, iterate->lanes);
    }
    (replica->timeline.by_lane ? iterate_step_lanes : iterate_step)(iterate, picks);
    double *error = iterate_theta(iterate);
    for (size_t at = 0; replica->bulk_count && at < iterate->theta.width; at++)
        error[at] += replica->update[at];
    answer(system, replica, iterate->n, error);
}

// Leaves the squared distance from the root in the request's norms.
static void measure_from_root(const TangentSystem *system, Replica *replica, const double *error) {
    const Iterate *iterate = &replica->iterate;
    const double *origin = system->origin;
    if (system->projector.size) {
        matrix_apply(&system->projector, 1, error, NULL, replica->used, iterate->lanes);
        matrix_apply(&system->projector, 1, origin, NULL, replica->update, 1);
        error = replica->used;
        origin = replica->update;
    }
    vector_distance_squared(error, origin, iterate->dimension, iterate->lanes,
                            replica->request.norms);
}

void tangent_system_advance(TangentSystem *system, int64_t steps, double *energies) {
    size_t lanes = system->shape.lanes;
    bool averages = system->origin && system->delays.scenario.averages;
    memset(energies, 0, system->shape.replicas * lanes * sizeof *energies);
    for (int64_t n = 0; n < steps; n++) {
        for (size_t g = 0; system->delays.period && g < system->loop.linearisation->group_count;
             g++)
            if (system->sums[g])
                series_sum_step(system->sums[g], system->replicas->iterate.n);
        for (size_t i = 0; i < system->shape.replicas; i++) {
            Replica *replica = &system->replicas[i];
            step(system, replica);
            const double *error = iterate_theta(&replica->iterate);
            if (averages)
                matrix_apply(&(Matrix){replica->iterate.dimension, 1 / (double)steps, NULL}, 1,
                             error, n ? replica->total : NULL, replica->total, lanes);
            if (averages && n + 1 < steps)
                continue;
            if (system->origin)
                measure_from_root(system, replica, averages ? replica->total : error);
            for (size_t lane = 0; lane < lanes; lane++)
                energies[i * lanes + lane] +=
                    (averages ? (double)steps : 1) * replica->request.norms[lane];
        }
    }
}

static void scale_ring(Ring *ring, size_t lanes, size_t lane, double factor) {
    for (size_t at = lane; at < ring->width * (size_t)ring->depth; at += lanes)
        ring->values[at] *= factor;
}

void tangent_system_scale_lane(TangentSystem *system, size_t lane, double factor) {
    Replica *replica = &system->replicas[lane / system->shape.lanes];
    Iterate *iterate = &replica->iterate;
    lane %= iterate->lanes;
    scale_ring(&iterate->theta, iterate->lanes, lane, factor);
    for (size_t i = 0; i < iterate->evaluator_count; i++)
        scale_ring(&iterate->terms[i].replies, iterate->lanes, lane, factor);
    if (replica->request.scales)
        replica->request.scales[lane] /= factor;
}

double tangent_system_copy_cost(const TangentSystem *system) {
    const Replica *replica = system->replicas;
    return iterate_vectors(&replica->played.scenario, 0) * (double)replica->iterate.dimension;
}

void tangent_system_copy_lane(TangentSystem *system, size_t from, size_t to) {
    size_t lanes = system->shape.lanes;
    Replica *replica = &system->replicas[from / lanes];
    from %= lanes;
    to %= lanes;
    iterate_copy_lane(&replica->iterate, from, to);
    timeline_copy_lane(&replica->timeline, from, to);
    if (replica->request.scales)
        replica->request.scales[to] = replica->request.scales[from];
    for (size_t i = 0; i < replica->iterate.evaluator_count; i++)
        tangent_reply_copy_lane(&replica->replies[i], lanes, from, to);
}
