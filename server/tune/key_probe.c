#include "tune/key_probe.h"

#include "scenario/override.h"
#include "scenario/parameters.h"

#include <stdlib.h>
#include <string.h>

static const double OPEN_END =
    1e-6; // of the range: how close a key comes to an end that it refuses
static const double FRACTION = 0.38196601125;
static const double LARGEST_END = 1e100, LARGEST_WHOLE = 1e15;

static json_t *look_up(Arena *arena, json_t *at, const char *path) {
    for (char *rest = arena_print(arena, "%s", path); rest && at;) {
        char *name = text_trim(strsep(&rest, ".")), *end;
        size_t index = strtoul(name, &end, 10);
        at = json_is_array(at) && !*end ? json_array_get(at, index)
                                        : json_object_get(at, override_spelling(at, name));
    }
    return at;
}

static double number_in(const json_t *value) {
    const char *text = json_string_value(value);
    Nanoseconds duration;
    double percent;
    if (text && text_take_duration(&(const char *){text}, &duration))
        return (double)duration / SECOND;
    return text && text_take_number(&text, &percent) && strcmp(text, "%") == 0
               ? percent / 100
               : value_to_number(value);
}

static const char *first_number_in(Arena *arena, json_t *value, const char *path) {
    while (json_array_size(value) || json_object_size(value)) {
        void *first = json_object_iter(value);
        path = arena_print(arena, "%s.%s", path, first ? json_object_iter_key(first) : "0");
        value = first ? json_object_iter_value(first) : json_array_get(value, 0);
    }
    return path;
}

// A latency stands for its delay, so that its jitter and loss stay.
static bool locate(Arena *arena, const Scenario *given, Key *key, Failure *failure) {
    const char *name = key->range.name, *dot = strrchr(name, '.');
    json_t *own = look_up(arena, given->json, key->path = name);
    if (dot && text_find(dot + 1, NAMES("latency", "compute")) >= 0 && json_is_object(own))
        own = look_up(arena, given->json, key->path = arena_print(arena, "%s.delay", name));
    key->own = number_in(own);
    return !(json_is_array(own) || json_is_object(own)) ||
           refuse(failure, "is not one number: name a number inside it, as in %s",
                  first_number_in(arena, own, name));
}

static bool check_range(const Key *keys, const Key *key, Failure *failure) {
    const KeyRange *range = &key->range;
    if (!(range->lo < range->hi))
        return refuse(failure, "the range is empty: give LO below HI, or fix the key with --set");
    if (fmax(-range->lo, range->hi) > LARGEST_END)
        return refuse(failure, "the range is too wide: keep it within 1e100 of 0");
    for (const Key *earlier = keys; earlier < key; earlier++)
        if (strcasecmp(earlier->path, key->path) == 0)
            return refuse(failure, earlier->option == key->option
                                       ? "is given twice: keep one"
                                       : "is free too: make it a product of two parameters, and "
                                         "give one of them to each option");
    return true;
}

static size_t count_groups(const Scenario *scenario) {
    size_t count = 0;
    FOR_EACH_GROUP(i, scenario)
        count++;
    return count;
}

// One key may fit only beside another's new value, as a delay's two bounds do. So the others are
// tried as they are, and then at each of their ends.
static bool takes(const Variants *variants, size_t index, double value, Failure *failure) {
    Arena arena = {0};
    double *values = arena_doubles(&arena, variants->key_count);
    Scenario scenario;
    bool ok = false;
    for (int turn = 0; !ok && turn < (variants->key_count > 1 ? 3 : 1); turn++) {
        for (size_t i = 0; i < variants->key_count; i++)
            values[i] = turn == 0   ? NAN
                        : turn == 1 ? variants->keys[i].least
                                    : variants->keys[i].most;
        values[index] = value;
        ok = variants_read(&arena, variants, values, &scenario, turn ? &(Failure){0} : failure);
        if (ok && !turn && count_groups(&scenario) != count_groups(&variants->given)) {
            ok = refuse(failure, "%s: has no such evaluator: name one that it has, such as %s",
                        scenario.name, variants->given.evaluators->key);
            break;
        }
    }
    arena_free(&arena);
    return ok;
}

static bool probe(Variants *variants, size_t index, Failure *failure) {
    static const double PLACES[] = {0.5, 0, 1, 0.25, 0.75};
    Key *key = &variants->keys[index];
    double lo = key->range.lo, hi = key->range.hi, width = hi - lo;
    bool takes_fraction = false, takes_whole = false;
    Failure later;
    for (size_t i = 0; i < COUNT_OF(PLACES) && !takes_fraction; i++) {
        double value = lo + PLACES[i] * width,
               whole = fmin(fmax(round(value), ceil(lo)), floor(hi));
        double fraction = value + (value < hi ? 1 : -1) * FRACTION * fmin(width / 4, 1);
        takes_fraction = takes(variants, index, fraction, i ? &later : failure);
        takes_whole |= !takes_fraction && whole >= lo && takes(variants, index, whole, &later);
    }
    if (!takes_fraction && !takes_whole)
        return false;
    key->is_whole = !takes_fraction;
    if (key->is_whole) {
        key->least = ceil(lo), key->most = floor(hi);
        return fmax(-lo, hi) <= LARGEST_WHOLE ||
               refuse(failure, "the range is too wide: keep whole numbers within 1e15 of 0");
    }
    double near_lo = key_round(key, lo + OPEN_END * width),
           near_hi = key_round(key, hi - OPEN_END * width);
    if (!takes(variants, index, lo, &later) && takes(variants, index, near_lo, &later))
        key->least = near_lo;
    if (!takes(variants, index, hi, &later) && takes(variants, index, near_hi, &later))
        key->most = near_hi;
    return true;
}

bool keys_probe(Arena *arena, Variants *variants, Key *keys, size_t count, Failure *failure) {
    const Scenario *given = &variants->given;
    variants->keys = keys;
    variants->key_count = count;
    for (Key *key = keys; key < keys + count; key++) {
        key->least = key->range.lo, key->most = key->range.hi;
        if (!parameters_check_setting(given->parameters, key->option, key->range.name, failure))
            return failure_wrap(failure, "%s", given->name);
        if (!locate(arena, given, key, failure) || !check_range(keys, key, failure))
            return failure_wrap(failure, "%s: %s %.200s", given->name, key->option,
                                key->range.name);
    }
    for (size_t i = 0; i < count; i++)
        if (!probe(variants, i, failure))
            return failure_wrap(failure, "%s %.200s", keys[i].option, keys[i].range.name);
    return true;
}
