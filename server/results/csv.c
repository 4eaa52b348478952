#include "results/csv.h"

#include "base/text.h"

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

CsvReader *csv_reader_open(Arena *arena, const char *folder, const char *name, Failure *failure) {
    CsvReader *reader = arena_new(arena, CsvReader, 1);
    reader->lines = lines_open(arena, folder, name, "restore it, or compute it again", failure);
    if (!reader->lines)
        return NULL;
    const char *line = lines_next(reader->lines, failure);
    if (!line) {
        if (failure->status == STATUS_DONE)
            refuse(failure, "%s: is empty: restore it, or compute it again", reader->lines->path);
        return NULL;
    }
    char *heading = text_trim(arena_print(arena, "%s", line));
    // Otherwise no column would be found, and every plot would be empty.
    if (!strchr(heading, ',') || strpbrk(heading, "\" \r")) {
        lines_refuse(reader->lines, "is not plain names between commas", failure);
        return NULL;
    }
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
    char *at = lines_next(reader->lines, failure), *end;
    if (!at)
        return false;
    at = text_trim(at);
    for (size_t j = 0; j < reader->width; j++, at = end + 1) {
        double number = strtod(at, &end);
        reader->cells[j] = end > at ? number : NAN;
        if (*end != (j + 1 < reader->width ? ',' : '\0'))
            return lines_refuse(reader->lines, "is not a number for each column", failure);
    }
    return true;
}
