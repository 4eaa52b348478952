#include "cli/show_sweep.h"

#include "cli/show.h"

#include <math.h>
#include <string.h>

enum { MAX_LINES = 24, MAX_TABLE_COLUMNS = 7, MAP_WIDTH = 72, LONGEST_LABEL = 28 };
enum { LEAST_COLUMN_WIDTH = 9 };

static const char MARKS[CELL_STATES] = {
    [VERDICT_STABLE] = '#',   [VERDICT_NONE] = '?',     [VERDICT_UNSTABLE_IN_MEAN_SQUARE] = '~',
    [VERDICT_DIVERGED] = 'x', [VERDICT_UNSTABLE] = '.', [CELL_FAILED] = '!'};

typedef struct {
    Arena *arena;
    const Survey *survey;
    const GridAxis *down, *across;
    int label_width;
    int state_width;   // of the longest verdict among the cells
    const char *other; // the figure that is shown in place of the mean square, or NULL
} Picture;

static const char *label_at(Arena *arena, const GridAxis *axis, size_t place) {
    return grid_label(arena, json_array_get(axis->values, place));
}

static bool is_best(const Survey *survey, size_t cell) {
    return survey->best_by && cell == survey->best_cell;
}

static const char *figure_name(const Picture *picture) {
    return picture->other ? picture->other : "mean square";
}

static double figure_at(const Picture *picture, size_t cell) {
    const Glance *glance = &picture->survey->glances[cell];
    return picture->other ? (double)glance->figure : glance->mean_square;
}

static const char *figure_text(const Picture *picture, size_t cell) {
    double figure = figure_at(picture, cell);
    const Glance *glance = &picture->survey->glances[cell];
    if (picture->other && glance->error > 0)
        return arena_print(picture->arena, "%.4g +/- %.2g", figure, (double)glance->error);
    bool is_unreliable = glance->is_unreliable && !picture->other && !isnan(figure);
    return arena_print(picture->arena, "%s%s", show_figure(picture->arena, "", 4, figure),
                       is_unreliable ? " (unreliable)" : "");
}

// The last column or two.
static const char *with_averaged(Arena *arena, const char *figure, const char *averaged,
                                 bool has_both) {
    return has_both ? arena_print(arena, "%-22s  %s", figure, averaged) : figure;
}

static void show_each_value(const Picture *picture) {
    Arena *arena = picture->arena;
    bool averages = false;
    for (size_t cell = 0; cell < picture->down->count; cell++)
        averages |= !isnan(picture->survey->glances[cell].averaged);
    printf("  %-*s  %-*s  %-18s  %s\n", picture->label_width, picture->down->key,
           picture->state_width, "verdict", "mean-square growth",
           with_averaged(arena, figure_name(picture), "squared error if averaged", averages));
    for (size_t cell = 0; cell < picture->down->count; cell++) {
        Glance glance = picture->survey->glances[cell];
        const char *figure = arena_print(arena, "%s%s", figure_text(picture, cell),
                                         is_best(picture->survey, cell) ? " *" : "");
        printf("  %-*s  %-*s  %-18s  %s\n", picture->label_width,
               label_at(arena, picture->down, cell), picture->state_width,
               cell_state_name(glance.state), show_figure(arena, "+", 4, glance.mean_square_growth),
               with_averaged(arena, figure, show_figure(arena, "", 4, glance.averaged), averages));
    }
}

// A line for each stretch with one verdict, so that no window falls between two lines.
static void show_stretches(const Picture *picture) {
    Arena *arena = picture->arena;
    const GridAxis *axis = picture->down;
    const Glance *glances = picture->survey->glances;
    double sign = picture->survey->ranking.wants_highest ? -1 : 1;
    int width = (int)max_size(strlen(axis->key), 2 * LONGEST_LABEL / 3);
    printf("  %-*s  %-*s  %s %s\n", width, axis->key, picture->state_width, "verdict",
           sign < 0 ? "highest" : "least", figure_name(picture));
    size_t first = 0;
    for (size_t lines = 0, end = 0; first < axis->count && lines < MAX_LINES; lines++) {
        size_t least = first;
        for (; end < axis->count && glances[end].state == glances[first].state; end++)
            if (sign * figure_at(picture, end) < sign * figure_at(picture, least) ||
                isnan(figure_at(picture, least)))
                least = end;
        const char *values = label_at(arena, axis, first);
        if (end > first + 1)
            values = arena_print(arena, "%s to %s", values, label_at(arena, axis, end - 1));
        printf("  %-*s  %-*s  %s", width, values, picture->state_width,
               cell_state_name(glances[first].state), figure_text(picture, least));
        printf("%s\n", isnan(figure_at(picture, least))
                           ? ""
                           : arena_print(arena, " at %s", label_at(arena, axis, least)));
        first = end;
    }
    if (first < axis->count)
        printf("  and %zu more values\n", axis->count - first);
}

