// What `irtt client` prints:
//
//   [192.0.2.7:2112] [Connected] connection established
//   seq=0 rtt=1.25s rd=15ms sd=1.23s ipdv=n/a
//                   duration: 1m0s (wait 3.75s)
//      packets sent/received: 60/59 (1.67% loss)
//
// A number with no reply was lost, so lines of any other kind can be passed over.
#include "trace/formats.h"
#include "trace/scan.h"

#include <string.h>

static const char TOTALS[] = "packets sent/received: ";

typedef struct {
    ProbeLog *log;
    double seconds; // of sending, or NaN
} Irtt;

// As Go writes a duration, such as "610µs" or "1m2.5s".
static bool scan_duration(const char **at, double *seconds) {
    static const struct {
        const char *name;
        double seconds;
    } UNITS[] = {{"h", 3600},  {"ms", 1e-3}, {"m", 60},       {"s", 1},    {"µs", 1e-6},
                 {"μs", 1e-6}, {"us", 1e-6}, {"\xb5s", 1e-6}, {"ns", 1e-9}};
    *seconds = 0;
    for (double count; scan_decimal(at, &count);) {
        size_t i = 0;
        while (i < COUNT_OF(UNITS) && !scan_word(at, UNITS[i].name))
            i++;
        if (i == COUNT_OF(UNITS))
            return false;
        *seconds += count * UNITS[i].seconds;
        if (UNITS[i].seconds <= 1)
            return true;
    }
    return false;
}

// At the start of the line, or after a stamp that another program added.
static bool scan_reply(const char **at, int64_t *number) {
    const char *start = strstr(*at, "seq=");
    if (!start || (start > *at && start[-1] != ' '))
        return false;
    *at = start + strlen("seq=");
    return scan_count(at, number) && scan_word(at, " rtt=");
}

static bool is_of_irtt(char *line) {
    const char *at = line;
    int64_t number;
    return strncmp(line, TOTALS, strlen(TOTALS)) == 0 ||
           (scan_reply(&at, &number) && !strstr(line, "ttl="));
}

static bool is_irtt(char *text, const TraceRequest *request) {
    (void)request;
    return (strstr(text, " rtt=") || strstr(text, TOTALS)) && scan_any_line(text, is_of_irtt);
}

static bool take_line(void *taker, const TraceLine *line, Failure *failure) {
    Irtt *irtt = taker;
    const char *at = line->text;
    double seconds, wait;
    int64_t sent, received;
    Probe probe = {.time = NAN, .line = (uint32_t)line->number};
    if (strstr(at, "[Connected]")) {
        probes_begin_run(irtt->log);
        irtt->seconds = NAN;
    } else if (scan_word(&at, "duration: ")) {
        if (scan_duration(&at, &seconds) && scan_word(&at, " (wait ") && scan_duration(&at, &wait))
            irtt->seconds = seconds - wait;
    } else if (scan_word(&at, TOTALS)) {
        if (scan_count(&at, &sent) && scan_word(&at, "/") && scan_count(&at, &received))
            return probes_end_run(irtt->log, sent, received, irtt->seconds, failure);
    } else if (scan_reply(&at, &probe.number)) {
        if (!scan_duration(&at, &seconds) || !strchr(" \t", *at))
            return line->is_torn ||
                   refuse(failure, "\"%.60s\" is not as irtt writes a reply: remove the line",
                          line->text);
        return probe_round_trip(seconds, SECOND, &probe.rtt, failure) &&
               probes_note(irtt->log, probe, failure);
    }
    return true;
}

static bool read_irtt(char *text, ProbeLog *log, Failure *failure) {
    return scan_lines(text, false, take_line, &(Irtt){log, NAN}, failure);
}

const TraceFormat IRTT_FORMAT = {"irtt", .recognises = is_irtt, .read = read_irtt};
