#include "sweep/grid.h"

#include "results/sweep_folder.h"
#include "scenario/override.h"
#include "sweep/values.h"

#include <stdlib.h>
#include <string.h>

static bool takes_whole_numbers(const char *key) {
    const char *dot = strrchr(key, '.');
    if (strcasestr(key, "parameters.") == key) // its name says nothing of its use
        return false;
    return strcasestr(key, ".delay") || strcasestr(key, ".rows") ||
           text_find(dot ? dot + 1 : key,
                     NAMES("steps", "seed", "log_every", "batch", "dimension", "hidden")) >= 0;
}

static bool read_axis(Arena *arena, const char *text, GridAxis *axis, ValueList *list,
                      Failure *failure) {
    const char *sign = strchr(text, '=');
    if (!sign)
        return refuse(failure, "--vary %s: write KEY=VALUES, as in cloud.delay=0:200:10", text);
    char *key = text_trim(arena_print(arena, "%.*s", (int)(sign - text), text));
    axis->key = json_string_value(value_owned(arena, value_text(key)));
    list->is_whole = takes_whole_numbers(key);
    return values_read(arena, sign + 1, list, failure) ||
           failure_wrap(failure, "--vary %.200s", text);
}

// Setting a key replaces all that an earlier one set inside it.
static bool check_none_undone(const Grid *grid, Failure *failure) {
    for (const GridAxis *later = grid->axes; later < grid->axes + grid->axis_count; later++)
        for (const GridAxis *earlier = grid->axes; earlier < later; earlier++) {
            size_t length = strlen(later->key);
            if (strncasecmp(earlier->key, later->key, length) != 0)
                continue;
            if (!earlier->key[length])
                return refuse(failure, "--vary %s: is given twice: list its values in one",
                              later->key);
            if (earlier->key[length] == '.')
                return refuse(failure, "--vary %s: would undo --vary %s: put it first", later->key,
                              earlier->key);
        }
    return true;
}

static bool check_size(Arena *arena, const char *const texts[], Grid *grid, Failure *failure) {
    double cells = 1;
    for (size_t i = 0; i < grid->axis_count; i++) {
        ValueList list = {0};
        if (!read_axis(arena, texts[i], &grid->axes[i], &list, failure))
            return false;
        cells *= list.count;
    }
    return cells <= MAX_SWEEP_CELLS ||
           refuse(failure, "--vary: that makes %.15g cells, and the limit is %d: take longer steps",
                  cells, MAX_SWEEP_CELLS);
}

bool grid_read(Arena *arena, const char *const texts[], size_t count, Grid *grid,
               Failure *failure) {
    *grid = (Grid){arena_new(arena, GridAxis, count), count, 1};
    if (!count)
        return refuse(failure, "nothing is varied: add --vary, as in --vary cloud.delay=0:200:10");
    if (!check_size(arena, texts, grid, failure) || !check_none_undone(grid, failure))
        return false;
    for (size_t i = count; i-- > 0;) {
        GridAxis *axis = &grid->axes[i];
        ValueList list = {.values = value_owned(arena, json_array())};
        if (!read_axis(arena, texts[i], axis, &list, failure))
            return false;
        *axis = (GridAxis){axis->key, list.values, json_array_size(list.values), grid->cells,
                           list.has_words};
        grid->cells *= axis->count;
    }
    return true;
}

json_t *grid_document(Arena *arena, const Grid *grid, const json_t *base, size_t cell,
                      Failure *failure) {
    json_t *document = value_owned(arena, json_deep_copy(base));
    for (const GridAxis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++)
        if (!override_set(arena, document, axis->key, grid_value(axis, cell), failure)) {
            failure_add_context(failure, "--vary %s", axis->key);
            return NULL;
        }
    return document;
}

json_t *grid_describe(const Grid *grid) {
    json_t *axes = json_array();
    for (const GridAxis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++)
        json_array_append_new(axes, json_pack("{ss sO}", "key", axis->key, "values", axis->values));
    return axes;
}

const char *grid_label(Arena *arena, const json_t *value) {
    if (!value)
        return "?";
    if (json_is_real(value))
        return arena_print(arena, "%.6g", json_real_value(value));
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
    arena_defer(arena, free, text);
    // A string loses its quotes, and keeps the escapes that make it safe on a terminal.
    return json_is_string(value) ? arena_print(arena, "%.*s", (int)strlen(text) - 2, text + 1)
                                 : text;
}
