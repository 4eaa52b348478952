// fping with -c, -C or -l. `column` chooses among hosts.
//
//   [1700000000.12345] host : [0], 64 bytes, 61.2 ms (61.2 avg, 0% loss)
//   host : [1], timed out (61.2 avg, 50% loss)
//   host : xmt/rcv/%loss = 2/1/50%, min/avg/max = 61.2/61.2/61.2
//   host : 61.2 -
#include "trace/formats.h"
#include "trace/scan.h"

#include <string.h>

enum { LONGEST_HOST = 255 };

typedef struct {
    ProbeLog *log;
    char host[LONGEST_HOST + 1]; // the first one met
    bool has_chosen_host;
} Fping;

typedef struct {
    double stamp;
    const char *host, *rest; // `rest` is NULL if the line is not about a host
} HostLine;

// Cuts the line after its host. With -A and -n that is "name (address)".
static HostLine split(char *line) {
    HostLine parts = {.host = line};
    parts.stamp = scan_stamp(&parts.host);
    const char *other_stamp = *parts.host == '[' ? strstr(parts.host, "] ") : NULL;
    parts.host = other_stamp ? other_stamp + 2 : parts.host;
    char *colon = strstr(parts.host, " : ");
    if (colon) {
        parts.rest = colon + 3;
        line[(size_t)(parts.host - line) + strcspn(parts.host, " ")] = '\0';
    }
    return parts;
}

static bool scan_number(const char **at, int64_t *number) {
    return scan_word(at, "[") && scan_count(at, number) && scan_word(at, "], ");
}

static bool scan_totals(const char *at, int64_t *sent, int64_t *received) {
    return (scan_word(&at, "xmt/rcv/%loss = ") || scan_word(&at, "xmt/rcv/%return = ")) &&
           scan_count(&at, sent) && scan_word(&at, "/") && scan_count(&at, received);
}

// The next of -C's list: milliseconds, or NaN for a lost probe.
static bool scan_listed(const char **at, double *time) {
    *time = NAN;
    return (scan_word(at, "-") || scan_decimal(at, time)) && (!**at || scan_word(at, " "));
}

// 0 if it is no list.
static int64_t count_listed(const char *at, int64_t *answered) {
    int64_t count = *answered = 0;
    for (double time; *at; count++, *answered += !isnan(time))
        if (!scan_listed(&at, &time))
            return 0;
    return count;
}

static bool is_of_fping(char *line) {
    const char *rest = split(line).rest;
    int64_t first, second;
    return rest && (scan_totals(rest, &first, &second) || scan_number(&rest, &first));
}

static bool is_no_list(char *line) {
    const char *rest = split(line).rest;
    int64_t answered;
    return !rest || !count_listed(rest, &answered);
}

// A title such as "Run : 2" is like a list, so with -q there must be nothing else.
static bool is_fping(char *text, const TraceRequest *request) {
    (void)request;
    return strstr(text, " : ") &&
           (!scan_any_line(text, is_no_list) || scan_any_line(text, is_of_fping));
}

static bool take_probe(ProbeLog *log, const TraceLine *line, HostLine parts, Failure *failure) {
    Probe probe = {.rtt = PROBE_LOST, .time = NAN, .line = (uint32_t)line->number};
    const char *at = parts.rest;
    int64_t bytes;
    double time;
    bool is_numbered = scan_number(&at, &probe.number);
    if (is_numbered && scan_word(&at, "timed out"))
        return probes_note(log, probe, failure);
    if (!is_numbered || !scan_count(&at, &bytes) || !scan_word(&at, " bytes, ") ||
        !scan_decimal(&at, &time) || !scan_word(&at, " ms"))
        return line->is_torn ||
               refuse(failure, "\"%.60s\" is not as fping writes a probe: remove the line",
                      parts.rest);
    if (!probe_round_trip(time, MILLISECOND, &probe.rtt, failure))
        return false;
    probe.time = parts.stamp - seconds_from(probe.rtt);
    // With -l a duplicate is printed like any reply, and shows only once more came back than went.
    probe.is_duplicate =
        strstr(at, "% return") ||
        (probe.number > 1 && log->run.lines && log->probes[log->count - 1].number == probe.number);
    return probes_note(log, probe, failure);
}

static bool take_list(ProbeLog *log, const char *at, Failure *failure) {
    bool ok = true;
    double time;
    for (int64_t number = 0; ok && *at && scan_listed(&at, &time); number++) {
        Probe probe = {.rtt = PROBE_LOST, .time = NAN, .number = number};
        ok = (isnan(time) || probe_round_trip(time, MILLISECOND, &probe.rtt, failure)) &&
             probes_note(log, probe, failure);
    }
    return ok;
}

static bool take_line(void *taker, const TraceLine *line, Failure *failure) {
    Fping *fping = taker;
    ProbeLog *log = fping->log;
    HostLine parts = split(line->text);
    int64_t sent = 0, received = 0;
    if (!parts.rest)
        return true;
    bool is_probe = *parts.rest == '[', is_list = (sent = count_listed(parts.rest, &received)) > 0;
    if (!is_probe && !is_list && !scan_totals(parts.rest, &sent, &received))
        return true;
    if (!*fping->host)
        strncat(fping->host, parts.host, LONGEST_HOST);
    if (strcmp(parts.host, log->request->column ? log->request->column : fping->host) != 0)
        return log->request->column ||
               refuse(failure, "is about %.60s, and others are about %.60s: give `column` one host",
                      parts.host, fping->host);
    fping->has_chosen_host = true;
    if (is_probe)
        return take_probe(log, line, parts, failure);
    return (!is_list || log->run.lines || take_list(log, parts.rest, failure)) &&
           probes_end_run(log, sent, received, NAN, failure);
}

static bool read_fping(char *text, ProbeLog *log, Failure *failure) {
    Fping fping = {.log = log};
    return scan_lines(text, false, take_line, &fping, failure) &&
           (fping.has_chosen_host || !log->request->column ||
            refuse(failure, "has no host \"%.60s\": give `column` one such as \"%.60s\"",
                   log->request->column, fping.host));
}

const TraceFormat FPING_FORMAT = {"fping", .has_columns = true, .recognises = is_fping,
                                  .read = read_fping};
