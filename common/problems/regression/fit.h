// The loss of a linear model on rows, and its gradient. theta is [outputs][features + 1], each
// output's intercept last. Softmax has an output for every class; the other losses have one.
#pragma once

#include "data/dataset.h"
#include "model/problem.h"

typedef enum { LOSS_SQUARED, LOSS_LOGISTIC, LOSS_SOFTMAX } Loss;

typedef struct {
    Loss loss;
    size_t outputs, width; // width is features + 1
    double l2;
} Objective;

// Rows are worked on in chunks, across lanes, so that even a batch of one fills a vector.
enum { FIT_CHUNK = 128 };

// Working memory for one thread. Each lane's weights lie together, padded to whole vectors.
typedef struct {
    Objective objective;
    size_t lanes, stride;
    double *weights, *sums; // [lane][output][stride]
    double *gathered;       // a row for each lane, as [width][lanes]
    size_t count;           // in the chunk
    uint32_t rows[FIT_CHUNK], row_lanes[FIT_CHUNK];
    double *scores; // [output][FIT_CHUNK]
} Fit;

Fit *fit_open(Arena *arena, Objective objective, size_t lanes);

// y = minus the gradient of the mean loss plus l2 |theta|^2 / 2, both [dimension][lanes].
// uniforms[batch][lanes] draw the rows; NULL takes every row once.
void fit_direction(Fit *fit, const Rows *rows, const double *uniforms, size_t batch,
                   const double *theta, double *y);

// The rest is for one lane.

// The mean loss plus l2 |theta|^2 / 2.
Score fit_score(Fit *fit, const Rows *rows, double l2, const double *theta);

// Makes the rows from `first` on the chunk, and leaves their residuals in `scores`: what the
// outputs should be, less what they are. Begin with row 0, which is when theta is read.
void fit_residuals(Fit *fit, const Rows *rows, const double *theta, size_t first);
