#include "report/report.h"

#include "ensemble/simulate.h"
#include "predict/tables.h"
#include "report/kinds.h"
#include "report/theory.h"
#include "results/folder.h"
#include "results/sweep_folder.h"
#include "tune/tune.h"
#include "web/page.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_RESULTS = 200, RESULTS_IN_FULL = 4, MIN_BUCKETS = 32 };

static const struct {
    const char *file; // that marks a folder as holding one
    ResultReader *read;
} KINDS[] = {
    {TELEMETRY_FILE, result_read_run},      {SIMULATE_FILE, result_read_ensemble},
    {PREDICT_FILE, result_read_prediction}, {SWEEP_PLAN_FILE, result_read_sweep},
    {TUNE_FILE, result_read_tuning},
};

typedef struct {
    const char *folder, *name;
    ResultReader *read;
} Source;

typedef struct {
    Source items[MAX_RESULTS];
    size_t count; // found, which may be more than are kept
} Sources;

// The last part of the path, also of "." and "out/".
static const char *name_of(Arena *arena, const char *folder) {
    char *path = realpath(folder, NULL);
    arena_defer(arena, free, path);
    return path ? basename(path) : folder;
}

static bool find_in(Arena *arena, const char *folder, const char *name, Sources *sources) {
    size_t before = sources->count;
    for (size_t kind = 0; kind < COUNT_OF(KINDS); kind++)
        if (access(arena_print(arena, "%s/%s", folder, KINDS[kind].file), F_OK) == 0 &&
            sources->count++ < MAX_RESULTS)
            sources->items[sources->count - 1] =
                (Source){folder, name ? name : name_of(arena, folder), KINDS[kind].read};
    return sources->count > before;
}

bool report_has_results(const char *folder) {
    Arena arena = {0};
    bool has_results = find_in(&arena, folder, "", arena_new(&arena, Sources, 1));
    arena_free(&arena);
    return has_results;
}

static bool find_under(Arena *arena, const char *folder, Sources *sources, Failure *failure) {
    struct dirent **entries;
    size_t before = sources->count;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return refuse(failure, "%s: %s: name a folder of results", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            find_in(arena, arena_print(arena, "%s/%s", folder, entries[i]->d_name), NULL, sources);
        free(entries[i]);
    }
    free(entries);
    return sources->count > before ||
           refuse(failure,
                  "%s: holds no results: name the folder of a run, a demo or a sweep, or one that "
                  "simulate or predict wrote with -o",
                  folder);
}

static bool find_all(Arena *arena, const ReportOptions *options, Sources *sources,
                     Failure *failure) {
    for (size_t i = 0; i < options->count; i++) {
        const char *folder = options->folders[i];
        if (!find_in(arena, folder, options->names ? options->names[i] : NULL, sources) &&
            !find_under(arena, folder, sources, failure))
            return false;
    }
    return sources->count <= MAX_RESULTS ||
           refuse(failure, "these folders hold %zu results, and a page takes %d: name fewer",
                  sources->count, MAX_RESULTS);
}

// The more results share a page, the more each is thinned.
static size_t buckets_for(size_t results) {
    size_t buckets = REPORT_BUCKETS;
    while (buckets > MIN_BUCKETS && results * buckets > (size_t)RESULTS_IN_FULL * REPORT_BUCKETS)
        buckets /= 2;
    return buckets;
}

static json_t *page_for(Arena *arena, const char *title) {
    return page_new(arena, title ? title : "", NULL, TONE_PLAIN);
}

static void add_result(json_t *page, json_t *result, const char *name) {
    json_object_set_new(result, "name", value_text(name));
    json_array_append(json_object_get(page, "results"), result);
}

json_t *report_write(Arena *arena, const ReportOptions *options, Failure *failure) {
    Sources *sources = arena_new(arena, Sources, 1);
    if (!find_all(arena, options, sources, failure))
        return NULL;
    json_t *page = page_for(arena, options->title), *listed = value_owned(arena, json_array());
    for (const Source *source = sources->items; source < sources->items + sources->count;
         source++) {
        Reading reading = {arena, source->folder, buckets_for(sources->count),
                           options->is_thorough ? THEORY_THOROUGH : THEORY_QUICK};
        json_t *result = source->read(&reading, failure);
        if (!result)
            return NULL;
        add_result(page, result, source->name);
        json_array_append_new(listed,
                              json_pack("{sO so sO* sO*}", "kind", json_object_get(result, "kind"),
                                        "folder", value_text(source->folder), "missing",
                                        json_object_get(result, "missing"), "outdated",
                                        json_object_get(result, "outdated")));
    }
    if (!folder_make(options->into, failure) || !page_write(options->into, page, failure))
        return NULL;
    const char *path = arena_print(arena, "%s/" REPORT_FILE, options->into);
    return value_owned(arena, json_pack("{so sO}", "report", value_text(path), "results", listed));
}

bool report_folder(Arena *arena, const char *folder, Failure *failure) {
    return report_write(arena, &(ReportOptions){.folders = &folder, .count = 1, .into = folder},
                        failure);
}

// The run's own failure is the one to tell.
static bool join_outcomes(bool has_run, bool has_report, const Failure *why, Failure *failure) {
    if (!has_run || has_report)
        return has_run;
    return fail(failure, "the run is saved, but its report is not: %s; `lagloop report` writes it",
                why->message);
}

// Feeds the digest, and whoever was watching already.
static void tee_step(void *context, const StepRecord *record) {
    for (const RecordSink *sink = context; sink->step; sink++)
        sink->step(sink->context, record);
}

static void tee_other(void *context, const json_t *record) {
    for (const RecordSink *sink = context; sink->other; sink++)
        sink->other(sink->context, record);
}

bool report_run(Arena *arena, const Scenario *scenario, const RunOptions *options,
                RunResult *result, Failure *failure) {
    const char *folder = options->folder;
    Arena scratch = {0};
    Digest *digest =
        digest_open(&scratch, (DigestShape){REPORT_BUCKETS, scenario->problem->dimension,
                                            roster_of(&scratch, scenario), true});
    RecordSink sinks[3] = {digest_sink(digest), options->watcher.records};
    RunOptions watched = *options;
    watched.watcher.records = (RecordSink){sinks, tee_step, tee_other};
    result->end = NULL;
    bool ok = folder_check_unused(folder, NAMES(TELEMETRY_FILE, REPORT_FILE), failure) &&
              coordinator_run(arena, scenario, &watched, result, failure);
    if (result->end) {
        Failure why;
        json_t *steps = digest_json(digest);
        arena_free(&scratch); // the page can use the digest's memory
        Reading reading = {&scratch, folder, REPORT_BUCKETS, THEORY_QUICK};
        json_t *page = page_for(&scratch, NULL);
        add_result(page,
                   result_of_run(&reading, steps, &result->scenario,
                                 result->verdict ? result->verdict->judge.equilibria : NULL),
                   name_of(&scratch, folder));
        ok = join_outcomes(ok, page_write(folder, page, &why), &why, failure);
    }
    arena_free(&scratch);
    return ok;
}

bool report_resume(Arena *arena, const RunOptions *options, RunResult *result, Failure *failure) {
    bool ok = coordinator_resume(arena, options, result, failure);
    if (!result->end)
        return ok;
    Failure why;
    return join_outcomes(ok, report_folder(arena, options->folder, &why), &why, failure);
}
