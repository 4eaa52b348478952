// One copy's replies in a tangent system: Jacobian * error, and the noise that the loop has.
//
// The problem's own noise shows as the difference of two evaluators on the same random numbers: one
// at the equilibrium, and one a nudge from it along the error.
#pragma once

#include "stability/tangent_loop.h"

// The error of each lane at one request, which all the copies answer.
typedef struct {
    size_t dimension, lanes;
    const double *error;
    double *norms;                 // [lanes]: of the error, squared
    double nudge;                  // 0 if no copy needs one
    double *centre, *point, *work; // [dimension][lanes]
    double *scales, *rescales;     // from the error to the nudge, and how that last changed
} TangentRequest;

TangentRequest tangent_request_open(Arena *arena, const TangentLoop *loop, size_t lanes);
void tangent_request_set(TangentRequest *request, const double *error);

typedef struct {
    Matrix jacobian;
    const double *offset; // [dimension][lanes], or NULL
    bool is_forced;
    int64_t first_request;
    Evaluator *still, *nudged; // or NULL
    NoiseSource added;         // with a size of 0 for none
    bool follows_theta;        // relative noise grows with theta, and not with the error
    Matrix sensitivity;        // a square root of it
    double *before;            // the three states before the last request, if it may be taken back
} TangentReply;

TangentReply tangent_reply_open(Arena *arena, const TangentLoop *loop, const LinearGroup *group,
                                size_t copy, Paths paths, int64_t first_request);

// reply is [dimension][lanes].
void tangent_reply_answer(TangentReply *source, const TangentRequest *request, int64_t k,
                          double *reply);

// Lets tangent_reply_take_back be called, if that would change anything.
void tangent_reply_keep_states(Arena *arena, TangentReply *source, size_t lanes);

// Undoes what the last request did to a lane's state, since it was not evaluated after all.
void tangent_reply_take_back(const TangentReply *source, size_t lanes, size_t lane);

void tangent_reply_copy_lane(const TangentReply *source, size_t lanes, size_t from, size_t to);
