#include "trace/clock.h"

#include "trace/scan.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <time.h>

enum { MINUTE = 60, HOUR = 3600, DAY = 24 * HOUR };

static double date_seconds(const char *cell) {
    struct tm date = {0};
    bool has_date = strspn(cell, DIGITS) == 4 &&
                    (strptime(cell, "%Y-%m-%d", &date) || strptime(cell, "%Y/%m/%d", &date));
    return has_date ? (double)timegm(&date) : NAN;
}

// What "PM" or "+02:00" adds to a time in this hour.
static double shift_of(const char *suffix, int64_t hour) {
    struct tm zone = {0};
    if (strncasecmp(suffix, "AM", 2) == 0)
        return hour == 12 ? -12 * HOUR : 0;
    if (strncasecmp(suffix, "PM", 2) == 0)
        return hour == 12 ? 0 : 12 * HOUR;
    return strptime(suffix, "%z", &zone) ? -(double)zone.tm_gmtoff : 0;
}

double clock_seconds(const char *cell, double near) {
    const char *at = strchr(cell, ':');
    while (at && at > cell && isdigit((unsigned char)at[-1]))
        at--;
    int64_t hour, minute;
    double second = 0;
    bool has_date = at && at > cell;
    if (!at || (has_date && !strchr(" T_", at[-1])) || !scan_count(&at, &hour) || hour > 24 ||
        !scan_word(&at, ":") || !scan_count(&at, &minute) || minute >= MINUTE)
        return NAN;
    // Alone, 10:30 could be minutes and seconds.
    if (!(scan_word(&at, ":") ? scan_decimal(&at, &second) : has_date) || !strchr(" Z+-AaPp", *at))
        return NAN;
    double time =
        (double)(hour * HOUR + minute * MINUTE) + second + shift_of(at + strspn(at, " "), hour);
    double date = date_seconds(cell);
    return time + (!isnan(date) ? date : isnan(near) ? 0 : DAY * round((near - time) / DAY));
}
