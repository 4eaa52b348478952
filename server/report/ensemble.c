#include "ensemble/series.h"
#include "ensemble/simulate.h"
#include "report/distributions.h"
#include "report/kinds.h"
#include "report/theory.h"
#include "results/csv.h"
#include "results/scores_json.h"
#include "web/decimator.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum { SHOWN_PATHS = 10, PLOTTED_COMPONENTS = 4, BAND_WIDTH = 2, BUCKETS_PER_PATH_BUCKET = 4 };

// Named series, each of which is thinned on its own.
typedef struct {
    Arena *arena;
    size_t buckets, count;
    const char *names[3 + 3 * (1 + PLOTTED_COMPONENTS)];
    Decimator decimators[3 + 3 * (1 + PLOTTED_COMPONENTS)];
} Bundle;

static Decimator *bundle_add(Bundle *bundle, const char *name, const char *suffix) {
    bundle->names[bundle->count] = arena_print(bundle->arena, "%s%s", name, suffix);
    bundle->decimators[bundle->count] = decimator_open(bundle->arena, bundle->buckets);
    return &bundle->decimators[bundle->count++];
}

// The middle, the low edge and the high edge, one after another.
static Decimator *bundle_add_band(Bundle *bundle, const char *name) {
    Decimator *middle = bundle_add(bundle, name, "");
    bundle_add(bundle, name, "_low");
    bundle_add(bundle, name, "_high");
    return middle;
}

static json_t *bundle_json(const Bundle *bundle) {
    json_t *json = json_object();
    for (size_t i = 0; i < bundle->count; i++)
        json_object_set_new(json, bundle->names[i], decimator_json(&bundle->decimators[i], false));
    return json;
}

static void add_to_band(Decimator *band, double n, double middle, double spread, bool is_square) {
    double values[] = {middle, middle - BAND_WIDTH * spread, middle + BAND_WIDTH * spread};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        decimator_add(&band[i], (Sample){n, is_square ? sqrt(values[i]) : values[i], 0});
}

static const char *numbered(Arena *arena, const char *stem, size_t j) {
    return arena_print(arena, "%s_%zu", stem, j);
}

json_t *result_read_moments(Arena *arena, const Reading *reading, double paths, Failure *failure) {
    CsvReader *csv = csv_reader_open(arena, reading->folder, MOMENTS_FILE, failure);
    if (!csv)
        return NULL;
    Bundle bundle = {.arena = arena, .buckets = reading->buckets / 2};
    Decimator *tail = bundle_add(&bundle, "tail", ""), *lost = bundle_add(&bundle, "diverged", "");
    Decimator *clock = bundle_add(&bundle, "t", "");
    const double *t = csv_reader_cell(csv, "t");
    Decimator *bands = bundle_add_band(&bundle, "error");
    const double *n = csv_reader_cell(csv, "n"), *diverged = csv_reader_cell(csv, "diverged");
    const double *far = csv_reader_cell(csv, "tail_probability");
    const double *middles[1 + PLOTTED_COMPONENTS] = {csv_reader_cell(csv, "mean_square")};
    const double *spreads[1 + PLOTTED_COMPONENTS] = {csv_reader_cell(csv, "standard_error")};
    for (size_t j = 0; j < PLOTTED_COMPONENTS; j++) {
        bundle_add_band(&bundle, numbered(arena, "theta", j));
        middles[1 + j] = csv_reader_cell(csv, numbered(arena, "mean", j));
        spreads[1 + j] = csv_reader_cell(csv, numbered(arena, "std", j));
    }
    while (csv_reader_next(csv, failure)) {
        decimator_add(clock, (Sample){*n, *t, 0});
        decimator_add(tail, (Sample){*n, *far, 0});
        decimator_add(lost, (Sample){*n, *diverged / paths, 0});
        for (size_t j = 0; j <= PLOTTED_COMPONENTS; j++)
            add_to_band(bands + 3 * j, *n, *middles[j], *spreads[j], j == 0);
    }
    return failure->status == STATUS_DONE ? bundle_json(&bundle) : NULL;
}

