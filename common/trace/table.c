// CSV with a column of round trips, and perhaps columns of times and of sequence numbers.
#include "data/cell.h"
#include "data/layout.h"
#include "trace/clock.h"
#include "trace/column.h"
#include "trace/formats.h"
#include "trace/scan.h"

#include <string.h>

enum { SAMPLED_BYTES = 1 << 20, SAMPLED_ROWS = 100, MAX_COLUMNS = 1000, LISTED_COLUMNS = 12 };
#define NO_COLUMN SIZE_MAX
#define TIME_WORDS "t", "time", "timestamp", "ts", "epoch", "elapsed", "seconds"

typedef enum {
    ROLE_OTHER,
    ROLE_PADDING,
    ROLE_ROUND_TRIP,
    ROLE_VALUE, // a round trip if nothing else is, and another column counts the rows
    ROLE_INDEX,
    ROLE_SEQUENCE,
    ROLE_CLOCK,
} Role;

typedef struct {
    Arena arena;
    Reading reading;
    Layout layout;
    Sample sample;
    Role roles[MAX_COLUMNS];
    size_t counts[ROLE_CLOCK + 1];
    bool has_header;
    size_t header_width;
    size_t rtt, sequence, time; // columns
    Nanoseconds time_unit;      // of a time that is a number, or 0
    double last_time;
    TraceColumn column;
    ProbeLog *log;
} Table;

static bool is_clock(const char *cell) {
    return !isnan(clock_seconds(cell, NAN));
}

static Role role_of(const Layout *layout, size_t column, const Record *row) {
    Heading heading = heading_of(layout->names[column]);
    if (layout->kinds[column] == COLUMN_PADDING)
        return ROLE_PADDING;
    if (column < row->count && is_clock(row->cells[column]))
        return ROLE_CLOCK;
    if (heading_has(&heading, NAMES("seq", "seqno", "sequence")))
        return ROLE_SEQUENCE;
    if (heading_names_round_trip(&heading))
        return ROLE_ROUND_TRIP;
    if (layout->kinds[column] == COLUMN_ROW_LABELS ||
        heading_has(&heading, NAMES("index", "sample", "n", "date", "timestamp", "stamp")))
        return ROLE_INDEX;
    return heading_has(&heading, NAMES("time", "value", "ping")) ? ROLE_VALUE : ROLE_OTHER;
}

static bool names_column(const Layout *layout, size_t column) {
    const char *name = layout->names[column];
    int64_t number;
    return !(scan_word(&name, "column") && scan_count(&name, &number) && !*name);
}

static bool try_layout(Table *table, char *text, DataRequest request) {
    Layout *layout = &table->layout;
    request.features = NAMES("rtt"); // so that no column has to be numeric
    request.has_units = true;
    size_t size = strlen(text);
    char *copy = arena_print(&table->arena, "%.*s", SAMPLED_BYTES, text);
    Reading top = {.text = copy, .size = strlen(copy), .is_last = size <= SAMPLED_BYTES};
    if (!layout_find(&table->arena, &top, &request, layout, &(Failure){0}) ||
        layout->width > MAX_COLUMNS)
        return false;
    table->has_header = false;
    for (size_t i = 0; i < layout->width; i++)
        table->has_header |= names_column(layout, i);
    size_t skipped = (size_t)(top.text - copy);
    table->reading = (Reading){.text = text + skipped, .size = size - skipped, .is_last = true};
    table->sample = records_sample(&table->arena, &top, layout->dialect, SAMPLED_ROWS);
    return true;
}

// A row, though it has a word such as "timeout" where the others have a number.
static bool header_is_row(const Layout *layout) {
    bool has_lost = false;
    for (size_t i = 1; i < layout->width; i++)
        has_lost |= column_says_lost(layout->names[i]);
    return is_clock(layout->names[0]) || (has_lost && cell_looks_numeric(layout->names[0]));
}

// A cell of the first row that is a column's name, or NULL.
static const char *name_in_first_row(const Table *table, const char *asked) {
    const Record *row = table->sample.records, *end = row + table->sample.count;
    while (row < end && row->line < table->layout.first_data_line)
        row++;
    for (size_t i = 0; row < end && table->layout.dialect.delimiter != ' ' && i < row->count; i++) {
        Heading heading = heading_of(row->cells[i]);
        if (asked ? strcasecmp(row->cells[i], asked) == 0 : heading_names_round_trip(&heading))
            return row->cells[i];
    }
    return NULL;
}

// A data file's header is the words above its numbers. Here a row can have a word, and all the
// numbers can have units.
static bool find_layout(Table *table, char *text, const char *asked) {
    if (!try_layout(table, text, (DataRequest){0}))
        return false;
    if (table->has_header)
        return !header_is_row(&table->layout) ||
               try_layout(table, text, (DataRequest){.header = HEADER_ABSENT});
    const char *name = name_in_first_row(table, asked);
    return !name || try_layout(table, text, (DataRequest){.target = name});
}

