#include "data/scaling.h"

#include <math.h>

// A deviation under this part of the mean is what rounding leaves of a constant.
static const double CONSTANT = 1e-14;

// sums[j] and squares[j] of feature j's distance from origin[j], over all rows.
static void add_up(const Rows *rows, const double *origin, double *restrict sums,
                   double *restrict squares, size_t *stored) {
    size_t features = rows->feature_count;
    for (size_t j = 0; j < features; j++) {
        sums[j] = squares[j] = 0;
        stored[j] = rows->starts ? 0 : rows->count;
    }
    for (size_t row = 0; !rows->starts && row < rows->count; row++)
        for (size_t j = 0; j < features; j++) {
            double gap = rows->values[row * (features + 1) + j] - origin[j];
            sums[j] += gap;
            squares[j] += gap * gap;
        }
    for (size_t at = 0; rows->starts && at < rows->starts[rows->count]; at++) {
        size_t j = rows->indices[at];
        double gap = rows->values[at] - origin[j];
        sums[j] += gap;
        squares[j] += gap * gap;
        stored[j]++;
    }
    for (size_t j = 0; j < features; j++) {
        double zeros = (double)(rows->count - stored[j]);
        sums[j] -= zeros * origin[j];
        squares[j] += zeros * origin[j] * origin[j];
    }
}

void scaling_measure(Arena *arena, const Rows *rows, bool standardize, Encoding *encoding) {
    enum { PASSES = 3 }; // the mean, its rounding error, and the deviation about it
    size_t features = rows->feature_count;
    double *centre = arena_doubles(arena, features), *scale = arena_doubles(arena, features);
    Arena scratch = {0};
    double *sums = arena_doubles(&scratch, features), count = (double)rows->count;
    size_t *stored = arena_new(&scratch, size_t, features);
    for (int pass = 0; standardize && pass < PASSES; pass++) {
        add_up(rows, centre, sums, scale, stored);
        for (size_t j = 0; j < features; j++)
            centre[j] += sums[j] / count;
    }
    for (size_t j = 0; j < features; j++) {
        double deviation = sqrt(scale[j] / count);
        scale[j] = deviation > CONSTANT * fabs(centre[j]) ? deviation : 1;
    }
    arena_free(&scratch);
    encoding->centre = centre;
    encoding->scale = scale;
}

void scaling_apply(Arena *arena, const Encoding *encoding, double *values, Rows *rows) {
    size_t features = rows->feature_count;
    const double *centre = encoding->centre, *scale = encoding->scale;
    if (!rows->starts) {
        for (double *row = values; row < values + rows->count * (features + 1); row += features + 1)
            for (size_t j = 0; j < features; j++)
                row[j] = (row[j] - centre[j]) / scale[j];
        return;
    }
    for (size_t at = 0; at < rows->starts[rows->count]; at++)
        values[at] /= scale[rows->indices[at]];
    double *shift = arena_doubles(arena, features);
    for (size_t j = 0; j < features; j++)
        shift[j] = centre[j] / scale[j];
    rows->shift = shift;
}
