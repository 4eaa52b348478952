#include "scenario/trace.h"

#include "scenario/file.h"
#include "scenario/latency.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum { LINE_SKIPPED, LINE_TIME, LINE_BAD } LineKind;

typedef struct {
    const char *rtt_key;
    bool is_last_line;
    size_t count;
} Context;

typedef LineKind LineReader(const char *line, const Context *context, double *milliseconds);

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

// A title or a header, unless it names another unit, or may be a first number gone wrong.
static bool is_heading(const char *line) {
    const char *const BREAKS = " \t_-()[]/,;\"";
    const char *const *MISLEADING = NAMES("s", "sec", "secs", "seconds", "us", "µs", "usec",
                                          "microseconds", "ns", "nan", "NaN", "NA", "inf");
    const char *last_word = strrchr(line, ' '), *const WIDE_FORMS = "\xef\xbc";
    double number;
    if ((last_word && text_take_number(&last_word, &number) && !*last_word) ||
        strncmp(line, WIDE_FORMS, 2) == 0)
        return false;
    for (size_t length; *line; line += length + strspn(line + length, BREAKS)) {
        length = strcspn(line, BREAKS);
        for (const char *const *word = MISLEADING; *word; word++)
            if (strlen(*word) == length && strncmp(line, *word, length) == 0)
                return false;
    }
    return true;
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
        return context->count == 0 && !strchr(PADDING, *after) && is_heading(line) ? LINE_SKIPPED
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

bool trace_parse(Arena *arena, char *text, const char *role, Latency *latency, Failure *failure) {
    LineReader *read_line = reader_for(text);
    Context context = {.rtt_key = arena_print(arena, "%s_rtt", role)};
    Nanoseconds *times = NULL;
    size_t capacity = 0, number = 0;
    bool ok = true;
    for (char *line; ok && (line = file_next_line(&text));) {
        number++;
        line = text_trim(line);
        context.is_last_line = !*text;
        double milliseconds = 0;
        LineKind kind = *line ? read_line(line, &context, &milliseconds) : LINE_SKIPPED;
        if (kind == LINE_BAD || milliseconds < 0 || milliseconds > LONGEST_LATENCY / 1e6) {
            ok = refuse(
                failure,
                "line %zu: \"%.60s\" is not a round trip: give one number of milliseconds "
                "a line, from 0 to 3600000, with a decimal point and no comma (# starts a comment)",
                number, line);
        } else if (kind == LINE_TIME) {
            if (context.count == capacity)
                times = memory_resize(times, capacity = 2 * capacity + 1024, sizeof *times);
            times[context.count++] = llround(milliseconds * 1e6);
        }
    }
    arena_defer(arena, free, times);
    latency->trace = times;
    latency->trace_length = context.count;
    if (ok && !context.count)
        return refuse(failure,
                      "holds no round trip: give milliseconds one a line, ping's output, or "
                      "telemetry with %s",
                      context.rtt_key);
    return ok;
}
