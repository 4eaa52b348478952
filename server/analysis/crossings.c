#include "analysis/crossings.h"

#include "analysis/characteristic.h"
#include "analysis/curves.h"

#include <string.h>

// The curves are κ = 1/(μ − SHIFT), the eigenvalues of Δ⁻¹·α·B_varied with SHIFT in place of
// exp(−iω·d). Unlike μ and 1/μ, they stay finite when B_varied or the rest is singular.
static const Complex SHIFT = CMPLX(0.054, 0.084);

typedef struct {
    Arena *arena;
    CharacteristicMatrix delta;
    double fineness;
    Windows *windows;
    bool sound;
} Sweep;

// Positive where |μ| < 1, that is, where the varied term outweighs the rest.
static double level(Complex kappa) {
    double inside = squared_modulus(kappa), outside = squared_modulus(1 + SHIFT * kappa);
    return (inside - outside) / (inside + outside);
}

// ‖X²‖^½ for X = Δ⁻¹·dΔ/ds: about 1 over the distance to the curves' nearest pole, and less
// pessimistic than ‖X‖ for a large or non-normal matrix.
static double pole_nearness(CharacteristicMatrix *delta) {
    int n = delta->size;
    double sum = 0;
    for (int column = 0; column < n; column++)
        for (int row = 0; row < n; row++) {
            Complex entry = 0;
            for (int k = 0; k < n; k++)
                entry += delta->slope[k * n + row] * delta->slope[column * n + k];
            sum += squared_modulus(entry);
        }
    return sqrt(sqrt(sum));
}

// Leaves Δ⁻¹·B_varied in the characteristic matrix.
static bool solve_at(Sweep *sweep, double omega) {
    CharacteristicMatrix *delta = &sweep->delta;
    characteristic_set_frequency(delta, omega);
    delta->weight[delta->lag_count - 1] = delta->alpha * SHIFT;
    return characteristic_solve(delta) != 0;
}

static double sample(void *context, double omega, Complex *values) {
    Sweep *sweep = context;
    CharacteristicMatrix *delta = &sweep->delta;
    if (!solve_at(sweep, omega) || !characteristic_eigenvalues(delta, delta->solved))
        return NAN;
    for (int j = 0; j < delta->size; j++)
        values[j] = delta->alpha * delta->eigenvalues[j];
    double rate = pole_nearness(delta) + delta->longest_delay / 2 + delta->discrete;
    return omega + fmax(1 / (rate * sweep->fineness), 1e-12 * omega);
}

static Complex nearest(void *context, double omega, Complex guess) {
    CharacteristicMatrix *delta = &((Sweep *)context)->delta;
    if (!solve_at(context, omega))
        return NAN;
    return delta->alpha *
           characteristic_nearest_eigenvalue(delta, delta->solved, guess / delta->alpha);
}

static void add_crossing(Sweep *sweep, Crossing crossing) {
    Windows *windows = sweep->windows;
    int count = windows->crossing_count++;
    if ((count & (count - 1)) == 0) { // full at each power of two
        Crossing *larger = arena_new(sweep->arena, Crossing, 2 * count + 1);
        for (int i = 0; i < count; i++)
            larger[i] = windows->crossings[i];
        windows->crossings = larger;
    }
    windows->crossings[count] = crossing;
}

static void found(Curves *curves, const Passage *passage) {
    Sweep *sweep = curves->context;
    CurvePoint point;
    if (!curves_refine(curves, passage, &point)) {
        sweep->sound = false;
        return;
    }
    if (sweep->delta.discrete && point.omega >= M_PI)
        return;
    double phase = -carg(SHIFT + 1 / point.value); // μ = exp(−iω·d)
    phase = fabs(phase) < 1e-10 ? 0 : phase < 0 ? phase + 2 * M_PI : phase;
    add_crossing(sweep,
                 (Crossing){point.omega, phase / point.omega, 2 * passage->direction, false});
}

// Where the varied term still outweighs the rest at ω = π, each step of delay adds an unstable
// root. That is one crossing between each two whole delays.
static void add_highest_frequency(Sweep *sweep) {
    Complex *values = sweep->delta.eigenvalues;
    sweep->sound &= !isnan(sample(sweep, M_PI, values));
    for (int j = 0; sweep->sound && j < sweep->delta.size; j++) {
        if (level(values[j]) > 1e-13) {
            add_crossing(sweep, (Crossing){2 * M_PI, 0.5, 1, false});
        } else if (level(values[j]) > -1e-13) { // z = −1 is a root at every other delay
            double first_delay = creal(SHIFT + 1 / values[j]) > 0 ? 0 : 1;
            add_crossing(sweep, (Crossing){M_PI, first_delay, 0, false});
        }
    }
}

bool crossings_find(Arena *arena, const Equation *equation, double fineness, Windows *windows,
                    Effort *effort) {
    Equation undelayed = equation_at_delay(*equation, 0);
    Sweep sweep = {.arena = arena, .fineness = fineness, .windows = windows, .sound = true};
    for (int i = 0; i < equation->block_count; i++) {
        const EquationBlock *block = &equation->blocks[i];
        if (equation_weight(equation, equation->varied) * block->norm[equation->varied] == 0)
            continue;
        sweep.delta = characteristic_make(arena, &undelayed, block, effort);
        double end = characteristic_frequency_at(&sweep.delta, 1.001 * sweep.delta.line.reach);
        Curves curves = {block->size, end, &sweep, sample, nearest, level, NULL, found, false};
        if (!curves_sweep(&curves))
            return false;
        if (equation->discrete && end >= M_PI)
            add_highest_frequency(&sweep);
    }
    return sweep.sound;
}
