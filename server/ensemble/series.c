#include "ensemble/series.h"

#include "results/csv.h"
#include "results/folder.h"
#include "results/record.h"

#include <string.h>

enum { MAX_ROWS = 100000 };

SeriesShape series_shape(const Scenario *scenario, size_t kept) {
    size_t p = scenario->problem->dimension;
    int64_t stride = max_i64(scenario->log_every, (scenario->steps + MAX_ROWS - 1) / MAX_ROWS);
    return (SeriesShape){.steps = scenario->steps,
                         .stride = stride,
                         .rows = (size_t)((scenario->steps + stride - 1) / stride + 1),
                         .components = p <= LARGEST_LOGGED_THETA ? p : 0,
                         .kept = kept};
}

static size_t cells(const SeriesShape *shape) {
    return shape->rows * (1 + shape->components);
}

double series_bytes(const SeriesShape *shape, size_t parts) {
    return (double)cells(shape) *
           (double)((parts + 1) * sizeof(RunningMoments) + shape->kept * sizeof(double));
}

Moments moments_open(Arena *arena, const SeriesShape *shape) {
    return (Moments){*shape, arena_doubles(arena, shape->rows),
                     arena_new(arena, RunningMoments, cells(shape))};
}

void moments_merge(Moments *total, Moments *part) {
    for (size_t row = 0; row < total->shape.rows; row++)
        total->within[row] += part->within[row];
    for (size_t cell = 0; cell < cells(&total->shape); cell++)
        running_moments_merge(&total->running[cell], part->running[cell]);
    memset(part->within, 0, total->shape.rows * sizeof(double));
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

void series_observe(Moments *moments, double *kept_paths, const Local *local, Paths paths,
                    size_t used) {
    const SeriesShape *shape = &moments->shape;
    const ErrorStats *errors = &local->errors;
    const double *theta = iterate_theta(&local->iterate);
    int64_t n = local->iterate.n;
    if (n % shape->stride && n != shape->steps)
        return;
    size_t row = (size_t)((n + shape->stride - 1) / shape->stride), width = 1 + shape->components;
    for (size_t j = 0; j < width; j++)
        moments->running[row * width + j] = moments_of_lanes(
            j ? theta + (j - 1) * paths.lanes : errors->error, errors->diverged, used);
    for (size_t lane = 0; lane < used; lane++) {
        if (errors->diverged[lane] != 0)
            continue;
        moments->within[row] += errors->error[lane] <= errors->tail_bound;
        for (size_t j = 0; paths.first + lane < shape->kept && j < width; j++)
            kept_paths[(paths.first + lane) * cells(shape) + row * width + j] =
                j ? theta[(j - 1) * paths.lanes + lane] : sqrt(errors->error[lane]);
    }
}

static double step_of(const SeriesShape *shape, size_t row) {
    return (double)min_i64((int64_t)row * shape->stride, shape->steps);
}

// Once any path has diverged the means are unknown, and their cells are empty.
static void print_moments(FILE *stream, const Moments *moments, double paths) {
    const SeriesShape *shape = &moments->shape;
    fputs("n,diverged,tail_probability,mean_square,standard_error", stream);
    for (size_t j = 0; j < shape->components; j++)
        fprintf(stream, ",mean_%zu,std_%zu", j, j);
    fputc('\n', stream);
    for (size_t row = 0; row < shape->rows; row++) {
        const RunningMoments *running = &moments->running[row * (1 + shape->components)];
        double line[5 + 2 * LARGEST_LOGGED_THETA] = {
            step_of(shape, row), paths - running->count,
            isnan(running->mean) ? NAN : (paths - moments->within[row]) / paths};
        for (size_t j = 0; j <= shape->components; j++) {
            RunningMoments whole = running[j].count == paths ? running[j] : (RunningMoments){0};
            line[3 + 2 * j] = running_moments_mean(whole);
            line[4 + 2 * j] =
                j ? running_moments_deviation(whole) : running_moments_standard_error(whole);
        }
        csv_print_numbers(stream, line, 5 + 2 * shape->components);
    }
}

static void print_paths(FILE *stream, const SeriesShape *shape, const double *kept_paths) {
    size_t width = 1 + shape->components;
    fputs("path,n,error", stream);
    for (size_t j = 0; j < shape->components; j++)
        fprintf(stream, ",theta_%zu", j);
    fputc('\n', stream);
    for (size_t path = 0; path < shape->kept; path++)
        for (size_t row = 0; row < shape->rows; row++, kept_paths += width) {
            double line[3 + LARGEST_LOGGED_THETA] = {(double)path, step_of(shape, row)};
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
