#include "ensemble/series.h"

#include "results/csv.h"
#include "results/folder.h"
#include "results/record.h"
#include "results/scores_json.h"

#include <string.h>

enum { MAX_ROWS = 100000 };

Spacing spacing_of(int64_t steps, int64_t stride) {
    stride = max_i64(stride, (steps + MAX_ROWS - 1) / MAX_ROWS);
    return (Spacing){steps, stride, (size_t)((steps + stride - 1) / stride + 1)};
}

SeriesShape series_shape(const Scenario *scenario, size_t kept) {
    size_t p = scenario->problem->dimension;
    return (SeriesShape){spacing_of(scenario->steps, scenario->log_every),
                         .components = p <= LARGEST_LOGGED_THETA ? p : 0, .kept = kept};
}

static size_t width_of(const SeriesShape *shape) {
    return 2 + shape->components;
}

static size_t cells(const SeriesShape *shape) {
    return shape->spacing.rows * width_of(shape);
}

double series_bytes(const SeriesShape *shape, size_t parts) {
    return (double)cells(shape) *
           (double)((parts + 1) * sizeof(RunningMoments) + shape->kept * sizeof(double));
}

Moments moments_open(Arena *arena, const SeriesShape *shape) {
    return (Moments){*shape, arena_doubles(arena, shape->spacing.rows),
                     arena_new(arena, RunningMoments, cells(shape))};
}

void moments_merge(Moments *total, Moments *part) {
    for (size_t row = 0; row < total->shape.spacing.rows; row++)
        total->within[row] += part->within[row];
    for (size_t cell = 0; cell < cells(&total->shape); cell++)
        running_moments_merge(&total->running[cell], part->running[cell]);
    memset(part->within, 0, total->shape.spacing.rows * sizeof(double));
    memset(part->running, 0, cells(&total->shape) * sizeof(RunningMoments));
}

double *series_open_paths(Arena *arena, const SeriesShape *shape) {
    double *paths = arena_doubles(arena, shape->kept * cells(shape));
    for (size_t cell = 0; cell < shape->kept * cells(shape); cell++)
        paths[cell] = NAN;
    return paths;
}

static RunningMoments moments_of_lanes(const double *values, const double *diverged, size_t used) {
    RunningMoments running = {0};
    for (size_t lane = 0; lane < used; lane++) {
        running.count += 1 - diverged[lane];
        running.mean += diverged[lane] != 0 ? 0 : values[lane];
    }
    running.mean /= running.count;
    for (size_t lane = 0; lane < used; lane++) {
        double gap = diverged[lane] != 0 ? 0 : values[lane] - running.mean;
        running.scatter += gap * gap;
    }
    return running;
}

void series_observe(Moments *moments, size_t row, double *kept_paths, const Local *local,
                    const double *times, Paths paths, size_t used) {
    const SeriesShape *shape = &moments->shape;
    const ErrorStats *errors = &local->errors;
    size_t width = width_of(shape);
    const double *columns[2 + LARGEST_LOGGED_THETA] = {errors->error};
    for (size_t j = 0; j < shape->components; j++)
        columns[1 + j] = iterate_theta(&local->iterate) + j * paths.lanes;
    columns[width - 1] = times;
    for (size_t j = 0; j < width; j++)
        moments->running[row * width + j] = moments_of_lanes(columns[j], errors->diverged, used);
    for (size_t lane = 0; lane < used; lane++) {
        if (errors->diverged[lane] != 0)
            continue;
        moments->within[row] += errors->error[lane] <= errors->tail_bound;
        for (size_t j = 0; paths.first + lane < shape->kept && j < width; j++)
            kept_paths[(paths.first + lane) * cells(shape) + row * width + j] =
                j ? columns[j][lane] : sqrt(errors->error[lane]);
    }
}

static double step_of(const Spacing *spacing, size_t row) {
    return (double)min_i64((int64_t)row * spacing->stride, spacing->steps);
}

