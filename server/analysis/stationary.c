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
    Line axis;
    double *response; // Δ⁻¹·L, complex
    double total[PART_COUNT];
    double half;                 // the width of the latest panel, halved
    Coefficients offsets[NODES]; // at ω = half · NODE
} Integral;

static double power_of(const Integral *integral, Source source, Complex phi) {
    size_t rows = 2 * (size_t)integral->forcing->size;
    double power = sum_of_squares(integral->response + source.first * rows, source.count * rows);
    double rho = source.correlation;
    if (rho == 0)
        return power;
    return power * (1 - rho * rho) / ((1 - rho) * (1 - rho) + rho * squared_modulus(phi));
}

UNROLLED void respond(Integral *integral, int n, int width) {
    memset(integral->response, 0, 2 * (size_t)n * width * sizeof(double));
    dense_add_product(2 * n, n, width, 1, (double *)integral->delta.inverse,
                      integral->forcing->noise, integral->response);
}

// Angles add, so a panel needs sines only for its middle, and for its nodes if its width is new.
static Coefficients at_node(const Integral *integral, const Coefficients *middle, int k) {
    const Coefficients *offset = &integral->offsets[k / 2];
    Complex phi = k % 2 ? offset->phi : conj(offset->phi);
    Coefficients at = {.phi = middle->phi + phi + middle->phi * phi};
    for (int term = 0; term < TERM_COUNT; term++)
        at.weight[term] =
            middle->weight[term] * (k % 2 ? offset->weight[term] : conj(offset->weight[term]));
    return at;
}

static void set_width(Integral *integral, double half) {
    const Line unit = {.weight = {1, 1}};
    for (int k = 0; half != integral->half && k < NODES; k++)
        integral->offsets[k] = characteristic_coefficients(&integral->delta, &unit, half * NODE[k]);
    integral->half = half;
}

static bool evaluate(Integral *integral, Coefficients at, double power[PART_COUNT]) {
    const Forcing *forcing = integral->forcing;
    if (characteristic_invert(&integral->delta, &at) == 0)
        return false;
    if (forcing->size == 2 && forcing->width == 2)
        respond(integral, 2, 2);
    else
        respond(integral, forcing->size, forcing->width);
    power[ADDITIVE] = power_of(integral, forcing->additive[0], at.phi) +
                      power_of(integral, forcing->additive[1], at.phi);
    power[RELATIVE] = power_of(integral, forcing->relative[0], at.phi) +
                      power_of(integral, forcing->relative[1], at.phi);
    return true;
}

static bool add_panel(Integral *integral, double from, double width) {
    Coefficients middle =
        characteristic_coefficients(&integral->delta, &integral->axis, from + width / 2);
    set_width(integral, width / 2);
    double half = width / 2, fine[PART_COUNT] = {0}, coarse[PART_COUNT] = {0};
    for (int k = 0; k < 2 * NODES - 1; k++) {
        double power[PART_COUNT];
        if (!evaluate(integral, at_node(integral, &middle, k), power))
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
    double width = fmin(widest, integral->axis.reach / 2);
    double least_cost =
        M_PI / widest * (2 * NODES - 1) * solver_invert_cost(integral->forcing->size);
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
    Coefficients at = characteristic_coefficients(&integral->delta, &integral->axis, 0);
    if (characteristic_invert(&integral->delta, &at) == 0)
        return false;
    int n = forcing->size;
    *squared_offset = *squared_theta = 0;
    for (int k = 0; k < n * forcing->columns; k++) {
        double offset = 0;
        for (int j = 0; j < n; j++)
            offset += integral->delta.alpha * creal(integral->delta.inverse[j * n + k % n]) *
                      (forcing->bias[0][k - k % n + j] + forcing->bias[1][k - k % n + j]);
        *squared_offset += offset * offset;
        *squared_theta += (offset + forcing->root[k]) * (offset + forcing->root[k]);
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
    double scale = forcing->copies * loop->alpha * loop->alpha / M_PI;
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
    Block whole = {.size = forcing.size};
    Equation equation = {.alpha = loop->alpha, .discrete = true};
    for (int term = 0; term < TERM_COUNT; term++) {
        whole.matrix[term] = forcing.matrix[term];
        whole.norm[term] = dense_norm(forcing.size, forcing.matrix[term]);
        equation.delay[term] = (double)loop->terms[term].delay;
    }
    Integral integral = {.forcing = &forcing,
                         .delta = characteristic_make(&arena, &equation, &whole, effort)};
    integral.axis = characteristic_line(&integral.delta, 0);
    integral.response = arena_doubles(&arena, 2 * (size_t)forcing.size * forcing.width);
    Stationary result = solve(loop, &integral);
    arena_free(&arena);
    return result;
}
