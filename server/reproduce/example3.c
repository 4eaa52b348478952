// Section IV-B of the first paper: more delay makes the loop stable again.
#include "reproduce/topics.h"

#include <math.h>

enum { LONGEST_IN_LOCUS = 300, LONGEST_DRAWN = 200, MAX_SAMPLES = 1000 };
static const double KAPPA = 0.075, GAMMA = 0.3;

// On the axis the two parts of (27) have one modulus, which is a quadratic in ω².
static double crossing_frequency(double sign) {
    double c = KAPPA * KAPPA + 1, half = c - KAPPA * KAPPA * (2 - GAMMA * GAMMA / 2);
    return sqrt(half + sign * sqrt(half * half - c * c * (1 - GAMMA * GAMMA)));
}

static void draw_locus(Trial *trial, const FixedLoop *fixed) {
    Table roots = prediction_root_table(trial->arena, fixed, LONGEST_IN_LOCUS, PREDICTION_EFFORT);
    json_t *figure = figure_new(trial->findings, "Figure 5: the root locus",
                                "The roots nearest the axis, for τ from 0 to 15. They cross "
                                "rightwards at ω₊ and come back at ω₋.",
                                (Axis){"real part", false}, (Axis){"imaginary part", false});
    claim_series(figure, "roots", STYLE_POINTS, trial_column(trial, roots, 1),
                 trial_column(trial, roots, 2), roots.count);
    json_object_set_new(trial_part(figure, "series.0"), "shade",
                        json_pack("{ss so}", "label", "τ", "values",
                                  value_vector(trial_column(trial, roots, 0), roots.count)));
    figure_add_mark(figure, "", 0);
    claim_view(figure, "x", -0.35, 0.08);
    claim_view(figure, "y", 0.3, 1.6);
}

// Growth against delay, over the iteration's stable windows.
static json_t *draw_growth(Trial *trial, const char *title, const FixedLoop *fixed, int64_t up_to) {
    Table table = prediction_growth_table(trial->arena, fixed, up_to, PREDICTION_EFFORT);
    const double *delays = trial_column(trial, table, 0);
    json_t *figure =
        figure_new(trial->findings, title, NULL, (Axis){"cloud delay d, in steps", false},
                   (Axis){"growth a step", false});
    claim_zero_line(figure);
    claim_series(figure, "the iteration", STYLE_LINE, delays, trial_column(trial, table, 2),
                 table.count);
    claim_series(figure, "the DDE", STYLE_DASHED, delays, trial_column(trial, table, 3),
                 table.count);
    size_t i;
    const json_t *window, *prediction = trial_predict(trial, fixed->scenario, up_to);
    json_array_foreach(trial_part(prediction, "stable_delays"), i, window)
        figure_add_span(figure, "stable", trial_number(window, "0"), trial_number(window, "1"));
    return figure;
}

static void examine_crossings(Trial *trial) {
    static const struct {
        const char *name;
        double tau;
    } PRINTED[] = {{"τ₁⁺", 3.4015}, {"τ₂⁻", 6.9064}, {"τ₃⁺", 9.0049}};
    const Scenario *scenario = trial_scenario(trial, "example3", "alpha=0.05");
    const json_t *crossings =
        trial_part(trial_predict(trial, scenario, LONGEST_IN_LOCUS), "dde.crossings");
    const FixedLoop *fixed = trial_linearise(trial, scenario);
    json_t *directions = value_owned(trial->arena, json_array());
    for (size_t i = 0; i < COUNT_OF(PRINTED); i++) {
        const json_t *crossing = json_array_get(crossings, i);
        claim(trial, trial_number(crossing, "tau"), within(1e-4, PRINTED[i].tau),
              "Roots cross the axis at the printed %s.", PRINTED[i].name);
        json_array_append(directions, trial_part(crossing, "direction"));
    }
    claim_equal(trial, directions, "[1,-1,1]",
                "They cross rightwards (1), back (−1), and rightwards again.");
    claim(trial, trial_number(crossings, "0.omega"), within(1e-8, crossing_frequency(1)),
          "They leave at the ω₊ that (27) gives.");
    claim(trial, trial_number(crossings, "1.omega"), within(1e-8, crossing_frequency(-1)),
          "They come back at the ω₋ that (27) gives.");
    if (fixed) {
        draw_locus(trial, fixed);
        draw_growth(trial, "Growth against delay", fixed, LONGEST_IN_LOCUS);
    }
}

