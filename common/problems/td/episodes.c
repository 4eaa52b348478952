#include "td/episodes.h"

// The absorbing states that the chain can come to from another, or NULL if there are none.
static const bool *find_ends(Arena *arena, const Chain *chain) {
    if (!chain->states)
        return NULL;
    Reach reach = chain_reach(arena, chain);
    bool *ends = arena_new(arena, bool, chain->states), any = false;
    for (size_t at = 1; at < reach.count; at++) {
        size_t i = reach.states[at];
        any |= ends[i] = chain->transitions[i * chain->states + i] == 1;
    }
    return any ? ends : NULL;
}

// One number is the cost of whatever moves are made. A list would have an entry ignored.
static void check_costs(Field cost, const Chain *chain, const bool *ends) {
    for (size_t i = 0; json_is_array(cost.json) && i < chain->states; i++)
        if (ends[i] && chain_cost(chain, i, i) != 0)
            field_refuse(field_at(cost, i),
                         "is never paid, since state %zu ends the episode: make it 0 and put the "
                         "cost on the moves into that state, or set `episodic` to false",
                         i);
}

const bool *episodes_read(Field problem, const Chain *chain, bool is_filled) {
    const bool *ends = find_ends(problem.reader->arena, chain);
    Field episodic = ends ? field_or(problem, "episodic", json_boolean(!is_filled))
                          : field_get(problem, "episodic");
    if (!episodic.json || !field_flag(episodic))
        return NULL;
    if (ends)
        check_costs(field_get(problem, "cost"), chain, ends);
    else
        field_refuse(episodic, "needs an end: give `transitions` a state that only leads to "
                               "itself, and that `initial` leads to");
    return ends;
}

// By state, whether some path from it ends. The search goes backwards from the ends.
static const bool *find_ways_out(Arena *arena, const Chain *chain) {
    size_t n = chain->states, count = 0, *queue = arena_new(arena, size_t, n);
    bool *can_end = arena_copy(arena, chain->ends, n * sizeof *can_end);
    for (size_t i = 0; i < n; i++)
        if (can_end[i])
            queue[count++] = i;
    for (size_t at = 0; at < count; at++)
        for (size_t i = 0; i < n; i++)
            if (!can_end[i] && chain->transitions[i * n + queue[at]] > 0) {
                can_end[i] = true;
                queue[count++] = i;
            }
    return can_end;
}

void episodes_check_ending(Field discount, const Chain *chain) {
    if (!chain->ends) {
        field_want(discount, "a number below 1, since the chain has no episodes that end");
        return;
    }
    Arena *arena = discount.reader->arena;
    Reach reach = chain_reach(arena, chain);
    const bool *can_end = find_ways_out(arena, chain);
    for (size_t at = 0; at < reach.count; at++)
        if (!can_end[reach.states[at]])
            field_refuse(discount,
                         "is 1, but from state %zu the episode never ends: give a number below 1, "
                         "or give that state a way to an end",
                         reach.states[at]);
}
