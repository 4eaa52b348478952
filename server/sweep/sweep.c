#include "sweep/sweep.h"

#include "base/thread_pool.h"
#include "results/sweep_csv.h"
#include "results/sweep_revision.h"
#include "results/sweep_writer.h"
#include "sweep/fingerprint.h"

#include <string.h>

// Slots let the other threads go on past a slow cell.
enum { SLOTS_PER_THREAD = 32, PATHS_TO_FILL_A_THREAD = 256, MAX_AXES_SHOWN = 2 };

typedef struct {
    Arena arena;
    json_t *row;
    const char *line; // to add to the file, or NULL if the file knows as much
} Slot;

// Job j is the shard's j-th cell. Finished cells are jobs too, so that the survey and the CSV file
// get all rows in order.
typedef struct {
    const SweepOptions *options;
    Cells cells;
    const SweepFolder *stored;
    SweepWriter *writer;
    SweepCsv *csv; // NULL in a shard
    Survey *survey;
    ThreadPool pool;
    Slot *slots;
    size_t to_do, done, last_to_do;
} Sweep;

static size_t cell_of(const Sweep *sweep, size_t job) {
    Shard shard = sweep->options->shard;
    return shard.count ? shard.index + job * shard.count : job;
}

static bool is_finished(const Sweep *sweep, size_t cell) {
    const SweepLine *line = &sweep->stored->lines[cell];
    return line->text && !line->is_failure;
}

static bool is_stored(const Sweep *sweep, size_t cell, const char *text) {
    const SweepLine *line = &sweep->stored->lines[cell];
    return line->length == strlen(text) && memcmp(line->text, text, line->length) == 0;
}

static bool work(void *context, size_t job, size_t thread, Failure *failure) {
    (void)thread;
    Sweep *sweep = context;
    Slot *slot = &sweep->slots[job % sweep->pool.slots];
    size_t cell = cell_of(sweep, job);
    arena_free(&slot->arena);
    slot->line = NULL;
    if (is_finished(sweep, cell))
        return (slot->row = sweep_folder_row(&slot->arena, sweep->stored, cell, failure));
    // The cell's vectors go at once, and only its row waits in the slot.
    Arena scratch = {0};
    json_t *row = cell_compute(&scratch, &sweep->cells, cell, cell == sweep->last_to_do, failure);
    slot->row = value_owned(&slot->arena, json_incref(row));
    const char *line = row ? arena_print(&slot->arena, "%s\n", value_print(&scratch, row)) : NULL;
    if (line && !is_stored(sweep, cell, line))
        slot->line = line;
    arena_free(&scratch);
    return row;
}

static bool take(void *context, size_t job, Failure *failure) {
    Sweep *sweep = context;
    const SweepOptions *options = sweep->options;
    const Slot *slot = &sweep->slots[job % sweep->pool.slots];
    size_t cell = cell_of(sweep, job);
    if (slot->line && !sweep_writer_add(sweep->writer, slot->line, failure))
        return false;
    survey_add(sweep->survey, cell, slot->row);
    if (sweep->csv)
        sweep_csv_add(sweep->csv, slot->row);
    if (!is_finished(sweep, cell))
        options->progress(options->context, ++sweep->done, sweep->to_do);
    return true;
}

// Runs go one at a time, since each has three processes and a tick to keep. A large ensemble fills
// the cores by itself.
static size_t cells_at_once(const Sweep *sweep) {
    const SweepOptions *options = sweep->options;
    if (options->method == WITH_RUN ||
        (options->method == WITH_SIMULATE &&
         options->simulate.paths >= PATHS_TO_FILL_A_THREAD * options->threads))
        return 1;
    return max_size(1, min_size(options->threads, sweep->to_do));
}

static void plan_work(Arena *arena, Sweep *sweep) {
    size_t jobs = 0;
    for (; cell_of(sweep, jobs) < sweep->options->grid.cells; jobs++)
        if (!is_finished(sweep, cell_of(sweep, jobs))) {
            sweep->to_do++;
            sweep->last_to_do = cell_of(sweep, jobs);
        }
    size_t threads = cells_at_once(sweep);
    sweep->survey->skipped = jobs - sweep->to_do;
    sweep->cells.threads = sweep->options->threads / threads;
    sweep->pool = (ThreadPool){jobs, threads, threads * SLOTS_PER_THREAD, sweep, work, take};
    sweep->slots = arena_new(arena, Slot, sweep->pool.slots);
}

static json_t *plan_of(Arena *arena, const Cells *cells) {
    const SweepOptions *options = cells->options;
    return value_owned(
        arena,
        json_pack("{ss si si ss so so ss sO sO sO sI so so*}", "type", "sweep", "format",
                  SWEEP_FORMAT, "revision", RESULTS_REVISION, "version", LAGLOOP_VERSION, "name",
                  value_text(options->source.name), "command", value_text(options->command), "with",
                  SWEEP_METHODS[options->method], "options", options->settings, "scenario",
                  cells->base, "files", cells->files, "cells", (json_int_t)options->grid.cells,
                  "vary", grid_describe(&options->grid), "best_by",
                  options->best_by ? value_text(options->best_by) : NULL));
}

static bool open_folder(Arena *arena, Sweep *sweep, Failure *failure) {
    const SweepOptions *options = sweep->options;
    const char *earlier = NULL;
    if (!sweep_claim(arena, options->folder, plan_of(arena, &sweep->cells), &earlier, failure))
        return false;
    if (earlier)
        options->notice(
            options->context,
            arena_print(arena,
                        "an earlier lagloop began this sweep, and judged cells by other "
                        "rules: all are computed again, and its results are kept in %s",
                        earlier));
    sweep->writer = sweep_writer_open(arena, options->folder, options->shard, failure);
    if (sweep->writer && fingerprint_check(&sweep->cells, failure))
        sweep->stored = sweep_folder_open(arena, options->folder, options->shard, failure);
    if (!sweep->stored || options->shard.count)
        return sweep->stored;
    sweep->csv = sweep_csv_open(arena, options->grid.axis_count, failure);
    return sweep->csv;
}

static bool compute_rows(Sweep *sweep, Failure *failure) {
    sweep->options->progress(sweep->options->context, 0, sweep->to_do);
    bool ok = thread_pool_run(&sweep->pool, failure);
    for (size_t slot = 0; slot < sweep->pool.slots; slot++)
        arena_free(&sweep->slots[slot].arena);
    return ok;
}

bool sweep_run(Arena *arena, const SweepOptions *options, Survey *survey, Failure *failure) {
    Sweep sweep = {.options = options, .survey = survey};
    if (!cells_open(arena, options, &sweep.cells, failure) || !open_folder(arena, &sweep, failure))
        return false;
    bool is_shown = !options->shard.count && options->grid.axis_count <= MAX_AXES_SHOWN;
    *survey = survey_open(arena, value_owned(arena, grid_describe(&options->grid)),
                          options->best_by, is_shown ? options->grid.cells : 0);
    plan_work(arena, &sweep);
    if (!compute_rows(&sweep, failure))
        return false;
    return options->shard.count || (sweep_csv_write(sweep.csv, options->folder, failure) &&
                                    sweep_writer_gather(sweep.writer, failure));
}
