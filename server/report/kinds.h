// The kinds of result that a folder can hold, each as a `Result` of web/page/types.d.ts.
#pragma once

#include "equilibria/equilibria.h"
#include "web/digest.h"

typedef struct {
    Arena *arena; // owns the result
    const char *folder;
    size_t buckets; // for each thinned series
    double effort;  // see theory.h
} Reading;

// Among many results, theory keeps only its curve of growth, in so many rows. 0 where it is whole.
static inline size_t reading_brief_rows(const Reading *reading) {
    return reading->buckets < REPORT_BUCKETS / 2 ? 4 * reading->buckets : 0;
}

typedef json_t *ResultReader(const Reading *reading, Failure *failure);

ResultReader result_read_run, result_read_ensemble, result_read_prediction, result_read_sweep,
    result_read_tuning;

// The same as result_read_run, from the digest_json of a run that has just ended, which is taken
// over.
json_t *result_of_run(const Reading *reading, json_t *digest, const Scenario *scenario,
                      const Equilibria *equilibria);

// What all kinds have. `stored` holds the scenario, and is the first line of the file `source`.
// `command` is lagloop's arguments but for the scenario, and is taken over.
json_t *result_new(const Reading *reading, const char *kind, const json_t *stored,
                   const char *source, json_t *command);

// The thinned series of an ensemble of so many paths, as a new reference. The arena is for scratch.
json_t *result_read_moments(Arena *arena, const Reading *reading, double paths, Failure *failure);

// The scenario of a stored result. If a trace has gone, it has no latency, and theory then takes
// the delays that the result had.
bool result_scenario(Arena *arena, const json_t *stored, const char *path, Scenario *scenario,
                     Failure *failure);

// The folder's JSON file, which must hold a scenario.
json_t *result_load(const Reading *reading, const char *name, Failure *failure);
