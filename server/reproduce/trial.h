// Measurements on built-in scenarios. The first failure stands, and what is asked after it comes
// back as NULL or NaN, so a topic goes straight on.
#pragma once

#include "predict/predict.h"
#include "predict/tables.h"
#include "reproduce/reproduce.h"

#define RUNS_FOLDER "runs"

typedef struct {
    Arena *arena; // owns all that is measured
    const ReproduceOptions *options;
    json_t *findings; // the topic's claims and figures
    Failure *failure;
} Trial;

// A built-in scenario. The format gives KEY=VALUE, with spaces between.
PRINTF_LIKE(3)
const Scenario *trial_scenario(Trial *trial, const char *name, const char *format, ...);

FixedLoop *trial_linearise(Trial *trial, const Scenario *scenario);

// What the commands of these names print.
json_t *trial_predict(Trial *trial, const Scenario *scenario, int64_t up_to);
json_t *trial_simulate(Trial *trial, const Scenario *scenario, size_t paths, double epsilon);
json_t *trial_run(Trial *trial, const Scenario *scenario, const char *name, RecordSink records);

// The first component of theta on `count` paths: [path][n], for n from 0 to the last step.
const double *trial_paths(Trial *trial, const Scenario *scenario, size_t count);

// What is at a dotted path, such as "dde.windows.0.1". NULL or NaN if there is nothing.
json_t *trial_part(const json_t *result, const char *path);
double trial_number(const json_t *result, const char *path);

double *trial_column(Trial *trial, Table table, size_t column);
