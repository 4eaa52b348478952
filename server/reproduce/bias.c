// The second paper: with a decreasing step size, the distance that remains shrinks with the bias.
#include "reproduce/closed_forms.h"
#include "reproduce/topics.h"

enum { POINTS = 6, PATHS = 32, STATES = 3, TRACE_TERMS = 200 };

static const double EPSILONS[POINTS] = {0, 0.01, 0.05, 0.1, 0.2, 0.3};
static const double SHORTFALLS[POINTS] = {0, 0.1, 0.25, 0.5, 0.75, 1}; // 1 − λ

// A theorem's curve: the distance to the roots against the parameter that it should vanish with.
typedef struct {
    int theorem;
    const char *key, *symbol;
    const char *alpha; // KEY=VALUE: large enough for the start to be forgotten
    int steps;
    const double *parameters;
    double (*setting)(double parameter);
    double (*drift)(double theta, double parameter); // the mean update
    double low, high;                                // around the root that theta goes to
    double tolerance;                                // for the noise left at the last step
} Curve;

static double unchanged(double epsilon) {
    return epsilon;
}

static double lambda_of(double shortfall) {
    return 1 - shortfall;
}

static double drift_with_additive_bias(double theta, double epsilon) {
    return theta - pow(theta, 3) + epsilon;
}

static double drift_with_multiplying_bias(double theta, double epsilon) {
    return (1 + epsilon) * theta - pow(theta, 3);
}

// E sin(w) for a normal w with the deviation 0.2.
static double drift_with_shifted_noise(double theta, double epsilon) {
    return theta - pow(theta, 3) + sin(epsilon) * exp(-0.2 * 0.2 / 2);
}

// The chain of `theorem4` stays or moves one state round, and is in each state equally often.
static void step_back(double values[STATES]) {
    double first = values[0];
    for (int s = 0; s < STATES; s++)
        values[s] = (values[s] + (s + 1 < STATES ? values[s + 1] : first)) / 2;
}

// Σ_s ∇V(s) · [Σ_k (aλP)^k (g + aPV − V)](s), with a the discount.
static double drift_of_td(double theta, double shortfall) {
    static const double DISCOUNT = 0.8, COST[STATES] = {1, 0, 0};
    double value[STATES] = {theta, 2 * tanh(theta), theta / 2};
    double gradient[STATES] = {1, 2 / pow(cosh(theta), 2), 0.5};
    double difference[STATES] = {value[0], value[1], value[2]}, drift = 0, weight = 1;
    step_back(difference);
    for (int s = 0; s < STATES; s++)
        difference[s] = COST[s] + DISCOUNT * difference[s] - value[s];
    for (int k = 0; k < TRACE_TERMS; k++, step_back(difference)) {
        for (int s = 0; s < STATES; s++)
            drift += weight * gradient[s] * difference[s];
        weight *= DISCOUNT * lambda_of(shortfall);
    }
    return drift;
}

static double limit_of(const Curve *curve, double parameter) {
    return fabs(closed_form_root(curve->drift, parameter, curve->low, curve->high) -
                closed_form_root(curve->drift, 0, curve->low, curve->high));
}

static double distance_at(Trial *trial, const Curve *curve, double parameter, int steps) {
    const char *name = arena_print(trial->arena, "theorem%d", curve->theorem);
    const Scenario *scenario = trial_scenario(trial, name, "%s=%g steps=%d %s", curve->key,
                                              curve->setting(parameter), steps, curve->alpha);
    return sqrt(trial_number(trial_simulate(trial, scenario, PATHS, 1), "mean_square"));
}

