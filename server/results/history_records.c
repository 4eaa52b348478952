#include "results/history_records.h"

#include "results/recording.h"

#include <string.h>

void history_take_step(DelayHistory *history, const StepRecord *record) {
    if (record->n > 0)
        delay_history_step(history, record->n - 1, record->picks);
}

void history_take_event(DelayHistory *history, const Scenario *scenario, const json_t *record) {
    const char *role = json_string_value(json_object_get(record, "evaluator"));
    double seconds = value_to_number(json_object_get(record, "latency"));
    if (!record_is_event(record, "latency") || !role || !(seconds >= 0 && seconds < 1e9))
        return;
    history->steps = max_i64(history->steps, json_integer_value(json_object_get(record, "n")));
    FOR_EACH_GROUP(i, scenario)
        if (strcmp(role, scenario->evaluators[i].model.name) == 0)
            delay_history_steer(history, i, scenario->evaluators[i].model.count,
                                llround(seconds * SECOND));
}

static bool fits(const StepRecord *record, const DelayHistory *history, const Scenario *scenario) {
    bool all = record->n > history->steps;
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        all &= record_pick_fits(record->picks[i], &scenario->evaluators[i].delay);
    return all;
}

void history_read(DelayHistory *history, const Scenario *scenario, const char *folder,
                  int64_t steps) {
    Arena arena = {0};
    Failure ignored;
    Recording *recording = recording_open(&arena, folder, &ignored);
    if (recording)
        recording_expect(&arena, recording, scenario);
    while (recording && recording_next(recording, &ignored) &&
           (recording->record ? json_integer_value(json_object_get(recording->record, "n"))
                              : recording->step->n) <= steps)
        if (recording->record)
            history_take_event(history, scenario, recording->record);
        else if (fits(recording->step, history, scenario))
            history_take_step(history, recording->step);
    history->steps = steps;
    arena_free(&arena);
}
