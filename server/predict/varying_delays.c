#include "predict/varying_delays.h"

#include "analysis/dense.h"
#include "ensemble/block.h"
#include "ensemble/simulate.h"
#include "loop/timeline.h"
#include "scenario/read.h"

enum { MIN_STEPS = 1000, MIN_STEPS_PER_DELAY = 4 };
static const double SHARE_OF_EFFORT = 0.1;

// Requests −lo … 0 go out together, and `each` takes their late replies in one step.
static bool has_backlog(const EvaluatorPlan *plan) {
    const DelayRule *rule = &plan->delay;
    return rule->use_each && delay_follows_clock(rule) && rule->lo > 0 &&
           latency_longest(&plan->latency) > 0;
}

// Waiting for a reply moves the clock or makes the steps bunch, and either changes any delay that
// follows the clock.
static bool may_vary(const Linearisation *linearisation) {
    Nanoseconds tick = linearisation->scenario->tick;
    bool follows_clock = false, is_uneven = false;
    for (int term = 0; term < linearisation->loop.term_count; term++) {
        const EvaluatorPlan *plan = linearisation->plans[term];
        const DelayRule *rule = &plan->delay;
        bool is_free = linearisation->assumptions[term] && rule->kind != DELAY_AUTO;
        if (is_free && rule->kind == DELAY_DRAWN)
            return true;
        int64_t longest = tick ? latency_longest(&plan->latency) / tick : 0;
        bool jitters = is_free && !latency_is_steady(&plan->latency) && longest > rule->lo;
        bool may_wait = rule->kind != DELAY_MEASURED && longest > rule->hi - rule->lo;
        follows_clock |= is_free;
        is_uneven |= jitters || may_wait || has_backlog(plan) || plan->latency.packet_words;
    }
    return follows_clock && is_uneven;
}

// The scenario's network around f(θ) = θ, with each gain · Jacobian as the gain. θ stays at 0, so
// no path ends early, and the growth meters do all the work.
static bool make_stand_in(Arena *arena, const Linearisation *linearisation, Scenario *stand_in,
                          Failure *failure) {
    const Scenario *scenario = linearisation->scenario;
    int size = linearisation->loop.dimension;
    json_t *document = value_owned(arena, json_pack("{s{ss si si} si si s{} s{}}", "problem",
                                                    "type", "linear", "A", 1, "dimension", size,
                                                    "alpha", 1, "steps", 1, "mobile", "cloud"));
    if (!scenario_read(arena, document, scenario->name, stand_in, failure))
        return false;
    stand_in->alpha = scenario->alpha;
    stand_in->seed = scenario->seed;
    stand_in->tick = scenario->tick;
    stand_in->evaluator_count = scenario->evaluator_count;
    for (size_t i = 0, count = scenario->evaluator_count; i < count; i++) {
        const LinearTerm *term = &linearisation->loop.terms[i];
        EvaluatorPlan plan = scenario->evaluators[i];
        plan.model = stand_in->evaluators[plan.model.stream].model;
        plan.gain = (Matrix){(size_t)size, 0, dense_from_rows(arena, size, term->matrix)};
        if (plan.delay.kind == DELAY_AUTO)
            plan.delay = delay_bounded(&plan.delay, term->delay, term->delay);
        stand_in->evaluators[i] = plan;
    }
    return delay_bound_all(stand_in, (Nanoseconds[MAX_EVALUATORS]){0}, NULL, failure);
}

// For the scenario's own steps, if they are neither too few to show the rate nor too many.
static json_t *play(Arena *arena, const Linearisation *linearisation, double effort) {
    Scenario stand_in;
    Failure failure;
    if (!make_stand_in(arena, linearisation, &stand_in, &failure))
        return NULL;
    SimulateOptions options = {.paths = timeline_differs_by_lane(&stand_in) ? GROWTH_PATHS : 1,
                               .threads = 1};
    double size = linearisation->loop.dimension;
    double most = SHARE_OF_EFFORT * effort / ((double)options.paths * (100 + size * size));
    int64_t least = max_i64(MIN_STEPS, MIN_STEPS_PER_DELAY * iterate_reach(&stand_in));
    stand_in.steps = min_i64(max_i64(least, linearisation->scenario->steps), (int64_t)most);
    return stand_in.steps >= least ? simulate_run(arena, &stand_in, &options, &failure) : NULL;
}

static Verdict verdict_of(const Linearisation *linearisation, const json_t *played) {
    Verdict verdict = {NAN, STABILITY_UNKNOWN, NULL};
    const json_t *stable = json_object_get(played, "stable");
    if (!latency_check_injectable(linearisation->scenario, &(Failure){0}))
        verdict.reason = "only real packets show what this latency does: use `lagloop run --netem`";
    else if (!played)
        verdict.reason = "playing delays that vary is past predict's limit on work "
                         "and memory here: use `lagloop simulate`";
    else if (linearisation->no_root && !json_is_false(stable))
        verdict.reason = linearisation->no_root;
    else if (!json_is_boolean(stable))
        verdict.reason = "under delays that vary, the growth is too near zero to call over so few "
                         "steps: take more";
    else
        verdict = (Verdict){
            value_to_number(json_object_get(played, "growth")),
            json_is_true(stable) ? STABILITY_STABLE : STABILITY_UNSTABLE,
            json_string_value(json_object_get(json_object_get(played, "reasons"), "growth"))};
    return verdict;
}

bool varying_delays_play(Arena *arena, const Linearisation *linearisation, double effort,
                         VaryingDelays *result) {
    if (!may_vary(linearisation))
        return false;
    const json_t *played = play(arena, linearisation, effort);
    *result = (VaryingDelays){.verdict = verdict_of(linearisation, played)};
    for (int term = 0; played && term < linearisation->loop.term_count; term++) {
        const EvaluatorPlan *plan = linearisation->plans[term];
        json_t *delay = json_object_get(json_object_get(played, plan->model.role), "delay");
        int64_t held = linearisation->loop.terms[term].delay;
        if (delay &&
            (has_backlog(plan) || json_integer_value(json_object_get(delay, "min")) != held ||
             json_integer_value(json_object_get(delay, "max")) != held))
            result->delays[term] = delay;
    }
    return !played || result->delays[0] || result->delays[1];
}
