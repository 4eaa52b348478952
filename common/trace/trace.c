#include "trace/trace.h"

#include "trace/formats.h"
#include "trace/playback.h"
#include "trace/scan.h"

#include <stdlib.h>
#include <string.h>

// The more a format's structure tells, the earlier it stands. The last takes what is left.
static const TraceFormat *const FORMATS[] = {
    &IRTT_JSON_FORMAT, &TELEMETRY_TRACE_FORMAT, &IRTT_FORMAT,  &FPING_FORMAT,
    &PING_FORMAT,      &WINDOWS_PING_FORMAT,    &TABLE_FORMAT, &PLAIN_FORMAT};

static bool check_keys(const TraceFormat *format, const TraceRequest *request, Failure *failure) {
    if (request->column && !format->has_columns)
        return refuse(failure, "reads as %s, which has no columns: remove `column`", format->name);
    if (request->unit && !format->has_bare_numbers)
        return refuse(failure, "reads as %s, which has its own units: remove `unit`", format->name);
    return true;
}

// Text that went through a web page or a mail has no-break spaces.
static void mend_spaces(char *text) {
    static const char NO_BREAK[] = "\u00a0";
    char *to = strstr(text, NO_BREAK);
    if (!to)
        return;
    for (const char *from = to; *from; to++)
        *to = (char)(scan_word(&from, NO_BREAK) ? ' ' : *from++);
    *to = '\0';
}

bool trace_parse(Arena *arena, char *text, const TraceRequest *request, Latency *latency,
                 Failure *failure) {
    mend_spaces(text);
    const TraceFormat *const *format = FORMATS;
    while ((*format)->recognises && !(*format)->recognises(text, request))
        format++;
    ProbeLog log = {.request = request};
    bool ok = check_keys(*format, request, failure) && (*format)->read(text, &log, failure) &&
              probes_finish(&log, failure) &&
              playback_make(arena, &log, (*format)->name, latency, failure);
    free(log.probes);
    return ok;
}
