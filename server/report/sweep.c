#include "base/text.h"
#include "report/kinds.h"
#include "results/scores_json.h"
#include "results/sweep_revision.h"
#include "results/sweep_writer.h"
#include "sweep/survey.h"
#include "web/page.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

// A larger grid is shown in blocks of neighbouring cells. Each block takes the highest value and
// the worst verdict among them, so no peak and no unstable island is lost.
enum { BLOCKS_PER_BUCKET = 16 };

static const char *const FIELDS[] = {"growth",     "mean_square_growth", "growth_error",
                                     "peak_error", "mean_square",        "noise_floor",
                                     "loss",       "accuracy",           "tail_probability",
                                     "max_alpha",  "virtual_seconds"};
enum { MAX_FIELDS = COUNT_OF(FIELDS) + MAX_SCORES + 1 };

typedef struct {
    const json_t *plan;
    size_t count, width; // of its values, and of a block
} BlockAxis;

typedef struct {
    BlockAxis *axes;
    size_t axis_count, count;
    Arena *arena;
    struct {
        const char *name;
        double *values, *errors; // [block]
    } fields[MAX_FIELDS];
    size_t field_count;
    double *verdicts, *unreliable;
} Blocks;

static size_t blocks_along(const BlockAxis *axis) {
    return (axis->count + axis->width - 1) / axis->width;
}

static double *new_column(const Blocks *blocks) {
    double *values = arena_doubles(blocks->arena, blocks->count);
    for (size_t i = 0; i < blocks->count; i++)
        values[i] = NAN;
    return values;
}

// Held-out figures, and the one that cells are ranked on, are known only from the rows.
static void add_field(Blocks *blocks, const char *name) {
    size_t j = 0;
    while (j < blocks->field_count && strcmp(blocks->fields[j].name, name) != 0)
        j++;
    if (j < blocks->field_count || j == MAX_FIELDS)
        return;
    blocks->fields[j].name = arena_print(blocks->arena, "%s", name);
    blocks->fields[j].values = new_column(blocks);
    blocks->fields[j].errors = new_column(blocks);
    blocks->field_count++;
}

static Blocks blocks_open(Arena *arena, const json_t *vary, size_t most) {
    Blocks blocks = {arena_new(arena, BlockAxis, json_array_size(vary)),
                     .axis_count = json_array_size(vary), .arena = arena};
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
    blocks.verdicts = new_column(&blocks);
    blocks.unreliable = new_column(&blocks);
    for (size_t j = 0; j < COUNT_OF(FIELDS); j++)
        add_field(&blocks, FIELDS[j]);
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
    for (size_t j = 0; j < blocks->field_count; j++) {
        double value = row_number(row, blocks->fields[j].name);
        if (isnan(value) || value <= blocks->fields[j].values[block])
            continue;
        blocks->fields[j].values[block] = value;
        blocks->fields[j].errors[block] = row_standard_error(row, blocks->fields[j].name);
    }
    blocks->verdicts[block] = fmax(blocks->verdicts[block], cell_state(row));
    if (json_is_false(json_object_get(row, "mean_square_reliable")) &&
        json_is_number(json_object_get(row, "mean_square")))
        blocks->unreliable[block] = 1;
}

// A block is drawn at its first value, and named by that and its last.
static json_t *axes_json(const Blocks *blocks) {
    json_t *axes = json_array();
    for (const BlockAxis *axis = blocks->axes; axis < blocks->axes + blocks->axis_count; axis++) {
        const json_t *all = json_object_get(axis->plan, "values");
        json_t *values = json_array(), *lasts = axis->width > 1 ? json_array() : NULL;
        for (size_t place = 0; place < axis->count; place += axis->width) {
            json_array_append(values, json_array_get(all, place));
            json_array_append(lasts,
                              json_array_get(all, min_size(place + axis->width, axis->count) - 1));
        }
        json_array_append_new(axes, json_pack("{sO? so so* sI}", "key",
                                              json_object_get(axis->plan, "key"), "values", values,
                                              "lasts", lasts, "width", (json_int_t)axis->width));
    }
    return axes;
}

static void put_if_known(json_t *columns, const char *name, const double *values, size_t count) {
    bool is_known = false;
    for (size_t block = 0; block < count; block++)
        is_known |= !isnan(values[block]);
    if (is_known)
        json_object_set_new(columns, name, page_column(values, count, 1));
}

static json_t *columns_json(const Blocks *blocks) {
    json_t *columns = json_pack("{so}", "verdict", page_column(blocks->verdicts, blocks->count, 1));
    put_if_known(columns, "unreliable", blocks->unreliable, blocks->count);
    for (size_t j = 0; j < blocks->field_count; j++)
        put_if_known(columns, blocks->fields[j].name, blocks->fields[j].values, blocks->count);
    return columns;
}

static json_t *errors_json(const Blocks *blocks) {
    json_t *errors = json_object();
    for (size_t j = 0; j < blocks->field_count; j++)
        put_if_known(errors, blocks->fields[j].name, blocks->fields[j].errors, blocks->count);
    return errors;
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
    bool is_local; // some verdict is
} Readers;

static void read_row(void *context, size_t cell, json_t *row) {
    Readers *readers = context;
    readers->is_local |= json_is_true(json_object_get(row, "local"));
    survey_add(readers->survey, cell, row);
    if (readers->survey->has_lead)
        add_field(readers->blocks, readers->survey->ranking.lead);
    Scores scores = scores_of(row);
    for (size_t i = 0; i < scores.count; i++)
        add_field(readers->blocks, scores.items[i].name);
    blocks_add(readers->blocks, cell, row);
}

static json_t *result_of(Arena *arena, const Reading *reading, const SweepFolder *folder,
                         Failure *failure) {
    const json_t *plan = folder->plan;
    Blocks blocks =
        blocks_open(arena, json_object_get(plan, "vary"), BLOCKS_PER_BUCKET * reading->buckets);
    Survey survey = survey_open(arena, json_object_get(plan, "vary"),
                                json_string_value(json_object_get(plan, "best_by")), 0);
    Readers readers = {&blocks, &survey, false};
    if (!sweep_folder_each(folder, read_row, &readers, failure))
        return NULL;
    json_t *result = result_new(reading, "sweep", plan, SWEEP_PLAN_FILE, json_array());
    json_object_set(result, "summary", survey_describe(arena, &survey));
    json_object_set_new(result, "local", json_boolean(readers.is_local));
    json_object_set_new(result, "missing", json_string(sweep_folder_missing(arena, folder)));
    if (sweep_revision(plan) < RESULTS_REVISION)
        json_object_set_new(
            result, "outdated",
            json_string("an earlier lagloop judged these cells, and left the noise out: to "
                        "compute them again, give the command at the end of the page"));
    json_object_set_new(result, "sweep",
                        json_pack("{sO? sO? so so so so}", "with", json_object_get(plan, "with"),
                                  "command", json_object_get(plan, "command"), "axes",
                                  axes_json(&blocks), "columns", columns_json(&blocks), "errors",
                                  errors_json(&blocks), "verdicts", state_names()));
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
