#include "results/lines.h"

#include "scenario/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 1 << 16, LONGEST_LINE = 16 << 20, LONGEST_START_RECORD = 1 << 30 };

static void close_lines(void *resource) {
    Lines *lines = resource;
    fclose(lines->stream);
    free(lines->text);
}

Lines *lines_open(Arena *arena, const char *folder, const char *name, const char *remedy,
                  Failure *failure) {
    Lines *lines = arena_new(arena, Lines, 1);
    lines->path = arena_print(arena, "%s/%s", folder, name);
    lines->stream = fopen(lines->path, "rbe");
    if (!lines->stream) {
        refuse(failure, "%s: %s: %s", lines->path, strerror(errno), remedy);
        return NULL;
    }
    lines->text = memory_resize(NULL, lines->capacity = FIRST_CAPACITY, 1);
    arena_defer(arena, close_lines, lines);
    return lines;
}

bool lines_refuse(const Lines *lines, const char *fault, Failure *failure) {
    return refuse(failure, "%s: line %zu: %s: restore the file as lagloop wrote it", lines->path,
                  lines->number, fault);
}

// A start record holds the scenario, with its matrices.
static size_t longest_line(const Lines *lines) {
    return lines->number == 1 && strstr(lines->text, "\"start\"") ? LONGEST_START_RECORD
                                                                  : LONGEST_LINE;
}

// getline, with a limit. A line may hold zero bytes, so a mark shows whether it filled the buffer.
static bool read_line(Lines *lines, Failure *failure) {
    for (size_t length = 0;;) {
        char *mark = memset(lines->text + lines->capacity - 1, '\n', 1);
        if (!fgets(lines->text + length, (int)(lines->capacity - length), lines->stream))
            return ferror(lines->stream) ? fail(failure, "%s: %s", lines->path, strerror(errno))
                                         : length > 0;
        lines->number += !length;
        if (*mark || mark[-1] == '\n')
            return true;
        if (lines->capacity >= longest_line(lines))
            return lines_refuse(lines, "is far too long", failure);
        length = lines->capacity - 1;
        lines->text = memory_resize(lines->text, lines->capacity *= 2, 1);
    }
}

char *lines_next(Lines *lines, Failure *failure) {
    failure->status = STATUS_DONE;
    while (read_line(lines, failure)) {
        char *text = file_text((File){lines->text, strlen(lines->text)}, failure);
        if (!text || !*text || text[strspn(text, " \t\r\n")])
            return text;
    }
    return NULL;
}
