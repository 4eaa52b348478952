// Prints the processor time, in microseconds, of what a caller does many times on Example 3: one
// rightmost root of the DDE along a scan of τ, and one cell of a sweep over α and the delay.
#include "analysis/roots.h"
#include "predict/predict.h"
#include "scenarios/source.h"

#include <stdio.h>
#include <time.h>

enum { SCAN = 3000, ALPHAS = 200, DELAYS = 300 };

static double microseconds_since(clock_t began, int count) {
    return 1e6 * (double)(clock() - began) / CLOCKS_PER_SEC / count;
}

// Each root is found afresh, with no help from the one before. NaN if any is inaccurate.
static double time_roots(const Equation *equation) {
    clock_t began = clock();
    for (int i = 1; i <= SCAN; i++) {
        Equation dde =
            equation_at_delay(equation_of_dde(*equation), 15 / equation->alpha * i / SCAN);
        if (!roots_rightmost(&dde, NAN, &(Effort){PREDICTION_EFFORT}).accurate)
            return NAN;
    }
    return microseconds_since(began, SCAN);
}

static double time_cells(Scenario scenario, Failure *failure) {
    clock_t began = clock();
    for (int cell = 0; cell < ALPHAS * DELAYS; cell++) {
        Arena arena = {0};
        int row = cell / DELAYS;
        scenario.alpha.scale = 0.1 * (row + 1) / ALPHAS;
        FixedLoopOptions options = {.delays = (int64_t[]){0, cell % DELAYS}};
        FixedLoop *fixed = fixed_loop_open(&arena, &scenario, options, failure);
        Prediction prediction =
            fixed ? predict_loop(&arena, fixed, UP_TO_NO_SEARCH) : (Prediction){0};
        bool ok =
            fixed && json_is_real(json_object_get(prediction_json(&arena, &prediction), "growth"));
        arena_free(&arena);
        if (!ok)
            return NAN;
    }
    return microseconds_since(began, ALPHAS * DELAYS);
}

int main(void) {
    Arena arena = {0};
    Failure failure = {0};
    Scenario scenario;
    const FixedLoop *fixed = NULL;
    bool ok = source_read(&arena, &(ScenarioSource){.name = "example3"}, &scenario, &failure) &&
              (fixed = fixed_loop_open(&arena, &scenario, (FixedLoopOptions){0}, &failure));
    if (ok)
        printf("%g %g\n", time_roots(&fixed->equation), time_cells(scenario, &failure));
    else
        fprintf(stderr, "%s\n", failure.message);
    arena_free(&arena);
    return !ok;
}
