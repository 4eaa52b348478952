#include "equilibria/search.h"

#include <math.h>
#include <string.h>

enum { NEWTON_STEPS = 60, HALVINGS = 30, FOLLOWED_STEPS = 1000, REMEMBERED = 10 };
// Steps and distances, as parts of 1 + |point|.
static const double CONVERGED = 1e-10, NEARLY_CONVERGED = 1e-7;
// Reciprocal condition numbers. Differences leave more error in a Jacobian than rounding does.
static const double SINGULAR = 1e-13, SINGULAR_BY_DIFFERENCES = 1e-8;
static const double GENTLE_TURN = 0.3; // how much of itself the field may change in a step

static double dot(const double *a, const double *b, size_t p) {
    double sum = 0;
    for (size_t j = 0; j < p; j++)
        sum += a[j] * b[j];
    return sum;
}

static double length(const double *a, size_t p) {
    return sqrt(dot(a, a, p));
}

static void add_scaled(const double *base, double factor, const double *step, size_t p,
                       double *out) {
    matrix_apply(&(Matrix){p, 1, NULL}, factor, step, base, out, 1);
}

static size_t dimension_of(const Search *search) {
    return search->mean_field->problem->dimension;
}

// A point with the field there.
typedef struct {
    double *point, *f, *term;
} Probe;

static Probe open_probe(Arena *arena, size_t p) {
    return (Probe){arena_doubles(arena, p), arena_doubles(arena, p), arena_doubles(arena, p)};
}

// Moves the probe to from + factor * step, or to `from` itself if `step` is NULL.
static void place(Search *search, Probe *probe, const double *from, double factor,
                  const double *step) {
    add_scaled(step ? from : NULL, step ? factor : 1, step ? step : from, dimension_of(search),
               probe->point);
    for (size_t i = 0; i < search->term_count; i++) {
        search->mean_field->problem->type->mean(search->mean_field, search->models[i], probe->point,
                                                probe->term);
        matrix_apply(&search->gains[i], 1, probe->term, i ? probe->f : NULL, probe->f, 1);
        search->budget -= search->mean_field->cost;
    }
}

static void swap(Probe *a, Probe *b) {
    Probe kept = *a;
    *a = *b;
    *b = kept;
}

// Solves Jacobian * step = f.
static bool newton_step(Search *search, const Probe *here, double *step) {
    MeanField *mean_field = search->mean_field;
    size_t p = dimension_of(search);
    Arena scratch = {0};
    double *sum = arena_doubles(&scratch, p * p);
    bool ok = true;
    for (size_t i = 0; ok && i < search->term_count; i++) {
        Matrix jacobian = mean_field_jacobian(mean_field, search->models[i], here->point, &scratch);
        ok = jacobian.size;
        for (size_t j = 0; ok && j < p; j++)
            matrix_apply(&search->gains[i], 1, jacobian.columns + j * p, sum + j * p, sum + j * p,
                         1);
        search->budget -= mean_field->jacobian_cost;
    }
    search->budget -= (double)(p * p * p) / 8; // LAPACK is that much faster than the formulas
    ok = ok && mean_field->solve(&(Matrix){p, 0, sum}, here->f, step, 1) >
                   (mean_field->problem->type->jacobian ? SINGULAR : SINGULAR_BY_DIFFERENCES);
    arena_free(&scratch);
    return ok;
}

static bool shrink_field(Search *search, Probe *here, Probe *trial, const double *step) {
    size_t p = dimension_of(search);
    double before = length(here->f, p);
    for (int halvings = 0; halvings < HALVINGS; halvings++) {
        place(search, trial, here->point, -ldexp(1, -halvings), step);
        if (length(trial->f, p) < before) {
            swap(here, trial);
            return true;
        }
    }
    return false;
}

bool search_newton(Search *search, double *point) {
    size_t p = dimension_of(search);
    Arena scratch = {0};
    Probe here = open_probe(&scratch, p), trial = open_probe(&scratch, p);
    double *step = arena_doubles(&scratch, p);
    bool is_root = false;
    place(search, &here, point, 0, NULL);
    for (int i = 0; i < NEWTON_STEPS && search->budget > 0 && newton_step(search, &here, step);
         i++) {
        double size = length(step, p) / (1 + length(here.point, p));
        if (size > CONVERGED && shrink_field(search, &here, &trial, step))
            continue;
        // Once rounding hides any gain, a short step still shows that the root is at hand.
        is_root = size <= NEARLY_CONVERGED;
        add_scaled(here.point, -1, step, p, point);
        break;
    }
    arena_free(&scratch);
    return is_root;
}

