#include "ensemble/series.h"

#include "results/csv.h"
#include "results/folder.h"
#include "results/record.h"

#include <string.h>

enum { MOST_ROWS = 100000 };

SeriesShape series_shape(const Scenario *scenario, size_t kept) {
    size_t p = scenario->problem->dimension;
    int64_t stride = max_i64(scenario->log_every, (scenario->steps + MOST_ROWS - 1) / MOST_ROWS);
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
           (double)((parts + 1) * sizeof(Tally) + shape->kept * sizeof(double));
}

Moments moments_open(Arena *arena, const SeriesShape *shape) {
    return (Moments){*shape, arena_doubles(arena, shape->rows),
                     arena_new(arena, Tally, cells(shape))};
}

void moments_merge(Moments *total, Moments *part) {
    for (size_t row = 0; row < total->shape.rows; row++)
        total->within[row] += part->within[row];
    for (size_t cell = 0; cell < cells(&total->shape); cell++)
        tally_merge(&total->tallies[cell], part->tallies[cell]);
    memset(part->within, 0, total->shape.rows * sizeof(double));
    memset(part->tallies, 0, cells(&total->shape) * sizeof(Tally));
}

double *series_open_paths(Arena *arena, const SeriesShape *shape) {
    double *paths = arena_doubles(arena, shape->kept * cells(shape));
    for (size_t cell = 0; cell < shape->kept * cells(shape); cell++)
        paths[cell] = NAN;
    return paths;
}

static Tally tally_lanes(const double *values, const double *diverged, size_t used) {
    Tally tally = {0};
    for (size_t lane = 0; lane < used; lane++) {
        tally.count += 1 - diverged[lane];
        tally.mean += diverged[lane] != 0 ? 0 : values[lane];
    }
    tally.mean /= tally.count;
    for (size_t lane = 0; lane < used; lane++) {
        double gap = diverged[lane] != 0 ? 0 : values[lane] - tally.mean;
        tally.scatter += gap * gap;
    }
    return tally;
}

void series_observe(Moments *moments, double *kept_paths, const Local *local, Paths paths,
                    size_t used) {
    const SeriesShape *shape = &moments->shape;
    const Meter *meter = &local->meter;
    const double *theta = iterate_theta(&local->iterate);
    int64_t n = local->iterate.n;
    if (n % shape->stride && n != shape->steps)
        return;
    size_t row = (size_t)((n + shape->stride - 1) / shape->stride), width = 1 + shape->components;
    for (size_t j = 0; j < width; j++)
        moments->tallies[row * width + j] =
            tally_lanes(j ? theta + (j - 1) * paths.lanes : meter->error, meter->diverged, used);
    for (size_t lane = 0; lane < used; lane++) {
        if (meter->diverged[lane] != 0)
            continue;
        moments->within[row] += meter->error[lane] <= meter->tail_bound;
        for (size_t j = 0; paths.first + lane < shape->kept && j < width; j++)
            kept_paths[(paths.first + lane) * cells(shape) + row * width + j] =
                j ? theta[(j - 1) * paths.lanes + lane] : sqrt(meter->error[lane]);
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
        const Tally *tallies = &moments->tallies[row * (1 + shape->components)];
        double line[5 + 2 * LARGEST_LOGGED_THETA] = {
            step_of(shape, row), paths - tallies->count,
            isnan(tallies->mean) ? NAN : (paths - moments->within[row]) / paths};
        for (size_t j = 0; j <= shape->components; j++) {
            Tally tally = tallies[j].count == paths ? tallies[j] : (Tally){0};
            line[3 + 2 * j] = tally_mean(tally);
            line[4 + 2 * j] = j ? tally_deviation(tally) : tally_standard_error(tally);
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
