// Lays probes out as places of equal length, which is how the injector plays them.
#pragma once

#include "trace/probes.h"

// It changes the probes of the finished log.
bool playback_make(Arena *arena, ProbeLog *log, const char *format, Latency *latency,
                   Failure *failure);

// Of one or more probes that were all answered. It sorts their times.
TraceSummary *playback_summarise(Arena *arena, const char *format, Nanoseconds *times,
                                 size_t count);
