// One round trip a line, perhaps under titles and a heading.
#include "data/cell.h"
#include "trace/column.h"
#include "trace/formats.h"
#include "trace/scan.h"

#include <string.h>

typedef struct {
    ProbeLog *log;
    TraceColumn column;
} Plain;

// A first number gone wrong must not pass for one.
static bool is_heading(const char *cell) {
    const char *last_word = strrchr(cell, ' '), *const WIDE_FORMS = "\xef\xbc";
    double number;
    return !strchr(DIGITS "+-.,;#", *cell) && !cell_looks_numeric(cell) &&
           strncmp(cell, WIDE_FORMS, 2) != 0 &&
           !(last_word && text_take_number(&last_word, &number) && !*last_word) &&
           !cell_is_missing(cell, true) && !column_says_lost(cell) && strcasecmp(cell, "inf") != 0;
}

static bool take_heading(Plain *plain, const char *name, Failure *failure) {
    if (text_find(name, NAMES("seq", "seqno", "icmp_seq", "index", "timestamp")) >= 0)
        return refuse(failure, "\"%s\" is no round trip: give a column called rtt", name);
    return column_take_heading(&plain->column, name, failure);
}

// NumPy writes its header as a comment.
static bool take_comment(Plain *plain, const char *comment, Failure *failure) {
    Heading heading = heading_of(comment);
    return plain->log->count || !heading_names_round_trip(&heading) ||
           heading_unit(&heading) <= 0 || column_take_heading(&plain->column, comment, failure);
}

// Spreadsheets add quotes and empty cells. Only beside those is a comma surely a decimal one.
static bool take_line(void *taker, const TraceLine *line, Failure *failure) {
    Plain *plain = taker;
    if (scan_is_comment(line->text))
        return take_comment(plain, line->text, failure);
    char *cell = line->text + strspn(line->text, "\"' \t"),
         *end = strchrnul(cell + (*cell == '#'), '#');
    bool is_delimited = strpbrk(line->text, "\";");
    while (end > cell && strchr("\"',; \t", end[-1]))
        end--;
    *end = '\0';
    if (!*cell)
        return true;
    if (!plain->log->count && is_heading(cell))
        return take_heading(plain, cell, failure);
    bool has_comma = is_delimited && strchr(cell, ',') && !cell_is_ambiguous(cell, ',');
    Probe probe = {.time = NAN};
    return column_take(&plain->column, cell, has_comma ? ',' : '.', &probe.rtt, failure) &&
           probes_append(plain->log, probe, failure);
}

static bool read_plain(char *text, ProbeLog *log, Failure *failure) {
    Plain plain = {log, {.request = log->request}};
    return scan_lines(text, true, take_line, &plain, failure) &&
           column_check(&plain.column, failure);
}

const TraceFormat PLAIN_FORMAT = {"numbers", .has_bare_numbers = true, .read = read_plain};
