#include "tune/optimise.h"

#include "base/numbers.h"
#include "tune/parallel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RETRY_FACTOR = 4 }; // of the sample, if no island was found

typedef struct {
    size_t samples;
    size_t starts, rescues; // descents that begin on an island, and off one
    size_t finalists;
    size_t first_trials, last_trials; // for each descent
} Plan;

typedef struct {
    const Optimisation *optimisation;
    Plan plan;
    double edge; // of the box round a sampled point that holds its neighbours
    Candidate *points;
} Round;

static Plan plan_of(const Optimisation *optimisation) {
    size_t k = optimisation->landscape.count;
    if (optimisation->is_cheap)
        return (Plan){
            min_size((size_t)128 << k, 4096), 4 + 2 * k, 2 + k, 3, 25 * k, 50 * k * (1 + k / 2)};
    return (Plan){24 * (k + 1), 2 + k / 2, 1 + k / 3, 2, 12 * k, 25 * k};
}

size_t optimise_trials(const Optimisation *optimisation) {
    Plan plan = plan_of(optimisation);
    return plan.samples + (plan.starts + plan.rescues) * plan.first_trials +
           plan.finalists * plan.last_trials;
}

// A Kronecker sequence, whose steps are the powers of the root of x^(count + 1) = x + 1. Its points
// are spread by ratios and by differences in turn, since either may suit a range.
Candidate optimise_sample_point(const Key *keys, size_t count, size_t index) {
    double root = 2, step = 1;
    for (int i = 0; i < 50; i++)
        root = pow(1 + root, 1 / (double)(count + 1));
    Candidate point = {.merit = INFINITY};
    size_t turn = index / 2;
    for (size_t i = 0; i < count; i++) {
        step /= root;
        point.values[i] = key_value_at(
            &keys[i], fmod(0.5 + step * (double)(turn + index % 2 * 100000), 1), index % 2);
    }
    return point;
}

// How many points there are, if every key is whole.
static double count_points(const Landscape *landscape) {
    double count = 1;
    for (const Key *key = landscape->keys; key < landscape->keys + landscape->count; key++)
        count *= key->is_whole ? key->most - key->least + 1 : INFINITY;
    return count;
}

// Of every whole point, or else of the corners.
static Candidate grid_point(const Landscape *landscape, size_t index, bool is_corner) {
    Candidate point = {.merit = INFINITY};
    for (size_t i = 0; i < landscape->count; i++) {
        const Key *key = &landscape->keys[i];
        size_t size = is_corner ? 2 : (size_t)(key->most - key->least) + 1;
        point.values[i] = is_corner && index % 2 ? key->most : key->least + (double)(index % size);
        index /= size;
    }
    return point;
}

static void try_point(void *context, size_t job) {
    const Round *round = context;
    const Landscape *landscape = &round->optimisation->landscape;
    if (!cancel_is_asked(landscape->cancel))
        round->points[job].merit =
            landscape->merit(landscape->context, round->points[job].values, INFINITY);
}

static void begin(void *context, size_t job) {
    const Round *round = context;
    round->points[job] = descent_begin(&round->optimisation->landscape, round->points[job],
                                       round->edge / 2, round->plan.first_trials);
}

static void finish(void *context, size_t job) {
    const Round *round = context;
    round->points[job] = descent_finish(&round->optimisation->landscape, round->points[job],
                                        round->edge / 8, round->plan.last_trials);
}

static int by_merit(const void *first, const void *second) {
    const Candidate *a = first, *b = second;
    for (size_t i = 0; a->merit == b->merit && i < MAX_SEARCHED_KEYS; i++)
        if (a->values[i] != b->values[i])
            return a->values[i] < b->values[i] ? -1 : 1;
    return (a->merit > b->merit) - (a->merit < b->merit);
}

// Does the work to the first so many, and leaves all in order, with none twice or untried.
static void advance(Round *round, Candidates *all, size_t count, void (*work)(void *, size_t)) {
    round->points = all->items;
    parallel_for(min_size(count, all->count), round->optimisation->threads, work, round);
    qsort(all->items, all->count, sizeof *all->items, by_merit);
    size_t kept = 0;
    for (size_t i = 0; i < all->count && all->items[i].merit < INFINITY; i++)
        if (!kept || by_merit(&all->items[kept - 1], &all->items[i]) != 0)
            all->items[kept++] = all->items[i];
    all->count = kept;
}