const Topic EXAMPLE3_TOPIC = {
    "example3",
    "Example 3 and Figure 5: more delay brings stability back",
    "A lightly damped rotation (γ = 0.3, κ = γ/4, ω∘ = 1), with the cloud's answer τ = αd late. "
    "The DDE is stable up to τ₁⁺, and again from τ₂⁻ to τ₃⁺.",
    examine_crossings,
};

typedef struct {
    size_t count;
    double steps[MAX_SAMPLES], errors[MAX_SAMPLES];
} Samples;

static void keep_step(void *context, const StepRecord *record) {
    Samples *samples = context;
    if (samples->count == MAX_SAMPLES)
        return;
    samples->steps[samples->count] = (double)record->n;
    samples->errors[samples->count++] = record->error;
}

static void ignore_record(void *context, const json_t *record) {
    (void)context, (void)record;
}

static void examine_processes(Trial *trial) {
    // The radii are eigenvalues of the iteration's companion matrix, from NumPy.
    static const struct {
        int delay;
        bool is_stable;
        double radius;
    } RUNS[] = {{30, true, 0.986394990},   {55, true, 0},   {70, false, 0},
                {100, false, 1.003056257}, {130, false, 0}, {150, true, 0},
                {160, true, 0.998282531},  {185, false, 0}};
    double delays[COUNT_OF(RUNS)], growths[COUNT_OF(RUNS)];
    json_t *figure = figure_new(trial->findings, "Stable, unstable, and stable again", NULL,
                                (Axis){"step n", false}, (Axis){"error", true});
    const Scenario *scenario = NULL;
    for (size_t i = 0; i < COUNT_OF(RUNS); i++) {
        int d = RUNS[i].delay;
        Samples *samples = arena_new(trial->arena, Samples, 1);
        scenario = trial_scenario(trial, "example3", "cloud.delay=%d log_every=5", d);
        const json_t *end = trial_run(trial, scenario, arena_print(trial->arena, "delay-%d", d),
                                      (RecordSink){samples, keep_step, ignore_record});
        delays[i] = d;
        growths[i] = trial_number(end, "growth");
        const char *verdict = RUNS[i].is_stable ? "stable" : "unstable";
        if (RUNS[i].radius == 0) {
            claim(trial, growths[i], RUNS[i].is_stable ? below(0) : above(0),
                  "At d = %d the run is %s.", d, verdict);
            continue;
        }
        claim(trial, growths[i], within(1e-5, log(RUNS[i].radius)),
              "At d = %d the run is %s, at the rate of the spectral radius.", d, verdict);
        claim_series(figure, arena_print(trial->arena, "d = %d", d), STYLE_LINE, samples->steps,
                     samples->errors, samples->count);
    }
    const FixedLoop *fixed = trial_linearise(trial, scenario);
    if (fixed)
        claim_series(draw_growth(trial, "The runs in their windows", fixed, LONGEST_DRAWN),
                     "three processes", STYLE_POINTS, delays, growths, COUNT_OF(RUNS));
}

const Topic PROCESSES_TOPIC = {
    "processes",
    "Example 3 on three real processes",
    "A coordinator and two evaluators exchange every θ over sockets, at α = 0.05, with fixed "
    "delays on both sides of each window's edges. The measured value is the run's growth a step. "
    "The command “lagloop demo” shows the same with latency and a clock.",
    examine_processes,
};
