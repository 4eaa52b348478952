// Deals rows among the copies of an evaluator. No chance enters, so every process deals alike.
#pragma once

#include "data/dataset.h"

typedef enum {
    SPLIT_EVEN,     // in turn, like cards
    SPLIT_BY_LABEL, // sorted by target, and then cut
} Split;
#define SPLIT_NAMES NAMES("even", "by_label")

// A hand for each copy. The first rows.count % copies of them have one row more than the rest.
Rows *split_deal(Arena *arena, const Rows *rows, Split split, size_t copies);

// How many classes occur among rows whose targets are classes.
size_t split_count_classes(const Rows *rows);
