#include "loop/miniature.h"

size_t scenario_group_count(const Scenario *scenario) {
    size_t count = 0;
    FOR_EACH_GROUP(i, scenario)
        count++;
    return count;
}

Miniature miniature_make(Arena *arena, const Scenario *whole, const size_t *kept, double phase) {
    size_t total = 0, group = 0, at = 0;
    FOR_EACH_GROUP(i, whole)
        total += kept ? kept[group++] : 1;
    EvaluatorPlan *plans = arena_new(arena, EvaluatorPlan, total);
    size_t *originals = arena_new(arena, size_t, total);
    FOR_EACH_GROUP(i, whole) {
        size_t count = kept ? *kept++ : 1, all = whole->evaluators[i].model.count;
        for (size_t copy = 0; copy < count; copy++, at++) {
            originals[at] = i + (copy * all + (size_t)(phase * (double)all)) / count;
            plans[at] = whole->evaluators[originals[at]];
            plans[at].model.copy = copy;
            plans[at].model.count = count;
        }
    }
    Miniature miniature = {*whole, originals};
    miniature.scenario.evaluator_count = total;
    miniature.scenario.evaluators = plans;
    return miniature;
}
