// How lagloop 0.2.0 read a trace, faults and all. The runs that it stored go on with this, so what
// it takes from a file must never change.
#include "data/cell.h"
#include "data/layout.h"
#include "trace/playback.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define OTHER_UNITS                                                                                \
    "s", "sec", "secs", "seconds", "us", "µs", "μs", "usec", "usecs", "micros", "microseconds",    \
        "ns", "nsec", "nanos", "nanoseconds"

typedef enum { LINE_SKIPPED, LINE_TIME, LINE_BAD } LineKind;

typedef struct Context Context;
typedef LineKind LineReader(const char *line, const Context *context, double *milliseconds);

struct Context {
    const char *rtt_key;
    LineReader *read_line;
    bool is_at_top, is_last_line;
    Nanoseconds *times;
    size_t count, capacity;
};

// "time=12.3 ms" or "time<1ms", in any language. Ping's closing lines put a space after the sign.
static LineKind read_ping_line(const char *line, const Context *context, double *milliseconds) {
    (void)context;
    if (strstr(line, "(DUP!)"))
        return LINE_SKIPPED;
    for (const char *sign = strpbrk(line, "=<"); sign; sign = strpbrk(sign + 1, "=<")) {
        const char *after = sign + 1;
        if (!isdigit((unsigned char)*after) || !text_take_number(&after, milliseconds))
            continue;
        if (strncasecmp(after + (*after == ' '), "ms", 2) == 0) {
            *milliseconds /= *sign == '<' ? 2 : 1;
            return LINE_TIME;
        }
        if (after[0] == ',' && isdigit((unsigned char)after[1]))
            return LINE_BAD;
    }
    return LINE_SKIPPED;
}

static LineKind read_telemetry_line(const char *line, const Context *context,
                                    double *milliseconds) {
    json_t *record = json_loads(line, 0, NULL);
    if (!record) // a killed run leaves its last line torn
        return context->is_last_line ? LINE_SKIPPED : LINE_BAD;
    *milliseconds = 1e3 * value_to_number(json_object_get(record, context->rtt_key));
    json_decref(record);
    return isnan(*milliseconds) ? LINE_SKIPPED : LINE_TIME;
}

static const char BREAKS[] = " \t_-()[]/,;\"";

// Words shorter than `shortest_folded` must match in letter case too.
static bool finds_word(const char *text, const char *const words[], size_t shortest_folded) {
    for (size_t length; *text; text += length + strspn(text + length, BREAKS)) {
        length = strcspn(text, BREAKS);
        for (const char *const *word = words; *word; word++)
            if (strlen(*word) == length &&
                (length < shortest_folded ? strncmp : strncasecmp)(text, *word, length) == 0)
                return true;
    }
    return false;
}

static bool has_word(const char *text, const char *const words[]) {
    return finds_word(text, words, 0);
}

static bool names_round_trip(const char *name) {
    return has_word(name, NAMES("rtt", "latency", "delay", "roundtrip")) ||
           (has_word(name, NAMES("round")) && has_word(name, NAMES("trip"))) ||
           strcasecmp(name, "ms") == 0;
}

// "US" is a unit in "RTT (US)", and a place in any longer title.
static bool names_other_unit(const char *line) {
    const char *rest = line;
    for (int word = 0; word < 2; word++) {
        rest += strcspn(rest, BREAKS);
        rest += strspn(rest, BREAKS);
    }
    return finds_word(line, NAMES(OTHER_UNITS), !*rest && names_round_trip(line) ? 0 : sizeof "us");
}

// A title or a header, unless it names another unit, or may be a first number gone wrong.
static bool is_heading(const char *line) {
    const char *last_word = strrchr(line, ' '), *const WIDE_FORMS = "\xef\xbc";
    double number;
    return !(last_word && text_take_number(&last_word, &number) && !*last_word) &&
           strncmp(line, WIDE_FORMS, 2) != 0 && !names_other_unit(line) &&
           !finds_word(line, NAMES("nan", "NA", "inf"), sizeof "NA");
}

// Spreadsheets add quotes and empty cells.
static LineKind read_plain_line(const char *line, const Context *context, double *milliseconds) {
    const char *const PADDING = "\"',; \t";
    const char *after = line + strspn(line, "\"' \t");
    Nanoseconds duration;
    if (*after == '#' || !after[strspn(after, PADDING)])
        return LINE_SKIPPED;
    if (text_take_duration(&after, &duration))
        *milliseconds = (double)duration / 1e6;
    else if (!text_take_number(&after, milliseconds))
        return context->is_at_top && !strchr(PADDING, *after) && is_heading(line) ? LINE_SKIPPED
                                                                                  : LINE_BAD;
    after += strspn(after, PADDING);
    return !*after || *after == '#' ? LINE_TIME : LINE_BAD;
}

static LineReader *reader_for(const char *text) {
    double ignored;
    if (text[strspn(text, " \t\r\n")] == '{')
        return read_telemetry_line;
    bool has_reply = strstr(text, "(DUP!)") || read_ping_line(text, NULL, &ignored) != LINE_SKIPPED;
    return has_reply ? read_ping_line : read_plain_line;
}

