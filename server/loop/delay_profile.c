#include "loop/delay_profile.h"

#include "formula/weight.h"
#include "loop/delay.h"
#include "loop/miniature.h"
#include "loop/timeline.h"
#include "model/lanes.h"

enum { SAMPLES = 1 << 17, MIN_STEPS = 256, LONGEST_PERIOD = 1 << 22, OPENING_LANES = 128 };
static const uint64_t SEED = 0x70726f66696c65;
static const double PICK_COST = 20;

// Uses by delay. All that are not 0 lie from `least` to `most`.
typedef struct {
    double *uses;
    const double *weights;
    int64_t least, most;
} Tally;

static Tally tally_open(Arena *arena, const EvaluatorPlan *plan) {
    int64_t reach = delay_reach(&plan->delay);
    return (Tally){arena_doubles(arena, (size_t)reach + 1),
                   weight_table(arena, plan->weight, 0, reach), reach, 0};
}

static void tally_add(Tally *tally, Pick pick, double share) {
    for (int32_t j = 0; j < pick.count; j++) {
        int64_t delay = pick_delay(pick, j);
        tally->uses[delay] += share;
        tally->least = min_i64(tally->least, delay);
        tally->most = max_i64(tally->most, delay);
    }
}

// Empties the tally.
static DelayProfile tally_take(Arena *arena, Tally *tally) {
    size_t span = (size_t)max_i64(0, tally->most - tally->least + 1), count = 0;
    int64_t *delays = arena_new(arena, int64_t, span);
    double *weights = arena_doubles(arena, span);
    for (int64_t delay = tally->least; delay <= tally->most; delay++)
        if (tally->uses[delay] > 0) {
            delays[count] = delay;
            weights[count++] = tally->uses[delay] * tally->weights[delay];
            tally->uses[delay] = 0;
        }
    tally->least = tally->most;
    tally->most = 0;
    return (DelayProfile){count, delays, weights};
}

static DelayProfile of_states(Arena *arena, const EvaluatorPlan *plan, const DelayLaw *law) {
    if (law->kind == LAW_FIXED)
        return (DelayProfile){1, law->delays,
                              weight_table(arena, plan->weight, law->delays[0], law->delays[0])};
    Arena scratch = {0};
    Tally tally = tally_open(&scratch, plan);
    // In order, a reply is used at age d if the newest is at most d old now, and was at least d old
    // at the step before. That leaves the chance of the age d itself, as for any other use.
    for (size_t state = 0; state < law->states; state++)
        if (law->delays[state] != NO_REPLY)
            tally_add(&tally, pick_one(law->delays[state]), law->chances[state]);
    DelayProfile profile = tally_take(arena, &tally);
    arena_free(&scratch);
    return profile;
}

double delay_profile_total(const DelayProfile *profile) {
    double total = 0;
    for (size_t k = 0; k < profile->count; k++)
        total += profile->weights[k];
    return total;
}

typedef struct {
    Paths paths;
    int64_t lead_in, steps; // of each stretch
    size_t stretches;
} Play;

// Returns [stretch][group], over all the copies.
static DelayProfile *play(Arena *arena, const Scenario *scenario, Play plan) {
    Arena scratch = {0};
    size_t groups = scenario_group_count(scenario), group = 0;
    DelayProfile *profiles = arena_new(arena, DelayProfile, plan.stretches * groups);
    Timeline timeline =
        timeline_open(&scratch, scenario, injector_tables(&scratch, scenario), plan.paths);
    Tally *tallies = arena_new(&scratch, Tally, groups);
    FOR_EACH_GROUP(i, scenario)
        tallies[group++] = tally_open(&scratch, &scenario->evaluators[i]);
    for (int64_t n = -plan.lead_in; n < plan.steps * (int64_t)plan.stretches; n++) {
        timeline_step(&timeline);
        if (n < 0)
            continue;
        group = 0;
        FOR_EACH_GROUP(i, scenario) {
            size_t count = scenario->evaluators[i].model.count, lanes = plan.paths.lanes;
            double share = 1 / ((double)plan.steps * (double)(count * lanes));
            for (size_t copy = 0; copy < count; copy++)
                for (size_t lane = 0; lane < lanes; lane++)
                    tally_add(&tallies[group], timeline_pick(&timeline, i + copy, lane), share);
            if ((n + 1) % plan.steps == 0)
                profiles[(size_t)(n / plan.steps) * groups + group] =
                    tally_take(arena, &tallies[group]);
            group++;
        }
    }
    arena_free(&scratch);
    return profiles;
}

