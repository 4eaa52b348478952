#include "data/layout.h"

#include "data/cell.h"

#include <stdlib.h>
#include <string.h>

enum { DELIMITER_SAMPLE = 100, COLUMN_SAMPLE = 2000 }; // in records

// The rarer a character is inside cells, the earlier it stands.
static const char DELIMITERS[] = "\t;|, ";

static size_t line_length(const char *text) {
    size_t length = strcspn(text, "\r\n");
    return length + (text[length] != '\0') + (text[length] == '\r' && text[length + 1] == '\n');
}

// Comments can hold stray quotes. The last one stays if it can be a header, as NumPy writes them.
static size_t skip_comments(Reading *reading) {
    size_t skipped = 0;
    for (; reading->text[0] == '#'; skipped++) {
        size_t length = line_length(reading->text);
        if (reading->text[length] != '#' && !memchr(reading->text, '"', length))
            break;
        reading->text += length;
        reading->size -= length;
    }
    return skipped;
}

// The commonest width above 1 among the first records, and how many have it.
static size_t common_width(Sample sample, size_t *votes) {
    size_t width = 0, count = min_size(sample.count, DELIMITER_SAMPLE);
    *votes = 0;
    for (size_t i = 0; i < count; i++) {
        size_t alike = 0;
        for (size_t j = 0; j < count; j++)
            alike += sample.records[j].count == sample.records[i].count;
        if (sample.records[i].count > 1 && alike > *votes) {
            *votes = alike;
            width = sample.records[i].count;
        }
    }
    return width;
}

static char choose_delimiter(const Reading *reading) {
    size_t votes[sizeof DELIMITERS] = {0}, most = 0, chosen = 0;
    for (size_t i = 0; DELIMITERS[i]; i++) {
        Arena scratch = {0};
        Dialect dialect = {DELIMITERS[i], true, 1};
        common_width(records_sample(&scratch, reading, dialect, DELIMITER_SAMPLE), &votes[i]);
        most = max_size(most, votes[i]);
        arena_free(&scratch);
    }
    while (2 * votes[chosen] <= most && most)
        chosen++;
    return most ? DELIMITERS[chosen] : ',';
}

static const char *cell_at(const Record *record, size_t column) {
    return column < record->count ? record->cells[column] : "";
}

// By the majority, so that one bad cell is an error on its line and never costs the column.
static void judge_columns(Sample sample, Layout *layout) {
    for (size_t column = 0; column < layout->width; column++) {
        size_t numbers = 0, words = 0;
        for (size_t i = 0; i < sample.count; i++) {
            const char *cell = cell_at(&sample.records[i], column);
            if (sample.records[i].count >= layout->width && !cell_is_missing(cell, true))
                ++*(cell_looks_numeric(cell) ? &numbers : &words);
        }
        layout->kinds[column] = words > numbers ? COLUMN_TEXT
                                : numbers       ? COLUMN_NUMERIC
                                                : COLUMN_EMPTY;
    }
}

typedef struct {
    size_t filled;         // cells that are not empty
    size_t numbers, words; // in the columns that hold numbers further down
} Census;

static Census take_census(const Record *record, const Layout *layout, const bool *has_numbers) {
    Census census = {0};
    for (size_t column = 0; column < layout->width; column++) {
        const char *cell = cell_at(record, column);
        census.filled += *cell != '\0';
        if (has_numbers[column] && !cell_is_missing(cell, true))
            ++*(cell_looks_numeric(cell) ? &census.numbers : &census.words);
    }
    return census;
}

// pandas names columns 0, 1, 2, ... when it has nothing better.
static bool counts_up(const Record *record) {
    size_t first = !*record->cells[0];
    double number;
    for (size_t i = first; i < record->count; i++)
        if (!cell_number(record->cells[i], 0, &number) || number != (double)(i - first))
            return false;
    return record->count - first >= 3;
}

static bool names_target(const Record *record, const char *target) {
    for (size_t i = 0; target && !cell_looks_numeric(target) && i < record->count; i++)
        if (record->count > 1 && strcasecmp(record->cells[i], target) == 0)
            return true;
    return false;
}

static bool *find_numbers(Arena *arena, Sample sample, size_t width) {
    bool *has_numbers = arena_new(arena, bool, width);
    for (size_t i = sample.count / 2; i < sample.count; i++)
        for (size_t column = 0; column < width; column++)
            has_numbers[column] =
                has_numbers[column] || cell_looks_numeric(cell_at(&sample.records[i], column));
    return has_numbers;
}

