#include "trace/probes.h"

#include <inttypes.h>
#include <stdlib.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

bool probe_round_trip(double count, Nanoseconds unit, Nanoseconds *rtt, Failure *failure) {
    double time = count * (double)unit;
    if (time < 0)
        return refuse(failure, "%.15g is a negative round trip: correct or remove the line", count);
    if (!(time <= LONGEST_IN_TRACE))
        return refuse(failure,
                      "%.15g comes to over the limit of 1 hour: give round trips and not time "
                      "stamps, and check their `unit`",
                      count);
    *rtt = llround(time);
    return true;
}

static bool refuse_too_many(Failure *failure) {
    return refuse(failure, "has over the limit of %d probes, with the lost ones: take a part of it",
                  MAX_TRACE_PLACES);
}

bool probes_append(ProbeLog *log, Probe probe, Failure *failure) {
    if (log->count == MAX_TRACE_PLACES)
        return refuse_too_many(failure);
    if (log->count == log->capacity) {
        log->capacity = 2 * log->capacity + 64;
        log->probes = memory_resize(log->probes, log->capacity, sizeof *log->probes);
    }
    log->probes[log->count++] = probe;
    return true;
}

static void next_run(ProbeLog *log) {
    log->run = (ProbeRun){.index = log->run.index + 1};
}

void probes_begin_run(ProbeLog *log) {
    next_run(log);
    log->run.has_heading = true;
}

static bool add_to_run(ProbeLog *log, Probe probe, Failure *failure) {
    ProbeRun *run = &log->run;
    run->lowest = run->lines ? min_i64(run->lowest, probe.number) : probe.number;
    run->highest = max_i64(run->highest, probe.number);
    run->lines++;
    run->answered += probe.rtt >= 0 && !probe.is_duplicate;
    probe.run = run->index;
    log->is_numbered = log->is_paced = true;
    return probes_append(log, probe, failure);
}

static bool await(ProbeLog *log, int64_t number, Failure *failure) {
    return add_to_run(log, (Probe){.rtt = PROBE_AWAITED, .time = NAN, .number = number}, failure);
}

bool probes_note(ProbeLog *log, Probe probe, Failure *failure) {
    ProbeRun *run = &log->run;
    if (probe.number < 2 && probe.rtt != PROBE_AWAITED && !probe.is_duplicate) {
        if (run->is_settled[probe.number])
            next_run(log);
        run->is_settled[probe.number] = true;
    }
    bool lacks_start = run->has_heading && !run->lines && probe.number > log->first_number;
    return (!lacks_start || await(log, log->first_number, failure)) &&
           add_to_run(log, probe, failure);
}

bool probes_end_run(ProbeLog *log, int64_t sent, int64_t received, double seconds,
                    Failure *failure) {
    const ProbeRun *run = &log->run;
    int64_t first = run->lines ? min_i64(run->lowest, log->first_number) : log->first_number;
    // The totals also cover the lines that `tail` or `grep` took away.
    bool is_whole = sent > 0 && (size_t)received == run->answered;
    bool ok = !is_whole || (await(log, first, failure) && await(log, first + sent - 1, failure));
    if (sent > 1 && seconds > 0) {
        log->seconds += seconds;
        log->gaps += (double)(sent - 1);
    }
    log->had_replies |= received > 0;
    next_run(log);
    return ok;
}

static int compare_times(const void *left, const void *right) {
    const Probe *a = left, *b = right;
    return a->time != b->time ? ORDER(a->time, b->time) : ORDER(a->line, b->line);
}

void probes_sort_by_time(ProbeLog *log) {
    if (log->count)
        qsort(log->probes, log->count, sizeof *log->probes, compare_times);
}

static int compare_numbers(const void *left, const void *right) {
    const Probe *a = left, *b = right;
    return a->run != b->run         ? ORDER(a->run, b->run)
           : a->number != b->number ? ORDER(a->number, b->number)
                                    : ORDER(a->line, b->line);
}

static bool merge(Probe *kept, const Probe *again, Failure *failure) {
    if (kept->rtt >= 0 && again->rtt >= 0 && !again->is_duplicate)
        return refuse(failure,
                      "line %" PRIu32 ": answers probe %" PRId64 " as line %" PRIu32
                      " did, and is not marked as a duplicate: keep the lines of one host and run",
                      again->line, again->number, kept->line);
    if (kept->rtt < 0 && again->rtt >= 0)
        *kept = *again;
    return true;
}

static bool list_in_order(const Probe *lines, size_t count, ProbeLog *log, Failure *failure) {
    for (const Probe *line = lines; line < lines + count; line++) {
        int64_t step =
            line > lines && line->run == line[-1].run ? line->number - line[-1].number : 1;
        if (step > MAX_TRACE_PLACES)
            return refuse_too_many(failure);
        for (; step > 1; step--)
            if (!probes_append(log, (Probe){.rtt = PROBE_LOST, .time = NAN}, failure))
                return false;
        Probe probe = *line;
        probe.rtt = max_i64(probe.rtt, PROBE_LOST);
        if (!(step ? probes_append(log, probe, failure)
                   : merge(&log->probes[log->count - 1], &probe, failure)))
            return false;
    }
    return true;
}

bool probes_finish(ProbeLog *log, Failure *failure) {
    size_t first_answered = 0, count = log->count;
    while (first_answered < count && log->probes[first_answered].rtt < 0)
        first_answered++;
    if (first_answered == count)
        return refuse(failure, "holds no round trip%s",
                      log->had_replies ? ", but only totals: record it again with a line a probe"
                      : count          ? ", since no probe was answered: record a link that answers"
                              : ": give milliseconds one a line or in a CSV column called rtt, the "
                                "output of ping, fping or irtt, or a run's telemetry");
    if (!log->is_numbered)
        return true;
    Probe *lines = log->probes;
    qsort(lines, count, sizeof *lines, compare_numbers);
    log->probes = NULL;
    log->count = log->capacity = 0;
    bool ok = list_in_order(lines, count, log, failure);
    free(lines);
    return ok;
}
