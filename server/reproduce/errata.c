// Where the first paper is silent or slips. Expected values with no formula beside them are from
// NumPy and SciPy: eigenvalues of the companion matrix, and Chebyshev collocation.
#include "reproduce/closed_forms.h"
#include "reproduce/topics.h"

#include <complex.h>

enum { FAR = 2000 };

static double complex rightmost_root(const json_t *prediction) {
    return trial_number(prediction, "dde.rightmost_root.0") +
           I * trial_number(prediction, "dde.rightmost_root.1");
}

static double first_crossing(Trial *trial, double omega) {
    const Scenario *scenario = trial_scenario(trial, "example3", "parameters.omega=%g", omega);
    return trial_number(trial_predict(trial, scenario, FAR), "dde.crossings.0.tau");
}

static void examine_example3(Trial *trial) {
    const json_t *prediction =
        trial_predict(trial, trial_scenario(trial, "example3", "cloud.delay=100"), FAR);
    double printed = 3.4015;
    claim(trial,
          -closed_form_worst(-fabs(first_crossing(trial, 0.99) - printed),
                             -fabs(first_crossing(trial, 1.01) - printed)),
          above(0.01),
          "Example 3 never states ω∘, and it must be 1: with 0.99 or 1.01, τ₁⁺ is missed by this "
          "much.");
    claim(trial, trial_number(prediction, "dde.crossings.1.tau"), within(5e-5, 6.9063),
          "Its τ₂⁻ rounds to 6.9063, where the paper prints 6.9064.");
    claim(trial, trial_number(prediction, "dde.windows.2.0"), within(1e-8, 14.2506089375),
          "Its “etc.” hides a third window, which opens at this τ.");
    claim(trial, trial_number(prediction, "dde.windows.2.1"), within(1e-8, 14.6082862847),
          "The third window closes at this τ.");
    claim(trial, (double)json_array_size(trial_part(prediction, "dde.windows")), within(0, 3),
          "The third window is the last: the number of windows up to τ = 100.");
    claim_equal(trial, trial_part(prediction, "stable_delays"), "[[0,62],[143,173]]",
                "The DDE is only the limit as α → 0. At α = 0.05 it has the delays 0–68, 139–180 "
                "and 286–292, and the iteration has fewer.");
    double complex root = rightmost_root(prediction);
    double k = 0.075, tau = 5;
    claim(trial,
          cabs(root * root + 2 * root * k + k * k + 1 -
               0.3 * cexp(-root * tau) * (k * k + root * k + 1)),
          below(1e-9), "In (27), k is κ: so read, |Δ| vanishes at the rightmost root for τ = 5.");
}

static void examine_example1(Trial *trial) {
    double gain = 0.1 * 0.1 / (1 - 0.75 * 0.75); // from the noise's variance to θ's, with no delay
    const Scenario *scenario = trial_scenario(trial, "example1", "cloud.delay=0 steps=1000");
    claim(trial, sqrt(trial_number(trial_simulate(trial, scenario, 1024, 1), "mean_square")),
          within(0.002, sqrt(0.5 * gain)),
          "Example 1's N(0, 0.5), read as a variance, leaves this RMS error at d = 0. The plots "
          "show 14 times less.");
}

static void examine_example2(Trial *trial) {
    const Scenario *scenario = trial_scenario(trial, "example2", "alpha=1.05");
    claim(trial, trial_number(trial_predict(trial, scenario, FAR), "dde.windows.0.1") / 1.05,
          within(1e-8, closed_form_critical_delay(1.05)),
          "Case 2's sinc⁻¹(ακ) does not exist for α > 1/κ. With sinc⁻¹(1/(ακ)), stability at α = "
          "1.05 ends at this d.");
    scenario = trial_scenario(trial, "example2", "cloud.delay=10");
    claim(trial, trial_number(trial_predict(trial, scenario, 0), "max_alpha"),
          within(1e-8, 0.6821627548),
          "Case 2's “stable for any d if α < 1/κ” holds for the DDE only: at d = 10 the iteration "
          "is stable up to this α.");
    // With equal delays that sum is −θ(t − τ), whose rightmost root at τ = 1 is Lambert's W(−1).
    scenario = trial_scenario(trial, "example2",
                              "alpha=0.001 mobile.delay=1000 cloud.delay=1000 steps=100000");
    claim(trial, trial_number(trial_simulate(trial, scenario, 1, 1), "growth") / 0.001,
          within(0.005, -0.3181315052),
          "(22) lacks a bracket: it is f(θ(t − τ₁)) + γ f(θ(t − τ₂)). At τ₁ = τ₂ = 1, Example 2 "
          "decays at that equation's rate.");
}

static void examine(Trial *trial) {
    examine_example1(trial);
    examine_example2(trial);
    examine_example3(trial);
}

const Topic ERRATA_TOPIC = {
    "slips", "Where the first paper is silent or slips",
    "None of these touches its conclusions, but each matters to someone who repeats its examples.",
    examine};
