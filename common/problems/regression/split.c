#include "regression/split.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    double key;
    size_t row;
} Card;

// Ties keep the file's order, whatever qsort does with equals.
static int compare_cards(const void *left, const void *right) {
    const Card *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->row > b->row) - (a->row < b->row);
}

static void reorder_dense(Arena *arena, const Rows *rows, const Card *cards, Rows *out) {
    size_t width = rows->feature_count + 1;
    double *values = arena_doubles(arena, rows->count * width + ROW_OVERHANG);
    for (size_t i = 0; i < rows->count; i++)
        memcpy(values + i * width, rows->values + cards[i].row * width, width * sizeof *values);
    out->values = values;
}

static void reorder_sparse(Arena *arena, const Rows *rows, const Card *cards, Rows *out) {
    size_t entries = rows->starts[rows->count] - rows->starts[0];
    size_t *starts = arena_new(arena, size_t, rows->count + 1);
    double *values = arena_doubles(arena, entries);
    uint32_t *indices = arena_new(arena, uint32_t, entries);
    for (size_t i = 0; i < rows->count; i++) {
        const size_t *ends = rows->starts + cards[i].row;
        starts[i + 1] = starts[i];
        for (size_t at = ends[0]; at < ends[1]; at++) {
            values[starts[i + 1]] = rows->values[at];
            indices[starts[i + 1]++] = rows->indices[at];
        }
    }
    out->starts = starts;
    out->values = values;
    out->indices = indices;
}

Rows *split_deal(Arena *arena, const Rows *rows, Split split, size_t copies) {
    Arena scratch = {0};
    Card *cards = arena_new(&scratch, Card, rows->count);
    for (size_t row = 0; row < rows->count; row++)
        cards[row] = (Card){split == SPLIT_EVEN ? (double)(row % copies) : rows->targets[row], row};
    qsort(cards, rows->count, sizeof *cards, compare_cards);
    Rows sorted = *rows;
    double *targets = arena_doubles(arena, rows->count);
    for (size_t i = 0; i < rows->count; i++)
        targets[i] = rows->targets[cards[i].row];
    sorted.targets = targets;
    (rows->starts ? reorder_sparse : reorder_dense)(arena, rows, cards, &sorted);
    arena_free(&scratch);

    Rows *hands = arena_new(arena, Rows, copies);
    for (size_t copy = 0, first = 0; copy < copies; first += hands[copy++].count)
        hands[copy] =
            rows_slice(sorted, first, rows->count / copies + (copy < rows->count % copies));
    return hands;
}

size_t split_count_classes(const Rows *rows) {
    bool is_seen[MAX_CLASSES] = {0};
    size_t count = 0;
    for (size_t row = 0; row < rows->count; row++) {
        count += !is_seen[(size_t)rows->targets[row]];
        is_seen[(size_t)rows->targets[row]] = true;
    }
    return count;
}
