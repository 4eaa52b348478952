#include "results/verdict_json.h"

#include "results/metrics.h"
#include "results/record.h"

#include <string.h>

void verdict_put_side(json_t *result, const char *key, Rate rate) {
    if (rate.side == SIDE_UNKNOWN)
        metrics_put(result, key, NAN, rate.reason);
    else
        json_object_set_new(result, key, json_boolean(rate.side == SIDE_STABLE));
}

static void put_word(json_t *result, const char *key, const char *word, const char *reason) {
    if (word)
        json_object_set_new_nocheck(result, key, json_string_nocheck(word));
    else
        metrics_put(result, key, NAN, reason);
}

static void put_local(json_t *result, const Equilibria *equilibria, const LocalVerdict *local) {
    const Rates *rates = &local->rates;
    size_t p = equilibria->mean_field->problem->dimension;
    metrics_put(result, "growth", rates->growth.value, rates->growth.reason);
    metrics_put(result, "mean_square_growth", rates->mean_square.value, rates->mean_square.reason);
    if (rates->growth.error > 0 || rates->mean_square.error > 0)
        metrics_put(result, "growth_error", fmax(rates->growth.error, rates->mean_square.error),
                    NULL);
    if (p > LARGEST_LOGGED_THETA)
        return;
    if (local->index == NOWHERE || equilibria->tangents[local->index].is_unplaced)
        metrics_put(result, "equilibrium", NAN,
                    local->index == NOWHERE ? rates->mean_square.reason : "there is no single one");
    else
        json_object_set_new_nocheck(result, "equilibrium",
                                    metrics_of_point(equilibria->points.items[local->index], p));
}

static json_t *list_locals(const Verdict *verdict) {
    json_t *list = json_array();
    for (const LocalVerdict *local = verdict->locals; local < verdict->locals + verdict->count;
         local++) {
        json_t *entry = json_pack("{so}", "share", value_number(local->share));
        put_word(entry, "verdict", verdict_name(local->kind), local->rates.mean_square.reason);
        put_local(entry, verdict->equilibria, local);
        json_array_append_new(list, entry);
    }
    return list;
}

void verdict_put(json_t *result, const Verdict *verdict) {
    Side side = verdict->kind == VERDICT_NONE     ? SIDE_UNKNOWN
                : verdict->kind == VERDICT_STABLE ? SIDE_STABLE
                                                  : SIDE_UNSTABLE;
    put_word(result, "verdict", verdict_name(verdict->kind), verdict->reason);
    verdict_put_side(result, "stable", (Rate){.side = side, .reason = verdict->reason});
    put_word(result, "method", verdict_is_estimated(verdict) ? "estimated" : "exact", NULL);
    put_local(result, verdict->equilibria, &verdict->ruling);
    if (verdict->equilibria->points.count > 1)
        json_object_set_new(result, "equilibria", list_locals(verdict));
}

void verdict_put_with_headline(json_t *result, const Verdict *verdict, const Closeness *closeness) {
    Arena arena = {0};
    json_object_set_new_nocheck(result, "headline",
                                value_text(headline_make(&arena, verdict, closeness)));
    arena_free(&arena);
    verdict_put(result, verdict);
    if (verdict->is_limit)
        metrics_put(result, "peak_error", verdict->diverged > 0 ? NAN : closeness->peak_error,
                    verdict->diverged > 0          ? "theta diverged"
                    : verdict->equilibria->no_root ? verdict->equilibria->no_root
                                                   : "it was not followed from the first step");
}

VerdictKind verdict_read(const json_t *result) {
    const char *name = json_string_value(json_object_get(result, "verdict"));
    for (VerdictKind kind = VERDICT_STABLE; name && kind <= VERDICT_UNSTABLE; kind++)
        if (verdict_name(kind) && strcmp(name, verdict_name(kind)) == 0)
            return kind;
    if (json_is_null(json_object_get(result, "verdict")))
        return VERDICT_NONE;
    const json_t *stable = json_object_get(result, "stable");
    if (json_is_false(stable) || json_is_false(json_object_get(result, "mean_square_stable")))
        return VERDICT_UNSTABLE;
    return json_is_true(stable) ? VERDICT_STABLE : VERDICT_NONE;
}
