#include "reproduce/trial.h"

#include "base/machine.h"
#include "ensemble/local.h"
#include "ensemble/simulate.h"
#include "model/lanes.h"
#include "scenario/override.h"
#include "scenario/read.h"
#include "scenarios/source.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_STEPS_KEPT = 200000 };

static bool goes_on(const Trial *trial) {
    return trial->failure->status == STATUS_DONE;
}

// Never a file of that name, as source_read would take.
static json_t *built_in(Trial *trial, const char *name) {
    const char *text = source_built_in_text(trial->arena, name, trial->failure);
    return text ? value_parse(trial->arena, arena_print(trial->arena, "%s", text), trial->failure)
                : NULL;
}

const Scenario *trial_scenario(Trial *trial, const char *name, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    json_t *text = value_owned(trial->arena, json_vsprintf(format, arguments));
    va_end(arguments);
    char *settings = arena_print(trial->arena, "%s", json_string_value(text));
    json_t *document = goes_on(trial) ? built_in(trial, name) : NULL;
    for (char *rest = settings; rest && goes_on(trial);)
        override_apply(trial->arena, document, strsep(&rest, " "), trial->failure);
    for (size_t i = 0; i < trial->options->override_count && goes_on(trial); i++)
        override_apply(trial->arena, document, trial->options->overrides[i], trial->failure);
    Scenario *scenario = arena_new(trial->arena, Scenario, 1);
    ScenarioSource source = {.name = name,
                             .overrides = trial->options->overrides,
                             .override_count = trial->options->override_count};
    return goes_on(trial) &&
                   scenario_read(trial->arena, document, name, scenario, trial->failure) &&
                   source_check_overrides(&source, scenario, trial->failure)
               ? scenario
               : NULL;
}

FixedLoop *trial_linearise(Trial *trial, const Scenario *scenario) {
    return goes_on(trial)
               ? fixed_loop_open(trial->arena, scenario, (FixedLoopOptions){0}, trial->failure)
               : NULL;
}

json_t *trial_predict(Trial *trial, const Scenario *scenario, int64_t up_to) {
    FixedLoop *fixed = trial_linearise(trial, scenario);
    if (!fixed)
        return NULL;
    Prediction prediction = predict_loop(trial->arena, fixed, up_to);
    return prediction_json(trial->arena, &prediction);
}

json_t *trial_simulate(Trial *trial, const Scenario *scenario, size_t paths, double epsilon) {
    SimulateOptions options = {.paths = paths,
                               .threads = trial->options->threads,
                               .epsilon = epsilon,
                               .choose_delay = trial->options->run.choose_delay};
    const Simulation *simulation =
        goes_on(trial) ? simulate_run(trial->arena, scenario, &options, trial->failure) : NULL;
    return simulation ? simulation_json(trial->arena, simulation) : NULL;
}

json_t *trial_run(Trial *trial, const Scenario *scenario, const char *name, RecordSink records) {
    RunOptions options = trial->options->run;
    options.folder = arena_print(trial->arena, "%s/" RUNS_FOLDER "/%s", options.folder, name);
    options.watcher.records = records;
    RunResult result;
    return goes_on(trial) &&
                   coordinator_run(trial->arena, scenario, &options, &result, trial->failure)
               ? result.end
               : NULL;
}

static bool follow_paths(Arena *arena, const Scenario *scenario, size_t count, double *values,
                         Failure *failure) {
    Paths paths = {scenario->seed, 0,
                   .lanes = (count + LANE_MULTIPLE - 1) / LANE_MULTIPLE * LANE_MULTIPLE};
    Equilibria equilibria = equilibria_find(arena, scenario);
    Pick *picks = arena_new(arena, Pick, scenario->evaluator_count);
    Local local;
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        if (!delay_is_fixed(&scenario->evaluators[i].delay))
            return refuse(failure,
                          "--set: the paper's paths have fixed delays: leave `delay` alone");
        picks[i] = pick_one(scenario->evaluators[i].delay.hi);
    }
    if (!machine_check_memory(local_bytes(scenario, paths.lanes), scenario->name, failure) ||
        !local_open(arena, scenario, &equilibria, paths, &local, failure))
        return false;
    for (size_t n = 0, length = (size_t)scenario->steps + 1; n < length; n++) {
        for (size_t path = 0; path < count; path++)
            values[path * length + n] = iterate_theta(&local.iterate)[path];
        if (!local_step(&local, picks, false, failure))
            return false;
    }
    return true;
}

const double *trial_paths(Trial *trial, const Scenario *scenario, size_t count) {
    if (!goes_on(trial))
        return NULL;
    if (scenario->steps > MAX_STEPS_KEPT) {
        (void)refuse(trial->failure,
                     "--set: these paths are kept whole, so `steps` can be at most %d",
                     MAX_STEPS_KEPT);
        return NULL;
    }
    double *values = arena_doubles(trial->arena, count * ((size_t)scenario->steps + 1));
    return follow_paths(trial->arena, scenario, count, values, trial->failure) ? values : NULL;
}

json_t *trial_part(const json_t *result, const char *path) {
    Arena scratch = {0};
    json_t *part = NULL;
    for (char *rest = arena_print(&scratch, "%s", path); rest; result = part) {
        const char *key = strsep(&rest, ".");
        part = json_is_array(result) ? json_array_get(result, strtoul(key, NULL, 10))
                                     : json_object_get(result, key);
    }
    arena_free(&scratch);
    return part;
}

double trial_number(const json_t *result, const char *path) {
    return value_to_number(trial_part(result, path));
}

double *trial_column(Trial *trial, Table table, size_t column) {
    double *values = arena_doubles(trial->arena, table.count);
    for (size_t row = 0; row < table.count; row++)
        values[row] = table.rows[row * table.width + column];
    return values;
}