static void examine_curve(Trial *trial, const Curve *curve) {
    double distances[POINTS], limits[POINTS], gap = 0, fall = -INFINITY;
    for (size_t i = 0; i < POINTS; i++) {
        distances[i] = distance_at(trial, curve, curve->parameters[i], curve->steps);
        limits[i] = limit_of(curve, curve->parameters[i]);
        gap = closed_form_worst(gap, fabs(distances[i] - limits[i]));
        fall = i ? closed_form_worst(fall, distances[i - 1] - distances[i]) : fall;
    }
    claim(trial, -fall, above(0),
          "Theorem %d: the distance grows with %s (the least rise between neighbours).",
          curve->theorem, curve->symbol);
    claim(trial, gap, below(curve->tolerance),
          "Theorem %d: it is the distance at which the mean update vanishes (the largest gap).",
          curve->theorem);
    claim(trial, distances[0] / distance_at(trial, curve, 0, curve->steps / 16), below(0.5),
          "Corollary %d: at %s = 0 it tends to 0 (the share left after 16 times the steps).",
          curve->theorem, curve->symbol);
    json_t *figure =
        figure_new(trial->findings, arena_print(trial->arena, "Theorem %d", curve->theorem), NULL,
                   (Axis){curve->symbol, false}, (Axis){"RMS distance", false});
    claim_series(figure, "measured", STYLE_POINTS, curve->parameters, distances, POINTS);
    claim_series(figure, "the exact limit", STYLE_DASHED, curve->parameters, limits, POINTS);
}

static void examine_bias(Trial *trial) {
    double (*const drifts[])(double, double) = {
        drift_with_additive_bias, drift_with_multiplying_bias, drift_with_shifted_noise};
    for (int i = 0; i < (int)COUNT_OF(drifts); i++)
        examine_curve(trial, &(Curve){.theorem = i + 1,
                                      .key = "cloud.noise.bias",
                                      .symbol = "ε",
                                      .alpha = "alpha.scale=2",
                                      .steps = 32000,
                                      .parameters = EPSILONS,
                                      .setting = unchanged,
                                      .drift = drifts[i],
                                      .low = 0.5,
                                      .high = 2,
                                      .tolerance = 0.004});
}

const Topic BIAS_TOPIC = {
    "bias",
    "The second paper, Theorems 1 to 3: biased noise",
    "The scenarios theorem1 to theorem3 look for a root of x − x³ with a decreasing α, through "
    "noise with the bias ε that is added (1), multiplies θ (2), or is correlated and inside a sine "
    "(3). The theorems bound the distance to the roots by a non-decreasing function that vanishes "
    "with ε.",
    examine_bias,
};

static void examine_spiral(Trial *trial) {
    static const double AT_START = 100; // ½ of the mean of 10², 10² and 20²
    double losses[POINTS];
    for (size_t i = 0; i < POINTS; i++) {
        const Scenario *scenario =
            trial_scenario(trial, "spiral", "problem.lambda=%g", lambda_of(SHORTFALLS[i]));
        losses[i] = trial_number(trial_simulate(trial, scenario, PATHS / 2, 1), "loss");
    }
    claim(trial, losses[POINTS - 1], above(AT_START),
          "The theorem needs θ to stay bounded: on Tsitsiklis and Van Roy's spiral, TD(0) raises "
          "J*.");
    claim(trial, losses[0], below(AT_START), "On the same spiral, TD(1) lowers J*.");
    json_t *figure = figure_new(trial->findings, "The spiral", NULL, (Axis){"1 − λ", false},
                                (Axis){"J*", false});
    claim_series(figure, "at the end", STYLE_LINE_POINTS, SHORTFALLS, losses, POINTS);
    claim_series(figure, "at the start", STYLE_DASHED, (double[]){0, 1},
                 (double[]){AT_START, AT_START}, 2);
}

static void examine_td(Trial *trial) {
    examine_curve(trial, &(Curve){.theorem = 4,
                                  .key = "problem.lambda",
                                  .symbol = "1 − λ",
                                  .alpha = "alpha.scale=16 alpha.offset=3200",
                                  .steps = 48000,
                                  .parameters = SHORTFALLS,
                                  .setting = lambda_of,
                                  .drift = drift_of_td,
                                  .low = 0,
                                  .high = 5,
                                  .tolerance = 0.04});
    examine_spiral(trial);
}

const Topic TD_TOPIC = {
    "td",
    "The second paper, Theorem 4: TD(λ)",
    "The scenario theorem4 fits the cost-to-go of a chain of three states with a nonlinear "
    "approximator. The distance is to the stationary point of the fitting error J*, and 1 − λ "
    "plays the part of the bias.",
    examine_td,
};
