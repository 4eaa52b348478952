#include "data/records.h"

#include "base/numbers.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_RECORD = 64 << 20, PARSED_AT_ONCE = 16 << 10 };

typedef struct {
    struct csv_parser parser;
    Dialect dialect;
    RecordTaker *take;
    void *taker;
    Failure *failure;
    bool ok, is_after_return;
    size_t line;
    char *text; // the record's cells, each ended by a zero byte
    size_t size, room;
    size_t *offsets;
    char **cells;
    size_t count, cell_room;
} Splitter;

static void end_cell(void *bytes, size_t length, void *context) {
    Splitter *splitter = context;
    const char *cell = bytes;
    // libcsv trims only what is not in quotes.
    for (; length && *cell == ' '; length--)
        cell++;
    while (length && cell[length - 1] == ' ')
        length--;
    if (!length && splitter->dialect.delimiter == ' ')
        return;
    if (splitter->size + length + 1 > splitter->room) {
        splitter->room = 2 * (splitter->size + length + 1);
        splitter->text = memory_resize(splitter->text, splitter->room, 1);
    }
    if (splitter->count == splitter->cell_room) {
        splitter->cell_room = 2 * splitter->count + 16;
        splitter->offsets = memory_resize(splitter->offsets, splitter->cell_room, sizeof(size_t));
        splitter->cells = memory_resize(splitter->cells, splitter->cell_room, sizeof(char *));
    }
    splitter->offsets[splitter->count++] = splitter->size;
    if (length)
        memcpy(splitter->text + splitter->size, cell, length);
    splitter->size += length;
    splitter->text[splitter->size++] = '\0';
}

static void hand_over(Splitter *splitter) {
    for (size_t i = 0; i < splitter->count; i++)
        splitter->cells[i] = splitter->text + splitter->offsets[i];
    Record record = {splitter->cells, splitter->count, splitter->line};
    splitter->ok = splitter->take(splitter->taker, &record, splitter->failure) ||
                   failure_wrap(splitter->failure, "line %zu", splitter->line);
    const char *end = splitter->text + splitter->size;
    for (const char *at = splitter->text; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        splitter->line++; // a line break inside quotes
}

// libcsv reports both characters of a CRLF.
static void end_record(int terminator, void *context) {
    Splitter *splitter = context;
    if (splitter->ok && splitter->size > splitter->count)
        hand_over(splitter);
    splitter->line += !(terminator == '\n' && splitter->is_after_return && !splitter->count);
    splitter->is_after_return = terminator == '\r';
    splitter->size = splitter->count = 0;
}

static void open_splitter(Splitter *splitter, Dialect dialect, RecordTaker *take, void *taker,
                          Failure *failure) {
    *splitter = (Splitter){.dialect = dialect,
                           .take = take,
                           .taker = taker,
                           .failure = failure,
                           .ok = true,
                           .line = dialect.first_line};
    csv_init(&splitter->parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&splitter->parser, (unsigned char)dialect.delimiter);
    csv_set_quote(&splitter->parser, dialect.has_quotes ? '"' : '\0');
    csv_set_blk_size(&splitter->parser, 4 * PARSED_AT_ONCE);
}

static void close_splitter(Splitter *splitter) {
    csv_free(&splitter->parser);
    free(splitter->text);
    free(splitter->offsets);
    free(splitter->cells);
}

static void stop(Splitter *splitter, const char *cause) {
    splitter->ok = splitter->ok && refuse(splitter->failure, "line %zu: %s", splitter->line, cause);
}

static void split_part(Splitter *splitter, const char *text, size_t size) {
    char spaced[PARSED_AT_ONCE] = {0};
    if (splitter->dialect.delimiter == ' ') {
        for (size_t i = 0; i < size; i++)
            spaced[i] = (char)(text[i] == '\t' ? ' ' : text[i]);
        text = spaced;
    }
    if (csv_parse(&splitter->parser, text, size, end_cell, end_record, splitter) < size)
        stop(splitter, "a quote is out of place: put quotes round a whole cell, and double any "
                       "quote inside it");
    if (splitter->size + csv_get_buffer_size(&splitter->parser) > LONGEST_RECORD)
        stop(splitter, "the row is over the limit of 64 MiB: check for a quote that is not closed");
}

static void split(Splitter *splitter, const Reading *reading) {
    for (size_t at = 0; splitter->ok && at < reading->size; at += PARSED_AT_ONCE)
        split_part(splitter, reading->text + at, min_size(reading->size - at, PARSED_AT_ONCE));
    if (splitter->ok && reading->is_last &&
        csv_fini(&splitter->parser, end_cell, end_record, splitter) != 0)
        stop(splitter, "a quote opens here and is never closed: close it");
}

bool records_read(Reading *reading, Dialect dialect, RecordTaker *take, void *taker,
                  Failure *failure) {
    Splitter splitter;
    open_splitter(&splitter, dialect, take, taker, failure);
    for (split(&splitter, reading); splitter.ok && !reading->is_last; split(&splitter, reading))
        splitter.ok = reading_advance(reading, failure);
    close_splitter(&splitter);
    return splitter.ok;
}

typedef struct {
    Arena *arena;
    Sample sample;
    size_t most;
} Sampler;

static bool copy_record(void *taker, const Record *record, Failure *failure) {
    Sampler *sampler = taker;
    const char *first = record->cells[0], *last = record->cells[record->count - 1];
    char *text = arena_copy(sampler->arena, first, (size_t)(last - first) + strlen(last) + 1);
    char **cells = arena_new(sampler->arena, char *, record->count);
    for (size_t i = 0; i < record->count; i++)
        cells[i] = text + (record->cells[i] - first);
    sampler->sample.records[sampler->sample.count++] = (Record){cells, record->count, record->line};
    return sampler->sample.count < sampler->most || fail(failure, "the sample is full");
}

Sample records_sample(Arena *arena, const Reading *reading, Dialect dialect, size_t most) {
    Sampler sampler = {arena, {arena_new(arena, Record, most), 0}, most};
    Failure ignored; // reading the whole file meets it again
    Splitter splitter;
    open_splitter(&splitter, dialect, copy_record, &sampler, &ignored);
    split(&splitter, reading);
    close_splitter(&splitter);
    return sampler.sample;
}
