#include "trace/column.h"

#include "data/cell.h"
#include "trace/scan.h"

#include <string.h>

enum { LONGEST_NUMBER = 64, STAMPS_IN_A_ROW = 100 };

bool column_take_heading(TraceColumn *column, const char *name, Failure *failure) {
    Heading heading = heading_of(name);
    Nanoseconds unit = heading_unit(&heading);
    if (unit == UNIT_UNCLEAR && !column->request->unit)
        return refuse(failure,
                      "\"%.60s\" may name another unit than milliseconds: give `unit`, such as "
                      "\"s\" or \"ms\"",
                      name);
    column->unit = unit > 0 ? unit : column->unit;
    column->is_named |= heading_names_round_trip(&heading);
    return true;
}

bool column_says_lost(const char *cell) {
    return text_find(cell, NAMES("lost", "loss", "timeout", "time out", "timed out", "*")) >= 0;
}

static void count_bare(TraceColumn *column, double number) {
    column->rises += column->bare && number > column->last;
    column->falls += column->bare && number < column->last;
    column->under_one += number < 1;
    column->last = number;
    column->bare++;
}

bool column_take(TraceColumn *column, const char *cell, char decimal, Nanoseconds *rtt,
                 Failure *failure) {
    char digits[LONGEST_NUMBER + 1];
    size_t length = min_size(strspn(cell, DIGITS "+-.,eE"), LONGEST_NUMBER);
    const char *suffix = cell + length + strspn(cell + length, " \t");
    Nanoseconds unit = *suffix && !strpbrk(suffix, " \t") ? text_unit(suffix) : 0;
    double number;
    *(char *)mempcpy(digits, cell, length) = '\0';
    if (!cell_number(digits, decimal, &number) || (*suffix && !unit)) {
        *rtt = PROBE_LOST;
        return column_says_lost(cell) ||
               refuse(failure,
                      "\"%.60s\" is not a round trip: give a number with a decimal point and no "
                      "grouping, such as 61.2 or 1250ms, or \"lost\" (# starts a comment)",
                      cell);
    }
    if (!unit) {
        count_bare(column, number);
        unit = column->request->unit ? column->request->unit : column->unit;
    }
    return probe_round_trip(number, unit ? unit : MILLISECOND, rtt, failure);
}

bool column_check(const TraceColumn *column, Failure *failure) {
    if (column->request->unit)
        return true;
    if (column->rises + 1 >= STAMPS_IN_A_ROW && !column->falls)
        return refuse(failure,
                      "its %zu values rise and never fall, so they are time stamps, such as "
                      "Mahimahi's delivery times: give round trips, or `unit` if these are some",
                      column->bare);
    if (column->is_named && !column->unit && 2 * column->under_one > column->bare)
        return refuse(failure, "names no unit, and its median is under 1, as if in seconds: give "
                               "`unit`, such as \"s\" or \"ms\"");
    return true;
}
