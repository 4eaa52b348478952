#include "cli/show_sweep.h"

#include "cli/show.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LINES = 24, MAX_TABLE_COLUMNS = 7, MAP_WIDTH = 72, LONGEST_LABEL = 28 };

typedef struct {
    Arena *arena;
    const Survey *survey;
    const GridAxis *down, *across;
    int label_width;
} Picture;

static const char *label_of(Arena *arena, const json_t *value) {
    if (json_is_real(value))
        return arena_print(arena, "%.6g", json_real_value(value));
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
    arena_defer(arena, free, text);
    // A string loses its quotes, and keeps the escapes that make it safe on a terminal.
    return json_is_string(value) ? arena_print(arena, "%.*s", (int)strlen(text) - 2, text + 1)
                                 : text;
}

static const char *label_at(Arena *arena, const GridAxis *axis, size_t place) {
    return label_of(arena, json_array_get(axis->values, place));
}

static const char *describe_cell(Arena *arena, const Grid *grid, size_t cell) {
    const char *text = "";
    for (const GridAxis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++)
        text = arena_print(arena, "%s%s%s=%s", text, *text ? ", " : "", axis->key,
                           label_of(arena, grid_value(axis, cell)));
    return text;
}

static bool is_best(const Survey *survey, size_t cell) {
    return survey_best_by(survey) && cell == survey->best_cell;
}

static void show_each_value(const Picture *picture) {
    Arena *arena = picture->arena;
    printf("  %-*s  %-9s %-11s %s\n", picture->label_width, picture->down->key, "verdict", "growth",
           "mean square");
    for (size_t cell = 0; cell < picture->down->count; cell++) {
        Glance glance = picture->survey->glances[cell];
        printf("  %-*s  %-9s %-11s %s%s\n", picture->label_width,
               label_at(arena, picture->down, cell), CELL_KIND_NAMES[glance.kind],
               show_figure(arena, "+", 4, glance.growth),
               show_figure(arena, "", 4, glance.mean_square),
               is_best(picture->survey, cell) ? " *" : "");
    }
}

// A line for each stretch with one verdict, so that no window falls between two lines.
static void show_stretches(const Picture *picture) {
    Arena *arena = picture->arena;
    const GridAxis *axis = picture->down;
    const Glance *glances = picture->survey->glances;
    int width = (int)max_size(strlen(axis->key), 2 * LONGEST_LABEL / 3);
    printf("  %-*s  %-9s %s\n", width, axis->key, "verdict", "least mean square");
    size_t first = 0;
    for (size_t lines = 0, end = 0; first < axis->count && lines < MAX_LINES; lines++) {
        size_t least = first;
        for (; end < axis->count && glances[end].kind == glances[first].kind; end++)
            if (glances[end].mean_square < glances[least].mean_square ||
                isnan(glances[least].mean_square))
                least = end;
        const char *values = label_at(arena, axis, first);
        if (end > first + 1)
            values = arena_print(arena, "%s to %s", values, label_at(arena, axis, end - 1));
        printf("  %-*s  %-9s %s", width, values, CELL_KIND_NAMES[glances[first].kind],
               show_figure(arena, "", 4, glances[least].mean_square));
        printf("%s\n", isnan(glances[least].mean_square)
                           ? ""
                           : arena_print(arena, " at %s", label_at(arena, axis, least)));
        first = end;
    }
    if (first < axis->count)
        printf("  and %zu more values\n", axis->count - first);
}

static const char *table_entry(const Picture *picture, size_t cell) {
    Glance glance = picture->survey->glances[cell];
    bool has_figure = glance.kind != CELL_UNSTABLE && !isnan(glance.mean_square);
    return arena_print(picture->arena, "%s%s", is_best(picture->survey, cell) ? "*" : "",
                       has_figure ? show_figure(picture->arena, "", 4, glance.mean_square)
                                  : CELL_KIND_NAMES[glance.kind]);
}

static void show_table(const Picture *picture) {
    const GridAxis *down = picture->down, *across = picture->across;
    printf("  %-*s  mean square by %s\n  %-*s", picture->label_width, "", across->key,
           picture->label_width, down->key);
    for (size_t column = 0; column < across->count; column++)
        printf(" %10s", label_at(picture->arena, across, column));
    for (size_t row = 0; row < down->count; row++) {
        printf("\n  %-*s", picture->label_width, label_at(picture->arena, down, row));
        for (size_t column = 0; column < across->count; column++)
            printf(" %10s", table_entry(picture, row * down->stride + column * across->stride));
    }
    putchar('\n');
}

