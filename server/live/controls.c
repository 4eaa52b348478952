#include "live/controls.h"

#include "web/digest.h"

#include <math.h>
#include <string.h>

// A slider's length in ticks. A "measured" delay keeps vectors for twice as many steps.
enum { SHORTEST_SLIDER = 20, USUAL_SLIDER = 300, LONGEST_SLIDER = 10000 };

static bool latency_moves_delay(const EvaluatorPlan *plan) {
    return delay_follows_clock(&plan->delay) && plan->delay.kind != DELAY_AUTO;
}

static Nanoseconds notch_of(const Scenario *scenario) {
    return scenario->tick ? scenario->tick : MILLISECOND;
}

// As far as theta starts from the origin, so that a kick looks like a new start.
static double kick_size_of(const Scenario *scenario) {
    const Start *start = &scenario->start;
    double square = fmax(start->low * start->low, start->high * start->high);
    if (start->vector)
        vector_distance_squared(start->vector, NULL, scenario->problem->dimension, 1, &square);
    return fmax(1, sqrt(square));
}

// Where latency moves one evaluator's delay, another's slider would only slow the loop down.
Controls *controls_open(Arena *arena, const Scenario *scenario, int64_t last_window) {
    Controls *controls = arena_new(arena, Controls, 1);
    controls->sliders = arena_new(arena, Slider, scenario->evaluator_count);
    controls->kick_size = kick_size_of(scenario);
    bool any_moves = false;
    FOR_EACH_GROUP(i, scenario)
        any_moves |= latency_moves_delay(&scenario->evaluators[i]);
    int64_t notches =
        min_i64(max_i64(last_window ? last_window : USUAL_SLIDER, SHORTEST_SLIDER), LONGEST_SLIDER);
    FOR_EACH_GROUP(i, scenario) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        Slider *slider = &controls->sliders[controls->count++];
        slider->plan = plan;
        slider->evaluator = i;
        slider->latency = slider->collected = plan->latency.delay;
        if (!plan->latency.trace && latency_moves_delay(plan) == any_moves)
            slider->longest = max_i64(notch_of(scenario) * notches, plan->latency.delay);
    }
    return controls;
}

static bool slide(Slider *slider, double seconds, Failure *failure) {
    if (!(seconds >= 0 && seconds <= seconds_from(slider->longest + 1)))
        return refuse(failure, "Give the latency as value=SECONDS, from 0 to %g.",
                      seconds_from(slider->longest));
    slider->latency = min_i64(llround(seconds * SECOND), slider->longest);
    return true;
}

bool controls_obey(Controls *controls, const char *order, double value, Failure *failure) {
    static const char LATENCY[] = "latency/";
    if (strcmp(order, "kick") == 0) {
        controls->kicks++;
        return true;
    }
    for (Slider *slider = controls->sliders; slider < controls->sliders + controls->count; slider++)
        if (slider->longest && strncmp(order, LATENCY, strlen(LATENCY)) == 0 &&
            strcmp(order + strlen(LATENCY), slider->plan->model.name) == 0)
            return slide(slider, value, failure);
    return refuse(failure, "This page has no such control.");
}

Nanoseconds controls_collect(Controls *controls, size_t index) {
    Slider *slider = &controls->sliders[index];
    Nanoseconds latency = slider->latency;
    controls->was_used |= latency != slider->collected;
    return slider->collected = latency;
}

static void steer(void *context, Steering *steering) {
    Controls *controls = context;
    steering->kick = controls->kick_size * atomic_exchange(&controls->kicks, 0);
    controls->was_used |= steering->kick != 0;
    for (size_t i = 0; i < controls->count; i++)
        steering->latencies[controls->sliders[i].evaluator] = controls_collect(controls, i);
}

Steerer controls_steerer(Controls *controls) {
    return (Steerer){controls, steer};
}

static bool is_shown(const Controls *controls, size_t index) {
    return controls->sliders[index].longest &&
           !abridged_away(index, controls->count, SHOWN_EVALUATORS);
}

bool controls_has_track(const Controls *controls, size_t index) {
    return is_shown(controls, index) && latency_moves_delay(controls->sliders[index].plan);
}

static json_t *bounds_json(const DelayRule *rule) {
    return delay_lacks_bounds(rule) ? NULL
                                    : json_pack("[II]", (json_int_t)rule->lo, (json_int_t)rule->hi);
}

json_t *controls_json(const Controls *controls, const Scenario *scenario) {
    json_t *list = json_array();
    for (size_t i = 0; i < controls->count; i++) {
        const Slider *slider = &controls->sliders[i];
        if (is_shown(controls, i))
            json_array_append_new(
                list, json_pack("{ss so so so sb so*}", "role", slider->plan->model.name, "latency",
                                value_number(seconds_from(slider->latency)), "longest",
                                value_number(seconds_from(slider->longest)), "notch",
                                value_number(seconds_from(notch_of(scenario))), "moves_delay",
                                latency_moves_delay(slider->plan), "bounds",
                                bounds_json(&slider->plan->delay)));
    }
    return list;
}