void search_follow(Search *search, double *point) {
    size_t p = dimension_of(search);
    Arena scratch = {0};
    Probe here = open_probe(&scratch, p), trial = open_probe(&scratch, p);
    place(search, &here, point, 0, NULL);
    double first = length(here.f, p), time = 1e-3 * (1 + length(point, p)) / first, turn;
    for (int i = 0; i < FOLLOWED_STEPS && search->budget > 0; i++) {
        double speed = length(here.f, p);
        if (!(speed > CONVERGED * first))
            break;
        place(search, &trial, here.point, time, here.f);
        vector_distance_squared(trial.f, here.f, p, 1, &turn);
        bool is_gentle = sqrt(turn) <= GENTLE_TURN * speed;
        if (is_gentle)
            swap(&here, &trial);
        time *= is_gentle ? 1.5 : 0.5;
    }
    memcpy(point, here.point, p * sizeof *point);
    arena_free(&scratch);
}

// The last moves, and how much the gradient rose over each.
typedef struct {
    double *moves[REMEMBERED], *rises[REMEMBERED];
    size_t count;
} History;

// Nocedal's two-loop recursion: the inverse Hessian that the history implies, times f.
static void quasi_newton_step(const History *history, const double *f, size_t p, double *step) {
    size_t first = history->count - min_size(history->count, REMEMBERED);
    double shares[REMEMBERED], scale = 1 / (1 + length(f, p));
    memcpy(step, f, p * sizeof *f);
    for (size_t i = history->count; i-- > first;) {
        const double *move = history->moves[i % REMEMBERED], *rise = history->rises[i % REMEMBERED];
        shares[i % REMEMBERED] = dot(move, step, p) / dot(move, rise, p);
        add_scaled(step, -shares[i % REMEMBERED], rise, p, step);
        if (i + 1 == history->count)
            scale = dot(move, rise, p) / dot(rise, rise, p);
    }
    for (size_t j = 0; j < p; j++)
        step[j] *= scale;
    for (size_t i = first; i < history->count; i++) {
        const double *move = history->moves[i % REMEMBERED], *rise = history->rises[i % REMEMBERED];
        add_scaled(step, shares[i % REMEMBERED] - dot(rise, step, p) / dot(move, rise, p), move, p,
                   step);
    }
}

// Judges by slopes alone, which stay exact long after differences of the loss are rounding.
static bool go_downhill(Search *search, const Probe *here, Probe *trial, const double *step) {
    size_t p = dimension_of(search);
    double slope = dot(here->f, step, p);
    for (int halvings = 0; slope > 0 && halvings < HALVINGS; halvings++) {
        place(search, trial, here->point, ldexp(1, -halvings), step);
        if (dot(trial->f, step, p) >= -slope / 2)
            return true;
    }
    return false;
}

bool search_minimise(Search *search, double *point) {
    size_t p = dimension_of(search);
    Arena scratch = {0};
    Probe here = open_probe(&scratch, p), trial = open_probe(&scratch, p);
    double *step = arena_doubles(&scratch, p),
           curvature = search->mean_field->problem->least_curvature;
    History history = {0};
    for (size_t i = 0; i < REMEMBERED; i++) {
        history.moves[i] = arena_doubles(&scratch, p);
        history.rises[i] = arena_doubles(&scratch, p);
    }
    bool is_root;
    place(search, &here, point, 0, NULL);
    while (!(is_root =
                 length(here.f, p) <= curvature * NEARLY_CONVERGED * (1 + length(here.point, p))) &&
           search->budget > 0) {
        quasi_newton_step(&history, here.f, p, step);
        search->budget -= (double)(8 * REMEMBERED * p);
        if (!go_downhill(search, &here, &trial, step))
            break;
        add_scaled(trial.point, -1, here.point, p, history.moves[history.count % REMEMBERED]);
        add_scaled(here.f, -1, trial.f, p, history.rises[history.count++ % REMEMBERED]);
        swap(&here, &trial);
    }
    memcpy(point, here.point, p * sizeof *point);
    arena_free(&scratch);
    return is_root;
}
