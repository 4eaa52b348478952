#include "trace/heading.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME_IN_WORDS = 4 }; // "round trip time us"; anything longer is a title

static const char BREAKS[] = " \t_-.:()[]/,;\"'#";

// A capital starts a word in "rttUs", and not in "mS".
static size_t word_length(const char *word) {
    size_t length = 1;
    while (word[length] && !strchr(BREAKS, word[length]) &&
           !(length > 1 && islower((unsigned char)word[length - 1]) &&
             isupper((unsigned char)word[length])))
        length++;
    return length;
}

Heading heading_of(const char *name) {
    Heading heading = {0};
    for (name += strspn(name, BREAKS); *name && heading.count < MAX_HEADING_WORDS;
         name += strspn(name, BREAKS)) {
        size_t length = word_length(name);
        memcpy(heading.words[heading.count++], name, min_size(length, LONGEST_HEADING_WORD));
        name += length;
        heading.ends_in_brackets = *name == ')' || *name == ']';
    }
    return heading;
}

// "min" and "h" are left out, since in a heading they mean other things.
static Nanoseconds unit_of(const char *word) {
    if (text_find(word, NAMES("seconds")) >= 0)
        return SECOND;
    if (text_find(word, NAMES("millis", "millisec", "milliseconds")) >= 0)
        return MILLISECOND;
    if (text_find(word, NAMES("micro", "micros", "microsec", "microseconds")) >= 0)
        return MICROSECOND;
    if (text_find(word, NAMES("nsec", "nano", "nanos", "nanosec", "nanoseconds")) >= 0)
        return 1;
    return text_unit(word) <= SECOND ? text_unit(word) : 0;
}

bool heading_has(const Heading *heading, const char *const words[]) {
    for (size_t i = 0; i < heading->count; i++)
        if (text_find(heading->words[i], words) >= 0)
            return true;
    return false;
}

bool heading_has_only(const Heading *heading, const char *const words[]) {
    for (size_t i = 0; i < heading->count; i++)
        if (text_find(heading->words[i], words) < 0 && !unit_of(heading->words[i]))
            return false;
    return true;
}

bool heading_names_round_trip(const Heading *heading) {
    return heading_has(heading, NAMES("rtt", "latency", "delay", "roundtrip")) ||
           (heading_has(heading, NAMES("round")) && heading_has(heading, NAMES("trip"))) ||
           (heading->count == 1 && unit_of(heading->words[0]) == MILLISECOND);
}

// "US" is a unit in "RTT (US)" and a place in "Latency EU-US". "5 s" is a time, and not a unit.
static Nanoseconds unit_at(const Heading *heading, size_t i) {
    const char *word = heading->words[i], *before = i ? heading->words[i - 1] : "";
    bool is_place = strcmp(word, "US") == 0 &&
                    !(i == 1 && heading->count == 2 && heading_names_round_trip(heading));
    return is_place || isdigit((unsigned char)*before) ? 0 : unit_of(word);
}

Nanoseconds heading_unit(const Heading *heading) {
    bool is_name = heading->count <= LONGEST_NAME_IN_WORDS || heading->ends_in_brackets;
    for (size_t i = heading->count; i--;) {
        Nanoseconds unit = unit_at(heading, i);
        if (unit == MILLISECOND || (unit && is_name && i + 1 == heading->count))
            return unit;
        if (unit)
            return UNIT_UNCLEAR;
    }
    return 0;
}
