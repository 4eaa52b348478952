// The ping of Linux, BusyBox, macOS and the BSDs, which numbers its probes:
//
//   PING host (192.0.2.7) 56(84) bytes of data.
//   [1700000000.123456] 64 bytes from 192.0.2.7: icmp_seq=1 ttl=54 time=40.0 ms (DUP!)
//   no answer yet for icmp_seq=2
//   --- host ping statistics ---
//   2 packets transmitted, 1 received, 50% packet loss, time 1001ms
//
// A number with no reply was lost, so lines of any other kind can be passed over.
#include "trace/formats.h"
#include "trace/ping_fields.h"
#include "trace/scan.h"

#include <string.h>

enum { SEQUENCE_WRAP = 1 << 16 };

typedef struct {
    ProbeLog *log;
    bool is_before_totals;
    char sequence_name[LONGEST_PING_NAME + 1]; // in this file's language
} Ping;

static bool has_hops(const PingFields *fields) {
    return ping_field_named(fields, "ttl") || ping_field_named(fields, "hlim");
}

static const PingField *time_of(const PingFields *fields) {
    if (fields->count < 2 || !(has_hops(fields) || ping_field_named(fields, "seq")))
        return NULL;
    const PingField *last = &fields->fields[fields->count - 1];
    return ping_unit(last->after) && !strcasestr(last->name, "ttl") ? last : NULL;
}

static bool is_rule(const char *line) {
    size_t length = strlen(line);
    return length > 8 && strncmp(line, "--- ", 4) == 0 && strcmp(line + length - 4, " ---") == 0;
}

// macOS has no "=" in "Request timeout for icmp_seq 2".
static bool find_notice(const char *line, int64_t *number) {
    const char *at = strstr(line, "icmp_seq");
    return at && (scan_word(&at, "icmp_seq=") || scan_word(&at, "icmp_seq ")) &&
           scan_count(&at, number);
}

static bool is_of_ping(char *line) {
    PingFields fields = ping_fields_of(line);
    int64_t number;
    return time_of(&fields) || find_notice(line, &number);
}

// With no line for any probe, there are still the totals under their rule.
static bool is_ping(char *text, const TraceRequest *request) {
    (void)request;
    const char *rule = strstr(text, " ---");
    const char *totals = rule ? rule + text_line_length(rule) : "";
    return memchr(totals, '%', text_line_length(totals)) ||
           ((strchr(text, '=') || strstr(text, "icmp_seq ")) && scan_any_line(text, is_of_ping));
}

static bool take_totals(Ping *ping, const char *line, Failure *failure) {
    double numbers[2] = {0}, last = NAN;
    size_t count = 0;
    const char *unit = "";
    for (const char *at = line; (at = strpbrk(at, DIGITS)) && scan_decimal(&at, &last); count++) {
        if (count < 2)
            numbers[count] = last;
        unit = at + strspn(at, " ");
    }
    return count < 3 || probes_end_run(ping->log, (int64_t)numbers[0], (int64_t)numbers[1],
                                       ping_is_unit(unit) ? last / 1e3 : NAN, failure);
}

// Sequence numbers have 16 bits.
static bool note(Ping *ping, Probe probe, Failure *failure) {
    int64_t behind = ping->log->run.highest - probe.number;
    if (behind > SEQUENCE_WRAP / 2)
        probe.number += (behind + SEQUENCE_WRAP / 2) / SEQUENCE_WRAP * SEQUENCE_WRAP;
    return probes_note(ping->log, probe, failure);
}

static bool take_reply(Ping *ping, const TraceLine *line, const PingFields *fields,
                       Failure *failure) {
    const PingField *time = time_of(fields), *sequence = ping_field_named(fields, "seq");
    sequence = sequence ? sequence : fields->fields;
    const char *start = line->text;
    Probe probe = {.number = (int64_t)sequence->value,
                   .line = (uint32_t)line->number,
                   .is_duplicate = strchr(time->after, '(') && strchr(time->after, '!')};
    if (!probe_round_trip(time->value, ping_unit(time->after), &probe.rtt, failure))
        return false;
    probe.time = scan_stamp(&start) - seconds_from(probe.rtt);
    memcpy(ping->sequence_name, sequence->name, sizeof ping->sequence_name);
    return note(ping, probe, failure);
}

static bool take_line(void *taker, const TraceLine *line, Failure *failure) {
    Ping *ping = taker;
    bool has_totals = ping->is_before_totals;
    ping->is_before_totals = is_rule(line->text);
    if (has_totals && strchr(line->text, '%'))
        return take_totals(ping, line->text, failure);
    PingFields fields = ping_fields_of(line->text);
    if (time_of(&fields))
        return take_reply(ping, line, &fields, failure);
    if (strncmp(line->text, "PING", 4) == 0 || strncmp(line->text, "PINK", 4) == 0) // in Czech
        probes_begin_run(ping->log);
    if (line->is_torn && (fields.count || strstr(line->text, "icmp_seq")))
        return true;
    if (fields.count > 1 && has_hops(&fields))
        return refuse(failure,
                      "\"%.90s\" is a reply with no time: remove the line, or give ping's -s 16 "
                      "bytes or more",
                      line->text);
    Probe probe = {.rtt = PROBE_AWAITED, .time = NAN, .line = (uint32_t)line->number};
    if (fields.count && *ping->sequence_name &&
        strcmp(fields.fields[0].name, ping->sequence_name) == 0)
        probe.number = (int64_t)fields.fields[0].value;
    else if (!find_notice(line->text, &probe.number))
        return true;
    return note(ping, probe, failure);
}

static bool read_ping(char *text, ProbeLog *log, Failure *failure) {
    log->first_number = 1;
    return scan_lines(text, false, take_line, &(Ping){.log = log}, failure);
}

const TraceFormat PING_FORMAT = {"ping", .recognises = is_ping, .read = read_ping};
