#include "live/live.h"

#include "live/controls.h"
#include "live/frames.h"
#include "report/report.h"
#include "report/theory.h"
#include "scenario/override.h"
#include "scenario/read.h"
#include "web/page.h"
#include "web/server.h"

// The page waits for it, so it is less than a report that was asked for may take.
static const double THEORY_EFFORT = THEORY_THOROUGH / 4;

struct Live {
    const Scenario *scenario;
    const char *folder;
    Equilibria equilibria;
    Controls *controls;
    Broadcast *broadcast;
    int64_t runs;
};

static json_t *page_of(Arena *arena, const Live *live, json_t *theory) {
    const Scenario *scenario = live->scenario;
    return value_owned(arena, json_pack("{so so so so si}", "title", value_text(scenario->name),
                                        "folder", value_text(live->folder), "theory", theory,
                                        "sliders", controls_json(live->controls, scenario),
                                        "seconds_shown", SECONDS_SHOWN));
}

static void say_farewell(void *broadcast) {
    json_t *message = json_pack("{sb}", "is_over", true);
    broadcast_send(broadcast, message);
    json_decref(message);
}

Live *live_open(Arena *arena, const Scenario *scenario, const RunOptions *options,
                Failure *failure) {
    Equilibria equilibria = equilibria_find(arena, scenario);
    json_t *theory =
        theory_json(scenario, (TheoryOptions){.effort = THEORY_EFFORT, .equilibria = &equilibria});
    const json_t *up_to = json_object_get(json_object_get(theory, "prediction"), "up_to");
    Live *live = arena_new(arena, Live, 1);
    *live = (Live){.scenario = scenario,
                   .folder = options->folder,
                   .equilibria = equilibria,
                   .controls = controls_open(arena, scenario, json_integer_value(up_to)),
                   .broadcast = broadcast_open(arena, (size_t)FRAMES_A_SECOND * SECONDS_SHOWN)};
    Website site = {page_of(arena, live, theory), "live.js", live->broadcast, controls_obey,
                    live->controls};
    const Server *server = server_open(arena, site, failure);
    if (!server)
        return NULL;
    arena_defer(arena, say_farewell, live->broadcast);
    const RunWatcher *watcher = &options->watcher;
    watcher->notice(watcher->context, arena_print(arena, "live page: %s", server_url(server)));
    if (!scenario->tick)
        watcher->notice(watcher->context, "With no tick the run may end before the page is open: "
                                          "to watch it, add --set tick=1ms");
    return live;
}

bool live_run(Live *live, Arena *arena, const Scenario *scenario, const RunOptions *options,
              RunResult *result, Failure *failure) {
    Scenario roomy = *scenario;
    EvaluatorPlan *plans = scenario_edit(arena, &roomy);
    for (size_t j = 0; j < live->controls->count; j++) {
        const Slider *slider = &live->controls->sliders[j];
        EvaluatorPlan *first = &plans[slider->evaluator];
        for (size_t copy = 0; first->delay.kind == DELAY_MEASURED && copy < first->model.count;
             copy++)
            first[copy].latency.ceiling = slider->longest;
    }
    RunOptions steered = *options;
    steered.watcher.steerer = controls_steerer(live->controls);
    steered.watcher.records =
        frames_open(arena, live->broadcast, scenario, &live->equilibria, ++live->runs);
    return report_run(arena, &roomy, &steered, result, failure);
}

bool live_restate(const Live *live, Arena *arena, Scenario *scenario, Failure *failure) {
    json_t *document = value_owned(arena, json_deep_copy(live->scenario->json));
    for (size_t i = 0; i < live->controls->count; i++) {
        const Slider *slider = &live->controls->sliders[i];
        if (slider->longest &&
            !override_apply(arena, document,
                            arena_print(arena, "%s.latency.delay=%s", slider->plan->key,
                                        text_duration(arena, slider->latency)),
                            failure))
            return false;
    }
    return scenario_read(arena, document, live->scenario->name, scenario, failure);
}

bool live_run_once(Arena *arena, const Scenario *scenario, const RunOptions *options,
                   RunResult *result, Failure *failure) {
    Arena page = {0};
    Live *live = live_open(&page, scenario, options, failure);
    result->end = NULL;
    bool ok = live && live_run(live, arena, scenario, options, result, failure);
    arena_free(&page);
    return ok;
}
