// Scores theta on what the loop never sees: the problem's test set, and the --evaluate program.
#pragma once

#include "model/mean_field.h"
#include "model/scenario.h"
#include "scoring/scores.h"

// It belongs to one thread at a time.
typedef struct Scorer Scorer;

static inline bool scoring_is_wanted(const Scenario *scenario, const char *command) {
    return command || scenario->problem->has_test;
}

// `evaluate_every`, or its default.
int64_t scoring_stride(const Scenario *scenario, const MeanField *mean_field);

// `command` may be NULL, and is started when it is first needed. An evaluation is given up once the
// descriptor `cancel` is readable; -1 is none.
Scorer *scorer_open(Arena *arena, const Scenario *scenario, const char *command, int cancel);

// Adds the figures of theta[n]. False if the command gave none, and the test set's are then still
// there. A command that has failed is started afresh, but after several failures in a row only for
// a last theta.
bool scorer_score(Scorer *scorer, int64_t n, const double *theta, Scores *scores, Failure *failure);
