// By Parseval, noise with the spectrum S(ω) leaves the variance (α²/π) ∫₀^π |Δ(iω)⁻¹·L|² S(ω) dω.
// Unlike a Lyapunov equation in p·(d + 1) unknowns, this costs only in proportion to the delay.
#include "analysis/characteristic.h"
#include "analysis/forcing.h"
#include "analysis/moments.h"

#include <string.h>

// Bounds the Gauss rule's error on a panel. The Kronrod rule's, which is the one kept, is far less.
static const double TOLERANCE = 1e-8;

// Gauss's 7 points are the odd-numbered of Kronrod's 15. Both are symmetric about the last.
enum { NODES = 8 };
static const double NODE[NODES] = {
    0.991455371120812639, 0.949107912342758525, 0.864864423359769073, 0.741531185599394440,
    0.586087235467691130, 0.405845151377397167, 0.207784955007898468, 0};
static const double KRONROD[NODES] = {
    0.022935322010529225, 0.063092092629978553, 0.104790010322250184, 0.140653259715525919,
    0.169004726639267903, 0.190350578064785410, 0.204432940075298892, 0.209482141084727828};
static const double GAUSS[NODES] = {0, 0.129484966168869693, 0, 0.279705391489276668,
                                    0, 0.381830050505118945, 0, 0.417959183673469388};

enum { ADDITIVE, RELATIVE, PART_COUNT };

typedef struct {
    const Forcing *forcing;
    CharacteristicMatrix delta;
    double *response; // Δ⁻¹·L, complex
    double total[PART_COUNT];
    double half; // the width of the latest panel, halved
    // Each row is z − 1 and then the weights: at ω = ∓half · NODE with α = 1, and at the panel's
    // middle.
    Complex *offsets, *middle;
} Integral;

UNROLLED double power_of(const Integral *integral, int n, const Source *source) {
    size_t rows = 2 * (size_t)n;
    double power = sum_of_squares(integral->response + source->first * rows, source->count * rows);
    double rho = source->term->correlation, chord = squared_modulus(integral->delta.rise);
    return rho == 0 ? power : power * (1 - rho * rho) / ((1 - rho) * (1 - rho) + rho * chord);
}

UNROLLED void respond(Integral *integral, int n, int width, double power[PART_COUNT]) {
    const Forcing *forcing = integral->forcing;
    memset(integral->response, 0, 2 * (size_t)n * width * sizeof(double));
    dense_add_product(2 * n, n, width, 1, (double *)integral->delta.inverse, forcing->noise,
                      integral->response);
    for (int i = 0; i < forcing->source_count; i++) {
        const Source *source = &forcing->sources[i];
        power[source->is_relative ? RELATIVE : ADDITIVE] += power_of(integral, n, source);
    }
}

static void fill_row(CharacteristicMatrix *delta, double omega, double scale, Complex *row) {
    characteristic_set_frequency(delta, omega);
    row[0] = delta->rise;
    for (int i = 0; i < delta->lag_count; i++)
        row[1 + i] = scale * delta->weight[i];
}

// Angles add, so a panel needs sines only for its middle, and for its nodes if its width is new.
static void set_panel(Integral *integral, double from, double half) {
    CharacteristicMatrix *delta = &integral->delta;
    size_t length = 1 + (size_t)delta->lag_count;
    for (size_t k = 0; half != integral->half && k < NODES; k++) {
        Complex *row = integral->offsets + 2 * k * length;
        fill_row(delta, -half * NODE[k], 1 / delta->alpha, row);
        for (size_t i = 0; i < length; i++)
            row[length + i] = conj(row[i]);
    }
    integral->half = half;
    fill_row(delta, from + half, 1, integral->middle);
}

static bool evaluate(Integral *integral, size_t node, double power[PART_COUNT]) {
    CharacteristicMatrix *delta = &integral->delta;
    const Complex *middle = integral->middle;
    const Complex *offset = integral->offsets + node * (1 + delta->lag_count);
    delta->phi = delta->rise = middle[0] + offset[0] + middle[0] * offset[0];
    if (delta->inertia > 0)
        delta->phi *= characteristic_lag_factor(delta, delta->rise);
    for (int i = 0; i < delta->lag_count; i++)
        delta->weight[i] = middle[1 + i] * offset[1 + i];
    if (characteristic_invert(delta) == 0)
        return false;
    if (delta->size == 2 && integral->forcing->width == 2)
        respond(integral, 2, 2, power);
    else
        respond(integral, delta->size, integral->forcing->width, power);
    return true;
}

