#include "cli/show_verdict.h"

#include "cli/rows.h"

#include <math.h>
#include <string.h>

const char *show_stability(const json_t *result) {
    const json_t *stable = json_object_get(result, "stable");
    if (*show_text(result, "verdict"))
        return show_text(result, "verdict");
    return json_is_true(stable) ? "stable" : json_is_false(stable) ? "unstable" : "unknown";
}

void show_headline(const json_t *result) {
    if (json_object_get(result, "headline"))
        puts(show_text(result, "headline"));
    else
        printf("An earlier lagloop, which left the noise out, called this run %s.\n",
               show_stability(result));
}

static const char *describe_rate(Arena *arena, const json_t *result, const char *key) {
    double rate = show_number(result, key);
    return isnan(rate) ? "unknown" : arena_print(arena, "%+.4g", rate);
}

static void show_rates(Arena *arena, const json_t *result) {
    double growth = show_number(result, "growth"), rms = show_number(result, "mean_square_growth");
    double error = show_number(result, "growth_error");
    bool is_in_headline = growth == rms && !json_is_null(json_object_get(result, "verdict")) &&
                          strcmp(show_stability(result), "diverged") != 0;
    if (is_in_headline || (isnan(growth) && isnan(rms)))
        return;
    if (json_object_get(result, "peak_error")) {
        show_row("growth", "%+.4g a step with no noise, at the mean alpha of the second half",
                 growth);
        return;
    }
    const char *doubt = isnan(error) ? "" : arena_print(arena, " (estimated, +/- %.1g)", error);
    bool is_estimated = strcmp(show_text(result, "method"), "estimated") == 0;
    show_row("growth", "%s a step on a typical path with no noise%s, %s in mean square%s",
             describe_rate(arena, result, "growth"), is_estimated ? "" : doubt,
             describe_rate(arena, result, "mean_square_growth"), is_estimated ? doubt : "");
}

void show_verdict_rows(Arena *arena, const json_t *result) {
    const json_t *equilibria = json_object_get(result, "equilibria"), *each;
    size_t i;
    show_rates(arena, result);
    json_array_foreach(equilibria, i, each) {
        const json_t *point = json_object_get(each, "equilibrium");
        show_row(i ? "" : "equilibria", "%.3g%% of paths %s %s%s: %s, growth %s",
                 100 * show_number(each, "share"),
                 strcmp(show_stability(each), "unstable") == 0 ? "end" : "settle",
                 point ? "near " : "at one", point ? show_point(arena, point) : "",
                 show_stability(each), describe_rate(arena, each, "mean_square_growth"));
    }
    const json_t *point = json_object_get(result, "equilibrium");
    if (!json_array_size(equilibria) && json_is_array(point) &&
        (json_object_get(result, "local") || show_number(result, "bias_offset") > 0))
        show_row("equilibrium", "%s", show_point(arena, point));
}

static const char *describe_doubt(Arena *arena, double error) {
    return isnan(error) ? "" : arena_print(arena, " +/- %.2g", error);
}

static void show_averaged(Arena *arena, const json_t *averaged, const char *error_key) {
    double square = show_number(averaged, "mean_square"), loss = show_number(averaged, "loss");
    const json_t *theta = json_object_get(averaged, "theta");
    if (isnan(square))
        show_row("averaged", "no error: %s", show_reason(averaged, "error"));
    else
        show_row("averaged", "squared error %.4g%s%s", square,
                 describe_doubt(arena, show_number(averaged, error_key)),
                 json_object_get(averaged, "mean_square_error") ? ", estimated" : "");
    if (!isnan(loss))
        show_row("", "loss %.6g", loss);
    if (theta)
        show_row("", "theta %s%s", show_point(arena, theta),
                 json_object_get(averaged, "standard_error") ? " on the first path" : "");
}

static void show_oscillation(const json_t *result) {
    const json_t *cycle = json_object_get(result, "oscillation");
    if (!json_is_object(cycle)) {
        show_row("oscillation", "none found: %s", show_reason(result, "oscillation"));
        return;
    }
    double period = show_number(cycle, "period"), spread = show_number(cycle, "period_std");
    show_row("oscillation",
             "x%.0f has amplitude %.4g and period %.5g steps (%.5g in the DDE's time)",
             show_number(cycle, "component"), show_number(cycle, "amplitude"), period,
             show_number(cycle, "dde_period"));
    if (spread > period / 100)
        show_row("", "the period varies by %.2g%% from one cycle to the next",
                 100 * spread / period);
    if (show_number(cycle, "share") < 1)
        show_row("", "in %.3g%% of the first %.0f paths", 100 * show_number(cycle, "share"),
                 show_number(cycle, "paths"));
}

static void show_error(Arena *arena, const json_t *result, const char *error_key,
                       const char *when) {
    double mean_square = show_number(result, "mean_square"), error = show_number(result, error_key);
    double largest = show_number(result, "max_error");
    if (isnan(mean_square)) {
        show_row("error", "no mean square: %s", show_reason(result, "mean_square"));
        return;
    }
    show_row("error", "mean square %.4g%s (rms %.3g%s) %s%s", mean_square,
             describe_doubt(arena, error), sqrt(mean_square),
             isnan(largest) ? "" : arena_print(arena, ", largest %.3g", largest), when,
             json_is_false(json_object_get(result, "mean_square_reliable")) ? "; unreliable" : "");
}

void show_mean_square(Arena *arena, const json_t *result, const char *error_key, const char *when) {
    show_error(arena, result, error_key, when);
    if (json_object_get(result, "averaged"))
        show_averaged(arena, json_object_get(result, "averaged"), error_key);
    if (json_object_get(result, "oscillation"))
        show_oscillation(result);
}
