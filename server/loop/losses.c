#include "loop/losses.h"

#include "loop/iterate.h"

#include <string.h>

static double *unknowns(Arena *arena, size_t count) {
    double *values = arena_doubles(arena, count);
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
    return values;
}

Losses losses_open_for_uses(Arena *arena, const Scenario *scenario, size_t lanes) {
    size_t count = scenario->problem->type->runs_program ? scenario->evaluator_count : 0;
    return (Losses){count, lanes, .used = unknowns(arena, count * lanes), .steps = scenario->steps,
                    .window = arena_doubles(arena, 2 * lanes)};
}

Losses losses_open(Arena *arena, const Scenario *scenario, size_t lanes) {
    Losses losses = losses_open_for_uses(arena, scenario, lanes);
    losses.reported = arena_new(arena, double *, losses.evaluator_count);
    losses.masks = arena_new(arena, int64_t, losses.evaluator_count);
    for (size_t i = 0; i < losses.evaluator_count; i++) {
        size_t slots = ring_slots(iterate_reach_of(&scenario->evaluators[i]));
        losses.masks[i] = (int64_t)slots - 1;
        losses.reported[i] = unknowns(arena, slots * lanes);
    }
    return losses;
}

static double *reported_with(const Losses *losses, size_t i, int64_t k) {
    return losses->reported[i] + (size_t)(k & losses->masks[i]) * losses->lanes;
}

void losses_report(Losses *losses, size_t i, int64_t k, const double *loss) {
    if (losses->evaluator_count)
        memcpy(reported_with(losses, i, k), loss, losses->lanes * sizeof *loss);
}

void losses_use(Losses *losses, int64_t n, const Pick *picks, bool by_lane) {
    for (size_t i = 0, lanes = losses->lanes; i < losses->evaluator_count; i++)
        for (size_t lane = 0; lane < lanes; lane++) {
            Pick pick = picks[by_lane ? i * lanes + lane : i];
            if (pick.count)
                losses->used[i * lanes + lane] = reported_with(losses, i, n - pick.delay)[lane];
        }
}

void losses_take_uses(Losses *losses, const Use *uses, size_t count) {
    for (size_t j = 0; losses->evaluator_count && j < count; j++)
        losses->used[uses[j].evaluator] = uses[j].request->loss;
}

double losses_mean(const Losses *losses, size_t lane) {
    double sum = 0, count = 0;
    for (size_t i = 0; i < losses->evaluator_count; i++) {
        double loss = losses->used[i * losses->lanes + lane];
        sum += isnan(loss) ? 0 : loss;
        count += !isnan(loss);
    }
    return count ? sum / count : NAN;
}

void losses_observe(Losses *losses, int64_t n) {
    if (!losses->evaluator_count || n <= losses->steps / 2)
        return;
    for (size_t lane = 0; lane < losses->lanes; lane++) {
        double loss = losses_mean(losses, lane);
        losses->window[2 * lane] += isnan(loss) ? 0 : loss;
        losses->window[2 * lane + 1] += !isnan(loss);
    }
}

double losses_window_mean(const Losses *losses, size_t lane) {
    const double *window = losses->window + 2 * lane;
    return window[1] > 0 ? window[0] / window[1] : NAN;
}

void losses_archive(Losses *losses, size_t i, const char *name, Archive *archive) {
    if (losses->evaluator_count && archive_diagnostic(archive, name, "loss"))
        archive->reals(archive, "used", &losses->used[i], 1);
    if (losses->evaluator_count && i == 0 && archive_diagnostic(archive, NULL, "window_loss"))
        archive->reals(archive, "sum_and_count", losses->window, 2);
}