static bool take_line(Context *context, const char *line, Failure *failure) {
    double milliseconds = 0;
    LineKind kind = *line ? context->read_line(line, context, &milliseconds) : LINE_SKIPPED;
    if (kind == LINE_BAD || milliseconds < 0 || milliseconds > LONGEST_IN_TRACE / 1e6)
        return refuse(failure,
                      "\"%.60s\" is not a round trip: give milliseconds from 0 to 3600000, with a "
                      "decimal point, "
                      "one a line or in a table's one column called rtt (# starts a comment)",
                      line);
    if (kind == LINE_SKIPPED)
        return true;
    if (context->count == context->capacity) {
        context->capacity = 2 * context->capacity + 1024;
        context->times = memory_resize(context->times, context->capacity, sizeof *context->times);
    }
    context->times[context->count++] = llround(milliseconds * 1e6);
    return true;
}

static bool take_lines(Context *context, const char *text, Failure *failure) {
    char *line = NULL;
    bool ok = true;
    for (size_t number = 1; ok && *text; number++) {
        size_t length = text_line_length(text);
        line = memcpy(memory_resize(line, length + 1, 1), text, length);
        line[length] = '\0';
        text += length;
        context->is_at_top = !context->count;
        context->is_last_line = !*text;
        ok = take_line(context, text_trim(line), failure) ||
             failure_wrap(failure, "line %zu", number);
    }
    free(line);
    return ok;
}

typedef struct {
    Context *context;
    Layout layout;
    size_t column, header_width;
} Table;

static bool is_index(const Layout *layout, size_t column) {
    const char *const *INDEX_NAMES = NAMES("index", "seq", "sample", "n", "date", "timestamp");
    return layout->kinds[column] == COLUMN_ROW_LABELS ||
           text_find(layout->names[column], INDEX_NAMES) >= 0;
}

// The one column that is named as a round trip, or else a time beside an index. Where spaces part
// the cells, a title could pass for a header.
static bool choose_column(Table *table) {
    const Layout *layout = &table->layout;
    size_t named = 0, others = 0, indices = 0, other = 0;
    for (size_t i = 0; i < layout->width; i++) {
        if (names_round_trip(layout->names[i])) {
            named++;
            table->column = i;
        } else if (is_index(layout, i)) {
            indices++;
        } else if (layout->kinds[i] != COLUMN_PADDING) {
            others++;
            other = i;
        }
    }
    if (!named)
        table->column = other;
    return layout->dialect.delimiter != ' ' &&
           (named ? named == 1
                  : indices && others == 1 &&
                        has_word(layout->names[other], NAMES("time", "value", "ping", "ms")));
}

static bool take_row(void *taker, const Record *record, Failure *failure) {
    Table *table = taker;
    size_t width = record->count;
    while (!*record->cells[width - 1])
        width--;
    if (record->line < table->layout.first_data_line) {
        table->header_width = max_size(table->header_width, width);
        return true;
    }
    if (record->cells[0][0] == '#')
        return true;
    if (width > table->header_width || record->count <= table->column)
        return refuse(failure,
                      "has %zu cells under a header of %zu: complete or remove the line, and write "
                      "numbers with a decimal point",
                      width, table->header_width);
    char *cell = record->cells[table->column];
    for (char *at = cell; table->layout.decimal == ',' && (at = strpbrk(at, ",.")); at++)
        *at = *at == ',' ? '.' : ',';
    return cell_is_missing(cell, true) || take_line(table->context, cell, failure);
}

// For text that is not a round trip a line. If it is no table of them either, returns `ok`.
static bool take_table(Context *context, char *text, bool ok, Failure *failure) {
    Arena scratch = {0};
    Reading reading = {.text = text, .size = strlen(text), .is_last = true};
    Table table = {.context = context};
    if (layout_find(&scratch, &reading, &(DataRequest){.features = NAMES("rtt")}, &table.layout,
                    &(Failure){0}) &&
        choose_column(&table)) {
        const char *name = table.layout.names[table.column];
        context->count = 0;
        context->is_at_top = false;
        ok = has_word(name, NAMES(OTHER_UNITS))
                 ? refuse(failure, "the column \"%.60s\" names another unit: give milliseconds",
                          name)
                 : records_read(&reading, table.layout.dialect, take_row, &table, failure);
    }
    arena_free(&scratch);
    return ok;
}

bool trace_parse_old(Arena *arena, char *text, const TraceRequest *request, Latency *latency,
                     Failure *failure) {
    Context context = {.rtt_key = arena_print(arena, "%s_rtt", request->evaluator),
                       .read_line = reader_for(text)};
    Failure why;
    bool ok = take_lines(&context, text, &why);
    if (context.read_line == read_plain_line && (!ok || !context.count))
        ok = take_table(&context, text, ok, &why);
    arena_defer(arena, free, context.times);
    if (!ok || !context.count)
        return refuse(failure, "%s",
                      ok ? "holds no round trip for dialect 1: remove `dialect`" : why.message);
    latency->trace = arena_copy(arena, context.times, context.count * sizeof *context.times);
    latency->trace_length = context.count;
    latency->trace_summary = playback_summarise(arena, "dialect 1", context.times, context.count);
    latency->interval = request->interval;
    return true;
}
