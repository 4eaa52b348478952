#include "cli/show_prediction.h"

#include "cli/show.h"
#include "cli/show_problem.h"
#include "predict/prediction.h"

#include <math.h>
#include <string.h>

enum { STRIP_WIDTH = 60, MAX_LISTED = 5 };
static const double ROOT_ERROR = 1e-8; // of a root that was searched for

static double end_of(const json_t *ranges, size_t index, size_t side) {
    return value_to_number(json_array_get(json_array_get(ranges, index), side));
}

// "0-62, 143-173", in this many digits.
static const char *list_ranges(Arena *arena, const json_t *ranges, int digits) {
    const char *text = "";
    size_t count = json_array_size(ranges);
    for (size_t i = 0; i < count && i < MAX_LISTED; i++) {
        double from = end_of(ranges, i, 0), to = end_of(ranges, i, 1);
        text = arena_print(arena, "%s%s%.*g", text, i ? ", " : "", digits, from);
        if (to != from)
            text = arena_print(arena, "%s-%.*g", text, digits, to);
    }
    if (count > MAX_LISTED)
        return arena_print(arena, "%s and %zu more", text, count - MAX_LISTED);
    return count ? text : "none";
}

static const char *figure_or_reason(Arena *arena, const json_t *result, const char *key) {
    double figure = show_number(result, key);
    return isnan(figure) ? arena_print(arena, "none (%s)", show_reason(result, key))
                         : arena_print(arena, "%.6g", figure);
}

static void show_headline(const json_t *result, const Scenario *scenario) {
    const json_t *stable = json_object_get(result, "stable");
    if (json_is_null(stable))
        printf("No verdict: %s.\n", show_reason(result, "stable"));
    else if (scenario->alpha.power > 0)
        printf("%s%s in the limit, as alpha decreases and the delays cease to matter.\n",
               json_is_true(stable) ? "Stable" : "Unstable", show_locality(result));
    else
        show_verdict(result);
    if (json_is_true(stable) && json_is_false(json_object_get(result, "mean_square_stable")))
        printf("But the mean square diverges: relative noise returns %.3g times its variance.\n",
               show_number(result, "noise_feedback"));
}

static void show_delays(const json_t *result, const Scenario *scenario) {
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const char *role = scenario->evaluators[i].model.role;
        const json_t *figures = json_object_get(result, role);
        const char *assumed = show_text(figures, "assumed");
        show_row(role, "delay %.0f%s%s", show_number(figures, "delay"),
                 *assumed ? ", assumed: " : "", assumed);
    }
}

// The verdict under the delays as they vary. All that follows it is for fixed ones.
static void show_varying(const json_t *result, const Scenario *scenario) {
    show_headline(result, scenario);
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const char *role = scenario->evaluators[i].model.role;
        const json_t *played = json_object_get(json_object_get(result, role), "played");
        if (played)
            show_row(role, "delay varies from %.0f to %.0f, with mean %.1f",
                     show_number(played, "min"), show_number(played, "max"),
                     show_number(played, "mean"));
    }
    show_tick_warning(scenario);
    show_row("error", "no mean square: %s", show_reason(result, "mean_square"));
    printf("\nIf the delays were fixed, the verdict would be %s:\n",
           show_stability(json_object_get(result, "if_fixed")));
}

static void show_moments(Arena *arena, const json_t *result) {
    double mean_square = show_number(result, "mean_square");
    if (isnan(mean_square))
        show_row("error", "no mean square: %s", show_reason(result, "mean_square"));
    else
        show_row("error", "mean square %.4g (rms %.3g) expected over the second half", mean_square,
                 sqrt(mean_square));
    show_row("noise floor", "%s", figure_or_reason(arena, result, "noise_floor"));
    if (show_number(result, "bias_offset") > (json_object_get(result, "local") ? ROOT_ERROR : 0))
        show_row("bias", "holds the mean %.4g away from the root",
                 show_number(result, "bias_offset"));
}

static void show_dde(Arena *arena, const json_t *result) {
    const json_t *dde = json_object_get(result, "dde");
    const json_t *root = json_object_get(dde, "rightmost_root");
    const json_t *stable = json_object_get(dde, "stable"),
                 *exact = json_object_get(result, "stable");
    bool differs = json_is_boolean(stable) && json_is_boolean(exact) && !json_equal(stable, exact);
    if (json_is_array(root))
        show_row("the DDE", "%s%s at tau %.6g: rightmost root %.4g%+.4gi",
                 differs ? "WRONGLY says " : "", show_stability(dde), show_number(dde, "tau"),
                 value_to_number(json_array_get(root, 0)),
                 value_to_number(json_array_get(root, 1)));
    else
        show_row("the DDE", "%s", show_reason(dde, "rightmost_root"));
    show_row("max alpha", "%s; by the DDE, %s", figure_or_reason(arena, result, "max_alpha"),
             figure_or_reason(arena, dde, "max_alpha"));
}

