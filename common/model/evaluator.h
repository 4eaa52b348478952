// What an evaluator computes, y[k] = f(theta[k]) + noise[k], in its own process or in a simulation.
#pragma once

#include "model/noise.h"
#include "model/problem.h"

typedef struct {
    const Problem *problem;
    Noise noise;
    const char *role; // "mobile" or "cloud"
    uint32_t stream;  // the evaluator in its random numbers: 0 mobile, 1 cloud
} EvaluatorModel;

struct Evaluator {
    const EvaluatorModel *model;
    const Problem *problem;
    Paths paths;
    int64_t first_request;
    // All that is carried between requests, so a copy is a snapshot: the problem's
    // [state_size][lanes], then the noise's.
    double *state;
    void *workspace; // the problem type's own
    NoiseSource noise;
};

// The doubles a lane in Evaluator.state.
size_t evaluator_state_size(const EvaluatorModel *model);

// The arena owns the evaluator, and `model` must outlive it.
Evaluator *evaluator_open(Arena *arena, const EvaluatorModel *model, Paths paths,
                          int64_t first_request, Failure *failure);

// Call once for each request, in order. theta and y are [dimension][lanes].
bool evaluator_answer(Evaluator *evaluator, int64_t k, const double *theta, double *y,
                      Failure *failure);
