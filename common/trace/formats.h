// A format of trace is one TraceFormat, listed in trace.c.
#pragma once

#include "trace/probes.h"

typedef struct {
    const char *name;
    bool has_columns, has_bare_numbers; // whether `column` and `unit` apply
    bool (*recognises)(char *text, const TraceRequest *request);
    bool (*read)(char *text, ProbeLog *log, Failure *failure);
} TraceFormat;

extern const TraceFormat PLAIN_FORMAT, TABLE_FORMAT, PING_FORMAT, WINDOWS_PING_FORMAT, FPING_FORMAT,
    IRTT_FORMAT, IRTT_JSON_FORMAT, TELEMETRY_TRACE_FORMAT;