static bool add_panel(Integral *integral, double from, double width) {
    double half = width / 2, fine[PART_COUNT] = {0}, coarse[PART_COUNT] = {0};
    set_panel(integral, from, half);
    for (size_t k = 0; k < 2 * NODES - 1; k++) {
        double power[PART_COUNT] = {0};
        if (!evaluate(integral, k, power))
            return false;
        for (int part = 0; part < PART_COUNT; part++) {
            fine[part] += half * KRONROD[k / 2] * power[part];
            coarse[part] += half * GAUSS[k / 2] * power[part];
        }
    }
    for (int part = 0; part < PART_COUNT; part++)
        if (!(fabs(fine[part] - coarse[part]) <= TOLERANCE * (integral->total[part] + fine[part])))
            return half > 1e-15 * (from + width) && add_panel(integral, from, half) &&
                   add_panel(integral, from + half, half);
    for (int part = 0; part < PART_COUNT; part++)
        integral->total[part] += fine[part];
    return true;
}

// Panels double from the loop's own scale, up to three periods of the longest delay.
static bool integrate(Integral *integral) {
    double widest = 6 * M_PI / (integral->delta.longest_delay + 8);
    double width = fmin(widest, integral->delta.line.reach / 2);
    double least_cost = M_PI / widest * (2 * NODES - 1) * integral->delta.cost;
    if (least_cost > integral->delta.effort->left)
        return false;
    for (double from = 0; from < M_PI;) {
        if (!add_panel(integral, from, fmin(width, M_PI - from)))
            return false;
        from += width;
        width = fmin(widest, from);
    }
    return true;
}

// The mean settles where Σ(B_i·e + bias_i) = 0, at e = α·Δ(0)⁻¹·bias.
static bool settle_mean(Integral *integral, double *squared_offset, double *squared_theta) {
    const Forcing *forcing = integral->forcing;
    CharacteristicMatrix *delta = &integral->delta;
    characteristic_set_frequency(delta, 0);
    if (characteristic_invert(delta) == 0)
        return false;
    int n = delta->size;
    *squared_offset = *squared_theta = 0;
    for (int k = 0; k < n * forcing->columns; k++) {
        double offset = 0;
        for (int i = 0; i < forcing->loop.term_count; i++) {
            const double *bias = forcing->loop.terms[i].bias;
            for (int j = 0; bias && j < n; j++)
                offset += delta->alpha * creal(delta->inverse[j * n + k % n]) * bias[k - k % n + j];
        }
        double theta = offset + forcing->noise_origin[k];
        *squared_offset += offset * offset;
        *squared_theta += theta * theta;
    }
    return true;
}

static Stationary solve(const LinearLoop *loop, Integral *integral) {
    Stationary result = {{MOMENT_TOO_COSTLY, NAN}, NAN, NAN};
    const Forcing *forcing = integral->forcing;
    if (!forcing->has_relative || loop->alpha_power > 0)
        result.feedback = 0;
    double squared_offset, squared_theta;
    if (!settle_mean(integral, &squared_offset, &squared_theta))
        return result;
    result.offset = sqrt(squared_offset);
    if (!forcing->closed) {
        result.floor.outcome = MOMENT_NOT_CLOSED;
        return result;
    }
    if (forcing->width > 0 && loop->alpha_power == 0 && !integrate(integral))
        return result;
    double scale = (double)loop->copies * integral->delta.alpha * integral->delta.alpha / M_PI;
    result.feedback = scale * integral->total[RELATIVE];
    // variance = additive + feedback · (|E θ|² + variance)
    double returned = result.feedback > 0 ? result.feedback * squared_theta : 0;
    double variance = (scale * integral->total[ADDITIVE] + returned) / (1 - result.feedback);
    result.floor = result.feedback < 1 ? (Moment){MOMENT_KNOWN, squared_offset + variance}
                                       : (Moment){MOMENT_DIVERGES, NAN};
    return result;
}

Stationary moments_stationary(const LinearLoop *loop, Effort *effort) {
    Arena arena = {0};
    Forcing forcing = forcing_make(&arena, loop);
    Equation equation = equation_unsplit(&arena, &forcing.loop);
    Integral integral = {.forcing = &forcing,
                         .delta = characteristic_make(&arena, &equation, equation.blocks, effort)};
    size_t length = 1 + (size_t)integral.delta.lag_count;
    integral.offsets = arena_new(&arena, Complex, 2 * length * NODES);
    integral.middle = arena_new(&arena, Complex, length);
    integral.response = arena_doubles(&arena, 2 * (size_t)loop->dimension * forcing.width);
    Stationary result = solve(loop, &integral);
    arena_free(&arena);
    return result;
}
