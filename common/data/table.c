#include "data/table.h"

#include "data/cell.h"
#include "data/layout.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    Builder *builder;
    Layout layout;
    size_t target;
    size_t *features, feature_count; // columns
    size_t *watched, watched_count;  // columns left out for being empty in the first rows
    size_t least_width;
    size_t summary_line; // of the last row so far, if that looks like a spreadsheet's sum
} Table;

static size_t count_named(const Layout *layout, const char *name,
                          int (*compare)(const char *, const char *), size_t *column) {
    size_t count = 0;
    for (size_t i = 0; i < layout->width; i++)
        if (compare(name, layout->names[i]) == 0 && !count++)
            *column = i;
    return count;
}

static bool find_column(const Table *table, const char *name, size_t *column, Failure *failure) {
    const Layout *layout = &table->layout;
    size_t count = count_named(layout, name, strcmp, column);
    if (!count)
        count = count_named(layout, name, strcasecmp, column);
    if (count)
        return count == 1 ||
               refuse(failure, "%zu columns are called \"%.60s\": rename them", count, name);
    double place;
    if (cell_number(name, 0, &place) && place >= 1 && place <= (double)layout->width &&
        !table->builder->request->encoding) {
        *column = (size_t)place - 1;
        return true;
    }
    enum { MAX_SUGGESTED = 100 };
    if (layout->width > MAX_SUGGESTED)
        return refuse(failure, "has no column \"%.60s\": check the header", name);
    return refuse(failure, "has no column \"%.60s\": %s", name,
                  text_suggest(table->builder->arena, name, layout->names));
}

static bool choose_target(Table *table, const char *name, Failure *failure) {
    if (name)
        return find_column(table, name, &table->target, failure);
    table->target = table->layout.width - 1;
    while (table->target && table->layout.kinds[table->target] == COLUMN_PADDING)
        table->target--;
    return true;
}

static bool choose_features(Table *table, const char *const *names, bool *is_used,
                            Failure *failure) {
    const Layout *layout = &table->layout;
    is_used[table->target] = true;
    for (size_t column; names && *names; names++) {
        if (!find_column(table, *names, &column, failure))
            return false;
        if (is_used[column])
            return refuse(failure, "\"%.60s\" is %s: take it out of `features`", *names,
                          column == table->target ? "the target" : "there twice");
        is_used[table->features[table->feature_count++] = column] = true;
    }
    for (size_t column = 0; !names && column < layout->width; column++) {
        if (!is_used[column] && layout->kinds[column] == COLUMN_NUMERIC)
            is_used[table->features[table->feature_count++] = column] = true;
        else if (!is_used[column] && layout_is_blank(layout, column))
            table->watched[table->watched_count++] = column;
    }
    return table->feature_count || refuse(failure,
                                          "has no numeric column besides the target \"%.60s\": "
                                          "check the file, or set `delimiter`",
                                          layout->names[table->target]);
}

// Evaluators find their columns by these names, so no two may be alike.
static bool record_choice(Table *table, const bool *is_used, Failure *failure) {
    static const char *const REASONS[] = {[COLUMN_EMPTY] = "empty",
                                          [COLUMN_PADDING] = "empty",
                                          [COLUMN_TEXT] = "text",
                                          [COLUMN_NUMERIC] = "not in features",
                                          [COLUMN_ROW_LABELS] = "row labels"};
    const Layout *layout = &table->layout;
    Builder *builder = table->builder;
    json_t *taken = value_owned(builder->arena, json_object());
    for (size_t column = 0; column < layout->width; column++) {
        const char *name = layout->names[column];
        if (is_used[column] && json_object_get(taken, name))
            return refuse(failure, "two columns are called \"%.60s\": rename one", name);
        if (!is_used[column] && json_object_get(builder->left_out, name))
            name = arena_print(builder->arena, "%s, column %zu", name, column + 1);
        json_object_set_new(is_used[column] ? taken : builder->left_out, name,
                            json_string(REASONS[layout->kinds[column]]));
        if (is_used[column] || !layout_is_blank(layout, column))
            table->least_width = column + 1;
    }
    const char **names = arena_new(builder->arena, const char *, table->feature_count + 1);
    for (size_t j = 0; j < table->feature_count; j++)
        names[j] = arena_print(builder->arena, "%s", layout->names[table->features[j]]);
    builder->encoding.features = names;
    builder->encoding.feature_count = table->feature_count;
    builder->encoding.target = arena_print(builder->arena, "%s", layout->names[table->target]);
    return true;
}

