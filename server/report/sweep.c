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

static const char *const FIELDS[] = {
    "growth",      "mean_square_growth", "growth_error", "peak_error",
    "mean_square", "standard_error",     "noise_floor",  "loss",
    "accuracy",    "tail_probability",   "max_alpha"};
enum { VERDICT = COUNT_OF(FIELDS), UNRELIABLE, COLUMNS };

typedef struct {
    const json_t *plan;
    size_t count, width; // of its values, and of a block
} BlockAxis;

typedef struct {
    BlockAxis *axes;
    size_t axis_count, count;
    double *values; // [block][column]
} Blocks;

static size_t blocks_along(const BlockAxis *axis) {
    return (axis->count + axis->width - 1) / axis->width;
}

static Blocks blocks_open(Arena *arena, const json_t *vary, size_t most) {
    Blocks blocks = {arena_new(arena, BlockAxis, json_array_size(vary)),
                     .axis_count = json_array_size(vary)};
    for (size_t i = 0; i < blocks.axis_count; i++) {
        const json_t *plan = json_array_get(vary, i);
        blocks.axes[i] =
            (BlockAxis){plan, max_size(1, json_array_size(json_object_get(plan, "values"))), 1};
    }
    for (;;) {
        BlockAxis *longest = blocks.axes;
        blocks.count = 1;
        for (BlockAxis *axis = blocks.axes; axis < blocks.axes + blocks.axis_count; axis++) {
            blocks.count *= blocks_along(axis);
            longest = blocks_along(axis) > blocks_along(longest) ? axis : longest;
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
    for (size_t i = blocks->axis_count, stride = 1; i--;) {
        const BlockAxis *axis = &blocks->axes[i];
        block += cell % axis->count / axis->width * stride;
        cell /= axis->count;
        stride *= blocks_along(axis);
    }
    double *values = blocks->values + block * COLUMNS;
    for (size_t j = 0; j < COUNT_OF(FIELDS); j++)
        values[j] = fmax(values[j], value_to_number(json_object_get(row, FIELDS[j])));
    values[VERDICT] = fmax(values[VERDICT], cell_state(row));
    if (json_is_false(json_object_get(row, "mean_square_reliable")) &&
        json_is_number(json_object_get(row, "mean_square")))
        values[UNRELIABLE] = 1;
}

// A block goes by its first value.
static json_t *axes_json(const Blocks *blocks) {
    json_t *axes = json_array();
    for (const BlockAxis *axis = blocks->axes; axis < blocks->axes + blocks->axis_count; axis++) {
        json_t *values = json_array();
        for (size_t place = 0; place < axis->count; place += axis->width)
            json_array_append(values, json_array_get(json_object_get(axis->plan, "values"), place));
        json_array_append_new(axes,
                              json_pack("{sO? so sI}", "key", json_object_get(axis->plan, "key"),
                                        "values", values, "width", (json_int_t)axis->width));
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
            json_object_set_new(columns,
                                j == VERDICT      ? "verdict"
                                : j == UNRELIABLE ? "unreliable"
                                                  : FIELDS[j],
                                page_column(blocks->values + j, blocks->count, COLUMNS));
    }
    return columns;
}

static json_t *state_names(void) {
    json_t *names = json_array();
    for (int state = 0; state < CELL_STATES; state++)
        json_array_append_new(names, json_string(cell_state_name(state)));
    return names;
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
    Survey survey = survey_open(arena, json_object_get(plan, "vary"), 0);
    if (!sweep_folder_each(folder, read_row, &(Readers){&blocks, &survey}, failure))
        return NULL;
    json_t *result = result_new(reading, "sweep", plan, SWEEP_PLAN_FILE, json_array());
    json_object_set(result, "summary", survey_describe(arena, &survey));
    json_object_set_new(result, "missing", json_string(sweep_folder_missing(arena, folder)));
    if (sweep_revision(plan) < RESULTS_REVISION)
        json_object_set_new(
            result, "outdated",
            json_string("an earlier lagloop judged these cells, and left the noise out: to "
                        "compute them again, give the command at the end of the page"));
    json_object_set_new(result, "sweep",
                        json_pack("{sO? sO? so so so}", "with", json_object_get(plan, "with"),
                                  "command", json_object_get(plan, "command"), "axes",
                                  axes_json(&blocks), "columns", columns_json(&blocks), "verdicts",
                                  state_names()));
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
