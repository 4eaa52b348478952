#include "results/record_reader.h"

#include "data/cell.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum { FIELD_DELAY, FIELD_RTT, FIELD_COUNT, FIELD_DELAYS, FIELD_COPY, FIELD_KINDS } Kind;

// Keys may come in any order. So the values for an evaluator's copies first go to the front of its
// picks and trips, and move to their places once the line has been read.
struct RecordReader {
    Roster roster;
    StepRecord record;
    size_t last_named;
    size_t *lengths;          // [entry]: of its lists, or 0
    size_t *copies, *listed;  // [evaluator]: 1 + the copy that it is about; its list's length
    int32_t *delays, *unused; // room for picks' lists
    size_t capacity;
};

static void release(void *reader) {
    free(((RecordReader *)reader)->delays);
}

RecordReader *record_reader_open(Arena *arena, Roster roster) {
    size_t count = roster.evaluator_count;
    RecordReader *reader = arena_new(arena, RecordReader, 1);
    *reader = (RecordReader){
        .roster = roster,
        .record = {.picks = arena_new(arena, Pick, count), .trips = arena_new(arena, Trip, count)},
        .lengths = arena_new(arena, size_t, roster.entry_count),
        .copies = arena_new(arena, size_t, count),
        .listed = arena_new(arena, size_t, count)};
    arena_defer(arena, release, reader);
    return reader;
}

// Moves past `word` if the text starts with it.
static inline bool take_word(const char **at, const char *word) {
    const char *text = *at;
    for (; *word; word++, text++)
        if (*text != *word)
            return false;
    *at = text;
    return true;
}

// NaN for null, and for anything else that is no number, which it does not move past.
static double take_real(const char **at) {
    char text[RECORD_LONGEST_NUMBER] = "", *end;
    size_t length = strcspn(*at, ",]}");
    double value;
    // Several times faster than strtod, and as exact.
    if (length < sizeof text && cell_number(memcpy(text, *at, length), '.', &value)) {
        *at += length;
        return value;
    }
    if (take_word(at, "null"))
        return NAN;
    value = strtod(*at, &end);
    bool is_number = end > *at;
    *at = end;
    return is_number ? value : NAN;
}

static bool is_count(double number, int64_t most) {
    return number >= 0 && number <= (double)most && number == floor(number);
}

static bool skip_value(const char **at) {
    if (**at == '[')
        *at += strcspn(*at, "]\"");
    *at += strcspn(*at, ",}");
    return true;
}

static bool take_delay(const char **at, Pick *pick) {
    double delay = take_real(at);
    if (!is_count(delay, LONGEST_DELAY))
        return isnan(delay);
    pick->delay = (int32_t)delay;
    pick->count = pick->count ? pick->count : 1;
    return true;
}

static bool take_count(const char **at, Pick *pick) {
    double count = take_real(at);
    pick->count = is_count(count, LONGEST_DELAY + 1) ? (int32_t)count : 0;
    return pick->count == count;
}

static bool take_list(const char **at, RecordReader *reader, size_t i) {
    if (take_word(at, "null"))
        return true;
    int32_t *list = reader->unused;
    size_t count = 0;
    while (take_word(at, count ? "," : "[")) {
        double delay = take_real(at);
        if (!is_count(delay, LONGEST_DELAY) || (count && delay <= list[count - 1]))
            return false;
        list[count++] = (int32_t)delay;
    }
    reader->record.picks[i].list = list;
    reader->listed[i] = count;
    reader->unused += count;
    return count && take_word(at, "]");
}

static bool take_rtt(const char **at, Trip *trip) {
    double seconds = take_real(at);
    trip->rtt = seconds >= 0 && seconds < 1e9 ? llround(seconds * 1e9) : 0;
    return true;
}

static bool take_copy(const char **at, size_t *copy) {
    double number = take_real(at);
    *copy = is_count(number, MAX_EVALUATORS) ? (size_t)number + 1 : 0;
    return *copy;
}

static bool take_value(const char **at, RecordReader *reader, Kind kind, size_t i) {
    return kind == FIELD_DELAY    ? take_delay(at, &reader->record.picks[i])
           : kind == FIELD_RTT    ? take_rtt(at, &reader->record.trips[i])
           : kind == FIELD_COUNT  ? take_count(at, &reader->record.picks[i])
           : kind == FIELD_DELAYS ? take_list(at, reader, i)
                                  : take_copy(at, &reader->copies[i]);
}

static bool take_values(const char **at, RecordReader *reader, Kind kind) {
    const RosterEntry *entry = &reader->roster.entries[reader->last_named];
    if (entry->count == 1)
        return take_value(at, reader, kind, entry->first);
    size_t count = 0, *length = &reader->lengths[reader->last_named];
    while (take_word(at, count ? "," : "["))
        if (count == entry->count || !take_value(at, reader, kind, entry->first + count++))
            return false;
    *length = *length ? *length : count;
    return count && count == *length && take_word(at, "]");
}

static inline bool spells(const char *text, const char *end, const char *word) {
    return (size_t)(end - text) == strlen(word) && memcmp(text, word, strlen(word)) == 0;
}

