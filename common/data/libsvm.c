#include "data/libsvm.h"

#include "data/cell.h"
#include "data/records.h"

#include <stdlib.h>
#include <string.h>

enum { SAMPLED_LINES = 100 };
static const Dialect WORDS = {.delimiter = ' ', .first_line = 1};

typedef struct {
    Builder *builder;
    size_t lowest, highest; // of the indices met
    size_t *last_line;      // where each index was last met
    size_t room;
    bool has_queries;
} Sparse;

// Cuts off the comment, and returns the number of words before it.
static size_t count_words(const Record *record) {
    for (size_t i = 0; i < record->count; i++) {
        char *comment = strchr(record->cells[i], '#');
        if (comment) {
            *comment = '\0';
            return i + (comment > record->cells[i]);
        }
    }
    return record->count;
}

// The VALUE of INDEX:VALUE, or NULL.
static const char *split_entry(const char *word, size_t *index) {
    size_t digits = strspn(word, "0123456789");
    *index = strtoul(word, NULL, 10);
    return digits && word[digits] == ':' ? word + digits + 1 : NULL;
}

bool libsvm_recognise(const Reading *reading) {
    Arena scratch = {0};
    Sample sample = records_sample(&scratch, reading, WORDS, SAMPLED_LINES);
    size_t lines = 0, sparse = 0, index;
    for (const Record *record = sample.records; record < sample.records + sample.count; record++) {
        size_t words = count_words(record), entries = 0;
        for (size_t i = 1; i < words; i++) {
            const char *value = split_entry(record->cells[i], &index);
            entries += value && !strpbrk(value, ":;\"");
        }
        lines += words > 1;
        sparse += entries && 2 * entries >= words - 1 && !strpbrk(record->cells[0], ",;\"") &&
                  cell_looks_numeric(record->cells[0]);
    }
    arena_free(&scratch);
    return 2 * sparse > lines;
}

static bool note_index(Sparse *sparse, size_t index, size_t line, Failure *failure) {
    const Encoding *fixed = sparse->builder->request->encoding;
    size_t low = fixed ? fixed->first_index : 0;
    size_t high = fixed ? low + fixed->feature_count - 1 : MAX_FEATURES - 1;
    if (index < low || index > high)
        return refuse(failure, "the index %zu is not from %zu to %zu, %s", index, low, high,
                      fixed
                          ? "as in the coordinator's problem.data: use files with the same features"
                          : "the limit: number the features without gaps");
    if (index >= sparse->room) {
        size_t room = 2 * index + 1;
        sparse->last_line = memory_resize(sparse->last_line, room, sizeof(size_t));
        memset(sparse->last_line + sparse->room, 0, (room - sparse->room) * sizeof(size_t));
        sparse->room = room;
    }
    if (sparse->last_line[index] == line)
        return refuse(failure, "the index %zu comes twice: keep one", index);
    sparse->last_line[index] = line;
    sparse->lowest = min_size(sparse->lowest, index);
    sparse->highest = max_size(sparse->highest, index);
    return true;
}

static bool take_row(void *taker, const Record *record, Failure *failure) {
    Sparse *sparse = taker;
    Builder *builder = sparse->builder;
    size_t words = count_words(record), index;
    const char *label = record->cells[0];
    double value = 0;
    if (!words) {
        builder_pass_over(builder, record->line, "comment");
        return true;
    }
    if (!cell_number(label, '.', &value) && !cell_is_missing(label, false))
        return refuse(failure,
                      "the label \"%.40s\" is not a number: start each row with its "
                      "label, and each comment with #",
                      label);
    builder_reserve(builder, words);
    bool is_complete = true;
    for (size_t i = 1; i < words; i++) {
        if (strncmp(record->cells[i], "qid:", 4) == 0) {
            sparse->has_queries = true;
            continue;
        }
        const char *text = split_entry(record->cells[i], &index);
        bool is_number = text && cell_number(text, '.', &value);
        if (!is_number && (!text || !*text || !cell_is_missing(text, true)))
            return refuse(failure, "\"%.40s\" is not INDEX:VALUE: write it as in 3:0.25",
                          record->cells[i]);
        if (!note_index(sparse, index, record->line, failure))
            return false;
        is_complete &= is_number;
        builder->indices[builder->entries] = (uint32_t)index;
        builder->values[builder->entries] = value;
        builder->entries += value != 0;
    }
    return builder_end_row(builder, record->line, label, '.', is_complete, failure);
}

bool libsvm_read(Reading *reading, Builder *builder, Failure *failure) {
    const DataRequest *request = builder->request;
    if (!request->encoding && (request->target || request->features))
        return refuse(failure, "is LIBSVM, which has no columns to choose: remove `target` and "
                               "`features`");
    Sparse sparse = {.builder = builder, .lowest = 1, .highest = 1};
    bool ok = records_read(reading, WORDS, take_row, &sparse, failure);
    free(sparse.last_line);
    if (sparse.has_queries)
        json_object_set_new(builder->left_out, "qid", json_string("query"));
    Encoding *encoding = &builder->encoding;
    if (!request->encoding) {
        encoding->first_index = sparse.lowest;
        encoding->feature_count = sparse.highest + 1 - sparse.lowest;
    }
    for (size_t at = 0; at < builder->entries; at++)
        builder->indices[at] -= (uint32_t)encoding->first_index;
    return ok;
}
