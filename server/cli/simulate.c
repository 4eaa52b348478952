#include "cli/command.h"
#include "cli/progress_line.h"
#include "cli/show.h"
#include "cli/show_problem.h"

#include <math.h>

static void show_time(Arena *arena, const json_t *result) {
    const json_t *untimed = json_object_get(result, "compute_left_out");
    double seconds = show_number(result, "virtual_seconds");
    if (seconds > 0)
        show_row("time", "%s on the virtual clock", show_seconds(arena, seconds));
    if (!untimed)
        return;
    show_row(seconds > 0 ? "" : "time",
             "virtual time leaves out how long the program really takes:");
    show_row("", "give `compute` to %s", show_names(arena, untimed));
}

static void show_simulation(Arena *arena, const Simulation *simulation, const json_t *result,
                            const char *folder) {
    double diverged = show_number(result, "diverged"),
           tail = show_number(result, "tail_probability");
    double rest = show_number(result, "mean_square_of_the_rest");
    show_headline(result);
    show_row("paths", "%.0f of %.0f steps, in %s; %s diverged", show_number(result, "paths"),
             show_number(result, "steps"), show_seconds(arena, show_number(result, "seconds")),
             diverged > 0 ? arena_print(arena, "%.0f", diverged) : "none");
    show_verdict_rows(arena, result);
    show_mean_square(arena, result, "standard_error", "over the second half");
    if (!isnan(rest))
        show_row("", "over the paths that did not diverge it is %.4g", rest);
    show_expectation(arena, &simulation->judge, &simulation->verdict, result);
    if (!isnan(tail))
        show_row("tail", "P(error > %g) = %.3g", show_number(result, "epsilon"), tail);
    show_problem(arena, result, simulation->judge.scenario->problem);
    show_time(arena, result);
    show_evaluators(arena, result, simulation->judge.scenario);
    show_tick_warning(simulation->judge.scenario);
    if (folder)
        show_row("results", "%s", folder);
}

static bool simulate(Arena *arena, const Options *options, Failure *failure) {
    ScenarioSource source = options_source(options);
    Scenario scenario;
    if (!source_read(arena, &source, &scenario, failure))
        return false;
    ProgressLine progress = progress_line_open("blocks of paths");
    SimulateOptions settings = options_for_simulate(options);
    settings.folder = options->output;
    settings.progress = progress_line_count;
    settings.context = &progress;
    const Simulation *simulation = simulate_run(arena, &scenario, &settings, failure);
    const json_t *result = simulation ? simulation_json(arena, simulation) : NULL;
    progress_line_clear(&progress);
    if (result && options->json)
        show_json(result);
    else if (result)
        show_simulation(arena, simulation, result, options->output);
    return result;
}

const Command SIMULATE_COMMAND = {
    .name = "simulate",
    .operands = "SCENARIO",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Compute many sample paths, with latency on a virtual clock",
    .example = "lagloop simulate example3 --paths 10000",
    .option_groups = OPTIONS_SET | OPTIONS_OUTPUT | OPTIONS_JSON | OPTIONS_ENSEMBLE | OPTIONS_KEEP,
    .run = simulate,
};