static Kind kind_of(const char *suffix, const char *end) {
    return spells(suffix, end, "_delay")    ? FIELD_DELAY
           : spells(suffix, end, "_rtt")    ? FIELD_RTT
           : spells(suffix, end, "_count")  ? FIELD_COUNT
           : spells(suffix, end, "_delays") ? FIELD_DELAYS
           : spells(suffix, end, "_copy")   ? FIELD_COPY
                                            : FIELD_KINDS;
}

// FIELD_KINDS for a key that is not an evaluator's. Names come in the roster's order, so the search
// goes on from the last.
static Kind recognise(RecordReader *reader, const char *key, const char *end) {
    const char *suffix = memrchr(key, '_', (size_t)(end - key));
    Kind kind = suffix ? kind_of(suffix, end) : FIELD_KINDS;
    const Roster *roster = &reader->roster;
    for (size_t turn = 0; kind < FIELD_KINDS && turn < roster->entry_count; turn++) {
        const char *name = key;
        if (take_word(&name, roster->entries[reader->last_named].name) && name == suffix)
            return kind;
        reader->last_named =
            reader->last_named + 1 < roster->entry_count ? reader->last_named + 1 : 0;
    }
    return FIELD_KINDS;
}

bool record_reader_knows(RecordReader *reader, const char *key) {
    return recognise(reader, key, key + strlen(key)) < FIELD_KINDS;
}

// `at` is just inside a key's quotes. False if the value is none that a run can have.
static bool take_field(const char **at, RecordReader *reader) {
    StepRecord *record = &reader->record;
    const char *key = *at, *end = *at = strchrnul(key, '"');
    if (!take_word(at, "\":"))
        return false;
    Kind kind = recognise(reader, key, end);
    if (kind < FIELD_KINDS)
        return take_values(at, reader, kind);
    if (spells(key, end, "t")) {
        double time = take_real(at) * SECOND;
        record->time = time >= 0 && time <= (double)LARGEST_KEPT ? llround(time) : 0;
    } else if (spells(key, end, "norm")) {
        record->norm = take_real(at);
    } else if (spells(key, end, "error")) {
        record->error = take_real(at);
    } else if (spells(key, end, "loss")) {
        record->score.loss = take_real(at);
        record->has_score = true;
    } else if (spells(key, end, "accuracy")) {
        record->score.accuracy = take_real(at);
    } else if (spells(key, end, "theta")) {
        for (size_t j = 0; j < LARGEST_LOGGED_THETA && take_word(at, j ? "," : "["); j++)
            record->theta[j] = take_real(at);
        return take_word(at, "]");
    } else {
        return skip_value(at);
    }
    return true;
}

static bool lists_agree(const RecordReader *reader) {
    for (size_t i = 0; i < reader->roster.evaluator_count; i++) {
        Pick pick = reader->record.picks[i];
        if (pick.list && (reader->listed[i] != (size_t)pick.count || pick.list[0] != pick.delay))
            return false;
    }
    return true;
}

// The copies rise, so from the back none lands on one that is still to move.
static bool move_to_copies(RecordReader *reader, const RosterEntry *entry, size_t length) {
    Pick *picks = reader->record.picks + entry->first;
    Trip *trips = reader->record.trips + entry->first;
    for (size_t j = length, above = entry->count; j--;) {
        size_t copy = reader->copies[entry->first + j] - 1;
        if (copy >= above || copy < j)
            return false;
        above = copy;
        if (copy == j)
            continue;
        picks[copy] = picks[j];
        trips[copy] = trips[j];
        picks[j] = (Pick){0};
        trips[j] = (Trip){0};
    }
    return true;
}

static void clear(RecordReader *reader, int64_t n, size_t line_length) {
    StepRecord *record = &reader->record;
    *record = (StepRecord){.n = n,
                           .norm = NAN,
                           .error = NAN,
                           .score = {NAN, NAN},
                           .picks = record->picks,
                           .trips = record->trips};
    for (size_t j = 0; j < LARGEST_LOGGED_THETA; j++)
        record->theta[j] = NAN;
    for (size_t i = 0; i < reader->roster.evaluator_count; i++) {
        record->picks[i] = (Pick){0};
        record->trips[i] = (Trip){0};
        reader->copies[i] = 0;
    }
    memset(reader->lengths, 0, reader->roster.entry_count * sizeof *reader->lengths);
    if (line_length / 2 > reader->capacity) { // a listed delay takes two bytes, or more
        reader->capacity = line_length;
        reader->delays = memory_resize(reader->delays, reader->capacity, sizeof *reader->delays);
    }
    reader->unused = reader->delays;
}

const StepRecord *record_read(RecordReader *reader, const char *line) {
    const char *at = line;
    double n = take_word(&at, RECORD_OPENING) ? take_real(&at) : NAN;
    if (!is_count(n, LARGEST_KEPT))
        return NULL;
    clear(reader, (int64_t)n, strlen(line));
    while (take_word(&at, ",\""))
        if (!take_field(&at, reader))
            return NULL;
    bool ok = take_word(&at, "}") && !at[strspn(at, "\r\n")] && lists_agree(reader);
    for (size_t j = 0; ok && j < reader->roster.entry_count; j++)
        ok = !reader->lengths[j] ||
             move_to_copies(reader, &reader->roster.entries[j], reader->lengths[j]);
    return ok ? &reader->record : NULL;
}
