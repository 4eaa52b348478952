#include "statistics/cycles.h"

#include "model/mean_field.h"

// Near a boundary, a cycle is approached about as slowly as small errors grow. They must have the
// time to grow by this power of e in the window.
static const double LEAST_GROWTH = 2;

// A component over the second quarter.
typedef struct {
    RunningMoments moments;
    double low, high;
} Range;

// One lane over the window. It is all doubles, so that it is archived as one array.
typedef struct {
    double component, lower, upper;
    double last, is_armed;
    double began, low, high; // of the cycle in hand; it began at 0 if there is none
    RunningMoments periods, amplitudes;
    RunningMoments times, logs; // of each cycle's end, and of its amplitude
    double comoment;            // of those two
} Swing;

struct CycleMeter {
    size_t dimension, lanes;
    int64_t steps;
    Range *ranges; // [component][lane]
    Swing *swings;
    int64_t is_partial; // it missed some steps
};

bool cycles_are_possible(const Scenario *scenario) {
    const Problem *problem = scenario->problem;
    return problem->root_kind != ROOTS_AFFINE && !problem->type->runs_program &&
           problem->dimension <= LARGEST_JACOBIAN && scenario->alpha.power == 0;
}

CycleMeter *cycle_meter_open(Arena *arena, const Scenario *scenario, size_t lanes) {
    size_t p = scenario->problem->dimension;
    CycleMeter meter = {p,
                        lanes,
                        scenario->steps,
                        arena_new(arena, Range, p * lanes),
                        arena_new(arena, Swing, lanes),
                        false};
    for (size_t i = 0; i < p * lanes; i++)
        meter.ranges[i] = (Range){.low = INFINITY, .high = -INFINITY};
    return arena_copy(arena, &meter, sizeof meter);
}

static void range_add(Range *range, double x) {
    running_moments_add(&range->moments, x);
    range->low = x < range->low ? x : range->low;
    range->high = x > range->high ? x : range->high;
}

// A train of spikes never falls half a deviation under its mean, so the extremes count too.
static Swing choose_levels(const CycleMeter *meter, size_t lane, const double *theta) {
    size_t widest = lane;
    for (size_t i = lane; i < meter->dimension * meter->lanes; i += meter->lanes)
        if (meter->ranges[i].moments.scatter > meter->ranges[widest].moments.scatter)
            widest = i;
    Range range = meter->ranges[widest];
    double mean = range.moments.mean, deviation = running_moments_deviation(range.moments);
    size_t component = widest / meter->lanes;
    return (Swing){.component = (double)component,
                   .lower = mean - fmin(deviation, mean - range.low) / 2,
                   .upper = mean + fmin(deviation, range.high - mean) / 2,
                   .last = theta[widest]};
}

static void end_cycle(Swing *swing, double time) {
    double amplitude = (swing->high - swing->low) / 2, later = time - swing->times.mean;
    running_moments_add(&swing->periods, time - swing->began);
    running_moments_add(&swing->amplitudes, amplitude);
    running_moments_add(&swing->times, time);
    running_moments_add(&swing->logs, log(amplitude));
    swing->comoment += later * (log(amplitude) - swing->logs.mean);
}

static void swing_add(Swing *swing, int64_t n, double x) {
    if (x < swing->lower) {
        swing->is_armed = 1;
    } else if (x > swing->upper && swing->is_armed != 0) {
        double time = (double)n - (x - swing->upper) / (x - swing->last);
        if (swing->began > 0)
            end_cycle(swing, time);
        swing->began = time;
        swing->is_armed = 0;
        swing->low = swing->high = x;
    }
    swing->low = fmin(swing->low, x);
    swing->high = fmax(swing->high, x);
    swing->last = x;
}

// Whatever a checkpoint held, it is in range.
static size_t component_of(const CycleMeter *meter, const Swing *swing) {
    return swing->component > 0 && swing->component < (double)meter->dimension
               ? (size_t)swing->component
               : 0;
}

void cycle_meter_observe(CycleMeter *meter, int64_t n, const double *theta) {
    int64_t half = meter->steps / 2;
    for (size_t i = 0; n > half / 2 && n <= half && i < meter->dimension * meter->lanes; i++)
        range_add(&meter->ranges[i], theta[i]);
    for (size_t lane = 0; n >= half && lane < meter->lanes; lane++) {
        Swing *swing = &meter->swings[lane];
        if (n == half)
            *swing = choose_levels(meter, lane, theta);
        else
            swing_add(swing, n, theta[component_of(meter, swing) * meter->lanes + lane]);
    }
}

void cycle_meter_archive(CycleMeter *meter, int64_t n, Archive *archive) {
    if (!archive_diagnostic(archive, NULL, "cycles")) {
        meter->is_partial = n > meter->steps / 4;
        return;
    }
    archive_integer(archive, "is_partial", &meter->is_partial, 0, 1);
    archive->reals(archive, "ranges", (double *)meter->ranges,
                   meter->dimension * meter->lanes * sizeof(Range) / sizeof(double));
    archive->reals(archive, "swings", (double *)meter->swings,
                   meter->lanes * sizeof(Swing) / sizeof(double));
}

// A path on its way to diverging still grows as the linearised loop does.
static const char *why_no_cycle(const CycleMeter *meter, const Swing *swing, double growth) {
    if (meter->is_partial)
        return "the run began under a lagloop that did not watch for one";
    if (!(growth * (double)meter->steps / 2 >= LEAST_GROWTH))
        return "errors grow too slowly for one to have settled: raise `steps`";
    if (!(swing->periods.count >= 2))
        return "theta did not swing to and fro twice in the second half of the steps";
    return fabs(swing->comoment / swing->times.scatter) < growth / 2
               ? NULL
               : "the size of theta's swings was still changing";
}

void cycles_add(Cycles *cycles, const CycleMeter *meter, size_t lane, double growth) {
    const Swing *swing = &meter->swings[lane];
    Cycles one = {.paths = 1,
                  .reason = why_no_cycle(meter, swing, growth),
                  .component = component_of(meter, swing)};
    if (!one.reason) {
        running_moments_add(&one.amplitude, swing->amplitudes.mean);
        running_moments_add(&one.period, swing->periods.mean);
        running_moments_add(&one.period_deviation, running_moments_deviation(swing->periods));
    }
    cycles_merge(cycles, &one);
}

void cycles_merge(Cycles *total, const Cycles *part) {
    total->paths += part->paths;
    total->reason = total->reason ? total->reason : part->reason;
    total->component = total->period.count > 0 ? total->component : part->component;
    running_moments_merge(&total->amplitude, part->amplitude);
    running_moments_merge(&total->period, part->period);
    running_moments_merge(&total->period_deviation, part->period_deviation);
}

const char *cycles_doubt(const Cycles *cycles) {
    if (2 * cycles->period.count > (double)cycles->paths)
        return NULL;
    return cycles->reason ? cycles->reason
                          : "none of the first paths ended by an unstable equilibrium";
}
