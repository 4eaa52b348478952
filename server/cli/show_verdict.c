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
        show_row(i ? "" : "equilibria", "%.3g%% of paths settle %s%s: %s, growth %s",
                 100 * show_number(each, "share"), point ? "near " : "at one",
                 point ? show_point(arena, point) : "", show_stability(each),
                 describe_rate(arena, each, "mean_square_growth"));
    }
    const json_t *point = json_object_get(result, "equilibrium");
    if (!json_array_size(equilibria) && json_is_array(point) &&
        (json_object_get(result, "local") || show_number(result, "bias_offset") > 0))
        show_row("equilibrium", "%s", show_point(arena, point));
}

void show_mean_square(Arena *arena, const json_t *result, const char *error_key, const char *when) {
    double mean_square = show_number(result, "mean_square"), error = show_number(result, error_key);
    double largest = show_number(result, "max_error");
    if (isnan(mean_square)) {
        show_row("error", "no mean square: %s", show_reason(result, "mean_square"));
        return;
    }
    show_row("error", "mean square %.4g%s (rms %.3g%s) %s%s", mean_square,
             isnan(error) ? "" : arena_print(arena, " +/- %.2g", error), sqrt(mean_square),
             isnan(largest) ? "" : arena_print(arena, ", largest %.3g", largest), when,
             json_is_false(json_object_get(result, "mean_square_reliable")) ? "; unreliable" : "");
}
