// Section IV-A of the first paper: one component and two delays.
#include "reproduce/closed_forms.h"
#include "reproduce/topics.h"

enum { LONGEST_DRAWN = 12, LONGEST_SEARCHED = 1000 };

static json_t *predict_at(Trial *trial, double alpha, int d1, int d2, int64_t up_to) {
    return trial_predict(
        trial,
        trial_scenario(trial, "example2", "alpha=%g mobile.delay=%d cloud.delay=%d", alpha, d1, d2),
        up_to);
}

static double measured_alpha(Trial *trial, int d1, int d2) {
    return trial_number(predict_at(trial, 0.1, d1, d2, 0), "dde.max_alpha");
}

// The last d₂ before the DDE is first unstable, with d₁ = 1.
static double last_stable_delay(Trial *trial, double alpha) {
    for (int d = 1; d <= LONGEST_SEARCHED; d++) {
        const json_t *stable =
            trial_part(predict_at(trial, alpha, 1, d, UP_TO_NO_SEARCH), "dde.stable");
        if (!json_is_true(stable))
            return json_is_false(stable) ? d - 1.0 : NAN;
    }
    return LONGEST_SEARCHED;
}

static void draw_case_2(Trial *trial) {
    double delays[LONGEST_DRAWN], formula[LONGEST_DRAWN], dde[LONGEST_DRAWN],
        iteration[LONGEST_DRAWN];
    for (int i = 0; i < LONGEST_DRAWN; i++) {
        const json_t *prediction = predict_at(trial, 0.1, 1, i + 1, 0);
        delays[i] = i + 1;
        formula[i] = closed_form_critical_alpha(1, i + 1);
        dde[i] = trial_number(prediction, "dde.max_alpha");
        iteration[i] = trial_number(prediction, "max_alpha");
    }
    json_t *figure = figure_new(trial->findings, "Case 2: the largest stable step size",
                                "The DDE's tends to 1/κ = 1. The iteration's is lower.",
                                (Axis){"d₂, with d₁ = 1", false}, (Axis){"α", false});
    claim_series(figure, "α∘", STYLE_DASHED, delays, formula, LONGEST_DRAWN);
    claim_series(figure, "the DDE", STYLE_POINTS, delays, dde, LONGEST_DRAWN);
    claim_series(figure, "the iteration", STYLE_LINE_POINTS, delays, iteration, LONGEST_DRAWN);
}

static void examine(Trial *trial) {
    static const int PAIRS[][2] = {{1, 2}, {1, 10}, {5, 20}, {3, 7}};
    for (size_t i = 0; i < COUNT_OF(PAIRS); i++)
        claim(trial, measured_alpha(trial, PAIRS[i][0], PAIRS[i][1]),
              within(1e-8, closed_form_critical_alpha(PAIRS[i][0], PAIRS[i][1])),
              "With the delays %d and %d, the DDE is stable up to α∘.", PAIRS[i][0], PAIRS[i][1]);
    for (int d = 1; d <= 5; d += 4)
        claim(trial, measured_alpha(trial, d, d), within(1e-8, M_PI / (2 * d)),
              "Case 1: with both delays %d, α∘ is π / (2dκ).", d);
    claim(trial, last_stable_delay(trial, 0.99), within(0, LONGEST_SEARCHED),
          "Case 2: at α = 0.99, under 1/κ, every d is stable, as far as the search goes.");
    for (const double *alpha = (double[]){1.01, 1.05, 0}; *alpha > 0; alpha++)
        claim(trial, last_stable_delay(trial, *alpha),
              within(0, floor(closed_form_critical_delay(*alpha))),
              "Case 2: at α = %g, the last stable delay is d∘.", *alpha);
    draw_case_2(trial);
}

const Topic EXAMPLE2_TOPIC = {
    "example2",
    "Example 2: the step size decides",
    "Both evaluators give f = −κθ/2, with κ = 1. The paper's α∘ = 1 / (d₁κ sinc(π / (1 + d₂/d₁))) "
    "and d∘ = ⌊π / sinc⁻¹(1/(ακ)) − 1⌋ are set against a search for the characteristic roots.",
    examine,
};
