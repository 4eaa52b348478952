#include "web/digest.h"

#include "results/recording.h"
#include "results/scores_json.h"
#include "statistics/delay_stats.h"
#include "web/decimator.h"
#include "web/page.h"

enum { MAX_EVENTS = 500 };

// Of one name, or of those that share a row.
typedef struct {
    const char *name;
    size_t first, count;  // in the list of evaluators
    Decimator delay, rtt; // the means over those that had a reply used
    Histogram delays, rtts;
} Traffic;

struct Digest {
    DigestShape shape;
    Decimator clock, norm, error, loss, accuracy, theta[SHOWN_COMPONENTS];
    size_t components;
    Scores score_names; // of `metrics` records, as they come
    Decimator scores[MAX_SCORES];
    Arena late; // for those, since the caller's belongs to another thread
    Traffic traffic[SHOWN_EVALUATORS];
    size_t rows;
    Pick *picks;     // [evaluator], of the last record
    int64_t n;       // of the last record
    json_t *records; // the start, the end and the events
    json_int_t events_omitted;
};

static void deal_rows(Arena *arena, Digest *digest) {
    size_t names = digest->shape.roster.entry_count;
    digest->rows = min_size(names, SHOWN_EVALUATORS);
    for (size_t j = 0; j < names; j++) {
        const RosterEntry *entry = &digest->shape.roster.entries[j];
        Traffic *traffic = &digest->traffic[abridged_row(j, names, SHOWN_EVALUATORS)];
        if (!traffic->name) {
            traffic->first = entry->first;
            traffic->name = abridged_away(j, names, SHOWN_EVALUATORS)
                                ? arena_print(arena, "%zu others", names - SHOWN_EVALUATORS + 1)
                                : entry->name;
        }
        traffic->count += entry->count;
    }
}

static void free_late(void *arena) {
    arena_free(arena);
}

Digest *digest_open(Arena *arena, DigestShape shape) {
    Digest *digest = arena_new(arena, Digest, 1);
    digest->shape = shape;
    digest->records = value_owned(arena, json_pack("{s[]}", "events"));
    arena_defer(arena, free_late, &digest->late);
    digest->clock = decimator_open(arena, shape.buckets);
    digest->norm = decimator_open(arena, shape.buckets);
    digest->error = decimator_open(arena, shape.buckets);
    digest->loss = decimator_open(arena, shape.buckets);
    digest->accuracy = decimator_open(arena, shape.buckets);
    if (shape.dimension <= LARGEST_LOGGED_THETA)
        digest->components = min_size(shape.dimension, SHOWN_COMPONENTS);
    for (size_t j = 0; j < digest->components; j++)
        digest->theta[j] = decimator_open(arena, shape.buckets);
    digest->picks = arena_new(arena, Pick, shape.roster.evaluator_count);
    deal_rows(arena, digest);
    for (Traffic *traffic = digest->traffic; traffic < digest->traffic + digest->rows; traffic++) {
        traffic->delay = decimator_open(arena, shape.buckets);
        traffic->rtt = decimator_open(arena, shape.buckets);
        if (shape.has_histograms) {
            traffic->delays = histogram_open(arena);
            traffic->rtts = histogram_open(arena);
        }
    }
    return digest;
}

// A change of delay is always logged, as is the step after a list, so the steps that were not had
// the last record's.
static void take_unlogged(Digest *digest, int64_t steps, Traffic *traffic) {
    double delays = 0, used = 0;
    for (size_t i = traffic->first; i < traffic->first + traffic->count; i++) {
        Pick before = digest->picks[i];
        if (!before.count || before.list)
            continue;
        delays += before.delay;
        used++;
        if (digest->shape.has_histograms)
            delay_stats_add(&traffic->delays, before, steps);
    }
    if (used)
        decimator_add(&traffic->delay, (Sample){(double)(digest->n + steps), delays / used, 0});
}

static void take_traffic(Digest *digest, const StepRecord *record, Traffic *traffic) {
    if (record->n > digest->n + 1)
        take_unlogged(digest, record->n - digest->n - 1, traffic);
    double delays = 0, rtts = 0, used = 0;
    for (size_t i = traffic->first; i < traffic->first + traffic->count; i++) {
        Pick pick = digest->picks[i] = record->picks[i];
        Nanoseconds rtt = max_i64(record->trips[i].rtt, 0);
        if (!pick.count)
            continue;
        delays += pick.delay;
        rtts += seconds_from(rtt);
        used++;
        if (digest->shape.has_histograms) {
            delay_stats_add(&traffic->delays, pick, 1);
            histogram_add(&traffic->rtts, rtt, 1);
        }
    }
    if (!used)
        return;
    decimator_add(&traffic->delay, (Sample){(double)record->n, delays / used, 0});
    decimator_add(&traffic->rtt, (Sample){(double)record->n, rtts / used, 0});
}

