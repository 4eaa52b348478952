#include "tune/variants.h"

#include "loop/delay.h"
#include "predict/auto_delay.h"
#include "scenario/likeness.h"
#include "scenario/override.h"
#include "scenario/read.h"

#include <string.h>

// Theory chooses an "auto" delay, so any key can move it.
static bool has_auto_delay(const Scenario *scenario) {
    bool any = false;
    FOR_EACH_GROUP(i, scenario)
        any |= scenario->evaluators[i].delay.kind == DELAY_AUTO;
    return any;
}

static void keep_delays(Arena *arena, Variants *variants) {
    Scenario bounded = variants->given;
    if (has_auto_delay(&bounded) || !delay_bound_all(arena, &bounded, NULL, NULL, &(Failure){0}))
        return;
    Delays delays = delays_of_scenario(arena, &bounded), played = delays;
    variants->delays = arena_copy(arena, &delays, sizeof delays);
    if (!delays.reason && delays_play_traces(arena, &played, &(Effort){VERDICT_EFFORT}) &&
        played.period)
        variants->played = arena_copy(arena, &played, sizeof played);
}

Variants *variants_open(Arena *arena, const json_t *document, const char *name, const char *program,
                        Failure *failure) {
    Variants *variants = arena_new(arena, Variants, 1);
    *variants = (Variants){value_owned(arena, json_deep_copy(document)), .program = program,
                           .datasets = dataset_cache_open(arena)};
    scenario_anchor_paths(arena, variants->document);
    if (!scenario_read_from(arena, value_owned(arena, json_deep_copy(variants->document)), name,
                            &variants->datasets->source, NULL, &variants->given, failure))
        return NULL;
    variants->datasets->is_sealed = true;
    scenario_use_program(arena, &variants->given, program);
    variants->equilibria = equilibria_find(arena, &variants->given);
    keep_delays(arena, variants);
    return variants;
}

json_t *variants_document(Arena *arena, const Variants *variants, const double *values,
                          Failure *failure) {
    json_t *document = value_owned(arena, json_deep_copy(variants->document));
    for (size_t i = 0; i < variants->key_count; i++) {
        const Key *key = &variants->keys[i];
        if (!isnan(values[i]) &&
            !override_set(arena, document, key->path,
                          value_owned(arena, key_setting_json(key, values[i])), failure))
            return NULL;
    }
    return document;
}

bool variants_read(Arena *arena, const Variants *variants, const double *values, Scenario *scenario,
                   Failure *failure) {
    json_t *document = variants_document(arena, variants, values, failure);
    if (!document)
        return failure_wrap(failure, "%s", variants->given.name);
    if (!scenario_read_again(arena, document, &variants->given, &variants->datasets->source,
                             scenario, failure))
        return false;
    if (variants->program)
        scenario_use_program(arena, scenario, variants->program);
    return true;
}

static Delays delays_like(Arena *arena, const Scenario *scenario, const Delays *kept) {
    Delays delays = *kept;
    delays.scenario = *scenario;
    EvaluatorPlan *plans = scenario_edit(arena, &delays.scenario);
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        plans[i].delay = kept->scenario.evaluators[i].delay;
        plans[i].latency = kept->scenario.evaluators[i].latency;
        plans[i].compute = kept->scenario.evaluators[i].compute;
    }
    return delays;
}

bool variants_judge(Arena *arena, const Variants *variants, const double *values, double effort,
                    Variant *variant, Failure *failure) {
    Scenario *scenario = arena_new(arena, Scenario, 1);
    if (!variants_read(arena, variants, values, scenario, failure))
        return false;
    bool has_same_delays = variants->delays && scenario_has_same_timing(scenario, &variants->given);
    if (!has_same_delays && !delay_bound_all(arena, scenario, NULL, auto_delay_choose, failure))
        return failure_wrap(failure, "%s", scenario->name);
    Delays delays = has_same_delays ? delays_like(arena, scenario, variants->delays)
                                    : delays_of_scenario(arena, scenario);
    *scenario = delays.scenario;
    Equilibria *equilibria = arena_new(arena, Equilibria, 1);
    KnownEquilibria known = {
        &variants->equilibria, scenario_has_same_problem(scenario, &variants->given),
        scenario_has_same_replies(scenario, &variants->given), has_same_delays};
    *equilibria = equilibria_find_again(arena, scenario, known);
    variant->judge = variant->played = judge_open(arena, scenario, equilibria, delays, effort);
    if (has_same_delays && variants->played)
        variant->played =
            judge_under(arena, &variant->judge, delays_like(arena, scenario, variants->played));
    return true;
}