// Of a group whose law has no states.
static Play plan_play(const Scenario *scenario, const DelayLaw *law, size_t copies, uint32_t draw) {
    int64_t lead_in = 0;
    FOR_EACH_GROUP(i, scenario)
        lead_in = max_i64(lead_in, scenario->evaluators[i].delay.hi + 1);
    if (law->period)
        return (Play){{SEED, .lanes = 1}, lead_in, min_i64(law->period, LONGEST_PERIOD), 1};
    size_t lanes = copies < LANE_MULTIPLE ? LANE_MULTIPLE : 1;
    return (Play){{SEED + draw, LANE_MULTIPLE, .lanes = lanes},
                  2 * lead_in,
                  max_i64(MIN_STEPS, SAMPLES / (int64_t)(lanes * copies)),
                  1};
}

const DelayProfile *delay_profiles(Arena *arena, const Scenario *scenario, uint32_t draw) {
    Miniature each = miniature_make(arena, scenario, NULL, 0);
    const DelayLaw *laws = delay_laws(arena, &each.scenario);
    DelayProfile *profiles = arena_new(arena, DelayProfile, each.scenario.evaluator_count);
    const DelayProfile *together = NULL;
    for (size_t group = 0; group < each.scenario.evaluator_count; group++) {
        const DelayLaw *law = &laws[group];
        Scenario alone = scenario_of_group(&each.scenario, group);
        if (law->is_coupled && !together)
            together =
                play(arena, scenario, plan_play(scenario, law, scenario->evaluator_count, draw));
        profiles[group] = law->states       ? of_states(arena, alone.evaluators, law)
                          : law->is_coupled ? together[group]
                                            : *play(arena, &alone, plan_play(&alone, law, 1, draw));
    }
    return profiles;
}

const DelayProfile *delay_profiles_opening(Arena *arena, const Scenario *scenario, size_t steps,
                                           uint32_t draw) {
    Miniature each = miniature_make(arena, scenario, NULL, 0);
    return play(arena, &each.scenario,
                (Play){{SEED + draw, LANE_MULTIPLE, .lanes = OPENING_LANES}, 0, 1, steps});
}

double delay_profiles_cost(const Scenario *scenario, const DelayLaw *laws, size_t opening_steps) {
    double picks = 0;
    FOR_EACH_GROUP(i, scenario) {
        double states = (double)laws[i].states, longest = (double)scenario->evaluators[i].delay.hi;
        picks += (double)opening_steps * OPENING_LANES + states * states / 4 +
                 (laws[i].states ? 0
                                 : fmin(fmax((double)laws[i].period, SAMPLES), LONGEST_PERIOD) +
                                       2 * LANE_MULTIPLE * longest);
    }
    return PICK_COST * picks;
}

// Whether its share takes more than the chance of null.
static bool needs_profile(const EvaluatorPlan *plan) {
    const DelayRule *rule = &plan->delay;
    return plan->weight || rule->skips_late ||
           (rule->use_each &&
            (rule->every > 1 || rule->in_flight || rule->takes_newest || rule->is_datagram));
}

const double *delay_shares(Arena *arena, const Scenario *scenario) {
    Arena scratch = {0};
    Scenario bounded = *scenario;
    bool any = false;
    FOR_EACH_GROUP(i, scenario)
        any |= needs_profile(&scenario->evaluators[i]);
    const DelayProfile *profile =
        any && delay_bound_all(&scratch, &bounded, NULL, delay_choose_least, &(Failure){0})
            ? delay_profiles(&scratch, &bounded, 0)
            : NULL;
    double *shares = arena_doubles(arena, scenario->evaluator_count);
    size_t group = 0;
    FOR_EACH_GROUP(i, scenario) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        double share = profile && needs_profile(plan) ? delay_profile_total(&profile[group])
                                                      : delay_reply_share(&plan->delay);
        for (size_t copy = 0; copy < plan->model.count; copy++)
            shares[i + copy] = share;
        group++;
    }
    arena_free(&scratch);
    return shares;
}
