#include "predict/delay_summary.h"

#include "loop/miniature.h"
#include "loop/timeline.h"
#include "model/lanes.h"
#include "statistics/delay_stats.h"

#include <inttypes.h>

enum { MIN_STEPS = 1 << 12, MAX_STEPS = 1 << 22, LONGEST_IN_LANES = 1 << 14, MAX_IN_LANES = 64 };

typedef struct {
    Histogram used;
    double squares, reused, idle;
    double newest; // the sum of the newest delay of each step that has one
    int64_t *seen; // [request % span][lanes]: the last such request that was used
    int64_t span;
} Count;

static void count_pick(Count *count, Pick pick, int64_t n, int64_t *seen, size_t lanes,
                       bool is_counted) {
    for (int32_t j = 0; j < pick.count; j++) {
        double delay = pick_delay(pick, j);
        int64_t request = n + 2 * count->span - pick_delay(pick, j);
        int64_t *last = &seen[(size_t)(request % count->span) * lanes];
        count->reused += is_counted && *last == request;
        count->squares += is_counted ? delay * delay : 0;
        *last = request;
    }
    if (!is_counted)
        return;
    delay_stats_add(&count->used, pick, 1);
    count->idle += !pick.count;
    count->newest += pick.count ? pick.delay : 0;
}

// Counts the first copy of each group. Returns how many steps were counted, over all lanes.
static double play(Arena *arena, const Delays *delays, Count *counts) {
    Miniature each = miniature_make(arena, &delays->scenario, NULL, 0);
    bool is_coupled = false;
    FOR_EACH_GROUP(i, &delays->scenario)
        is_coupled |= delays->laws[i].is_coupled;
    Scenario *scenario =
        arena_copy(arena, is_coupled ? &delays->scenario : &each.scenario, sizeof *scenario);
    scenario_drop_outages(arena, scenario);
    int64_t lead_in = delays_reach(delays) + 1, period = min_i64(delays_period(delays), MAX_STEPS);
    bool is_small = lead_in <= LONGEST_IN_LANES && scenario->evaluator_count <= MAX_IN_LANES;
    size_t lanes = delays_are_random(delays) && is_small ? LANE_MULTIPLE : 1;
    int64_t steps = period ? (MIN_STEPS + period - 1) / period * period : MIN_STEPS;
    Timeline timeline =
        timeline_open(arena, scenario, injector_tables(arena, scenario), (Paths){.lanes = lanes});
    FOR_EACH_GROUP(i, &delays->scenario) {
        int64_t span = delay_reach(&delays->scenario.evaluators[i].delay) + 1;
        if (delays->laws[i].kind != LAW_FIXED)
            counts[i] = (Count){histogram_open(arena), .span = span,
                                .seen = arena_new(arena, int64_t, (size_t)span * lanes)};
    }
    for (int64_t n = 0; n < lead_in + steps; n++) {
        timeline_step(&timeline);
        for (size_t group = 0; group < each.scenario.evaluator_count; group++) {
            size_t i = each.originals[group];
            for (size_t lane = 0; counts[i].span && lane < lanes; lane++)
                count_pick(&counts[i], timeline_pick(&timeline, is_coupled ? i : group, lane), n,
                           counts[i].seen + lane, lanes, n >= lead_in);
        }
    }
    return (double)steps * (double)lanes;
}

static DelaySummary summary_of_count(const Count *count, double steps) {
    double uses = (double)count->used.count, mean = count->used.sum / uses;
    if (uses == 0)
        return (DelaySummary){.delay = count->span - 1};
    return (DelaySummary){.delay = llround(count->newest / (steps - count->idle)),
                          .varies = count->used.min != count->used.max || uses != steps,
                          .min = count->used.min,
                          .median = (int64_t)histogram_quantile(&count->used, 0.5),
                          .max = count->used.max,
                          .mean = mean,
                          .deviation = sqrt(fmax(0, count->squares / uses - mean * mean)),
                          .reused = count->reused / uses,
                          .idle = count->idle / steps};
}

static bool is_law_of_uses(const DelayLaw *law) {
    return law->kind != LAW_FIXED && law->states && law->use != USE_EACH_IN_ORDER;
}

