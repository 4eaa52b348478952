// Section II of the first paper: Figures 1 to 3, and Lemma 1.
#include "reproduce/topics.h"

#include <complex.h>
#include <math.h>

enum { PATHS_DRAWN = 25, MAX_POINTS = 400 };

static const struct {
    int figure, delay, steps;
    bool converges;
    double alpha;
} PANELS[] = {
    {1, 0, 100, true, 0.1},    {1, 2, 100, true, 0.1},     {1, 4, 100, true, 0.1},
    {1, 8, 100, false, 0.1},   {2, 6, 400, false, 0.1},    {2, 7, 400, false, 0.1},
    {3, 62, 8000, true, 0.01}, {3, 63, 8000, false, 0.01},
};

static double late_over_early(const double *paths, size_t length) {
    double squares[2] = {0};
    for (size_t i = 0; i < PATHS_DRAWN * length; i++)
        squares[i % length > length / 2] += paths[i] * paths[i];
    return sqrt(squares[1] / squares[0]);
}

static void draw_paths(Trial *trial, const char *title, const double *paths, size_t length) {
    json_t *figure =
        figure_new(trial->findings, title, NULL, (Axis){"step n", false}, (Axis){"θ", false});
    size_t stride = max_size(1, (length + MAX_POINTS - 2) / MAX_POINTS);
    double steps[MAX_POINTS + 1], values[MAX_POINTS + 1];
    for (size_t path = 0; path < PATHS_DRAWN; path++) {
        size_t count = 0;
        for (size_t n = 0; n < length; n += stride, count++) {
            steps[count] = (double)n;
            values[count] = paths[path * length + n];
        }
        claim_series(figure, "paths", STYLE_FAINT, steps, values, count);
    }
}

static void examine_figures(Trial *trial) {
    for (size_t i = 0; i < COUNT_OF(PANELS); i++) {
        const Scenario *scenario = trial_scenario(
            trial, "example1", "alpha=%g cloud.delay=%d steps=%d cloud.noise.std=0.05",
            PANELS[i].alpha, PANELS[i].delay, PANELS[i].steps);
        const double *paths = trial_paths(trial, scenario, PATHS_DRAWN);
        if (!paths)
            return;
        size_t length = (size_t)scenario->steps + 1;
        const char *title = arena_print(trial->arena, "Figure %d: α = %g, d = %d", PANELS[i].figure,
                                        PANELS[i].alpha, PANELS[i].delay);
        claim(trial, late_over_early(paths, length), PANELS[i].converges ? below(1) : above(1),
              "%s. The paths %s.", title, PANELS[i].converges ? "converge" : "diverge");
        draw_paths(trial, title, paths, length);
    }
}

const Topic FIGURES_TOPIC = {
    "figures",
    "Figures 1 to 3: delay makes the iterates diverge",
    "Example 1 has f = −2.5θ, and 25 paths from a history uniform on [−1, 1]. The DDE is stable "
    "for d < 6.28 at α = 0.1, which is too hopeful (Figure 2), and for d < 62.8 at α = 0.01, which "
    "is right (Figure 3). Each claim measures the paths drawn: their RMS over the second half, "
    "divided by that over the first. The noise has the deviation 0.05 that the paper's plots show, "
    "and not the N(0, 0.5) of its text.",
    examine_figures,
};

// Lemma 1's (8) for one eigenvalue, with im ≥ 0.
static double critical_tau(double complex eigenvalue) {
    return (carg(eigenvalue) - M_PI / 2) / cabs(eigenvalue);
}

static void examine_matrix(Trial *trial, json_t *figure, const char *name, const char *matrix,
                           double tau) {
    enum { LONGEST = 800 };
    static const double ALPHA = 0.001;
    const Scenario *scenario =
        trial_scenario(trial, "example1", "problem.A=%s alpha=%g", matrix, ALPHA);
    json_t *prediction = trial_predict(trial, scenario, LONGEST);
    const FixedLoop *fixed = trial_linearise(trial, scenario);
    if (!fixed)
        return;
    claim(trial, trial_number(prediction, "dde.windows.0.1"), within(1e-9, tau),
          "For %s, stability ends at the τ∘ of (8).", name);
    claim(trial, (double)json_array_size(trial_part(prediction, "dde.windows")), within(0, 1),
          "For %s, that is the only stable window up to τ = %g.", name, LONGEST * ALPHA);
    Table table = prediction_growth_table(trial->arena, fixed, LONGEST, PREDICTION_EFFORT);
    double *taus = trial_column(trial, table, 1), *rates = trial_column(trial, table, 3);
    for (size_t row = 0; row < table.count; row++)
        rates[row] /= ALPHA;
    claim_series(figure, name, STYLE_LINE, taus, rates, table.count);
    figure_add_mark(figure, "τ∘", tau);
}

static void examine_lemma1(Trial *trial) {
    json_t *figure = figure_new(trial->findings, "The rightmost root against the delay",
                                "Each curve passes through zero at its own τ∘.", (Axis){"τ", false},
                                (Axis){"real part", false});
    claim_zero_line(figure);
    claim_view(figure, "y", -1.2, 0.8);
    examine_matrix(trial, figure, "A = −2.5", "-2.5", critical_tau(-2.5));
    examine_matrix(trial, figure, "eigenvalues −0.075 ± i", "[[-0.075,-1],[1,-0.075]]",
                   critical_tau(-0.075 + I));
    examine_matrix(trial, figure, "eigenvalues −1 ± 2i and −3", "[[-1,-4,5],[1,-1,2],[0,0,-3]]",
                   fmin(critical_tau(-1 + 2 * I), critical_tau(-3)));
}

const Topic LEMMA1_TOPIC = {
    "lemma1",
    "Lemma 1: the critical delay",
    "With a Hurwitz A, θ′(t) = Aθ(t − τ) is stable exactly for τ < τ∘, the least (∠λ − π/2) / |λ| "
    "among the eigenvalues. The formula is set against a search for the characteristic roots.",
    examine_lemma1,
};
