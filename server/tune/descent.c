#include "tune/descent.h"

#include "base/numbers.h"

#include <math.h>
#include <nlopt.h>
#include <string.h>

static const double TOLERANCE = 1e-7; // of a place in the box
static const double GAIN = 1e-6;      // in merit, that is worth another simplex
enum { CALLS_PER_TRIAL = 4 };         // rounding sends many calls to points that are known

typedef struct {
    const Landscape *landscape;
    Candidate *seen;
    size_t count, allowed;
    double bar; // the least merit seen

    // Of the simplex that is running:
    nlopt_opt optimiser;
    size_t moved[MAX_SEARCHED_KEYS];
    Candidate best;
} Descent;

static bool is_spent(const Descent *descent) {
    return descent->count >= descent->allowed || cancel_is_asked(descent->landscape->cancel);
}

// Infinite once the trials are spent.
static Candidate visit(Descent *descent, Candidate point) {
    const Landscape *landscape = descent->landscape;
    for (const Candidate *seen = descent->seen + descent->count; seen-- > descent->seen;)
        if (memcmp(seen->values, point.values, landscape->count * sizeof(double)) == 0)
            return *seen;
    point.merit = INFINITY;
    if (is_spent(descent))
        return point;
    point.merit = landscape->merit(landscape->context, point.values, descent->bar);
    descent->bar = fmin(descent->bar, point.merit);
    return descent->seen[descent->count++] = point;
}

static double merit_at(unsigned count, const double *places, double *gradient, void *context) {
    (void)gradient;
    Descent *descent = context;
    Candidate point = descent->best;
    for (unsigned i = 0; i < count; i++)
        point.values[descent->moved[i]] =
            key_value_at(&descent->landscape->keys[descent->moved[i]], places[i], true);
    point = visit(descent, point);
    if (point.merit < descent->best.merit)
        descent->best = point;
    if (is_spent(descent))
        nlopt_force_stop(descent->optimiser);
    return point.merit;
}

static Candidate run_simplex(Descent *descent, nlopt_algorithm method, Candidate start, double edge,
                             bool moves_whole_keys, size_t calls) {
    double places[MAX_SEARCHED_KEYS], steps[MAX_SEARCHED_KEYS], merit;
    unsigned count = 0;
    for (size_t i = 0; i < descent->landscape->count; i++) {
        const Key *key = &descent->landscape->keys[i];
        if (key->is_whole && !moves_whole_keys)
            continue;
        descent->moved[count] = i;
        places[count] = key_place_of(key, start.values[i], true);
        double step = fmin(0.5, fmax(edge, key->is_whole ? 1 / (key->most - key->least + 1) : 0));
        steps[count] = places[count] + step > 1 ? -step : step;
        count++;
    }
    descent->best = start;
    if (!count || !(descent->optimiser = nlopt_create(method, count)))
        return start;
    nlopt_set_min_objective(descent->optimiser, merit_at, descent);
    nlopt_set_lower_bounds1(descent->optimiser, 0);
    nlopt_set_upper_bounds1(descent->optimiser, 1);
    nlopt_set_initial_step(descent->optimiser, steps);
    nlopt_set_xtol_abs1(descent->optimiser, TOLERANCE);
    nlopt_set_maxeval(descent->optimiser, (int)calls);
    nlopt_optimize(descent->optimiser, places,
                   &merit); // however it ends, `best` holds what it found
    nlopt_destroy(descent->optimiser);
    return descent->best;
}

static Descent descent_open(Arena *arena, const Landscape *landscape, Candidate start,
                            size_t room) {
    Descent descent = {landscape, arena_new(arena, Candidate, room + 1), 1, room + 1,
                       .bar = start.merit};
    descent.seen[0] = start;
    return descent;
}

Candidate descent_begin(const Landscape *landscape, Candidate start, double edge, size_t trials) {
    Arena arena = {0};
    Descent descent = descent_open(&arena, landscape, start, trials);
    Candidate best =
        run_simplex(&descent, NLOPT_LN_NELDERMEAD, start, edge, true, CALLS_PER_TRIAL * trials);
    arena_free(&arena);
    return best;
}

// A valley that crosses a whole key is a staircase, on which a simplex stalls. Strides double while
// they gain.
static Candidate step_whole_key(Descent *descent, Candidate best, size_t i, double direction,
                                double edge, size_t calls) {
    const Key *key = &descent->landscape->keys[i];
    for (double stride = 1; !is_spent(descent);) {
        Candidate next = best;
        next.values[i] = fmin(fmax(best.values[i] + direction * stride, key->least), key->most);
        if (next.values[i] == best.values[i])
            break;
        next = run_simplex(descent, NLOPT_LN_NELDERMEAD, visit(descent, next), edge, false, calls);
        if (!(next.merit < best.merit) && stride == 1)
            break;
        stride = next.merit < best.merit ? 2 * stride : 1;
        best = next.merit < best.merit ? next : best;
    }
    return best;
}

Candidate descent_finish(const Landscape *landscape, Candidate start, double edge, size_t trials) {
    Arena arena = {0};
    Descent descent = descent_open(&arena, landscape, start, 2 * trials);
    Candidate best = start;
    descent.allowed -= trials;
    // A simplex flattens against a bound or in many dimensions, which Subplex is made to escape.
    for (int turn = 0, idle = 0; idle < 2 && !is_spent(&descent); turn++) {
        double before = best.merit;
        best = run_simplex(&descent, turn % 2 ? NLOPT_LN_SBPLX : NLOPT_LN_NELDERMEAD, best, edge,
                           true, trials / 2);
        idle = best.merit < before - GAIN ? 0 : idle + 1;
    }
    descent.allowed = descent.count + trials;
    for (double before = INFINITY; best.merit < before - GAIN;) {
        before = best.merit;
        for (size_t i = 0; i < landscape->count; i++)
            for (int direction = -1; landscape->keys[i].is_whole && direction <= 1; direction += 2)
                best = step_whole_key(&descent, best, i, direction, edge / 4, trials / 10);
    }
    arena_free(&arena);
    return best;
}
