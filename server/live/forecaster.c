#include "live/forecaster.h"

#include <pthread.h>

struct Forecaster {
    const Scenario *scenario;
    const Controls *controls;
    pthread_mutex_t lock; // guards the outlook, so that many pages cost no more than one
    json_t *outlook;
};

static void release(void *resource) {
    const Forecaster *forecaster = resource;
    json_decref(forecaster->outlook);
}

Forecaster *forecaster_open(Arena *arena, const Scenario *scenario, const Controls *controls) {
    Forecaster *forecaster = arena_new(arena, Forecaster, 1);
    *forecaster = (Forecaster){scenario, controls, PTHREAD_MUTEX_INITIALIZER, NULL};
    arena_defer(arena, release, forecaster);
    return forecaster;
}

// Gives the scenario the sliders' latencies, and returns those by name.
static json_t *take_latencies(Arena *arena, const Controls *controls, Scenario *scenario) {
    json_t *latencies = value_owned(arena, json_object());
    EvaluatorPlan *plans = scenario_edit(arena, scenario);
    for (const Slider *slider = controls->sliders; slider < controls->sliders + controls->count;
         slider++) {
        Nanoseconds latency = slider->latency;
        for (size_t copy = 0; slider->longest && copy < slider->plan->model.count; copy++)
            plans[slider->evaluator + copy].latency.delay = latency;
        json_object_set_new(latencies, slider->plan->model.name,
                            value_number(seconds_from(latency)));
    }
    return latencies;
}

// One for each track, and for the last evaluator, whose curve the page draws.
static json_t *theories_of(const Controls *controls, const Scenario *scenario) {
    json_t *theories = json_array();
    for (size_t i = 0; i < controls->count; i++)
        if (controls_has_track(controls, i) || i + 1 == controls->count)
            json_array_append_new(
                theories,
                theory_json(scenario,
                            (TheoryOptions){.effort = THEORY_LIVE,
                                            .varied = controls->sliders[i].plan->model.name}));
    return theories;
}

const char *forecaster_outlook(Arena *arena, Forecaster *forecaster) {
    pthread_mutex_lock(&forecaster->lock);
    Arena scratch = {0};
    Scenario scenario = *forecaster->scenario;
    json_t *latencies = take_latencies(&scratch, forecaster->controls, &scenario);
    if (!json_equal(latencies, json_object_get(forecaster->outlook, "latencies"))) {
        json_decref(forecaster->outlook);
        forecaster->outlook = json_pack("{sO so}", "latencies", latencies, "theories",
                                        theories_of(forecaster->controls, &scenario));
    }
    const char *text = value_print(arena, forecaster->outlook);
    arena_free(&scratch);
    pthread_mutex_unlock(&forecaster->lock);
    return text;
}
