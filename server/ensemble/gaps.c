#include "ensemble/gaps.h"

#include "results/recording.h"

#include <stdlib.h>
#include <string.h>

typedef struct Gap {
    int64_t from, to;
    struct Gap *next;
} Gap;

// A list for each evaluator.
struct Gaps {
    Gap *first, *last;
};

// evaluator_count if the record names none.
static size_t find_evaluator(const Scenario *scenario, const json_t *record) {
    const char *name = json_string_value(json_object_get(record, "evaluator"));
    size_t copy = (size_t)json_integer_value(json_object_get(record, "copy"));
    FOR_EACH_GROUP(i, scenario) {
        const EvaluatorModel *model = &scenario->evaluators[i].model;
        if (name && strcmp(name, model->name) == 0 && copy < model->count)
            return i + copy;
    }
    return scenario->evaluator_count;
}

// A gap is known only once the next reply has come, so its record follows the steps that it spans.
Gaps *gaps_read(Arena *arena, const char *folder, const Scenario *scenario) {
    Arena scratch = {0};
    Failure ignored;
    Gaps *gaps = NULL;
    bool may_have = false;
    FOR_EACH_GROUP(i, scenario) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        may_have |= delay_follows_clock(&plan->delay) && evaluator_minds_gaps(&plan->model);
    }
    Recording *recording = may_have ? recording_open(&scratch, folder, &ignored) : NULL;
    while (recording && recording_next(recording, &ignored)) {
        const json_t *record = recording->record;
        size_t i =
            record_is(record, "gap") ? find_evaluator(scenario, record) : scenario->evaluator_count;
        if (i == scenario->evaluator_count)
            continue;
        gaps = gaps ? gaps : arena_new(arena, Gaps, scenario->evaluator_count);
        Gap *gap = arena_new(arena, Gap, 1);
        gap->from = json_integer_value(json_object_get(record, "from"));
        gap->to = json_integer_value(json_object_get(record, "to"));
        *(gaps[i].last ? &gaps[i].last->next : &gaps[i].first) = gap;
        gaps[i].last = gap;
    }
    arena_free(&scratch);
    return gaps;
}

bool gaps_hold(Gaps *gaps, size_t i, int64_t k) {
    Gap **gap = &gaps[i].first;
    while (*gap && (*gap)->to <= k)
        *gap = (*gap)->next;
    return *gap && (*gap)->from <= k;
}