static void take_step(void *context, const StepRecord *record) {
    Digest *digest = context;
    double n = (double)record->n;
    if (record->n < digest->n)
        return;
    decimator_add(&digest->clock, (Sample){n, seconds_from(record->time), 0});
    decimator_add(&digest->norm, (Sample){n, record->norm, 0});
    decimator_add(&digest->error, (Sample){n, record->error, 0});
    if (record->has_score) {
        decimator_add(&digest->loss, (Sample){n, record->score.loss, 0});
        decimator_add(&digest->accuracy, (Sample){n, record->score.accuracy, 0});
    }
    // The first two components carry each other, for the phase portrait.
    for (size_t j = 0; j < digest->components; j++)
        decimator_add(&digest->theta[j],
                      (Sample){n, record->theta[j],
                               j < 2 && digest->components > 1 ? record->theta[1 - j] : 0});
    for (size_t i = 0; record->n && i < digest->rows; i++)
        take_traffic(digest, record, &digest->traffic[i]);
    digest->n = record->n;
}

static void take_scores(Digest *digest, const json_t *record) {
    Scores scores = scores_of(record), *names = &digest->score_names;
    double n = value_to_number(json_object_get(record, "n"));
    for (const NamedScore *score = scores.items; score < scores.items + scores.count; score++) {
        size_t j = scores_find(names, score->name);
        if (j == names->count && scores_set(names, score->name, 0))
            digest->scores[j] = decimator_open(&digest->late, digest->shape.buckets);
        if (j < names->count)
            decimator_add(&digest->scores[j], (Sample){n, score->value, 0});
    }
}

static void take_other(void *context, const json_t *record) {
    Digest *digest = context;
    json_t *events = json_object_get(digest->records, "events");
    if (record_is(record, "start") || record_is(record, "end"))
        json_object_set_new(digest->records, record_is(record, "end") ? "end" : "start",
                            json_deep_copy(record));
    else if (record_is(record, "event") && json_array_size(events) < MAX_EVENTS)
        json_array_append_new(events, json_deep_copy(record));
    else if (record_is(record, "event"))
        digest->events_omitted++;
    else if (record_is(record, "metrics"))
        take_scores(digest, record);
}

RecordSink digest_sink(Digest *digest) {
    return (RecordSink){.context = digest, .step = take_step, .other = take_other};
}

// {x: values divided by `unit`, y: counts}
static json_t *histogram_json(const Histogram *histogram, double unit) {
    if (!histogram->count)
        return NULL;
    Arena arena = {0};
    size_t first = histogram_bucket(histogram, histogram->min),
           last = histogram_bucket(histogram, histogram->max);
    double *pairs = arena_doubles(&arena, 2 * (last - first + 1));
    size_t count = 0;
    for (size_t bucket = first; bucket <= last; bucket++) {
        pairs[2 * count] = (double)histogram_bucket_middle(histogram, bucket) / unit;
        pairs[2 * count + 1] = (double)histogram->buckets[bucket];
        count += histogram->buckets[bucket] > 0;
    }
    json_t *series = json_pack("{so so}", "x", page_column(pairs, count, 2), "y",
                               page_column(pairs + 1, count, 2));
    arena_free(&arena);
    return series;
}

static json_t *traffic_json(const Traffic *traffic) {
    return json_pack("{so sI so* so* so* so*}", "name", value_text(traffic->name), "count",
                     (json_int_t)traffic->count, "delay", decimator_json(&traffic->delay, false),
                     "rtt", decimator_json(&traffic->rtt, false), "delays",
                     histogram_json(&traffic->delays, 1), "rtts",
                     histogram_json(&traffic->rtts, SECOND));
}

json_t *digest_json(const Digest *digest) {
    json_t *theta = json_array(), *traffic = json_array();
    for (size_t j = 0; j < digest->components && digest->theta[j].count; j++)
        json_array_append_new(theta, decimator_json(&digest->theta[j], j < 2));
    for (size_t i = 0; i < digest->rows; i++)
        json_array_append_new(traffic, traffic_json(&digest->traffic[i]));
    json_t *json =
        json_pack("{sI so* so* so so sI}", "n", (json_int_t)digest->n, "error",
                  decimator_json(&digest->error, false), "norm",
                  digest->error.count ? NULL : decimator_json(&digest->norm, false), "theta", theta,
                  "traffic", traffic, "events_omitted", digest->events_omitted);
    json_object_set_new(json, "loss", decimator_json(&digest->loss, false));
    json_object_set_new(json, "accuracy", decimator_json(&digest->accuracy, false));
    json_object_set_new(json, "t", decimator_json(&digest->clock, false));
    json_t *scores = json_object();
    for (size_t j = 0; j < digest->score_names.count; j++)
        json_object_set_new(scores, digest->score_names.items[j].name,
                            decimator_json(&digest->scores[j], false));
    json_object_set_new(json, "scores", scores);
    json_object_update(json, digest->records);
    return json;
}
