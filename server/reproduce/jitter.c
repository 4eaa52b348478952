// Past the first paper: Example 3 when the cloud's delay is random.
#include "reproduce/topics.h"

#include "base/thread_pool.h"

#define LINK "tick=1ms cloud.delay=measured cloud.latency.delay=%gms cloud.latency.jitter=%gms"

// In milliseconds. A cell's cost rises steeply with its jitter.
static const double LATENCIES[] = {120, 125, 130, 135, 140, 145, 150, 155, 160, 165, 170, 175, 180};
static const double JITTERS[] = {0, 5, 10, 15, 20, 25, 30};
enum { COLUMNS = COUNT_OF(LATENCIES), ROWS = COUNT_OF(JITTERS), CELLS = ROWS * COLUMNS };
enum { PATHS = 64 };

typedef struct {
    const FixedLoop *loop;
    double is_stable; // 1 or 0, or NaN if theory cannot tell
} Cell;

static bool solve_cell(void *context, size_t job, size_t thread, Failure *failure) {
    (void)thread, (void)failure;
    Cell *cell = (Cell *)context + job;
    const FixedLoop *loop = cell->loop;
    double margin = rates_margin(loop->linearisation, &loop->judge.delays,
                                 loop->scenario->alpha.scale, &(Effort){PREDICTION_EFFORT});
    cell->is_stable = isnan(margin) ? NAN : margin > 0 ? 1 : 0;
    return true;
}

static bool leave_in_place(void *context, size_t job, Failure *failure) {
    (void)context, (void)job, (void)failure;
    return true;
}

static bool solve_map(Trial *trial, Cell *cells) {
    for (size_t i = 0; i < CELLS; i++) {
        cells[i].loop =
            trial_linearise(trial, trial_scenario(trial, "example3", LINK, LATENCIES[i % COLUMNS],
                                                  JITTERS[i / COLUMNS]));
        if (!cells[i].loop)
            return false;
    }
    size_t threads = min_size(trial->options->threads, CELLS);
    return thread_pool_run(&(ThreadPool){CELLS, threads, CELLS, cells, solve_cell, leave_in_place},
                           trial->failure);
}

static void draw_map(Trial *trial, const Cell *cells) {
    json_t *rows = json_array();
    for (size_t row = 0; row < ROWS; row++) {
        double values[COLUMNS];
        for (size_t column = 0; column < COLUMNS; column++)
            values[column] = cells[row * COLUMNS + column].is_stable;
        json_array_append_new(rows, value_vector(values, COLUMNS));
    }
    json_t *figure =
        figure_new(trial->findings, "The second window under jitter",
                   "Each cell is exact, from the second moments of the loop and its delay.",
                   (Axis){"cloud latency, in ms", false}, (Axis){"uniform jitter, ± ms", false});
    json_object_set_new(figure, "map",
                        json_pack("{ss so so so s[{ss ss} {ss ss}]}", "label", "stable", "x",
                                  value_vector(LATENCIES, COLUMNS), "y",
                                  value_vector(JITTERS, ROWS), "z", rows, "categories", "name",
                                  "mean square grows", "colour", "#d55e00", "name", "stable",
                                  "colour", "#0072b2"));
}

// NULL if a cell of the row is unknown.
static json_t *stable_latencies(Trial *trial, const Cell *row) {
    json_t *list = value_owned(trial->arena, json_array());
    for (size_t column = 0; column < COLUMNS; column++) {
        if (isnan(row[column].is_stable))
            return NULL;
        if (row[column].is_stable > 0)
            json_array_append_new(list, json_integer((json_int_t)LATENCIES[column]));
    }
    return list;
}

static double simulate_roughest(Trial *trial, double latency) {
    const Scenario *scenario = trial_scenario(trial, "example3", LINK, latency, JITTERS[ROWS - 1]);
    return trial_number(trial_simulate(trial, scenario, PATHS, 1), "mean_square");
}

static void examine_map(Trial *trial) {
    Cell cells[CELLS];
    if (!solve_map(trial, cells))
        return;
    draw_map(trial, cells);
    const Cell *roughest = cells + CELLS - COLUMNS;
    claim_equal(trial, stable_latencies(trial, cells), "[145,150,155,160,165,170]",
                "With no jitter, the map's stable latencies are those in the window 143–173.");
    claim_equal(trial, stable_latencies(trial, roughest), "[125,130,135,140,145,150]",
                "Jitter of ±30 ms closes the window at 160 ms, and opens it at 130 ms.");
    claim(trial, simulate_roughest(trial, 160), above(100),
          "With that jitter at 160 ms, the mean square of sample paths ends over its start.");
    claim(trial, simulate_roughest(trial, 140), below(1), "At 140 ms it settles.");
}

// The expected values are from NumPy, on the second moments of the lifted state.
static void examine_causes(Trial *trial) {
    const json_t *ordered = trial_predict(
        trial, trial_scenario(trial, "example3", LINK " cloud.noise.std=0", 160.0, 5.0),
        UP_TO_NO_SEARCH);
    claim(trial, trial_number(ordered, "cloud.played.mean"), within(1e-5, 161.339784),
          "Replies stay in order, so ±5 ms on 160 ms raises the mean delay.");
    claim(trial, trial_number(ordered, "noise_floor"), within(1e-6, 0.2318079),
          "With no cloud noise, that link has the noise floor of the lifted state.");
    static const struct {
        int lo, hi;
        double growth;
        const char *finding;
    } DRAWN[] = {{130, 190, -0.00305520, "keep the mean of 160, and the mean square falls"},
                 {40, 160, -0.00209776, "are stable too, though their mean of 100 is not"}};
    for (size_t i = 0; i < COUNT_OF(DRAWN); i++) {
        const Scenario *scenario = trial_scenario(
            trial, "example3", "cloud.delay={\"uniform\":[%d,%d]}", DRAWN[i].lo, DRAWN[i].hi);
        claim(trial,
              trial_number(trial_predict(trial, scenario, UP_TO_NO_SEARCH), "mean_square_growth"),
              within(1e-8, DRAWN[i].growth), "Independent delays from %d to %d %s.", DRAWN[i].lo,
              DRAWN[i].hi, DRAWN[i].finding);
    }
}

static void examine_jitter(Trial *trial) {
    examine_map(trial);
    examine_causes(trial);
}

const Topic JITTER_TOPIC = {
    "jitter",
    "Jitter closes Example 3's second window at 160 ms",
    "The paper's delays are fixed. Here the cloud's follows a link with jitter, at a step each "
    "millisecond. Each reply waits behind the slowest before it, so the mean delay rises and the "
    "window moves to shorter latencies. Spread alone does no such harm.",
    examine_jitter,
};
