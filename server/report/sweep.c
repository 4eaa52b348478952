#include "base/text.h"
#include "report/kinds.h"
#include "results/sweep_revision.h"
#include "results/sweep_writer.h"
#include "sweep/survey.h"
#include "web/page.h"

#include <math.h>
#include <unistd.h>

// A larger grid is shown in blocks of neighbouring cells. Each block takes the highest value and
// the worst verdict among them, so no peak and no unstable island is lost.
enum { BLOCKS_PER_BUCKET = 16 };

static const char *const FIELDS[] = {"growth", "mean_square", "standard_error",   "noise_floor",
                                     "loss",   "accuracy",    "tail_probability", "max_alpha"};
enum { VERDICT = COUNT_OF(FIELDS), COLUMNS };

// As page/sweep_figures.js numbers them.
static const double SEVERITIES[CELL_KINDS] = {
    [CELL_STABLE] = 0, [CELL_UNKNOWN] = 1, [CELL_FAILED] = 2, [CELL_UNSTABLE] = 3};

typedef struct {
    const json_t *plan;
    size_t count, width; // of its values, and of a block
} Side;

typedef struct {
    Side *sides;
    size_t side_count, count;
    double *values; // [block][column]
} Blocks;

static size_t blocks_along(const Side *side) {
    return (side->count + side->width - 1) / side->width;
}

static Blocks blocks_open(Arena *arena, const json_t *vary, size_t most) {
    Blocks blocks = {arena_new(arena, Side, json_array_size(vary)),
                     .side_count = json_array_size(vary)};
    for (size_t i = 0; i < blocks.side_count; i++) {
        const json_t *plan = json_array_get(vary, i);
        blocks.sides[i] =
            (Side){plan, max_size(1, json_array_size(json_object_get(plan, "values"))), 1};
    }
    for (;;) {
        Side *longest = blocks.sides;
        blocks.count = 1;
        for (Side *side = blocks.sides; side < blocks.sides + blocks.side_count; side++) {
            blocks.count *= blocks_along(side);
            longest = blocks_along(side) > blocks_along(longest) ? side : longest;
        }
        if (blocks.count <= most)
            break;
        longest->width++;
    }
    blocks.values = arena_doubles(arena, blocks.count * COLUMNS);
    for (size_t i = 0; i < blocks.count * COLUMNS; i++)
        blocks.values[i] = NAN;
    return blocks;
}

static void blocks_add(Blocks *blocks, size_t cell, const json_t *row) {
    size_t block = 0;
    for (size_t i = blocks->side_count, stride = 1; i--;) {
        const Side *side = &blocks->sides[i];
        block += cell % side->count / side->width * stride;
        cell /= side->count;
        stride *= blocks_along(side);
    }
    double *values = blocks->values + block * COLUMNS;
    for (size_t j = 0; j < COUNT_OF(FIELDS); j++)
        values[j] = fmax(values[j], value_to_number(json_object_get(row, FIELDS[j])));
    values[VERDICT] = fmax(values[VERDICT], SEVERITIES[survey_kind_of(row)]);
}

// A block goes by its first value.
static json_t *axes_json(const Blocks *blocks) {
    json_t *axes = json_array();
    for (const Side *side = blocks->sides; side < blocks->sides + blocks->side_count; side++) {
        json_t *values = json_array();
        for (size_t place = 0; place < side->count; place += side->width)
            json_array_append(values, json_array_get(json_object_get(side->plan, "values"), place));
        json_array_append_new(axes,
                              json_pack("{sO? so sI}", "key", json_object_get(side->plan, "key"),
                                        "values", values, "width", (json_int_t)side->width));
    }
    return axes;
}

static json_t *columns_json(const Blocks *blocks) {
    json_t *columns = json_object();
    for (size_t j = 0; j < COLUMNS; j++) {
        bool is_wanted = j == VERDICT;
        for (size_t block = 0; block < blocks->count; block++)
            is_wanted |= !isnan(blocks->values[block * COLUMNS + j]);
        if (is_wanted)
            json_object_set_new(columns, j == VERDICT ? "verdict" : FIELDS[j],
                                page_column(blocks->values + j, blocks->count, COLUMNS));
    }
    return columns;
}

typedef struct {
    Blocks *blocks;
    Survey *survey;
} Readers;

static void read_row(void *context, size_t cell, json_t *row) {
    const Readers *readers = context;
    blocks_add(readers->blocks, cell, row);
    survey_add(readers->survey, cell, row);
}

static json_t *result_of(Arena *arena, const Reading *reading, const SweepFolder *folder,
                         Failure *failure) {
    const json_t *plan = folder->plan;
    Blocks blocks =
        blocks_open(arena, json_object_get(plan, "vary"), BLOCKS_PER_BUCKET * reading->buckets);
    Survey survey = survey_open(arena, 0);
    if (!sweep_folder_each(folder, read_row, &(Readers){&blocks, &survey}, failure))
        return NULL;
    json_t *result = result_new(reading, "sweep", plan, SWEEP_PLAN_FILE, json_array());
    json_object_set(result, "summary", survey_describe(arena, &survey));
    json_object_set_new(result, "missing", json_string(sweep_folder_missing(arena, folder)));
    if (sweep_revision(plan) < RESULTS_REVISION)
        json_object_set_new(result, "outdated",
                            json_string("an earlier lagloop judged these cells, by other rules: "
                                        "the sweep's command computes them again"));
    json_object_set_new(result, "sweep",
                        json_pack("{sO? sO? so so}", "with", json_object_get(plan, "with"),
                                  "command", json_object_get(plan, "command"), "axes",
                                  axes_json(&blocks), "columns", columns_json(&blocks)));
    return result;
}

// Someone else's folder can still be reported on, with its shards left as they are.
json_t *result_read_sweep(const Reading *reading, Failure *failure) {
    Arena arena = {0};
    const SweepFolder *folder = sweep_folder_open(&arena, reading->folder, (Shard){0}, failure);
    json_t *result = folder ? result_of(&arena, reading, folder, failure) : NULL;
    bool needs_merging = result && folder->shard_count && access(reading->folder, W_OK) == 0;
    arena_free(&arena);
    return !needs_merging || sweep_merge(reading->folder, failure) ? result : NULL;
}