// Once any path has diverged the means are unknown, and their cells are empty.
static void print_moments(FILE *stream, const Moments *moments, double paths) {
    const SeriesShape *shape = &moments->shape;
    fputs("n,diverged,tail_probability,mean_square,standard_error", stream);
    for (size_t j = 0; j < shape->components; j++)
        fprintf(stream, ",mean_%zu,std_%zu", j, j);
    fputs(",t\n", stream);
    for (size_t row = 0; row < shape->spacing.rows; row++) {
        const RunningMoments *running = &moments->running[row * width_of(shape)];
        double line[6 + 2 * LARGEST_LOGGED_THETA] = {
            step_of(&shape->spacing, row), paths - running->count,
            isnan(running->mean) ? NAN : (paths - moments->within[row]) / paths};
        for (size_t j = 0; j <= shape->components; j++) {
            RunningMoments whole = running[j].count == paths ? running[j] : (RunningMoments){0};
            line[3 + 2 * j] = running_moments_mean(whole);
            line[4 + 2 * j] =
                j ? running_moments_deviation(whole) : running_moments_standard_error(whole);
        }
        line[5 + 2 * shape->components] = running_moments_mean(running[1 + shape->components]);
        csv_print_numbers(stream, line, 6 + 2 * shape->components);
    }
}

static void print_paths(FILE *stream, const SeriesShape *shape, const double *kept_paths) {
    size_t width = width_of(shape);
    fputs("path,n,error", stream);
    for (size_t j = 0; j < shape->components; j++)
        fprintf(stream, ",theta_%zu", j);
    fputs(",t\n", stream);
    for (size_t path = 0; path < shape->kept; path++)
        for (size_t row = 0; row < shape->spacing.rows; row++, kept_paths += width) {
            double line[4 + LARGEST_LOGGED_THETA] = {(double)path, step_of(&shape->spacing, row)};
            memcpy(line + 2, kept_paths, width * sizeof(double));
            if (!isnan(kept_paths[width - 1]))
                csv_print_numbers(stream, line, 2 + width);
        }
}

bool series_write(const char *folder, const Moments *moments, const double *kept_paths,
                  size_t paths, Failure *failure) {
    Arena arena = {0};
    Draft draft;
    bool ok = draft_open(&arena, folder, MOMENTS_FILE, &draft, failure);
    if (ok)
        print_moments(draft.stream, moments, (double)paths);
    ok = ok && draft_publish(&draft, failure) &&
         draft_open(&arena, folder, PATHS_FILE, &draft, failure);
    if (ok)
        print_paths(draft.stream, &moments->shape, kept_paths);
    ok = ok && draft_publish(&draft, failure);
    arena_free(&arena);
    return ok;
}

static void print_scores(FILE *stream, const Scoreboard *board, const Spacing *spacing,
                         size_t paths) {
    const Scores *names = &board->names;
    fputs("n", stream);
    for (size_t j = 0; j < names->count; j++)
        fprintf(stream, ",%s," STANDARD_ERRORS_KEY ".%s", names->items[j].name,
                names->items[j].name);
    fputc('\n', stream);
    for (size_t row = 0; row < spacing->rows; row++) {
        double line[1 + 2 * MAX_SCORES] = {step_of(spacing, row)};
        for (size_t j = 0; j < names->count; j++) {
            RunningMoments cell = scoreboard_cell(board, row, j, paths);
            line[1 + 2 * j] = running_moments_mean(cell);
            line[2 + 2 * j] = running_moments_standard_error(cell);
        }
        csv_print_numbers(stream, line, 1 + 2 * names->count);
    }
}

bool series_write_scores(const char *folder, const Scoreboard *board, const Spacing *spacing,
                         size_t paths, Failure *failure) {
    Arena arena = {0};
    Draft draft;
    bool ok = draft_open(&arena, folder, METRICS_FILE, &draft, failure);
    if (ok)
        print_scores(draft.stream, board, spacing, paths);
    ok = ok && draft_publish(&draft, failure);
    arena_free(&arena);
    return ok;
}
