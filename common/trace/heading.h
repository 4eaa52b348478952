// The words of a column's name, such as "rtt_us", "roundTrip" or "Latency (ms)".
#pragma once

#include "base/text.h"

enum { MAX_HEADING_WORDS = 24, LONGEST_HEADING_WORD = 15 };

typedef struct {
    char words[MAX_HEADING_WORDS][LONGEST_HEADING_WORD + 1];
    size_t count;
    bool ends_in_brackets;
} Heading;

Heading heading_of(const char *name);

// These take words in any letter case.
bool heading_has(const Heading *heading, const char *const words[]);
bool heading_has_only(const Heading *heading, const char *const words[]); // apart from units

bool heading_names_round_trip(const Heading *heading);

// The unit that it ends with, or 0. UNIT_UNCLEAR if it has another than ms somewhere else.
enum { UNIT_UNCLEAR = -1 };
Nanoseconds heading_unit(const Heading *heading);
