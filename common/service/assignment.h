// What sessions with the same Setup.assignment share, so that copies hold one problem, and read and
// deal a data file once. It lasts as long as one of them does.
#pragma once

#include "model/evaluator.h"

#include <sys/queue.h>

// Start one as all zeros.
typedef LIST_HEAD(, Assignment) Assignments;

// Fills in a model that has its name, copy, count and stream. `data` is --data, or NULL.
// The arena holds the share.
bool assignment_read(Arena *arena, Assignments *all, const char *text, const char *data,
                     EvaluatorModel *model, Failure *failure);