// The first of an axis's values that falls in part `part` of `parts`.
static size_t part_start(const GridAxis *axis, size_t part, size_t parts) {
    return part * axis->count / parts;
}

static int map_mark(const Picture *picture, size_t line, size_t lines, size_t place,
                    size_t places) {
    const GridAxis *down = picture->down, *across = picture->across;
    bool has[CELL_KINDS] = {0};
    for (size_t row = part_start(down, line, lines); row < part_start(down, line + 1, lines); row++)
        for (size_t column = part_start(across, place, places);
             column < part_start(across, place + 1, places); column++) {
            size_t cell = row * down->stride + column * across->stride;
            if (is_best(picture->survey, cell))
                return '*';
            has[picture->survey->glances[cell].kind] = true;
        }
    if (has[CELL_STABLE])
        return has[CELL_UNSTABLE] ? '+' : '#';
    return has[CELL_UNSTABLE] ? '.' : has[CELL_UNKNOWN] ? '?' : '!';
}

static void show_map(const Picture *picture) {
    Arena *arena = picture->arena;
    const GridAxis *down = picture->down, *across = picture->across;
    size_t lines = min_size(down->count, MAX_LINES), places = min_size(across->count, MAP_WIDTH);
    printf("  %-*s  %s from %s to %s\n", picture->label_width, down->key, across->key,
           label_at(arena, across, 0), label_at(arena, across, across->count - 1));
    for (size_t line = 0; line < lines; line++) {
        printf("  %-*s  ", picture->label_width,
               label_at(arena, down, part_start(down, line, lines)));
        for (size_t place = 0; place < places; place++)
            putchar(map_mark(picture, line, lines, place, places));
        putchar('\n');
    }
    printf("  %-*s  # stable  . unstable  + both  ? unknown  ! failed  * best\n",
           picture->label_width, "");
}

static int label_width(Arena *arena, const GridAxis *axis) {
    size_t width = strlen(axis->key), lines = min_size(axis->count, MAX_LINES);
    for (size_t line = 0; line < lines; line++)
        width = max_size(width, strlen(label_at(arena, axis, part_start(axis, line, lines))));
    return (int)min_size(width, LONGEST_LABEL);
}

static void show_picture(Arena *arena, const Grid *grid, const Survey *survey) {
    Picture picture = {arena, survey, &grid->axes[0], &grid->axes[grid->axis_count - 1], 0};
    // A short key goes across if that makes a table, and down if it does not.
    bool is_table = max_size(picture.down->count, picture.across->count) <= MAX_LINES &&
                    min_size(picture.down->count, picture.across->count) <= MAX_TABLE_COLUMNS;
    if (is_table ? picture.across->count > MAX_TABLE_COLUMNS
                 : picture.down->count > picture.across->count)
        picture = (Picture){arena, survey, picture.across, picture.down, 0};
    picture.label_width = label_width(arena, picture.down);
    putchar('\n');
    if (grid->axis_count == 1)
        (grid->cells <= MAX_LINES ? show_each_value : show_stretches)(&picture);
    else
        (is_table ? show_table : show_map)(&picture);
    putchar('\n');
}

static void show_best(Arena *arena, const Grid *grid, const Survey *survey) {
    const char *field = survey_best_by(survey);
    if (!field) {
        puts(survey->rows ? "No best cell: none has a mean square, a loss or a growth."
                          : "No best cell: this shard has none.");
        return;
    }
    bool has_hope = survey->counts[CELL_STABLE] + survey->counts[CELL_UNKNOWN] > 0;
    printf("%s: %s (cell %zu), with %s %.4g.\n",
           has_hope ? "Best" : "No cell is stable. The least unstable",
           describe_cell(arena, grid, survey->best_cell), survey->best_cell,
           strcmp(field, "mean_square") == 0 ? "mean square" : field, survey->best_score);
}

void show_sweep(Arena *arena, const Grid *grid, const Survey *survey) {
    show_best(arena, grid, survey);
    if (survey->glances)
        show_picture(arena, grid, survey);
    const char *counts = "";
    for (size_t kind = 0; kind < CELL_KINDS; kind++)
        if (survey->counts[kind])
            counts = arena_print(arena, "%s%s %zu %s", counts, *counts ? "," : ":",
                                 survey->counts[kind], CELL_KIND_NAMES[kind]);
    show_row("cells", "%zu%s", survey->rows, counts);
    const json_t *failed = json_object_get(survey->notable, "first_failure");
    if (failed)
        show_row("failure", "first at %s: %s",
                 describe_cell(arena, grid, (size_t)show_number(failed, "cell")),
                 show_text(failed, "failure"));
}