// By ratios and by differences, since the sample is spread both ways.
static bool are_near(const Landscape *landscape, const Candidate *a, const Candidate *b,
                     double reach) {
    for (size_t i = 0; i < landscape->count; i++) {
        const Key *key = &landscape->keys[i];
        double gap = fabs(a->values[i] - b->values[i]) / (key->most - key->least);
        if (gap > 2 * reach || gap + fabs(key_place_of(key, a->values[i], true) -
                                          key_place_of(key, b->values[i], true)) >
                                   2 * reach)
            return false;
    }
    return true;
}

// The best of the points that have no better one within reach, so many on islands and so many off.
static Candidates local_minima(Arena *arena, const Optimisation *optimisation, Candidates all,
                               double reach, size_t on, size_t off) {
    Candidates minima = {arena_new(arena, Candidate, on + off), 0};
    for (size_t i = 0; i < all.count && minima.count < on + off; i++) {
        bool is_least = minima.count < on || all.items[i].merit >= optimisation->acceptable;
        for (size_t j = 0; is_least && j < i; j++)
            is_least = !are_near(&optimisation->landscape, &all.items[i], &all.items[j], reach);
        if (is_least)
            minima.items[minima.count++] = all.items[i];
    }
    return minima;
}

static Candidates draw_sample(Arena *arena, const Optimisation *optimisation, size_t first,
                              size_t count) {
    const Landscape *landscape = &optimisation->landscape;
    size_t corners = (size_t)1 << landscape->count;
    Candidates sample = {arena_new(arena, Candidate, count), 0};
    if (optimisation->start) {
        sample.items->merit = INFINITY;
        memcpy(sample.items[sample.count++].values, optimisation->start,
               landscape->count * sizeof(double));
    }
    for (size_t i = 0; 4 * corners <= count && i < corners; i++)
        sample.items[sample.count++] = grid_point(landscape, i, true);
    while (sample.count < count)
        sample.items[sample.count++] =
            optimise_sample_point(landscape->keys, landscape->count, first++);
    return sample;
}

static Candidates search(Arena *arena, const Optimisation *optimisation, Plan plan, size_t first) {
    double k = (double)optimisation->landscape.count;
    Round round = {optimisation, plan, .edge = pow((2 * k + 4) / (double)plan.samples, 1 / k)};
    Candidates all = draw_sample(arena, optimisation, first, plan.samples);
    advance(&round, &all, all.count, try_point);
    all = local_minima(arena, optimisation, all, round.edge / 2, plan.starts, plan.rescues);
    advance(&round, &all, all.count, begin);
    all = local_minima(arena, optimisation, all, round.edge / 8, all.count, 0);
    // A costly descent off the islands is worth finishing only while none has been found.
    size_t finalists = min_size(plan.finalists, all.count);
    while (!optimisation->is_cheap && finalists > 1 &&
           all.items->merit < optimisation->acceptable &&
           all.items[finalists - 1].merit >= optimisation->acceptable)
        finalists--;
    advance(&round, &all, finalists, finish);
    return local_minima(arena, optimisation, all, round.edge / 8, all.count, 0);
}

Candidates optimise(Arena *arena, const Optimisation *optimisation) {
    const Landscape *landscape = &optimisation->landscape;
    Plan plan = plan_of(optimisation);
    if (count_points(landscape) <= 2 * (double)optimise_trials(optimisation)) {
        size_t count = (size_t)count_points(landscape);
        Candidates all = {arena_new(arena, Candidate, count), count};
        for (size_t i = 0; i < count; i++)
            all.items[i] = grid_point(landscape, i, false);
        advance(&(Round){.optimisation = optimisation}, &all, count, try_point);
        all.count = min_size(all.count, plan.starts);
        return all;
    }
    Candidates found = search(arena, optimisation, plan, 0);
    if (!found.count || found.items->merit < optimisation->acceptable ||
        cancel_is_asked(landscape->cancel))
        return found;
    size_t first = plan.samples;
    plan.samples *= RETRY_FACTOR;
    plan.starts *= 2;
    return search(arena, optimisation, plan, first);
}