static bool refuse_cell(const Table *table, const char *cell, size_t column, Failure *failure) {
    double number;
    const char *remedy = "correct it, write NA if it is missing, or leave the column out of "
                         "`features`";
    if (cell_number(cell, '.', &number) || cell_number(cell, ',', &number))
        remedy = "its mark could be a decimal or a thousands separator: remove thousands "
                 "separators, use one decimal mark, and set `decimal` to \".\" or \",\"";
    else if (*cell == '\'')
        remedy = "single quotes do not enclose a cell: remove them, or use double quotes";
    else if (cell_looks_numeric(cell))
        remedy = "write it with no unit, currency or thousands separator, and within 1e100";
    return refuse(failure, "\"%.40s\" in the column \"%.60s\" is not a plain number: %s", cell,
                  table->layout.names[column], remedy);
}

static bool check_shape(const Table *table, const Record *record, Failure *failure) {
    size_t count = record->count;
    while (count > table->layout.width && !*record->cells[count - 1])
        count--;
    if (count < table->least_width || count > table->layout.width)
        return refuse(failure,
                      "has %zu cells, where other rows have %zu: complete or remove the line, and "
                      "put quotes round any cell that holds the delimiter",
                      count, table->layout.width);
    for (size_t i = 0; i < table->watched_count; i++) {
        size_t column = table->watched[i];
        if (column < count && cell_looks_numeric(record->cells[column]))
            return refuse(failure,
                          "the column \"%.60s\" has its first number only here: list the columns "
                          "to use in `features`",
                          table->layout.names[column]);
    }
    return true;
}

// A cell such as "#12" or "#N/A" can start a row too.
static bool is_comment(const Table *table, const Record *record) {
    const char *first = record->cells[0];
    return first[0] == '#' &&
           (record->count != table->layout.width || !first[1] || first[1] == ' ');
}

static bool is_summary(const Table *table, const Record *record) {
    size_t first = 0;
    while (!*record->cells[first])
        first++;
    const char *label = record->cells[first];
    return first != table->target && isalpha((unsigned char)*label) &&
           text_find(label, NAMES("total", "total:", "totals", "grand total", "sum", "average",
                                  "mean")) >= 0;
}

static bool take_row(void *taker, const Record *record, Failure *failure) {
    Table *table = taker;
    Builder *builder = table->builder;
    if (record->line == table->layout.header_line)
        return true;
    bool is_above = record->line < table->layout.first_data_line;
    if (is_above || is_comment(table, record)) {
        builder_pass_over(builder, record->line,
                          is_above && *record->cells[0] != '#' ? "title" : "comment");
        return true;
    }
    if (!check_shape(table, record, failure))
        return false;
    table->summary_line = is_summary(table, record) ? record->line : 0;
    builder_reserve(builder, table->feature_count + 1);
    double *row = builder->values + builder->entries;
    builder->entries += table->feature_count + 1;
    row[table->feature_count] = 1;
    bool is_complete = true;
    for (size_t j = 0; j < table->feature_count; j++) {
        const char *cell = record->cells[table->features[j]];
        if (cell_number(cell, table->layout.decimal, row + j))
            continue;
        if (!cell_is_missing(cell, true))
            return refuse_cell(table, cell, table->features[j], failure);
        is_complete = false;
    }
    const char *target = record->cells[table->target];
    double number;
    if (!builder->encoding.classes && !cell_number(target, table->layout.decimal, &number) &&
        cell_looks_numeric(target))
        return refuse_cell(table, target, table->target, failure);
    return builder_end_row(builder, record->line, target, table->layout.decimal, is_complete,
                           failure);
}

bool table_read(Arena *scratch, Reading *reading, Builder *builder, Failure *failure) {
    DataRequest request = *builder->request;
    if (request.encoding) {
        request.target = request.encoding->target;
        request.features = request.encoding->features;
        request.has_found_names = true;
    }
    Table table = {.builder = builder};
    if (!layout_find(scratch, reading, &request, &table.layout, failure))
        return false;
    if (table.layout.header_counts && request.header == HEADER_UNSAID && !request.has_found_names)
        return refuse(failure,
                      "line %zu: counts from 0, and could be a header or a row: set `header` to "
                      "true or false",
                      table.layout.header_line);
    for (size_t line = 1; line < table.layout.dialect.first_line; line++)
        builder_pass_over(builder, line, "comment");
    size_t width = table.layout.width;
    table.features = arena_new(scratch, size_t, width);
    table.watched = arena_new(scratch, size_t, width);
    bool *is_used = arena_new(scratch, bool, width);
    return choose_target(&table, request.target, failure) &&
           choose_features(&table, request.features, is_used, failure) &&
           record_choice(&table, is_used, failure) &&
           records_read(reading, table.layout.dialect, take_row, &table, failure) &&
           (!table.summary_line ||
            refuse(failure, "line %zu: the last row is a summary, and no observation: remove it",
                   table.summary_line));
}