// Titles come first, then perhaps a header, then rows. The header is the fullest record of words
// above the first record of numbers. Returns it or NULL, and drops all above the rows.
static const Record *take_header(Arena *arena, Sample *sample, const Layout *layout,
                                 const DataRequest *request) {
    const bool *has_numbers = find_numbers(arena, *sample, layout->width);
    const Record *header = NULL, *record = sample->records, *end = record + sample->count;
    const Record *first_row = NULL;
    size_t fullest = (layout->width - 1) / 2;
    for (; record < end; record++) {
        Census census = take_census(record, layout, has_numbers);
        bool is_wide = record->count >= layout->width && census.filled > 1;
        bool is_numbers = is_wide && census.numbers > census.words;
        if (request->header != HEADER_ABSENT &&
            (names_target(record, request->target) ||
             (!header && is_numbers && (request->header == HEADER_PRESENT || counts_up(record))))) {
            header = record;
            break;
        }
        if (!first_row && record->count >= layout->width &&
            (is_numbers || !census.words || (request->header == HEADER_ABSENT && is_wide)) &&
            census.filled > layout->width / 2)
            first_row = record;
        if (is_numbers)
            break;
        if (request->header != HEADER_ABSENT && census.words && census.filled > fullest &&
            record->count + 1 >= layout->width && record->count > 1) {
            fullest = census.filled;
            header = record;
        }
    }
    const Record *rows = header ? header + 1 : first_row ? first_row : record;
    *sample = (Sample){(Record *)rows, (size_t)(end - rows)};
    return header;
}

static void name_columns(Arena *arena, const Record *header, Layout *layout) {
    Record names = header ? *header : (Record){0};
    if (names.count && names.cells[0][0] == '#') {
        names.cells[0] += strspn(names.cells[0], "# ");
        size_t alone = !*names.cells[0] && names.count > layout->width;
        names = (Record){names.cells + alone, names.count - alone, names.line};
    }
    // R writes no cell above its row labels. A delimiter at the end of each row is another thing.
    size_t shift = names.count + 1 == layout->width && layout->kinds[names.count] != COLUMN_EMPTY;
    for (size_t column = 0; column < layout->width; column++) {
        const char *name = column < shift ? "" : cell_at(&names, column - shift);
        if (!*name && layout->kinds[column] == COLUMN_EMPTY)
            layout->kinds[column] = COLUMN_PADDING;
        else if (header && column == 0 && (!*name || strcmp(name, "Unnamed: 0") == 0))
            layout->kinds[0] = COLUMN_ROW_LABELS;
        layout->names[column] = *name ? json_string_value(value_owned(arena, value_text(name)))
                                      : arena_print(arena, "column%zu", column + 1);
    }
}

static char choose_decimal(Sample sample, const Layout *layout) {
    static const char MARKS[] = ".,";
    size_t plain[2] = {0}, ambiguous = 0;
    double number;
    for (const Record *record = sample.records; record < sample.records + sample.count; record++)
        for (size_t column = 0; column < layout->width; column++)
            for (size_t i = 0; i < 2 && layout->kinds[column] == COLUMN_NUMERIC; i++) {
                const char *cell = cell_at(record, column);
                if (strchr(cell, MARKS[i]) && cell_number(cell, MARKS[i], &number))
                    ++*(cell_is_ambiguous(cell, MARKS[i]) ? &ambiguous : &plain[i]);
            }
    if (plain[0] || plain[1])
        return MARKS[plain[1] > plain[0]];
    // Semicolons come from countries where 1.234 can be a thousand and more.
    return ambiguous && layout->dialect.delimiter == ';' ? 0 : '.';
}

static bool take_nothing(void *taker, const Record *record, Failure *failure) {
    (void)taker, (void)record, (void)failure;
    return true;
}

// A broken quote near the top also leaves the sample without rows, and is the better message.
static bool refuse_no_rows(Reading *reading, Dialect dialect, Failure *failure) {
    reading->is_last = true;
    return records_read(reading, dialect, take_nothing, NULL, failure) &&
           refuse(failure, "has no rows of numbers: give CSV with a target column and features "
                           "(parted by commas, semicolons, tabs or spaces), or LIBSVM");
}

bool layout_find(Arena *arena, Reading *reading, const DataRequest *request, Layout *layout,
                 Failure *failure) {
    size_t first_line = 1 + skip_comments(reading), votes;
    *layout = (Layout){.dialect = {choose_delimiter(reading), true, first_line}};
    Sample sample = records_sample(arena, reading, layout->dialect, COLUMN_SAMPLE);
    layout->width = common_width(sample, &votes);
    const Record *header = layout->width ? take_header(arena, &sample, layout, request) : NULL;
    if (!layout->width || !sample.count)
        return refuse_no_rows(reading, layout->dialect, failure);
    layout->first_data_line = sample.records->line;
    layout->names = arena_new(arena, const char *, layout->width + 1);
    layout->kinds = arena_new(arena, ColumnKind, layout->width);
    judge_columns(sample, layout);
    size_t numeric = 0;
    while (numeric < layout->width && layout->kinds[numeric] != COLUMN_NUMERIC)
        numeric++;
    if (numeric == layout->width && !request->features)
        return refuse_no_rows(reading, layout->dialect, failure);
    name_columns(arena, header, layout);
    layout->decimal = request->decimal ? request->decimal : choose_decimal(sample, layout);
    return true;
}
