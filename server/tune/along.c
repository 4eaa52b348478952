#include "tune/along.h"

#include "predict/scan.h"
#include "tune/key_probe.h"
#include "tune/parallel.h"

#include <stdlib.h>
#include <string.h>

enum { CHEAP_GAPS = 512, COSTLY_GAPS = 64, MOST_ZOOMS = 10, GLANCES = 4 };
static const double CHEAP_PRECISION = 1e-7, COSTLY_PRECISION = 1e-4; // of an end
static const double REACH = 4; // of a margin's search past the range, in widths of it

typedef struct {
    double place, margin;
    bool is_tried;
} Station;

typedef struct {
    const Line *line;
    bool is_cheap;
    Station *stations; // in order
    size_t count;
    double *ends; // [i] is between station i and the next, if one of them is stable
} Survey;

static const Key *key_of(const Line *line) {
    return &line->variants->keys[line->index];
}

static double margin_at(const Line *line, double place, Care care, Failure *why) {
    if (!cancel_check(line->cancel, why))
        return NAN;
    Arena arena = {0};
    double *values = arena_copy(&arena, line->values, line->variants->key_count * sizeof *values);
    values[line->index] = place;
    double margin = trial_margin(line->variants, values, care, why);
    arena_free(&arena);
    return margin;
}

static double margin_for_scan(void *line, double place, Effort *effort) {
    (void)effort;
    double margin = margin_at(line, place, CARE_ROUGH, &(Failure){0});
    return isnan(margin) ? -INFINITY : margin;
}

// One of the two neighbours is stable.
static double find_end(const Line *line, Station a, Station b, bool is_cheap) {
    const Key *key = key_of(line);
    double precision = is_cheap ? CHEAP_PRECISION : COSTLY_PRECISION;
    Scan scan = {margin_for_scan,
                 (void *)line,
                 precision * fabs(b.place - a.place),
                 precision * fmin(1, (key->most - key->least) / fabs(a.place)),
                 key->is_whole,
                 {1},
                 .count = 2};
    for (size_t i = 0; i < 2; i++) {
        Station station = (a.place < b.place) == (i == 0) ? a : b;
        scan.trials[i].place = station.place;
        scan.trials[i].margin = isnan(station.margin) ? -INFINITY : station.margin;
    }
    Arena arena = {0};
    Interval stable = *scan_intervals(&arena, &scan).items;
    arena_free(&arena);
    double end = scan.trials->margin > 0 ? stable.to : stable.from;
    if (key->is_whole)
        return end;
    return fabs(end) <= 2 * scan.width ? 0 : end;
}

static void try_station(void *context, size_t job) {
    const Survey *survey = context;
    Station *station = &survey->stations[job];
    if (!station->is_tried)
        station->margin = margin_at(survey->line, station->place, CARE_ROUGH, &(Failure){0});
    station->is_tried = true;
}

static int by_place(const void *first, const void *second) {
    const Station *a = first, *b = second;
    return a->place != b->place ? (a->place > b->place) - (a->place < b->place)
                                : b->is_tried - a->is_tried;
}

static void try_new_stations(Survey *survey) {
    qsort(survey->stations, survey->count, sizeof *survey->stations, by_place);
    size_t kept = 1;
    for (size_t i = 1; i < survey->count; i++)
        if (survey->stations[i].place != survey->stations[kept - 1].place)
            survey->stations[kept++] = survey->stations[i];
    survey->count = kept;
    parallel_for(survey->count, survey->line->threads, try_station, survey);
}

// A margin that turns back from 0, and changes by more than it has left, may have crossed it.
static bool may_hide_interval(const Station *at) {
    double size = fabs(at->margin), side = at->margin > 0 ? 1 : -1;
    double before = side * at[-1].margin, after = side * at[1].margin;
    return before > size && after >= size && fmax(before, after) > 2 * size &&
           isfinite(before + after);
}

static void zoom(Survey *survey, size_t room) {
    const Key *key = key_of(survey->line);
    for (size_t i = 1, count = survey->count; i + 1 < count && survey->count + 2 <= room; i++)
        for (size_t j = i - 1; j <= i && may_hide_interval(&survey->stations[i]); j++)
            survey->stations[survey->count++] = (Station){
                .place = key_round(
                    key, (survey->stations[j].place + survey->stations[j + 1].place) / 2)};
    try_new_stations(survey);
}

static Survey survey_range(Arena *arena, const Line *line) {
    const Key *key = key_of(line);
    Survey survey = {line, .is_cheap = true};
    for (size_t i = 0; i < GLANCES; i++)
        survey.is_cheap &=
            !isnan(margin_at(line, key_value_at(key, ((double)i + 0.618) / GLANCES, false),
                             CARE_GLANCE, &(Failure){0}));
    size_t gaps = survey.is_cheap ? CHEAP_GAPS : COSTLY_GAPS, room = 4 * gaps;
    if (key->is_whole && key->most - key->least < 3 * (double)gaps)
        gaps = (size_t)(key->most - key->least) + 1;
    survey.stations = arena_new(arena, Station, room);
    for (size_t i = 0; i <= gaps; i++) {
        double share = (double)i / (double)gaps;
        survey.stations[survey.count++].place =
            key_value_at(key, share + (key->is_whole && i ? 0.25 / (double)gaps : 0), false);
        if (key_can_be_logarithmic(key) && i % 2)
            survey.stations[survey.count++].place = key_value_at(key, share, true);
    }
    try_new_stations(&survey);
    for (int i = 0; i < MOST_ZOOMS; i++)
        zoom(&survey, room);
    return survey;
}

