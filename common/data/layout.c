#include "data/layout.h"

#include "data/cell.h"

#include <stdlib.h>
#include <string.h>

enum { DELIMITER_SAMPLE = 100, COLUMN_SAMPLE = 2000 }; // in records

// The rarer a character is inside cells, the earlier it stands.
static const char DELIMITERS[] = "\t;|, ";

// Comments can hold stray quotes. The last one stays if it can be a header, as NumPy writes them.
static size_t skip_comments(Reading *reading) {
    size_t skipped = 0;
    for (; reading->text[0] == '#'; skipped++) {
        size_t length = text_line_length(reading->text);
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

static bool has_plain_number(Sample sample) {
    double number;
    for (const Record *record = sample.records; record < sample.records + sample.count; record++)
        for (size_t i = 0; i < record->count; i++)
            if (cell_number(record->cells[i], '.', &number) ||
                cell_number(record->cells[i], ',', &number))
                return true;
    return false;
}

// The first that cuts most rows alike. One that leaves no number to be read comes last.
static char choose_delimiter(const Reading *reading, const DataRequest *request) {
    size_t votes[sizeof DELIMITERS] = {0}, most = 0;
    bool has_numbers[sizeof DELIMITERS] = {0};
    for (size_t i = 0; DELIMITERS[i]; i++) {
        Arena scratch = {0};
        Dialect dialect = {DELIMITERS[i], true, 1};
        Sample sample = records_sample(&scratch, reading, dialect, DELIMITER_SAMPLE);
        common_width(sample, &votes[i]);
        has_numbers[i] = request->has_units || has_plain_number(sample);
        most = max_size(most, votes[i]);
        arena_free(&scratch);
    }
    for (int needs_numbers = 1; needs_numbers >= 0; needs_numbers--)
        for (size_t i = 0; DELIMITERS[i]; i++)
            if (2 * votes[i] > most && has_numbers[i] >= needs_numbers)
                return DELIMITERS[i];
    return ',';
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

// The records at the top of a file: titles, then perhaps a header, and then the first row.
typedef struct {
    const Record *records;
    Census *censuses;
    size_t count; // up to and with the first record that is plainly numbers, if there is one
    size_t width;
} Top;

static bool is_numbers(const Top *top, size_t i) {
    Census census = top->censuses[i];
    return top->records[i].count >= top->width && census.filled > 1 &&
           census.numbers > census.words;
}

static Top find_top(Arena *arena, Sample sample, const Layout *layout) {
    const bool *has_numbers = find_numbers(arena, sample, layout->width);
    Top top = {sample.records, arena_new(arena, Census, sample.count), 0, layout->width};
    do
        top.censuses[top.count] = take_census(&sample.records[top.count], layout, has_numbers);
    while (!is_numbers(&top, top.count++) && top.count < sample.count);
    return top;
}

// The record that names the target, or else the fullest that has words where numbers follow.
static const Record *find_header(const Top *top, const DataRequest *request) {
    const Record *header = NULL;
    for (size_t i = 0, fullest = (top->width - 1) / 2; i < top->count; i++) {
        const Record *record = &top->records[i];
        Census census = top->censuses[i];
        if (names_target(record, request->target))
            return record;
        if (is_numbers(top, i))
            return header || !(request->header == HEADER_PRESENT || counts_up(record)) ? header
                                                                                       : record;
        if (census.words && census.filled > fullest && record->count + 1 >= top->width &&
            record->count > 1) {
            fullest = census.filled;
            header = record;
        }
    }
    return header;
}

// With no header, rows can begin with missing values or, if the user says so, with a bad cell.
static const Record *find_first_row(const Top *top, HeaderChoice choice) {
    size_t i = 0;
    for (; i < top->count && !is_numbers(top, i); i++)
        if (top->records[i].count >= top->width && top->censuses[i].filled > top->width / 2 &&
            (!top->censuses[i].words || choice == HEADER_ABSENT))
            break;
    return top->records + i;
}

// Returns the header or NULL, and drops all above the rows from the sample.
static const Record *take_header(Arena *arena, Sample *sample, const Layout *layout,
                                 const DataRequest *request) {
    Top top = find_top(arena, *sample, layout);
    const Record *header = request->header == HEADER_ABSENT ? NULL : find_header(&top, request);
    const Record *rows = header ? header + 1 : find_first_row(&top, request->header);
    size_t above = (size_t)(rows - sample->records);
    *sample = (Sample){sample->records + above, sample->count - above};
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
           refuse(failure,
                  "has no rows of numbers: give CSV with a target column and features "
                  "(parted by commas, semicolons, tabs, spaces or `delimiter`), or LIBSVM");
}

bool layout_find(Arena *arena, Reading *reading, const DataRequest *request, Layout *layout,
                 Failure *failure) {
    size_t first_line = 1 + skip_comments(reading), votes;
    *layout = (Layout){.dialect = {request->delimiter, true, first_line}};
    if (!request->delimiter)
        layout->dialect.delimiter = choose_delimiter(reading, request);
    Sample sample = records_sample(arena, reading, layout->dialect, COLUMN_SAMPLE);
    layout->width = common_width(sample, &votes);
    const Record *header = layout->width ? take_header(arena, &sample, layout, request) : NULL;
    if (!layout->width || !sample.count)
        return refuse_no_rows(reading, layout->dialect, failure);
    layout->header_line = header ? header->line : 0;
    layout->header_counts = header && *header->cells[0] && counts_up(header);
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
    layout->decimal = request->decimal;
    if (!layout->decimal)
        layout->decimal = choose_decimal(sample, layout);
    return true;
}
