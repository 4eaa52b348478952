// Figures of one theta, each under its dotted path in results: "test_loss", "metrics.accuracy".
#pragma once

#include "model/problem.h"

#define METRICS_KEY "metrics"
#define METRICS_PREFIX METRICS_KEY "."

enum { MAX_METRICS = 32, LONGEST_METRIC_NAME = 64 };
enum { MAX_SCORES = MAX_METRICS + 5 }; // with t, the loss, the accuracy and the test set's two

typedef struct {
    char name[sizeof METRICS_PREFIX + LONGEST_METRIC_NAME];
    double value; // NaN if it is not known
} NamedScore;

typedef struct {
    size_t count;
    NamedScore items[MAX_SCORES];
} Scores;

// The place of that name, or `count`.
size_t scores_find(const Scores *scores, const char *name);

// Adds it, or replaces the one of that name. False if there is no room.
bool scores_set(Scores *scores, const char *name, double value);

// Adds `test_loss` and `test_accuracy`, where the problem has them.
void scores_set_test(Scores *scores, const Problem *problem, Score test);

// What --evaluate called it, or NULL if it is lagloop's own.
const char *score_metric_name(const char *name);

// Adds the metrics in a line from --evaluate. A failure reads on from the program's name.
bool scores_parse(Scores *scores, const char *line, size_t length, Failure *failure);
