#include "scenario/delay.h"

enum { MAX_VALUES = 100000 };

static DelayRule read_bounds(Field field, DelayKind kind) {
    DelayRule rule = {.kind = kind};
    if (json_array_size(field.json) == 2) {
        rule.lo = field_integer(field_at(field, 0), 0, LONGEST_DELAY);
        rule.hi = field_integer(field_at(field, 1), 0, LONGEST_DELAY);
    }
    field_is_range(field); // once formulas have been rounded
    return rule;
}

static int64_t *read_values(Field field, size_t most) {
    size_t count = json_array_size(field.json);
    if (!count)
        field_want(field, "a list of delays in steps, with null for no reply, as in [0, 10, null]");
    if (count > most)
        field_refuse(field, "has %zu values, over the limit of %zu: give fewer", count, most);
    if (!field_ok(field))
        return NULL;
    int64_t *values = arena_new(field.reader->arena, int64_t, count);
    for (size_t i = 0; i < count; i++) {
        Field value = field_at(field, i);
        values[i] = value.json ? field_integer(value, 0, LONGEST_DELAY) : NO_REPLY;
    }
    return values;
}

static DelayValues read_cycle(Field cycle) {
    return (DelayValues){.count = json_array_size(cycle.json),
                         .delays = read_values(cycle, MAX_VALUES)};
}

// Leaves out the values of weight 0.
static DelayValues read_weighted(Field field) {
    Field values = field_get(field, "values"),
          weights = field_or(field, "weights", json_integer(1));
    int64_t *delays = read_values(values, MAX_VALUES);
    size_t count = json_array_size(values.json), kept = 0;
    if (!delays)
        return (DelayValues){0};
    double *chances = field_vector(weights, count), largest = 0, total = 0;
    for (size_t i = 0; i < count; i++) {
        if (chances[i] < 0)
            field_want(json_is_array(weights.json) ? field_at(weights, i) : weights,
                       "a weight, 0 or more");
        largest = fmax(largest, chances[i]);
    }
    if (largest == 0)
        field_refuse(weights, "are all 0: give some value a weight above 0");
    for (size_t i = 0; i < count; i++)
        total += chances[i] / largest; // the weights' own sum may overflow
    for (size_t i = 0; i < count; i++) {
        delays[kept] = delays[i];
        chances[kept] = chances[i] / largest / total;
        kept += chances[kept] > 0;
    }
    return (DelayValues){.count = kept,
                         .delays = delays,
                         .chances = chances,
                         .cells = alias_build(field.reader->arena, chances, 1, kept)};
}

// Leaves out the transient states, which a chain that starts in its stationary law never meets.
static DelayValues read_chain(Field values, Field matrix) {
    Arena *arena = values.reader->arena;
    int64_t *delays = read_values(values, MAX_DELAY_STATES);
    size_t count = json_array_size(values.json);
    double *transitions = delays ? markov_read(matrix, count) : NULL;
    if (!transitions)
        return (DelayValues){0};
    size_t apart[2] = {0}, kept = markov_keep_recurrent(arena, transitions, count, delays, apart);
    if (apart[0] != apart[1])
        field_refuse(matrix,
                     "has no single stationary law, since states %zu and %zu (counting from 0) "
                     "never lead to each other: give one a chance of reaching the other",
                     apart[0], apart[1]);
    const double *chances = markov_stationary(arena, transitions, kept);
    return (DelayValues){.count = kept,
                         .delays = delays,
                         .chances = chances,
                         .transitions = transitions,
                         .cells = alias_build(arena, chances, 1, kept),
                         .moves = alias_build(arena, transitions, kept, kept)};
}

static DelayRule rule_of(Field field, DelayValues values) {
    DelayRule rule = {.kind = DELAY_DRAWN, .lo = LONGEST_DELAY, .hi = NO_REPLY};
    for (size_t i = 0; values.delays && i < values.count; i++) {
        values.has_null |= values.delays[i] == NO_REPLY;
        rule.lo = values.delays[i] == NO_REPLY ? rule.lo : min_i64(rule.lo, values.delays[i]);
        rule.hi = max_i64(rule.hi, values.delays[i]);
    }
    if (rule.hi == NO_REPLY)
        field_refuse(field, "only ever draws null, so no reply would be used: give a delay a "
                            "chance, or remove the evaluator");
    rule.values = arena_copy(field.reader->arena, &values, sizeof values);
    return field_ok(field) ? rule : (DelayRule){0};
}

static DelayRule read_drawn(Field field) {
    field_keys(field, NAMES("uniform", "values", "weights", "transitions", "cycle"));
    Field uniform = field_get(field, "uniform"), cycle = field_get(field, "cycle");
    Field values = field_get(field, "values"), transitions = field_get(field, "transitions");
    int forms = !!uniform.json + !!cycle.json + !!values.json;
    int laws = !!transitions.json + !!field_get(field, "weights").json;
    if (forms != 1 || laws > !!values.json)
        field_want(field, "one of `uniform`, `cycle` and `values`; `values` may have either "
                          "`weights` or `transitions`");
    if (uniform.json)
        return read_bounds(uniform, DELAY_DRAWN);
    return rule_of(field, cycle.json         ? read_cycle(cycle)
                          : transitions.json ? read_chain(values, transitions)
                                             : read_weighted(field));
}

DelayRule delay_read(Field evaluator, bool has_tick) {
    Field field = field_or(evaluator, "delay", json_integer(0));
    const char *text = json_string_value(field.json);
    DelayRule rule = {0};
    Nanoseconds duration;
    if (text && text_take_duration(&text, &duration) && duration)
        field_want(field, "a count of steps; a time belongs in `latency`");
    int word = field_word(field, NAMES("measured", "auto"));
    if (word >= 0)
        rule.kind = word ? DELAY_AUTO : DELAY_MEASURED;
    else if (json_is_array(field.json))
        rule = read_bounds(field, DELAY_BOUNDED);
    else if (json_is_object(field.json))
        rule = read_drawn(field);
    else
        rule.lo = rule.hi = field_integer(field, 0, LONGEST_DELAY);
    if (!has_tick && delay_follows_clock(&rule))
        field_refuse(field, "follows the clock, so it needs a tick: add \"tick\": \"1ms\"");
    rule.use_each =
        field_choice(field_or(evaluator, "use", json_string("latest")), NAMES("latest", "each"));
    return rule;
}
