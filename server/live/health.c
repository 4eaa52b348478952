#include "live/health.h"

#include "results/recording.h"

#include <string.h>

Health health_open(Arena *arena, const Scenario *scenario) {
    return (Health){scenario, .pulses = arena_new(arena, Pulse, scenario->evaluator_count)};
}

// A delay that follows the clock is logged whenever it changes, so no new reply is missed for long.
void health_step(Health *health, const StepRecord *record) {
    health->n = record->n;
    health->time = record->time;
    for (size_t i = 0; i < health->scenario->evaluator_count; i++) {
        Pulse *pulse = &health->pulses[i];
        int64_t request = record->n ? record->n - 1 - record->picks[i].delay : -1;
        if (!record->n || (record->picks[i].count && request != pulse->request))
            *pulse = (Pulse){request, record->n, record->time, pulse->is_lost};
    }
}

void health_other(Health *health, const json_t *record) {
    bool is_lost = record_is_event(record, "link_lost");
    if (!is_lost && !record_is_event(record, "link_restored"))
        return;
    const char *name = json_string_value(json_object_get(record, "evaluator"));
    size_t copy = (size_t)json_integer_value(json_object_get(record, "copy"));
    FOR_EACH_GROUP(i, health->scenario)
        if (strcmp(health->scenario->evaluators[i].model.name, name) == 0)
            health->pulses[i + copy].is_lost = is_lost;
}

static json_t *name_json(const EvaluatorPlan *plan) {
    return plan->model.count > 1 ? json_sprintf("%s.%zu", plan->model.name, plan->model.copy)
                                 : json_string(plan->model.name);
}

json_t *health_json(const Health *health) {
    const EvaluatorPlan *plans = health->scenario->evaluators;
    const Pulse *quietest = NULL;
    json_t *lost = json_array(), *silent = NULL;
    for (size_t i = 0; i < health->scenario->evaluator_count; i++) {
        const Pulse *pulse = &health->pulses[i];
        if (pulse->is_lost)
            json_array_append_new(lost, name_json(&plans[i]));
        if (delay_follows_clock(&plans[i].delay) && (!quietest || pulse->n < quietest->n))
            quietest = pulse;
    }
    if (quietest) {
        const EvaluatorPlan *plan = &plans[quietest - health->pulses];
        double steps = (double)(health->n - quietest->n);
        silent = json_pack("{so so so}", "name", name_json(plan), "seconds",
                           value_number(seconds_from(health->time - quietest->time)), "bounds",
                           value_number(steps / (double)plan->delay.hi));
    }
    return json_pack("{so so*}", "lost", lost, "silent", silent);
}