// Where the law is that of the replies used, its own figures replace those that were counted.
static void take_law(const DelayLaw *law, DelaySummary *summary) {
    double share = 0, sum = 0, squares = 0;
    int64_t least = INT64_MAX, most = 0;
    for (size_t state = 0; state < law->states; state++) {
        int64_t delay = law->delays[state];
        if (delay == NO_REPLY)
            continue;
        share += law->chances[state];
        sum += law->chances[state] * (double)delay;
        squares += law->chances[state] * (double)delay * (double)delay;
        least = min_i64(least, delay);
        most = max_i64(most, delay);
    }
    int64_t median = least;
    for (int64_t high = most; median < high;) {
        int64_t middle = (median + high) / 2;
        double under = 0;
        for (size_t state = 0; state < law->states; state++)
            under +=
                law->delays[state] >= 0 && law->delays[state] <= middle ? law->chances[state] : 0;
        *(under >= share / 2 - 1e-12 ? &high : &median) = middle + (under < share / 2 - 1e-12);
    }
    double mean = sum / share;
    *summary = (DelaySummary){llround(mean + 1e-9),
                              NULL,
                              true,
                              least,
                              median,
                              most,
                              mean,
                              sqrt(fmax(0, squares / share - mean * mean)),
                              summary->reused,
                              law->use == USE_LATEST ? fmax(0, 1 - share - 1e-12) : summary->idle};
}

static const char *assumption_of(Arena *arena, const EvaluatorPlan *plan, Nanoseconds tick,
                                 int64_t delay) {
    const DelayRule *rule = &plan->delay;
    if (delay_is_fixed(rule))
        return NULL;
    if (rule->kind == DELAY_DRAWN)
        return rule->values
                   ? "the mean of its values"
                   : arena_print(arena, "the mean of %" PRId64 " to %" PRId64, rule->lo, rule->hi);
    if (!device_serves_all(plan, tick) || rule->skips_late ||
        packet_loss_happens(&plan->latency.loss))
        return "the mean of its replies, with a new one at every step";
    if (latency_takes_time(&plan->compute) || plan->latency.rate > 0 || rule->is_datagram)
        return "the mean that its round trips give";
    if (!latency_is_steady(&plan->latency))
        return "the mean that its injected latency gives, with replies in order";
    return delay == plan->latency.delay / tick ? "its injected latency in ticks, on an instant link"
           : delay == rule->lo || delay == rule->hi ? "the bound nearest to its injected latency"
                                                    : "the mean while the loop waits for replies";
}

void delay_summaries_make(Arena *arena, const Delays *delays, DelaySummary *summaries) {
    Arena scratch = {0};
    Count *counts = arena_new(&scratch, Count, delays->scenario.evaluator_count);
    double steps = delays_are_fixed(delays) ? 0 : play(&scratch, delays, counts);
    FOR_EACH_GROUP(i, &delays->scenario) {
        const DelayLaw *law = &delays->laws[i];
        summaries[i] = law->kind == LAW_FIXED ? (DelaySummary){.delay = law->delays[0]}
                                              : summary_of_count(&counts[i], steps);
        if (is_law_of_uses(law))
            take_law(law, &summaries[i]);
        summaries[i].varies &= !delays->reason;
        summaries[i].assumption = assumption_of(arena, &delays->scenario.evaluators[i],
                                                delays->scenario.tick, summaries[i].delay);
    }
    arena_free(&scratch);
}

Histogram *delay_distributions(Arena *arena, const Delays *delays) {
    static const double CERTAINTY = 0x1p40;
    Count *counts = arena_new(arena, Count, delays->scenario.evaluator_count);
    Histogram *histograms = arena_new(arena, Histogram, delays->scenario.evaluator_count);
    bool needs_counts = false;
    FOR_EACH_GROUP(i, &delays->scenario)
        needs_counts |= delays->laws[i].kind != LAW_FIXED && !is_law_of_uses(&delays->laws[i]);
    if (needs_counts)
        play(arena, delays, counts);
    FOR_EACH_GROUP(i, &delays->scenario) {
        const DelayLaw *law = &delays->laws[i];
        histograms[i] = is_law_of_uses(law) ? histogram_open(arena) : counts[i].used;
        for (size_t state = 0; is_law_of_uses(law) && state < law->states; state++)
            if (law->delays[state] != NO_REPLY)
                histogram_add(&histograms[i], law->delays[state],
                              llround(law->chances[state] * CERTAINTY));
    }
    return histograms;
}
