// What a topic finds: claims, and figures of plain x/y series.
#pragma once

#include "reproduce/trial.h"
#include "web/figure.h"

typedef enum { RELATION_WITHIN, RELATION_BELOW, RELATION_ABOVE } Relation;

typedef struct {
    Relation relation;
    double value, tolerance;
} Expectation;

static inline Expectation within(double tolerance, double value) {
    return (Expectation){RELATION_WITHIN, value, tolerance};
}

static inline Expectation below(double value) {
    return (Expectation){RELATION_BELOW, value, 0};
}

static inline Expectation above(double value) {
    return (Expectation){RELATION_ABOVE, value, 0};
}

// The format gives the statement. What could not be measured fails.
PRINTF_LIKE(4)
void claim(Trial *trial, double measured, Expectation expected, const char *format, ...);

// `expected` is JSON.
PRINTF_LIKE(4)
void claim_equal(Trial *trial, json_t *measured, const char *expected, const char *format, ...);

bool claim_holds(const json_t *claim);

// For a person: "0.5 ± 0.05" or "below 1", and "0.49871".
const char *claim_expected(Arena *arena, const json_t *claim);
const char *claim_measured(Arena *arena, const json_t *claim);

// Shows only this part of the axis "x" or "y".
void claim_view(json_t *figure, const char *axis, double from, double to);

// Draws the line y = 0.
void claim_zero_line(json_t *figure);

// Adds a series to a figure from figure_new(trial->findings, …). Unlike a page's, it is plain
// numbers.
void claim_series(json_t *figure, const char *name, SeriesStyle style, const double *x,
                  const double *y, size_t count);
