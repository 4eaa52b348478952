#include "results/sweep_csv.h"

#include "results/csv.h"
#include "results/folder.h"
#include "results/sweep_folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 256 };

// A late row may bring a new column. So rows wait in a temporary file, each with the columns known
// at its time, and are padded when the heading is known.
struct SweepCsv {
    Arena *arena;
    FILE *body;
    json_t *columns;       // the index of each, by name
    const json_t **values; // of the row in hand, by column
    size_t varied;
};

static void close_csv(void *resource) {
    SweepCsv *csv = resource;
    fclose(csv->body);
    json_decref(csv->columns);
    free(csv->values);
}

SweepCsv *sweep_csv_open(Arena *arena, size_t varied, Failure *failure) {
    FILE *body = tmpfile();
    if (!body) {
        fail(failure, "no temporary file for " SWEEP_CSV_FILE ": %s", strerror(errno));
        return NULL;
    }
    SweepCsv *csv = arena_new(arena, SweepCsv, 1);
    *csv = (SweepCsv){.arena = arena, .body = body, .columns = json_object(), .varied = varied};
    arena_defer(arena, close_csv, csv);
    return csv;
}

static size_t column_of(SweepCsv *csv, const char *name) {
    const json_t *known = json_object_get(csv->columns, name);
    if (known)
        return (size_t)json_integer_value(known);
    size_t column = json_object_size(csv->columns);
    json_object_set_new_nocheck(csv->columns, name, json_integer((json_int_t)column));
    csv->values = memory_resize(csv->values, column + 1, sizeof(json_t *));
    csv->values[column] = NULL;
    return column;
}

// `name` has room for LONGEST_NAME bytes, and RESULT_PREFIX lies just before it.
// NOLINTNEXTLINE(misc-no-recursion): jansson limits the depth
static void place_result(SweepCsv *csv, char *name, size_t at, const char *key, json_t *value) {
    size_t end = at + strlen(key);
    if (end + 1 >= LONGEST_NAME)
        return;
    memcpy(name + at, key, end - at + 1);
    if (!json_is_object(value)) {
        size_t column = column_of(csv, name);
        if (column <= csv->varied)
            column = column_of(csv, name - strlen(RESULT_PREFIX));
        csv->values[column] = value;
        return;
    }
    name[end] = '.';
    json_t *inner;
    json_object_foreach(value, key, inner)
        place_result(csv, name, end + 1, key, inner);
}

static void print_value(FILE *stream, const json_t *value) {
    if (json_is_number(value)) {
        csv_print_number(stream, json_number_value(value));
    } else if (json_is_boolean(value)) {
        fputs(json_is_true(value) ? "true" : "false", stream);
    } else if (json_is_string(value)) {
        csv_print_text(stream, json_string_value(value));
    } else if (value && !json_is_null(value)) {
        Arena arena = {0};
        csv_print_text(stream, value_print(&arena, value));
        arena_free(&arena);
    }
}

void sweep_csv_add(SweepCsv *csv, json_t *row) {
    char name[sizeof RESULT_PREFIX + LONGEST_NAME] = RESULT_PREFIX;
    const char *key;
    json_t *value;
    size_t place = 0;
    json_object_foreach(row, key, value) {
        if (strcmp(key, "headline") == 0) // its lines would split the row, and repeat its figures
            continue;
        if (place++ > csv->varied) {
            place_result(csv, name + strlen(RESULT_PREFIX), 0, key, value);
        } else {
            size_t column = column_of(csv, key);
            csv->values[column] = value;
        }
    }
    size_t count = json_object_size(csv->columns);
    fwrite(&count, sizeof count, 1, csv->body);
    for (size_t column = 0; column < count; column++) {
        print_value(csv->body, csv->values[column]);
        fputc(column + 1 < count ? ',' : '\0', csv->body);
        csv->values[column] = NULL;
    }
}

static void print_heading(const SweepCsv *csv, FILE *stream) {
    const char *name;
    json_t *column;
    json_object_foreach(csv->columns, name, column) {
        if (json_integer_value(column) > 0)
            fputc(',', stream);
        csv_print_text(stream, name);
    }
    fputc('\n', stream);
}

static void print_body(const SweepCsv *csv, FILE *stream) {
    char *line = NULL;
    size_t capacity = 0, count;
    while (fread(&count, sizeof count, 1, csv->body) == 1 &&
           getdelim(&line, &capacity, '\0', csv->body) > 0) {
        fputs(line, stream);
        for (; count < json_object_size(csv->columns); count++)
            fputc(',', stream);
        fputc('\n', stream);
    }
    free(line);
}

bool sweep_csv_write(SweepCsv *csv, const char *folder, Failure *failure) {
    if (fseek(csv->body, 0, SEEK_SET) != 0 || ferror(csv->body))
        return fail(failure,
                    "the temporary file for " SWEEP_CSV_FILE ": %s: make room in " P_tmpdir,
                    strerror(errno));
    Draft draft;
    if (!draft_open(csv->arena, folder, SWEEP_CSV_FILE, &draft, failure))
        return false;
    print_heading(csv, draft.stream);
    print_body(csv, draft.stream);
    return draft_publish(&draft, failure);
}