static void show_windows(Arena *arena, const json_t *result) {
    const json_t *dde = json_object_get(result, "dde");
    const json_t *delays = json_object_get(result, "stable_delays");
    const char *beyond = show_text(result, "beyond");
    printf("\nStable %s delays up to %.0f%s:\n", show_text(result, "varied"),
           show_number(result, "up_to"),
           strcmp(beyond, "stable") == 0     ? " (and every longer one)"
           : strcmp(beyond, "unstable") == 0 ? " (and no longer one)"
                                             : "");
    show_row("in steps", "%s",
             json_is_array(delays) ? list_ranges(arena, delays, 9)
                                   : show_reason(result, "stable_delays"));
    if (json_object_get(result, "stable_round_trips_ms"))
        show_row("round trip", "%s ms",
                 list_ranges(arena, json_object_get(result, "stable_round_trips_ms"), 6));
    if (json_is_array(json_object_get(dde, "windows")))
        show_row("by the DDE", "tau %s", list_ranges(arena, json_object_get(dde, "windows"), 5));
    else
        show_row("by the DDE", "%s", show_reason(dde, "windows"));
    if (json_array_size(json_object_get(dde, "wrongly_stable")))
        show_row("it is wrong", "at %s, where the iteration diverges",
                 list_ranges(arena, json_object_get(dde, "wrongly_stable"), 9));
    if (json_array_size(json_object_get(dde, "wrongly_unstable")))
        show_row("it is wrong", "at %s, where the iteration converges",
                 list_ranges(arena, json_object_get(dde, "wrongly_unstable"), 9));
}

// The whole delays 0 … count − 1, shared evenly among the cells.
typedef struct {
    double count;
    int cells;
} Strip;

static double first_in_cell(Strip strip, int cell) {
    return ceil(cell * strip.count / strip.cells);
}

// `unit` is one step of delay in the ranges' own measure.
static void show_strip_row(const char *label, Strip strip, const json_t *ranges, double unit) {
    char text[STRIP_WIDTH + 1] = {0};
    for (int cell = 0; cell < strip.cells; cell++) {
        double first = first_in_cell(strip, cell), last = first_in_cell(strip, cell + 1) - 1;
        double stable = 0;
        for (size_t i = 0; i < json_array_size(ranges); i++)
            stable += fmax(0, fmin(last, floor(end_of(ranges, i, 1) / unit + 1e-9)) -
                                  fmax(first, ceil(end_of(ranges, i, 0) / unit - 1e-9)) + 1);
        text[cell] = (char)(stable == 0 ? '.' : stable > last - first ? '#' : '+');
    }
    if (json_is_array(ranges))
        show_row(label, "%s", text);
}

static void show_strip(Arena *arena, const json_t *result, double alpha) {
    double up_to = show_number(result, "up_to");
    double delay = show_number(json_object_get(result, show_text(result, "varied")), "delay");
    Strip strip = {up_to + 1, (int)fmin(STRIP_WIDTH, up_to + 1)};
    putchar('\n');
    show_row("delay", "0%*s", strip.cells - 1, up_to > 0 ? arena_print(arena, "%.0f", up_to) : "");
    show_strip_row("iteration", strip, json_object_get(result, "stable_delays"), 1);
    show_strip_row("DDE", strip, json_object_get(json_object_get(result, "dde"), "windows"), alpha);
    if (delay <= up_to)
        show_row("you are at", "%*s^ %.0f", (int)(delay * strip.cells / strip.count), "", delay);
    else
        show_row("you are at", "%*s> %.0f", strip.cells, "", delay);
    show_row("", "# stable   + partly   . unstable");
}

void show_prediction(Arena *arena, const json_t *result, const Scenario *scenario,
                     const char *folder) {
    if (json_object_get(result, "refusal"))
        printf("`run` and `simulate` would refuse %s.\n", show_text(result, "refusal"));
    if (json_object_get(result, "if_fixed")) {
        json_t *fixed = value_owned(arena, json_deep_copy(result));
        show_varying(result, scenario);
        json_object_update_recursive(fixed, json_object_get(result, "if_fixed"));
        result = fixed;
    } else {
        show_headline(result, scenario);
    }
    show_delays(result, scenario);
    if (!isnan(show_number(result, "spectral_radius")))
        show_row("iteration", "spectral radius %.9g", show_number(result, "spectral_radius"));
    show_moments(arena, result);
    show_problem(arena, result);
    show_dde(arena, result);
    show_windows(arena, result);
    show_strip(arena, result, scenario->alpha.scale);
    if (folder)
        printf("\nResults are in %s.\n", folder);
    const char *file;
    json_t *note;
    json_object_foreach(json_object_get(result, "file_notes"), file, note)
        printf("%s is %s.\n", file, json_string_value(note));
}

void show_prediction_beside_run(Arena *arena, const Scenario *scenario,
                                const Equilibria *equilibria, const json_t *end) {
    int64_t delays[MAX_EVALUATORS];
    const char *assumed = "";
    if (!prediction_mean_delays(scenario, end, delays))
        return;
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const char *role = scenario->evaluators[i].model.role;
        const json_t *delay = json_object_get(json_object_get(end, role), "delay");
        if (show_number(delay, "min") != show_number(delay, "max"))
            assumed = arena_print(arena, "%s, %s delay were fixed at %lld", assumed, role,
                                  (long long)delays[i]);
    }
    const json_t *result = prediction_beside_run(arena, scenario, equilibria, delays);
    if (!json_is_boolean(json_object_get(result, "stable")))
        return;
    const char *text = arena_print(arena, "%s%s", show_stability(result),
                                   scenario->alpha.power > 0 ? " in the limit" : "");
    const char *const keys[] = {"growth", "mean_square", "noise_floor"};
    const char *const names[] = {"growth", "mean square", "noise floor"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!isnan(show_number(result, keys[i])))
            text = arena_print(arena, "%s, %s %.4g", text, names[i], show_number(result, keys[i]));
    if (*assumed)
        show_row("predicted", "if the%s:", assumed + 1);
    show_row(*assumed ? "" : "predicted", "%s", text);
}
