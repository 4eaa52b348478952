#include "loop/draws.h"

#include "model/lanes.h"

static int32_t *at_time(const DelayDraws *draws, int32_t *ring, int64_t time) {
    return ring + (size_t)(time & draws->mask) * draws->lanes;
}

static size_t slots_of(const DelayDraws *draws) {
    return (size_t)draws->mask + 1;
}

// Three rings, each under twice the length that it needs, and two lists.
double draws_bytes(const Scenario *scenario) {
    double numbers = 0;
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const DelayRule *rule = &scenario->evaluators[i].delay;
        size_t listed = pick_list_capacity(rule);
        numbers += listed ? 6 * (double)(rule->hi + 2) + 2 * (double)listed : 0;
    }
    return numbers * sizeof(int32_t);
}

DelayDraws draws_open(Arena *arena, const EvaluatorPlan *plan, Paths paths) {
    DelayDraws draws = {.rule = plan->delay, .lanes = paths.lanes};
    if (draws.rule.kind != DELAY_DRAWN)
        return draws;
    RandomStream stream = {paths, plan->model.stream, RANDOM_DELAY, RANDOM_UNIFORM};
    draws.random = random_open(arena, stream, 1);
    draws.first = draws.rule.use_each ? -draws.rule.hi : 0;
    while (draws.mask <= -draws.first)
        draws.mask = 2 * draws.mask + 1;
    draws.states = arena_new(arena, int32_t, slots_of(&draws) * paths.lanes);
    if (draws.rule.use_each) {
        draws.newest = arena_new(arena, int32_t, slots_of(&draws) * paths.lanes);
        draws.older = arena_new(arena, int32_t, slots_of(&draws) * paths.lanes);
        draws.lists = arena_new(arena, int32_t, 2 * pick_list_capacity(&draws.rule) * paths.lanes);
    }
    draws_rewind(&draws, 0);
    return draws;
}

static const int32_t *draw_states(DelayDraws *draws, int64_t time) {
    const DelayValues *values = draws->rule.values;
    const int32_t *before = at_time(draws, draws->states, time - 1);
    int32_t *restrict states = at_time(draws, draws->states, time);
    size_t lanes = draws->lanes;
    if (delay_is_cycle(&draws->rule)) {
        int64_t length = (int64_t)values->count;
        for (size_t lane = 0; lane < lanes; lane++)
            states[lane] = (int32_t)((time % length + length) % length);
        return states;
    }
    const double *uniform = random_draw(&draws->random, time);
    double span = (double)(draws->rule.hi - draws->rule.lo + 1);
    for (size_t lane = 0; !values && lane < lanes; lane++)
        states[lane] = (int32_t)(uniform[lane] * span);
    for (size_t lane = 0; values && lane < lanes; lane++) {
        const AliasCell *row = values->moves && time > draws->first
                                   ? values->moves + (size_t)before[lane] * values->count
                                   : values->cells;
        states[lane] = (int32_t)alias_draw(row, values->count, uniform[lane]);
    }
    return states;
}

static int32_t delay_of(const DelayRule *rule, int32_t state) {
    return (int32_t)(rule->values ? rule->values->delays[state] : rule->lo + state);
}

// Draws for request k, and books its reply for the step that will use it, if that is n or later.
static void book(DelayDraws *draws, int64_t k, int64_t n) {
    const int32_t *states = draw_states(draws, k);
    int32_t *older = at_time(draws, draws->older, k);
    for (size_t lane = 0; lane < draws->lanes; lane++) {
        int32_t delay = delay_of(&draws->rule, states[lane]);
        if (delay == NO_REPLY || k + delay < n)
            continue;
        int32_t *newest = at_time(draws, draws->newest, k + delay) + lane;
        older[lane] = *newest;
        *newest = delay;
    }
}

static void pick_each(DelayDraws *draws, int64_t n, Pick *picks) {
    size_t capacity = pick_list_capacity(&draws->rule);
    int32_t *newest = at_time(draws, draws->newest, n);
    int32_t *lists = draws->lists + (size_t)(n & 1) * draws->lanes * capacity;
    book(draws, n, n);
    for (size_t lane = 0; lane < draws->lanes; lane++) {
        int32_t *list = lists + lane * capacity, count = 0;
        for (int32_t delay = newest[lane]; delay != NO_REPLY;
             delay = at_time(draws, draws->older, n - delay)[lane])
            list[count++] = delay;
        newest[lane] = NO_REPLY;
        picks[lane] = (Pick){count ? list[0] : (int32_t)draws->rule.hi, count,
                             count && list[count - 1] - list[0] >= count ? list : NULL};
    }
}

static void pick_latest(DelayDraws *draws, int64_t n, Pick *restrict picks) {
    const DelayRule rule = draws->rule;
    const int32_t *states = draw_states(draws, n);
    for (size_t lane = 0; lane < draws->lanes; lane++) {
        int32_t delay = delay_of(&rule, states[lane]);
        picks[lane] = (Pick){delay == NO_REPLY ? (int32_t)rule.hi : delay, delay != NO_REPLY, NULL};
    }
}

void draws_pick(DelayDraws *draws, int64_t n, Pick *picks) {
    if (draws->rule.kind == DELAY_DRAWN)
        (draws->rule.use_each ? pick_each : pick_latest)(draws, n, picks);
}

void draws_copy_lane(DelayDraws *draws, size_t from, size_t to) {
    int32_t *rings[] = {draws->states, draws->newest, draws->older};
    for (size_t i = 0; i < COUNT_OF(rings); i++)
        if (rings[i])
            COPY_LANE(rings[i], slots_of(draws), draws->lanes, from, to);
}

// All draws that bear on step n follow from the chain's state before the first of them.
void draws_archive(DelayDraws *draws, int64_t n, Archive *archive) {
    const DelayValues *values = draws->rule.values;
    if (!values || !values->moves)
        return;
    int32_t *kept = at_time(draws, draws->states, n + draws->first - 1);
    int64_t state = *kept;
    archive_integer(archive, "draws.state", &state, 0, (int64_t)values->count - 1);
    *kept = (int32_t)state;
}

void draws_rewind(DelayDraws *draws, int64_t n) {
    for (size_t at = 0; draws->newest && at < slots_of(draws) * draws->lanes; at++)
        draws->newest[at] = NO_REPLY;
    for (int64_t k = n + draws->first; k < n; k++)
        book(draws, k, n);
}