static json_t *read_paths(Arena *arena, const Reading *reading, Failure *failure) {
    CsvReader *csv = csv_reader_open(arena, reading->folder, PATHS_FILE, failure);
    if (!csv)
        return NULL;
    Bundle *bundles = arena_new(arena, Bundle, SHOWN_PATHS);
    const double *path = csv_reader_cell(csv, "path"), *n = csv_reader_cell(csv, "n");
    const double *values[1 + PLOTTED_COMPONENTS];
    for (size_t j = 0; j <= PLOTTED_COMPONENTS; j++) {
        const char *name = j ? numbered(arena, "theta", j - 1) : "error";
        values[j] = csv_reader_cell(csv, name);
        for (Bundle *bundle = bundles; bundle < bundles + SHOWN_PATHS; bundle++) {
            bundle->arena = arena;
            bundle->buckets = reading->buckets / BUCKETS_PER_PATH_BUCKET;
            bundle_add(bundle, name, "");
        }
    }
    size_t count = 0;
    while (csv_reader_next(csv, failure) && *path >= 0 && *path < SHOWN_PATHS) {
        count = (size_t)*path + 1;
        for (size_t j = 0; j <= PLOTTED_COMPONENTS; j++)
            decimator_add(&bundles[count - 1].decimators[j], (Sample){*n, *values[j], 0});
    }
    json_t *paths = failure->status == STATUS_DONE ? json_array() : NULL;
    for (size_t i = 0; paths && i < count; i++)
        json_array_append_new(paths, bundle_json(&bundles[i]));
    return paths;
}

// Each figure's column is followed by its standard error's, which becomes its partner.
static json_t *read_scores(Arena *arena, const Reading *reading, Failure *failure) {
    if (access(arena_print(arena, "%s/" METRICS_FILE, reading->folder), F_OK) != 0)
        return json_object();
    CsvReader *csv = csv_reader_open(arena, reading->folder, METRICS_FILE, failure);
    if (!csv)
        return NULL;
    size_t count = min_size((csv->width - 1) / 2, MAX_SCORES);
    Decimator decimators[MAX_SCORES];
    for (size_t j = 0; j < count; j++)
        decimators[j] = decimator_open(arena, reading->buckets / 2);
    while (csv_reader_next(csv, failure))
        for (size_t j = 0; j < count; j++)
            decimator_add(&decimators[j],
                          (Sample){csv->cells[0], csv->cells[1 + 2 * j], csv->cells[2 + 2 * j]});
    json_t *scores = failure->status == STATUS_DONE ? json_object() : NULL;
    for (size_t j = 0; scores && j < count; j++)
        if (strcmp(csv->names[1 + 2 * j], "t") != 0)
            json_object_set_new(scores, csv->names[1 + 2 * j],
                                decimator_json(&decimators[j], true));
    return scores;
}

static void add_theory(Arena *arena, const Reading *reading, const json_t *stored, json_t *result) {
    Scenario scenario;
    Failure why;
    if (!result_scenario(arena, stored, SIMULATE_FILE, &scenario, &why)) {
        json_object_set_new(result, "theory", theory_silent(why.message));
        return;
    }
    TheoryOptions options = {.effort = reading->effort,
                             .summary = json_object_get(stored, "result"),
                             .steps = scenario.steps,
                             .has_locus = true,
                             .brief_rows = reading_brief_rows(reading)};
    json_object_set_new(result, "theory", theory_json(&scenario, options));
    json_object_set_new(result, "distributions", distributions_json(&scenario));
}

json_t *result_read_ensemble(const Reading *reading, Failure *failure) {
    const json_t *stored = result_load(reading, SIMULATE_FILE, failure);
    if (!stored)
        return NULL;
    json_t *summary = json_object_get(stored, "result");
    json_t *paths = json_object_get(summary, "paths");
    json_t *command = json_pack("[ssO?sO?]", "simulate", "--paths", paths, "--epsilon",
                                json_object_get(summary, "epsilon"));
    json_t *result = result_new(reading, "ensemble", stored, SIMULATE_FILE, command);
    json_object_set(result, "summary", summary);
    Arena scratch = {0};
    bool ok = !json_object_set_new(
                  result, "moments",
                  result_read_moments(&scratch, reading, value_to_number(paths), failure)) &&
              !json_object_set_new(result, "scores", read_scores(&scratch, reading, failure)) &&
              !json_object_set_new(result, "paths", read_paths(&scratch, reading, failure));
    if (ok)
        add_theory(&scratch, reading, stored, result);
    arena_free(&scratch);
    return ok ? result : NULL;
}
