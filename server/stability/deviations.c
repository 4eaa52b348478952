#include "stability/deviations.h"

#include "analysis/dense.h"

#include <string.h>

static const double MAX_PRODUCTS = 1e9;

static bool is_condensed(size_t count, size_t width) {
    return count > width && (double)count * (double)width * (double)width <= MAX_PRODUCTS;
}

bool deviations_are_affordable(const LinearGroup *group) {
    size_t width = group->gain.size * (group->gain.size + 1);
    return is_condensed(group->count, width) ||
           (double)group->count * (double)(width * sizeof(double)) <= MAX_ANALYSIS_BYTES / 8;
}

// A copy's matrix and then, if `width` has room, its offset.
static void fill(const Linearisation *linearisation, const LinearGroup *copy, size_t width,
                 double *row) {
    Arena scratch = {0};
    size_t size = (size_t)linearisation->size, entries = size * size;
    memcpy(row, linearisation_matrix(&scratch, linearisation, &copy->gain, &copy->jacobian),
           entries * sizeof *row);
    if (width > entries)
        memcpy(row + entries,
               linearisation_reduce(&scratch, linearisation, linearisation_offset(&scratch, copy)),
               size * sizeof *row);
    arena_free(&scratch);
}

const Deviation *deviations_find(Arena *arena, const Linearisation *linearisation,
                                 const LinearGroup *group, bool has_offsets, size_t *count) {
    Arena scratch = {0};
    size_t size = (size_t)linearisation->size, width = size * (size + has_offsets);
    bool condenses = is_condensed(group->count, width);
    double *rows = arena_doubles(arena, (condenses ? width : group->count) * width);
    double *products = arena_doubles(&scratch, condenses ? width * width : 0);
    double *whole = arena_doubles(&scratch, width);
    fill(linearisation, group, width, whole);
    for (size_t i = 0; i < group->count; i++) {
        double *row = condenses ? rows : rows + i * width;
        LinearGroup copy = {
            .gain = group->gain,
            .jacobian = group->jacobians[i],
            .reply =
                has_offsets ? linearisation_copy_reply(&scratch, linearisation, group, i) : NULL};
        fill(linearisation, &copy, width, row);
        for (size_t k = 0; k < width; k++)
            row[k] -= whole[k] / (double)group->count;
        if (condenses)
            dense_add_product((int)width, 1, (int)width, 1, row, row, products);
    }
    *count = condenses ? (size_t)dense_factor_covariance((int)width, products, rows) : group->count;
    arena_free(&scratch);
    Deviation *deviations = arena_new(arena, Deviation, *count);
    for (size_t i = 0; i < *count; i++)
        deviations[i] =
            (Deviation){rows + i * width, has_offsets ? rows + i * width + size * size : NULL};
    return deviations;
}
