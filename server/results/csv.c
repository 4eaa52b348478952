#include "results/csv.h"

#include "base/text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void csv_print_number(FILE *stream, double number) {
    char text[32];
    if (!isfinite(number))
        return;
    strfromd(text, sizeof text, "%.15g", number);
    if (strtod(text, NULL) != number)
        strfromd(text, sizeof text, "%.17g", number);
    fputs(text, stream);
}

void csv_print_numbers(FILE *stream, const double *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        csv_print_number(stream, numbers[i]);
        fputc(i + 1 < count ? ',' : '\n', stream);
    }
}

void csv_print_text(FILE *stream, const char *text) {
    char first = text[strspn(text, " ")];
    fputs(first && strchr("=+-@\t\r\n", first) ? "\"'" : "\"", stream);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    fputc('"', stream);
}

static void close_reader(void *resource) {
    CsvReader *reader = resource;
    fclose(reader->stream);
    free(reader->line);
}

static char *next_line(CsvReader *reader) {
    reader->line_number++;
    bool has_line = getline(&reader->line, &reader->line_capacity, reader->stream) > 0;
    return has_line ? text_trim(reader->line) : NULL;
}

CsvReader *csv_reader_open(Arena *arena, const char *folder, const char *name, Failure *failure) {
    CsvReader *reader = arena_new(arena, CsvReader, 1);
    reader->path = arena_print(arena, "%s/%s", folder, name);
    reader->stream = fopen(reader->path, "rbe");
    if (reader->stream)
        arena_defer(arena, close_reader, reader);
    const char *line = reader->stream ? next_line(reader) : NULL;
    if (!line) {
        refuse(failure, "%s: %s: restore it, or compute it again", reader->path,
               reader->stream ? "is empty" : strerror(errno));
        return NULL;
    }
    char *heading = arena_print(arena, "%s", line);
    reader->names = arena_new(arena, const char *, strlen(heading) + 2);
    while (heading)
        reader->names[reader->width++] = strsep(&heading, ",");
    reader->cells = arena_doubles(arena, reader->width + 1);
    reader->cells[reader->width] = NAN;
    return reader;
}

const double *csv_reader_cell(const CsvReader *reader, const char *name) {
    int column = text_find(name, reader->names);
    return &reader->cells[column < 0 ? reader->width : (size_t)column];
}

bool csv_reader_next(CsvReader *reader, Failure *failure) {
    failure->status = STATUS_DONE;
    char *at = next_line(reader), *end;
    if (!at)
        return ferror(reader->stream) && fail(failure, "%s: %s", reader->path, strerror(errno));
    for (size_t j = 0; j < reader->width; j++, at = end + 1) {
        double number = strtod(at, &end);
        reader->cells[j] = end > at ? number : NAN;
        if (*end != (j + 1 < reader->width ? ',' : '\0'))
            return refuse(failure,
                          "%s: line %zu: is not %zu numbers: restore it, or compute it again",
                          reader->path, reader->line_number, reader->width);
    }
    return true;
}
