// What a page shows of a run, gathered in bounded memory from its records: as they are written, or
// as they are read back.
#pragma once

#include "results/record.h"
#include "results/roster.h"

enum { SHOWN_COMPONENTS = 6, SHOWN_EVALUATORS = 6, REPORT_BUCKETS = 2048 };

typedef struct Digest Digest;

typedef struct {
    size_t buckets; // of each series: see decimator.h
    size_t dimension;
    Roster roster; // copies share their curves, and so do many names: see abridged_row
    bool has_histograms;
} DigestShape;

Digest *digest_open(Arena *arena, DigestShape shape);

// Feeds the digest. One thread at a time may use it.
RecordSink digest_sink(Digest *digest);

// A new object: `Digest` in page/types.d.ts.
json_t *digest_json(const Digest *digest);
