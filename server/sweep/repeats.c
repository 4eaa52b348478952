#include "sweep/repeats.h"

#include "results/metrics.h"
#include "results/scores_json.h"
#include "results/verdict_json.h"
#include "statistics/running_moments.h"

#include <inttypes.h>
#include <string.h>

// These are no measurements, or belong to one seed's verdict, or are made afresh.
#define NOT_AVERAGED                                                                               \
    NAMES("reasons", "data", "trace", "paths", "epsilon", "scoring", "standard_error",             \
          STANDARD_ERRORS_KEY)

static const char SOME_LACK_IT[] = "it is unknown on some of the seeds";

static RunningMoments moments_of(const json_t *objects, const char *key) {
    RunningMoments moments = {0};
    for (size_t i = 0; i < json_array_size(objects); i++)
        running_moments_add(&moments,
                            value_to_number(json_object_get(json_array_get(objects, i), key)));
    return moments;
}

static json_t *parts_of(Arena *arena, const json_t *objects, const char *key) {
    json_t *parts = value_owned(arena, json_array());
    for (size_t i = 0; i < json_array_size(objects); i++) {
        json_t *part = json_object_get(json_array_get(objects, i), key);
        json_array_append(parts, part ? part : json_null());
    }
    return parts;
}

// Puts means in place of the numbers in `merged`, and returns their standard errors. A mean that is
// unknown gets its reason in `row`, under its path.
// NOLINTNEXTLINE(misc-no-recursion): jansson limits the depth
static json_t *average(Arena *arena, json_t *row, const char *path, json_t *merged,
                       const json_t *objects) {
    json_t *errors = value_owned(arena, json_object()), *value;
    const char *key;
    json_object_foreach(merged, key, value) {
        if (strcmp(path, METRICS_PREFIX) != 0 && text_find(key, NOT_AVERAGED) >= 0)
            continue;
        if (json_is_object(value)) {
            json_t *inner = average(arena, row, arena_print(arena, "%s%s.", path, key), value,
                                    parts_of(arena, objects, key));
            if (json_object_size(inner))
                json_object_set(errors, key, inner);
        } else if (json_is_number(value)) {
            RunningMoments moments = moments_of(objects, key);
            if (moments.mean != json_number_value(value))
                json_object_set_new(merged, key, value_number(moments.mean));
            if (isnan(moments.mean))
                metrics_put_reason(row, arena_print(arena, "%s%s", path, key), SOME_LACK_IT);
            json_object_set_new(errors, key, value_number(running_moments_standard_error(moments)));
        }
    }
    if (json_object_get(errors, "mean_square"))
        json_object_set(merged, "standard_error", json_object_get(errors, "mean_square"));
    return errors;
}

static void add_up_scoring(Arena *arena, json_t *merged, const json_t *results) {
    HeldOut sum = {0};
    const json_t *scoring;
    size_t i;
    const json_t *all = parts_of(arena, results, "scoring");
    json_array_foreach(all, i, scoring) {
        sum.skipped += json_integer_value(json_object_get(scoring, "skipped"));
        sum.failed += json_integer_value(json_object_get(scoring, "failed"));
        if (!sum.failure)
            sum.failure = json_string_value(json_object_get(scoring, "failure"));
    }
    held_out_put(merged, &sum);
}

json_t *repeats_merge(Arena *arena, const json_t *results, uint64_t first_seed) {
    size_t count = json_array_size(results), worst = 0;
    bool is_unreliable = false;
    for (size_t i = 0; i < count; i++) {
        const json_t *result = json_array_get(results, i);
        if (verdict_read(result) > verdict_read(json_array_get(results, worst)))
            worst = i;
        is_unreliable |= json_is_false(json_object_get(result, "mean_square_reliable"));
    }
    json_t *merged = value_owned(arena, json_deep_copy(json_array_get(results, worst)));
    json_object_set(merged, STANDARD_ERRORS_KEY, average(arena, merged, "", merged, results));
    if (json_is_number(json_object_get(merged, "standard_error")))
        json_object_del(json_object_get(merged, "reasons"), "standard_error");
    if (is_unreliable)
        json_object_set_new(merged, "mean_square_reliable", json_false());
    add_up_scoring(arena, merged, results);
    json_object_set_new(merged, "repeats", json_integer((json_int_t)count));
    json_object_set_new(
        merged, "headline",
        json_sprintf("Figures are means over %zu seeds, and the verdict is the worst. Seed %" PRIu64
                     " alone:\n%s",
                     count, first_seed + worst,
                     json_string_value(json_object_get(merged, "headline"))));
    return merged;
}
