// What a sweep's cells are compared on.
#pragma once

#include "json/value.h"

typedef struct {
    Arena *arena;
    const char *lead; // --best-by's figure, or a held-out one once a row has had it; or NULL
    bool wants_highest, is_asked;
    const char *const *rest; // these decide in turn, least first
} Ranking;

// `best_by` is the option's value, or NULL.
Ranking ranking_open(Arena *arena, const json_t *vary, const char *best_by);

// Call it for each row, before the row is compared.
void ranking_meet(Ranking *ranking, const json_t *row);

// The first figure that the row has, or NULL if it cannot be ranked.
const char *ranking_figure(const Ranking *ranking, const json_t *row);

bool ranking_prefers(const Ranking *ranking, const json_t *row, const json_t *other);

// The value at a dotted path, or NULL.
json_t *row_find(const json_t *row, const char *path);

// The number there, or NaN.
double row_number(const json_t *row, const char *path);

// Its standard error, or NaN.
double row_standard_error(const json_t *row, const char *path);