// The layout passes over first rows that have an empty cell.
static bool is_row(const Table *table, const Record *record) {
    return !scan_is_comment(record->cells[0]) &&
           (record->line >= table->layout.first_data_line ||
            (!table->has_header && record->count >= table->layout.width &&
             is_clock(record->cells[0])));
}

// Whether the text is a table: most rows have all its columns, and two of those are in use.
static bool open_table(Table *table, char *text, const TraceRequest *request) {
    const Layout *layout = &table->layout;
    if (!find_layout(table, text, request->column))
        return false;
    Sample sample = table->sample;
    const Record *first = NULL;
    size_t rows = 0, whole = 0;
    for (const Record *row = sample.records; row < sample.records + sample.count; row++) {
        if (!is_row(table, row))
            continue;
        first = first ? first : row;
        rows++;
        whole += row->count >= layout->width;
    }
    if (2 * whole <= rows || !first)
        return false;
    for (size_t i = 0; i < layout->width; i++)
        table->counts[table->roles[i] = role_of(layout, i, first)]++;
    return layout->width - table->counts[ROLE_PADDING] > 1;
}

static size_t counters(const Table *table) {
    return table->counts[ROLE_INDEX] + table->counts[ROLE_SEQUENCE] + table->counts[ROLE_CLOCK];
}

static bool names_times(const char *name) {
    Heading heading = heading_of(name);
    return heading_has(&heading, NAMES(TIME_WORDS)) &&
           heading_has_only(&heading,
                            NAMES(TIME_WORDS, "stamp", "unix", "utc", "in", "send", "sent"));
}

// Where spaces part the cells, "3 ms" could pass for a row and a title for a header. So a column
// must count the rows or time them, unless the user names one.
static bool is_table(char *text, const TraceRequest *request) {
    Table table = {0};
    bool is = open_table(&table, text, request);
    if (is && table.layout.dialect.delimiter == ' ' && !request->column) {
        size_t numeric = 0;
        for (size_t i = 0; i < table.layout.width; i++)
            numeric += table.layout.kinds[i] == COLUMN_NUMERIC;
        is = table.counts[ROLE_CLOCK] || numeric > 1;
    }
    arena_free(&table.arena);
    return is;
}

static size_t first_with(const Table *table, Role role) {
    for (size_t i = 0; i < table->layout.width; i++)
        if (table->roles[i] == role && i != table->rtt)
            return i;
    return NO_COLUMN;
}

static size_t named_column(const Layout *layout, const char *name) {
    int index = text_find(name, layout->names);
    int64_t number;
    if (index >= 0)
        return (size_t)index;
    return scan_count(&name, &number) && !*name && number >= 1 && (size_t)number <= layout->width
               ? (size_t)number - 1
               : NO_COLUMN;
}

static size_t evident_column(const Table *table) {
    const size_t *counts = table->counts;
    bool has_times = false;
    for (size_t i = 0; i < table->layout.width; i++)
        has_times |= names_times(table->layout.names[i]);
    if (table->layout.dialect.delimiter == ' ' && !counters(table) && !has_times)
        return NO_COLUMN;
    if (counts[ROLE_ROUND_TRIP])
        return counts[ROLE_ROUND_TRIP] == 1 ? first_with(table, ROLE_ROUND_TRIP) : NO_COLUMN;
    if (counts[ROLE_VALUE] == 1 && counters(table))
        return first_with(table, ROLE_VALUE);
    bool is_alone = !table->has_header && counts[ROLE_CLOCK] && counts[ROLE_OTHER] == 1;
    return is_alone ? first_with(table, ROLE_OTHER) : NO_COLUMN;
}

static bool ask_for_column(Table *table, const char *asked, Failure *failure) {
    const Layout *layout = &table->layout;
    const char *choice = arena_print(&table->arena, "a number from 1 to %zu", layout->width);
    for (size_t i = 0; table->has_header && i < min_size(layout->width, LISTED_COLUMNS); i++)
        choice = arena_print(&table->arena, "%s%s \"%.40s\"", choice, i ? "," : ", or one of",
                             layout->names[i]);
    if (asked)
        return refuse(failure, "has no column \"%.60s\": give `column` %s", asked, choice);
    return refuse(failure, "has %s column called rtt: give `column`, which is %s%s",
                  table->counts[ROLE_ROUND_TRIP] > 1 ? "more than one" : "no", choice,
                  layout->width == 2 && layout->dialect.delimiter == ','
                      ? ". If its commas are decimal ones, write a decimal point"
                      : "");
}

static void choose_time_column(Table *table) {
    const Layout *layout = &table->layout;
    table->time = first_with(table, ROLE_CLOCK);
    for (size_t i = 0; table->time == NO_COLUMN && i < layout->width; i++) {
        if (i == table->rtt || layout->kinds[i] != COLUMN_NUMERIC || !names_times(layout->names[i]))
            continue;
        Heading heading = heading_of(layout->names[i]);
        table->time = i;
        table->time_unit = max_i64(heading_unit(&heading), 0);
    }
}

