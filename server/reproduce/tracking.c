// Section III of the first paper: how closely the iterates follow the DDE as α → 0.
#include "analysis/trajectory.h"
#include "reproduce/closed_forms.h"
#include "reproduce/topics.h"

enum { SIZES = 6, GAP_PATHS = 256, FLOOR_PATHS = 1024 };

// Each divides TAU, so the DDE is the same for all.
static const double ALPHAS[SIZES] = {0.02, 0.01, 0.008, 0.005, 0.002, 0.001};
static const double TAU = 0.4, GAP_HORIZON = 5, SETTLED_HORIZON = 40, EPSILON = 0.05;

static const Scenario *scenario_at(Trial *trial, double alpha, double horizon, const char *more) {
    return trial_scenario(trial, "example1", "alpha=%g cloud.delay=%.0f steps=%.0f %s", alpha,
                          TAU / alpha, horizon / alpha, more);
}

// The mean over the paths of sup |Θ − ϑ|².
static double mean_gap(Trial *trial, const Scenario *scenario, size_t count) {
    const double *paths = trial_paths(trial, scenario, count);
    const FixedLoop *fixed = trial_linearise(trial, scenario);
    Trajectory dde = {.stride = 1, .width = 1};
    if (!fixed ||
        !trajectory_solve(trial->arena, &fixed->loop, NULL, &dde, &(Effort){PREDICTION_EFFORT}))
        return NAN;
    size_t length = (size_t)scenario->steps + 1;
    double sum = dde.count == scenario->steps + 1 ? 0 : NAN;
    for (size_t path = 0; path < count; path++) {
        double widest = 0;
        for (size_t n = 0; n < (size_t)dde.count; n++)
            widest = fmax(widest, fabs(paths[path * length + n] - dde.rows[n]));
        sum += widest * widest;
    }
    return sum / (double)count;
}

// The points, and a line of the claimed slope through the first.
static json_t *draw_slope(Trial *trial, const char *title, const char *label, const double *y,
                          double slope) {
    json_t *figure =
        figure_new(trial->findings, title, NULL, (Axis){"α", true}, (Axis){label, true});
    double line[SIZES];
    for (size_t i = 0; i < SIZES; i++)
        line[i] = y[0] * pow(ALPHAS[i] / ALPHAS[0], slope);
    claim_series(figure, "measured", STYLE_POINTS, ALPHAS, y, SIZES);
    claim_series(figure, arena_print(trial->arena, "slope %g", slope), STYLE_DASHED, ALPHAS, line,
                 SIZES);
    return figure;
}

static void examine_lemma2(Trial *trial) {
    double noisy[SIZES], exact[SIZES];
    for (size_t i = 0; i < SIZES; i++) {
        noisy[i] =
            mean_gap(trial, scenario_at(trial, ALPHAS[i], GAP_HORIZON, "start=1"), GAP_PATHS);
        exact[i] = sqrt(mean_gap(
            trial, scenario_at(trial, ALPHAS[i], GAP_HORIZON, "start=1 cloud.noise=null"), 1));
    }
    claim(trial, closed_form_slope(ALPHAS, noisy, SIZES), within(0.1, 1),
          "(11): E sup |Θ − ϑ|² is O(α) (the fitted slope).");
    claim(trial, closed_form_slope(ALPHAS, exact, SIZES), within(0.05, 1),
          "With no noise, sup |Θ − ϑ| itself is O(α) (the fitted slope).");
    draw_slope(trial, "The gap to the DDE", "E sup |Θ − ϑ|²", noisy, 1);
    draw_slope(trial, "The gap with no noise", "sup |Θ − ϑ|", exact, 1);
}

const Topic LEMMA2_TOPIC = {
    "lemma2",
    "Lemma 2: the iterates track the DDE",
    "Example 1 from θ = 1 up to the time 5, with τ = αd held at 0.4 as α falls. Θ is a path and ϑ "
    "the DDE's solution. Slopes are fitted on logarithmic axes.",
    examine_lemma2,
};

static void examine_theorem1(Trial *trial) {
    double rms[SIZES], tails[SIZES], bounds[SIZES], rms_gap = 0, tail_share = 0;
    for (size_t i = 0; i < SIZES; i++) {
        const Scenario *scenario = scenario_at(trial, ALPHAS[i], SETTLED_HORIZON, "start=0");
        const json_t *ensemble = trial_simulate(trial, scenario, FLOOR_PATHS, EPSILON);
        double floor = trial_number(trial_predict(trial, scenario, UP_TO_NO_SEARCH), "noise_floor");
        rms[i] = sqrt(trial_number(ensemble, "mean_square"));
        tails[i] = trial_number(ensemble, "tail_probability");
        bounds[i] = floor / (EPSILON * EPSILON);
        rms_gap = closed_form_worst(rms_gap, fabs(rms[i] / sqrt(floor) - 1));
        tail_share = closed_form_worst(tail_share, tails[i] / bounds[i]);
    }
    claim(trial, closed_form_slope(ALPHAS, rms, SIZES), within(0.03, 0.5),
          "(14): the RMS error is O(√α) (the fitted slope).");
    claim(trial, rms_gap, below(0.02),
          "The RMS error is the root of the predicted noise floor (the largest relative gap).");
    claim(trial, closed_form_slope(ALPHAS, tails, SIZES), above(1),
          "(15): P(|θ| > %g) is O(α) (the fitted slope).", EPSILON);
    claim(trial, tail_share, below(1),
          "That probability is under Chebyshev's bound at every α (the largest ratio).");
    draw_slope(trial, "The RMS error", "RMS error", rms, 0.5);
    json_t *figure = figure_new(trial->findings, "The tail probability",
                                "The bound is O(α). A Gaussian tail falls faster still.",
                                (Axis){"α", true}, (Axis){"P(|θ| > ε)", true});
    claim_series(figure, "measured", STYLE_POINTS, ALPHAS, tails, SIZES);
    claim_series(figure, "Chebyshev's bound", STYLE_DASHED, ALPHAS, bounds, SIZES);
}

const Topic THEOREM1_TOPIC = {
    "theorem1", "Theorem 1: the error that remains",
    "Example 1 once it has settled, over 1024 paths, with τ = αd held at 0.4 as α falls.",
    examine_theorem1};