static void refine_gap(void *context, size_t job) {
    const Survey *survey = context;
    const Station *at = &survey->stations[job];
    if ((at[0].margin > 0) != (at[1].margin > 0))
        survey->ends[job] = find_end(survey->line, at[0], at[1], survey->is_cheap);
}

// A lone trial with no verdict, beside a stable one, is only the boundary itself.
static bool is_boundary(const Survey *survey, size_t i) {
    double before = i ? survey->stations[i - 1].margin : 0;
    double after = i + 1 < survey->count ? survey->stations[i + 1].margin : 0;
    return !key_of(survey->line)->is_whole && !isnan(before) && !isnan(after) &&
           (before > 0 || after > 0);
}

static void extend(Intervals *intervals, bool goes_on, double from, double to) {
    if (!goes_on)
        intervals->items[intervals->count++].from = from;
    intervals->items[intervals->count - 1].to = to;
}

static Along gather(Arena *arena, const Survey *survey) {
    const Key *key = key_of(survey->line);
    Along along = {*key,
                   {.items = arena_new(arena, Interval, survey->count)},
                   {.items = arena_new(arena, Interval, survey->count)},
                   .trials = survey->count};
    for (size_t i = 0; i < survey->count; i++) {
        const Station *at = &survey->stations[i];
        bool is_last = i + 1 == survey->count;
        double place = key_as_given(key, at->place);
        if (i)
            along.resolution = fmax(along.resolution, at->place - at[-1].place);
        if (at->margin > 0)
            extend(&along.stable, i && at[-1].margin > 0, i ? survey->ends[i - 1] : place,
                   is_last ? place : survey->ends[i]);
        if (!isnan(at->margin) || is_boundary(survey, i))
            continue;
        Failure why;
        if (!along.undecided.count && isnan(margin_at(survey->line, at->place, CARE_ROUGH, &why)))
            along.undecided.reason = arena_print(arena, "%s", why.message);
        extend(&along.undecided, i && isnan(at[-1].margin), place, place);
    }
    return along;
}

bool along_find(Arena *arena, const json_t *document, const char *name, KeyRange range,
                size_t threads, Along *along, Failure *failure) {
    Variants *variants = variants_open(arena, document, name, NULL, failure);
    Key key = {range, .option = "--along"};
    if (!variants || !keys_probe(arena, variants, &key, 1, failure))
        return false;
    Line line = {variants, (double[]){NAN}, .threads = threads};
    Survey survey = survey_range(arena, &line);
    survey.ends = arena_doubles(arena, survey.count);
    parallel_for(survey.count - 1, threads, refine_gap, &survey);
    *along = gather(arena, &survey);
    return true;
}

static json_t *intervals_json(const Key *key, const Intervals *intervals) {
    json_t *list = json_array();
    for (const Interval *item = intervals->items; item < intervals->items + intervals->count;
         item++)
        json_array_append_new(list, json_pack("[oo]", key_result_json(key, item->from),
                                              key_result_json(key, item->to)));
    return list;
}

json_t *along_json(const Along *along) {
    const Key *key = &along->key;
    json_t *result =
        json_pack("{ss so s[oo] so sI}", "key", key->range.name, "stable",
                  intervals_json(key, &along->stable), "range",
                  key_result_json(key, key_as_given(key, key->least)),
                  key_result_json(key, key_as_given(key, key->most)), "resolution",
                  key_result_json(key, along->resolution), "trials", (json_int_t)along->trials);
    if (along->undecided.count) {
        json_object_set_new(result, "undecided", intervals_json(key, &along->undecided));
        json_object_set_new(result, "undecided_reason", value_text(along->undecided.reason));
    }
    return result;
}

typedef struct {
    const Line *line;
    bool is_cheap;
    Station start;
    Margin margin;
} Walk;

// Strides begin as a fine grid's, and grow with the distance.
static void walk_to_end(void *context, size_t side) {
    Walk *walk = context;
    const Key *key = key_of(walk->line);
    double direction = side ? 1 : -1, width = key->most - key->least;
    double limit = key_round(key, side ? key->most + REACH * width : key->least - REACH * width);
    double scale = key_can_be_logarithmic(key) ? fmin(width, 4 * fabs(walk->start.place)) : width;
    double least = fmax(scale / (walk->is_cheap ? CHEAP_GAPS : COSTLY_GAPS / 4), key->is_whole);
    Station last = walk->start;
    while (last.place != limit) {
        double stride =
            fmax(least, (walk->is_cheap ? 0.05 : 0.7) * fabs(last.place - walk->start.place));
        Station next = {.place = key_round(key, last.place + direction * stride)};
        if (direction * (next.place - limit) > 0 || next.place == last.place)
            next.place = limit;
        next.margin = margin_at(walk->line, next.place, CARE_ROUGH, &(Failure){0});
        if (!(next.margin > 0)) {
            walk->margin.ends[side] = find_end(walk->line, last, next, walk->is_cheap);
            return;
        }
        last = next;
    }
    walk->margin.ends[side] = limit;
    walk->margin.is_open[side] = true;
}

Margin along_margin(const Line *line, bool is_cheap) {
    double place = line->values[line->index];
    Walk walk = {line,
                 is_cheap,
                 {place, margin_at(line, place, CARE_ROUGH, &(Failure){0}), true},
                 {.ends = {NAN, NAN}}};
    if (walk.start.margin > 0)
        parallel_for(2, line->threads, walk_to_end, &walk);
    return walk.margin;
}