static bool choose_columns(Table *table, Failure *failure) {
    const TraceRequest *request = table->log->request;
    table->rtt = table->sequence = table->time = NO_COLUMN;
    table->rtt =
        request->column ? named_column(&table->layout, request->column) : evident_column(table);
    if (table->rtt == NO_COLUMN)
        return ask_for_column(table, request->column, failure);
    if (!request->is_by_request)
        table->sequence = first_with(table, ROLE_SEQUENCE);
    if (probes_keep_time(table->log))
        choose_time_column(table);
    return column_take_heading(&table->column, table->layout.names[table->rtt], failure);
}

// With no unit a time is in seconds, unless it has the digits of a Unix time in a smaller one.
static double seconds_of(double time, Nanoseconds unit) {
    for (double parts = 1e3; !unit && parts <= 1e9; parts *= 1e3)
        if (time >= 1e9 * parts && time < 1e10 * parts)
            return time / parts;
    return unit ? time * seconds_from(unit) : time;
}

static bool take_time(Table *table, const char *cell, double *time, Failure *failure) {
    double number;
    if (table->roles[table->time] == ROLE_CLOCK)
        *time = clock_seconds(cell, table->last_time);
    else if (cell_number(cell, table->layout.decimal, &number))
        *time = seconds_of(number, table->time_unit);
    table->last_time = *time;
    return !isnan(*time) ||
           refuse(failure,
                  "\"%.60s\" is not a time like those above it: correct or remove the line, or "
                  "give `interval`",
                  cell);
}

static bool take_number(const char *cell, int64_t *number, Failure *failure) {
    double value;
    if (!(cell_number(cell, '.', &value) || cell_number(cell, ',', &value)) || value < 0 ||
        value > 1e15 || value != floor(value))
        return refuse(failure, "\"%.60s\" is not a sequence number: correct or remove the line",
                      cell);
    *number = (int64_t)value;
    return true;
}

static size_t filled_width(const Record *row) {
    size_t width = row->count;
    while (!*row->cells[width - 1])
        width--;
    return width;
}

// A cell more than the header has can be the rest of a number with a decimal comma.
static bool check_row(const Table *table, const Record *row, Failure *failure) {
    size_t width = filled_width(row), wanted = table->layout.width;
    while (table->roles[wanted - 1] == ROLE_PADDING && wanted - 1 > table->rtt)
        wanted--;
    size_t most = table->has_header ? min_size(table->header_width, wanted) : wanted;
    if (width > most || row->count < wanted)
        return refuse(failure,
                      "has %zu cells in a table of %zu: complete or remove the line, and write "
                      "numbers with a decimal point",
                      width > most ? width : row->count, most);
    return text_find(row->cells[0], NAMES("total", "sum", "mean", "average")) < 0 ||
           refuse(failure, "is a %.60s, and not a probe: remove the line", row->cells[0]);
}

static bool take_row(void *taker, const Record *row, Failure *failure) {
    Table *table = taker;
    if (row->line < table->layout.first_data_line)
        table->header_width = max_size(table->header_width, filled_width(row));
    if (!is_row(table, row))
        return true;
    if (!check_row(table, row, failure))
        return false;
    const char *cell = row->cells[table->rtt];
    Probe probe = {.rtt = PROBE_LOST, .time = NAN, .line = (uint32_t)row->line};
    if (!cell_is_missing(cell, true) &&
        !column_take(&table->column, cell, table->layout.decimal, &probe.rtt, failure))
        return false;
    if (table->time != NO_COLUMN &&
        !take_time(table, row->cells[table->time], &probe.time, failure))
        return false;
    if (table->sequence == NO_COLUMN)
        return probes_append(table->log, probe, failure);
    return take_number(row->cells[table->sequence], &probe.number, failure) &&
           probes_note(table->log, probe, failure);
}

// Spreadsheets count days from 1900, and these are those of a month between 2000 and 2100.
static bool check_times(const Table *table, Failure *failure) {
    const ProbeLog *log = table->log;
    if (table->time == NO_COLUMN || table->roles[table->time] == ROLE_CLOCK || table->time_unit ||
        !log->count)
        return true;
    double first = log->probes[0].time, last = log->probes[log->count - 1].time;
    return first < 36526 || first > 73051 || fabs(last - first) > 31 ||
           refuse(failure,
                  "the column \"%.60s\" may be a spreadsheet's days: save it as dates and times, "
                  "end its name with \"(s)\" if it is seconds, or give `interval`",
                  table->layout.names[table->time]);
}

static bool read_table(char *text, ProbeLog *log, Failure *failure) {
    Table table = {.log = log, .last_time = NAN, .column = {log->request, .is_named = true}};
    bool ok = open_table(&table, text, log->request) && choose_columns(&table, failure) &&
              records_read(&table.reading, table.layout.dialect, take_row, &table, failure) &&
              column_check(&table.column, failure) && check_times(&table, failure);
    if (ok && table.time != NO_COLUMN && table.sequence == NO_COLUMN)
        probes_sort_by_time(log);
    arena_free(&table.arena);
    return ok;
}

const TraceFormat TABLE_FORMAT = {"CSV", .has_columns = true, .has_bare_numbers = true,
                                  .recognises = is_table, .read = read_table};