static const char *table_entry(const Picture *picture, size_t cell) {
    Glance glance = picture->survey->glances[cell];
    bool has_figure = cell_state_competes(glance.state) && !isnan(figure_at(picture, cell));
    // Beside stable cells, a bare figure would pass for one of them.
    bool is_doubtful = glance.state == VERDICT_NONE && picture->survey->counts[VERDICT_STABLE];
    return arena_print(picture->arena, "%s%s", is_best(picture->survey, cell) ? "*" : "",
                       has_figure && !is_doubtful ? figure_text(picture, cell)
                                                  : cell_state_name(glance.state));
}

static void show_table(const Picture *picture) {
    const GridAxis *down = picture->down, *across = picture->across;
    int widths[MAX_TABLE_COLUMNS];
    printf("  %-*s  %s by %s\n  %-*s", picture->label_width, "", figure_name(picture), across->key,
           picture->label_width, down->key);
    for (size_t column = 0; column < across->count; column++) {
        const char *label = label_at(picture->arena, across, column);
        size_t width = max_size(LEAST_COLUMN_WIDTH, strlen(label));
        for (size_t row = 0; row < down->count; row++)
            width = max_size(
                width, strlen(table_entry(picture, row * down->stride + column * across->stride)));
        printf("  %*s", widths[column] = (int)width, label);
    }
    for (size_t row = 0; row < down->count; row++) {
        printf("\n  %-*s", picture->label_width, label_at(picture->arena, down, row));
        for (size_t column = 0; column < across->count; column++)
            printf("  %*s", widths[column],
                   table_entry(picture, row * down->stride + column * across->stride));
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
    int worst = VERDICT_STABLE;
    bool has_stable = false;
    for (size_t row = part_start(down, line, lines); row < part_start(down, line + 1, lines); row++)
        for (size_t column = part_start(across, place, places);
             column < part_start(across, place + 1, places); column++) {
            size_t cell = row * down->stride + column * across->stride;
            if (is_best(picture->survey, cell))
                return '*';
            int state = picture->survey->glances[cell].state;
            has_stable |= state == VERDICT_STABLE;
            worst = state > worst ? state : worst;
        }
    return has_stable && worst != VERDICT_STABLE ? '+' : MARKS[worst];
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
    printf("  %-*s", picture->label_width, "");
    for (int state = 0; state < CELL_STATES; state++)
        if (picture->survey->counts[state])
            printf("  %c %s", MARKS[state], cell_state_name(state));
    printf("%s%s\n", lines < down->count || places < across->count ? "  + partly stable" : "",
           picture->survey->best_by ? "  * best" : "");
}

static int label_width(Arena *arena, const GridAxis *axis) {
    size_t width = strlen(axis->key), lines = min_size(axis->count, MAX_LINES);
    for (size_t line = 0; line < lines; line++)
        width = max_size(width, strlen(label_at(arena, axis, part_start(axis, line, lines))));
    return (int)min_size(width, LONGEST_LABEL);
}

static const char *other_figure(const Survey *survey) {
    const char *figure = survey->ranking.lead ? survey->ranking.lead : "loss";
    bool is_shown =
        survey->ranking.lead || (survey->best_by && strcmp(survey->best_by, figure) == 0);
    return is_shown && strcmp(figure, "mean_square") != 0 ? figure : NULL;
}

static void show_picture(Arena *arena, const Grid *grid, const Survey *survey) {
    Picture picture = {arena,
                       survey,
                       &grid->axes[0],
                       &grid->axes[grid->axis_count - 1],
                       .state_width = (int)strlen("verdict"),
                       .other = other_figure(survey)};
    for (int state = 0; state < CELL_STATES; state++)
        if (survey->counts[state])
            picture.state_width =
                (int)max_size((size_t)picture.state_width, strlen(cell_state_name(state)));
    // A short key goes across if that makes a table, and down if it does not.
    bool is_table = max_size(picture.down->count, picture.across->count) <= MAX_LINES &&
                    min_size(picture.down->count, picture.across->count) <= MAX_TABLE_COLUMNS;
    if (is_table ? picture.across->count > MAX_TABLE_COLUMNS
                 : picture.down->count > picture.across->count) {
        picture.down = picture.across;
        picture.across = &grid->axes[0];
    }
    picture.label_width = label_width(arena, picture.down);
    putchar('\n');
    if (grid->axis_count == 1)
        (grid->cells <= MAX_LINES ? show_each_value : show_stretches)(&picture);
    else
        (is_table ? show_table : show_map)(&picture);
    putchar('\n');
}

void show_sweep(Arena *arena, const Grid *grid, const Survey *survey) {
    puts(survey_headline(arena, survey));
    if (survey->glances)
        show_picture(arena, grid, survey);
    const char *counts = "";
    for (int state = 0; state < CELL_STATES; state++)
        if (survey->counts[state])
            counts = arena_print(arena, "%s%s %zu %s%s", counts, *counts ? "," : ":",
                                 survey->counts[state], state == VERDICT_NONE ? "with " : "",
                                 cell_state_name(state));
    show_row("cells", "%zu%s", survey->rows, counts);
    const json_t *failed = json_object_get(survey->notable, "first_failure");
    if (failed)
        show_row("failure", "first at %s: %s", survey_name_cell(arena, survey, failed),
                 show_text(failed, "failure"));
}
