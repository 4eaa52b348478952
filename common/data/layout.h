// How a CSV file is laid out, as far as its first rows tell.
#pragma once

#include "data/dataset.h"
#include "data/records.h"

typedef enum {
    COLUMN_EMPTY,
    COLUMN_PADDING, // empty, and with no name
    COLUMN_TEXT,
    COLUMN_NUMERIC,
    COLUMN_ROW_LABELS, // a first column with no name, as pandas and R write
} ColumnKind;

typedef struct {
    Dialect dialect;
    char decimal; // '.' or ',', or 0 if the file could mean either
    size_t width;
    const char **names; // [width], then NULL; column1, column2, ... where the file has none
    ColumnKind *kinds;
    size_t header_line; // or 0
    bool header_counts; // it is 0, 1, 2, ..., and so could as well be a row
    size_t first_data_line;
} Layout;

static inline bool layout_is_blank(const Layout *layout, size_t column) {
    return layout->kinds[column] == COLUMN_EMPTY || layout->kinds[column] == COLUMN_PADDING;
}

// Moves on past the comments at its top.
bool layout_find(Arena *arena, Reading *reading, const DataRequest *request, Layout *layout,
                 Failure *failure);
