#include "equilibria/search.h"

#include "analysis/real_matrix.h"
#include "equilibria/solve.h"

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
// A split copy's Jacobian is also kept, so this bounds the memory for them all at 400 MB.
static const double SPLIT_ENTRY_COST = 40;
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

static size_t twins_of(const EvaluatorModel *model) {
    return model->shares ? 0 : model->count - 1 - model->copy;
}

// Copies that split their rows split the work too.
static double part_of(const FieldTerm *term) {
    return term->model && term->model->shares ? 1 / (double)term->model->count : 1;
}

static double factor_of(const FieldTerm *term) {
    return term->share * (double)(1 + term->twins);
}

// NOLINTBEGIN(bugprone-macro-parentheses): it declares the term
#define FOR_EACH_TERM(term, search)                                                                \
    for (const FieldTerm *term = (search)->terms; (term) < (search)->terms + (search)->term_count; \
         (term) += 1 + (term)->twins)
// NOLINTEND(bugprone-macro-parentheses)

FieldTerm search_term_of(const EvaluatorPlan *plan, double share) {
    return (FieldTerm){&plan->model, plan->gain, share,
                       plan->model.problem->noise_inputs ? NULL : plan->model.noise.bias,
                       twins_of(&plan->model)};
}

Search search_for_equilibria(Arena *arena, const Scenario *scenario, const double *shares,
                             MeanField *mean_field) {
    FieldTerm *terms = arena_new(arena, FieldTerm, scenario->evaluator_count);
    for (size_t i = 0; i < scenario->evaluator_count; i += 1 + terms[i].twins)
        terms[i] = search_term_of(&scenario->evaluators[i], shares[i]);
    return (Search){mean_field, scenario->evaluator_count, terms, .budget = 0};
}

// Where noise is an input, f is a mean over that of each evaluator that has this f.
Search search_for_roots(Arena *arena, const Scenario *scenario, const double *shares,
                        MeanField *mean_field) {
    const Problem *problem = scenario->problem;
    if (problem->lacks_f)
        return search_for_equilibria(arena, scenario, shares, mean_field);
    FieldTerm *terms =
        arena_new(arena, FieldTerm, problem->noise_inputs ? scenario->evaluator_count : 1);
    terms[0] = (FieldTerm){NULL, {problem->dimension, 1, NULL}, .share = 1};
    size_t count = 0;
    FOR_EACH_GROUP(i, scenario) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        if (!problem->noise_inputs || plan->model.problem != problem)
            continue;
        EvaluatorModel *unbiased = arena_copy(arena, &plan->model, sizeof plan->model);
        unbiased->noise.bias = NULL;
        terms[count++] = (FieldTerm){unbiased, plan->gain, .share = (double)unbiased->count};
    }
    return (Search){mean_field, max_size(count, 1), terms, .budget = 0};
}

void search_term_at(Search *search, const FieldTerm *term, const double *point, double *reply) {
    MeanField *mean_field = search->mean_field;
    mean_field->problem->type->mean(mean_field, term->model, point, reply);
    for (size_t j = 0; term->bias && j < dimension_of(search); j++)
        reply[j] += term->bias[j];
    search->budget -= fmax(part_of(term) * mean_field->cost, (double)dimension_of(search));
}

static void sum_terms(Search *search, const double *point, double *reply, double *f) {
    size_t p = dimension_of(search);
    FOR_EACH_TERM(term, search) {
        search_term_at(search, term, point, reply);
        matrix_apply(&term->gain, factor_of(term), reply, term > search->terms ? f : NULL, f, 1);
    }
    if (search->projector.size)
        matrix_apply(&search->projector, 1, memcpy(reply, f, p * sizeof *f), NULL, f, 1);
}

void search_field_at(Search *search, const double *point, double *f) {
    Arena scratch = {0};
    sum_terms(search, point, arena_doubles(&scratch, dimension_of(search)), f);
    arena_free(&scratch);
}

// What each copy's matrix costs beside its part of the rows.
static double split_cost(const Search *search, const FieldTerm *term) {
    return part_of(term) < 1 ? SPLIT_ENTRY_COST * pow((double)dimension_of(search), 2) : 0;
}

Matrix search_term_jacobian_at(Arena *arena, Search *search, const FieldTerm *term,
                               const double *point) {
    search->budget -= part_of(term) * search->mean_field->jacobian_cost + split_cost(search, term);
    return mean_field_jacobian(search->mean_field, term->model, point, arena);
}

// Only the last sum is kept, since there may be thousands of terms.
Matrix search_jacobian_at(Arena *arena, Search *search, const double *point) {
    size_t p = dimension_of(search);
    Matrix sum = {p, 0, NULL};
    Arena last = {0};
    FOR_EACH_TERM(term, search) {
        Arena next = {0};
        Matrix jacobian = search_term_jacobian_at(&next, search, term, point);
        sum = jacobian.size
                  ? dense_add_matrix_product(&next, &sum, factor_of(term), &term->gain, &jacobian)
                  : jacobian;
        arena_free(&last);
        last = next;
        if (!sum.size)
            break;
    }
    if (sum.columns)
        sum.columns = arena_copy(arena, sum.columns, p * p * sizeof *sum.columns);
    arena_free(&last);
    return sum;
}

bool search_can_differentiate(const Search *search) {
    double cost = search->mean_field->jacobian_cost;
    FOR_EACH_TERM(term, search)
        cost += split_cost(search, term);
    return dimension_of(search) <= LARGEST_JACOBIAN && cost * USUAL_NEWTON_STEPS <= search->budget;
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
    bool ok =
        jacobian.size && solve_equilibrated(&jacobian, here->f, step) > search_singularity(search);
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
