#include "cli/show.h"

#include "cli/show_prediction.h"
#include "cli/show_problem.h"
#include "scenario/read.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

void show_json(const json_t *result) {
    json_dumpf(result, stdout, JSON_COMPACT);
    putchar('\n');
}

void show_row(const char *label, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("  %-11s ", label);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

double show_number(const json_t *result, const char *key) {
    return value_to_number(json_object_get(result, key));
}

const char *show_text(const json_t *result, const char *key) {
    const char *text = json_string_value(json_object_get(result, key));
    return text ? text : "";
}

const char *show_reason(const json_t *result, const char *key) {
    return show_text(json_object_get(result, "reasons"), key);
}

const char *show_stability(const json_t *result) {
    const json_t *stable = json_object_get(result, "stable");
    return json_is_true(stable) ? "stable" : json_is_false(stable) ? "unstable" : "unknown";
}

const char *show_figure(Arena *arena, const char *plus, int digits, double number) {
    return isnan(number) ? "-"
                         : arena_print(arena, "%s%.*g", number > 0 ? plus : "", digits, number);
}

const char *show_seconds(Arena *arena, double seconds) {
    if (seconds >= 0.9995)
        return arena_print(arena, seconds < 999 ? "%.3g s" : "%.0f s", seconds);
    return seconds >= 0.9995e-3 ? arena_print(arena, "%.3g ms", seconds * 1e3)
                                : arena_print(arena, "%.3g us", seconds * 1e6);
}

const char *show_locality(const json_t *result) {
    return json_object_get(result, "local") ? " near the root (a local verdict)" : "";
}

void show_verdict(const json_t *result) {
    const json_t *stable = json_object_get(result, "stable");
    double growth = show_number(result, "growth");
    if (isnan(growth))
        printf("%s: %s.\n",
               json_is_true(stable)    ? "Stable"
               : json_is_false(stable) ? "Unstable"
                                       : "No verdict",
               show_reason(result, "growth"));
    else
        printf("%s%s: growth %+.3g a step, so an error %s every %.*f steps.\n",
               growth < 0 ? "Stable" : "Unstable", show_locality(result), growth,
               growth < 0 ? "halves" : "doubles", fabs(growth) > 0.1 ? 1 : 0, M_LN2 / fabs(growth));
}

void show_errors(Arena *arena, const json_t *result) {
    double mean_square = show_number(result, "mean_square");
    double standard_error = show_number(result, "standard_error");
    if (isnan(mean_square))
        show_row("error", "no mean square: %s", show_reason(result, "mean_square"));
    else
        show_row("error", "mean square %.4g%s (rms %.3g, largest %.3g) over the second half",
                 mean_square,
                 isnan(standard_error) ? "" : arena_print(arena, " +/- %.2g", standard_error),
                 sqrt(mean_square), show_number(result, "max_error"));
}

static const char *describe_delay(Arena *arena, const json_t *delay) {
    double min = show_number(delay, "min"), max = show_number(delay, "max");
    if (isnan(min))
        return "no reply was used";
    if (min == max)
        return arena_print(arena, "delay %.0f", min);
    return arena_print(arena, "delay %.0f (%.0f to %.0f, mean %.1f)", show_number(delay, "median"),
                       min, max, show_number(delay, "mean"));
}

static const char *describe_times(Arena *arena, const json_t *times) {
    return arena_print(arena, "%s (p99 %s)", show_seconds(arena, show_number(times, "median")),
                       show_seconds(arena, show_number(times, "p99")));
}

const char *show_netem(Arena *arena, const json_t *evaluator) {
    const json_t *netem = json_object_get(evaluator, "netem");
    double drops = show_number(netem, "drops");
    return isnan(drops) ? "tc gave no count of netem's drops"
                        : arena_print(arena, "netem dropped %.0f of %.0f packets", drops,
                                      drops + show_number(netem, "packets"));
}

void show_evaluators(Arena *arena, const json_t *result) {
    for (const char *const *role = EVALUATOR_ROLES; *role; role++) {
        const json_t *figures = json_object_get(result, *role),
                     *rtt = json_object_get(figures, "rtt");
        if (figures)
            show_row(*role, "%s%s%s", describe_delay(arena, json_object_get(figures, "delay")),
                     json_is_object(rtt) ? ", round trip " : "",
                     json_is_object(rtt) ? describe_times(arena, rtt) : "");
        if (json_object_get(figures, "netem"))
            show_row("", "%s", show_netem(arena, figures));
    }
}

static void show_missed_tick(const char *cause) {
    show_row("warning", "the loop cannot keep its tick, so delays are not round trip / tick:");
    show_row("", "lengthen the tick, or let %s delay be \"measured\"", cause);
}

void show_tick_warning(const Scenario *scenario) {
    for (size_t i = 0; scenario_follows_clock(scenario) && i < scenario->evaluator_count; i++) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        if (delay_is_fixed(&plan->delay) && plan->latency.delay / scenario->tick > plan->delay.hi)
            show_missed_tick(plan->model.stream ? "the cloud's" : "the mobile's");
    }
}

static const char *resume_command(Arena *arena, const RunOptions *options) {
    const Placement *at = &options->placement;
    const char *const values[] = {at->addresses[0], at->addresses[1], at->listen, at->key,
                                  options->program};
    const char *const *names = NAMES("mobile", "cloud", "listen", "key", "program");
    const char *command =
        arena_print(arena, "lagloop resume %s", text_for_shell(arena, options->folder));
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (values[i])
            command = arena_print(arena, "%s --%s %s", command, names[i],
                                  text_for_shell(arena, values[i]));
    return command;
}

void show_run(Arena *arena, const RunResult *result, const RunOptions *options, bool as_json) {
    const json_t *end = result->end, *lateness = json_object_get(end, "lateness");
    const char *outcome = show_text(end, "outcome");
    if (as_json) {
        show_json(end);
        return;
    }
    if (strcmp(outcome, "diverged") == 0 && !json_is_false(json_object_get(end, "stable")))
        fputs("Diverged. ", stdout);
    show_verdict(end);
    show_row(outcome, "after %.0f steps, in %s", show_number(end, "steps"),
             show_seconds(arena, show_number(end, "seconds")));
    show_errors(arena, end);
    show_prediction_beside_run(arena, &result->scenario, result->equilibria, end);
    show_problem(arena, end);
    show_evaluators(arena, end);
    if (json_is_object(lateness))
        show_row("lateness", "%s", describe_times(arena, lateness));
    if (scenario_follows_clock(&result->scenario) &&
        show_number(lateness, "median") > 2 * seconds_from(result->scenario.tick))
        show_missed_tick("each");
    show_row("results", "%s", options->folder);
    if (text_find(outcome, NAMES("interrupted", "failed")) >= 0)
        show_row("to go on", "%s", resume_command(arena, options));
}
