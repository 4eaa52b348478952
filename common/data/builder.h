// A data set while its file is being read: rows in the file's own units, and the classes so far.
#pragma once

#include "data/dataset.h"

typedef struct {
    Arena *arena;
    const DataRequest *request;
    Encoding encoding;
    json_t *left_out, *passed_over;
    size_t dropped;

    size_t count, room; // rows
    double *targets;
    size_t *starts;
    size_t entries, entry_room;
    double *values;
    uint32_t *indices;

    const char **classes;
    json_t *labels; // each label's class, as it was spelled
} Builder;

// The arena owns the builder and all that it gathers.
Builder *builder_open(Arena *arena, const DataRequest *request, bool is_sparse);

// Makes room for `more` entries after builder->entries, and for their indices if sparse.
void builder_reserve(Builder *builder, size_t more);

// Notes a line that is neither a row nor the header.
void builder_pass_over(Builder *builder, size_t line, const char *reason);

// Ends the row whose entries have been added, with its target's cell. A row with something
// missing is taken out again, and passed over.
bool builder_end_row(Builder *builder, size_t line, const char *target, char decimal,
                     bool is_complete, Failure *failure);

// Puts the classes in order, and scales the features. encoding.feature_count must be set.
bool builder_finish(Builder *builder, Dataset *dataset, Failure *failure);
