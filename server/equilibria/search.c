#include "equilibria/search.h"

#include "analysis/real_matrix.h"
#include "loop/delay.h"

#include <math.h>
#include <string.h>

enum {
    NEWTON_STEPS = 60,
    USUAL_NEWTON_STEPS = 10,
    HALVINGS = 30,
    FOLLOWED_STEPS = 1000,
    REMEMBERED = 10
};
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

Search search_for_equilibria(Arena *arena, const Scenario *scenario, MeanField *mean_field) {
    FieldTerm *terms = arena_new(arena, FieldTerm, scenario->evaluator_count);
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        terms[i] = (FieldTerm){&plan->model, plan->gain, delay_reply_share(&plan->delay),
                               scenario->problem->noise_inputs ? NULL : plan->model.noise.bias};
    }
    return (Search){mean_field, scenario->evaluator_count, terms, .budget = 0};
}

// Where noise is an input, f is a mean over each evaluator's.
Search search_for_roots(Arena *arena, const Scenario *scenario, MeanField *mean_field) {
    size_t count = scenario->problem->noise_inputs ? scenario->evaluator_count : 1;
    FieldTerm *terms = arena_new(arena, FieldTerm, count);
    terms[0] = (FieldTerm){NULL, {scenario->problem->dimension, 1, NULL}, 1, NULL};
    for (size_t i = 0; scenario->problem->noise_inputs && i < count; i++) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        EvaluatorModel *unbiased = arena_copy(arena, &plan->model, sizeof plan->model);
        unbiased->noise.bias = NULL;
        terms[i] = (FieldTerm){unbiased, plan->gain, 1, NULL};
    }
    return (Search){mean_field, count, terms, .budget = 0};
}

void search_term_at(Search *search, const FieldTerm *term, const double *point, double *reply) {
    MeanField *mean_field = search->mean_field;
    mean_field->problem->type->mean(mean_field, term->model, point, reply);
    for (size_t j = 0; term->bias && j < dimension_of(search); j++)
        reply[j] += term->bias[j];
    search->budget -= mean_field->cost;
}

static void sum_terms(Search *search, const double *point, double *term, double *f) {
    size_t p = dimension_of(search);
    for (size_t i = 0; i < search->term_count; i++) {
        search_term_at(search, &search->terms[i], point, term);
        matrix_apply(&search->terms[i].gain, search->terms[i].share, term, i ? f : NULL, f, 1);
    }
    if (search->projector.size)
        matrix_apply(&search->projector, 1, memcpy(term, f, p * sizeof *f), NULL, f, 1);
}

void search_field_at(Search *search, const double *point, double *f) {
    Arena scratch = {0};
    sum_terms(search, point, arena_doubles(&scratch, dimension_of(search)), f);
    arena_free(&scratch);
}

Matrix search_jacobian_at(Arena *arena, Search *search, const double *point) {
    Matrix sum = {dimension_of(search), 0, NULL};
    for (const FieldTerm *term = search->terms; term < search->terms + search->term_count; term++) {
        Matrix jacobian = mean_field_jacobian(search->mean_field, term->model, point, arena);
        search->budget -= search->mean_field->jacobian_cost;
        if (!jacobian.size)
            return jacobian;
        sum = dense_add_matrix_product(arena, &sum, term->share, &term->gain, &jacobian);
    }
    return sum;
}

bool search_can_differentiate(const Search *search) {
    return dimension_of(search) <= LARGEST_JACOBIAN &&
           search->mean_field->jacobian_cost * USUAL_NEWTON_STEPS <= search->budget;
}

double search_singularity(const Search *search) {
    return search->mean_field->problem->type->jacobian ? SINGULAR : SINGULAR_BY_DIFFERENCES;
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
    sum_terms(search, probe->point, probe->term, probe->f);
}

static void swap(Probe *a, Probe *b) {
    Probe kept = *a;
    *a = *b;
    *b = kept;
}

// Along a line of roots the field is flat. A slope put in there keeps the step off the line.
static Matrix tilt_along_roots(Arena *arena, const Matrix *projector, const Matrix *jacobian) {
    size_t p = jacobian->size;
    double slope = length(jacobian->columns, p * p) / sqrt((double)p);
    Matrix identity = {p, 1, NULL}, tilt = {p, -slope, NULL};
    tilt = dense_add_matrix_product(arena, &tilt, slope, &identity, projector);
    return dense_add_matrix_product(arena, &tilt, 1, projector, jacobian);
}

// Solves Jacobian * step = f.
static bool newton_step(Search *search, const Probe *here, double *step) {
    double p = (double)dimension_of(search);
    Arena scratch = {0};
    Matrix jacobian = search_jacobian_at(&scratch, search, here->point);
    if (jacobian.size && search->projector.size)
        jacobian = tilt_along_roots(&scratch, &search->projector, &jacobian);
    search->budget -= p * p * p / 8; // LAPACK is that much faster than the formulas
    bool ok = jacobian.size &&
              search->mean_field->solve(&jacobian, here->f, step, 1) > search_singularity(search);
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
