#include "loop/delay_law.h"

#include "loop/age_law.h"
#include "loop/injector.h"

// A wait that is less likely than this at a step is never met.
static const double NEVER_MET = 1e-30;

// An evaluator's injected latency, and the tick that turns it into steps.
typedef struct {
    const EvaluatorPlan *plan;
    const Nanoseconds *table;
    LatencyRange range;
    Nanoseconds tick;
} LinkModel;

static double *first_for_sure(Arena *arena, size_t states) {
    double *chances = arena_doubles(arena, states);
    chances[0] = 1;
    return chances;
}

static const int64_t *count_from(Arena *arena, int64_t first, size_t states) {
    int64_t *delays = arena_new(arena, int64_t, states);
    for (size_t i = 0; i < states; i++)
        delays[i] = first + (int64_t)i;
    return delays;
}

static const double *equal_chances(Arena *arena, size_t states) {
    double *chances = arena_doubles(arena, states);
    for (size_t i = 0; i < states; i++)
        chances[i] = 1 / (double)states;
    return chances;
}

static DelayLaw fixed_law(Arena *arena, int64_t delay, int64_t first_request, bool is_start_exact) {
    const double *certain = first_for_sure(arena, 1);
    return (DelayLaw){.kind = LAW_FIXED,
                      .states = 1,
                      .delays = count_from(arena, delay, 1),
                      .chances = certain,
                      .first_request = first_request,
                      .initial = certain,
                      .is_start_exact = is_start_exact};
}

static DelayLaw other_law(const DelayRule *rule, const char *reason) {
    return (DelayLaw){.kind = LAW_OTHER,
                      .use = rule->use_each ? USE_EACH_IN_ORDER : USE_LATEST,
                      .first_request = delay_first_request(rule),
                      .reason = reason};
}

static void make_cycle(Arena *arena, DelayLaw *law) {
    size_t length = law->states;
    double *transitions = arena_doubles(arena, length * length);
    double *initial = arena_doubles(arena, length);
    for (size_t i = 0; i < length; i++) {
        transitions[i * length + (i + 1) % length] = 1;
        initial[i] = ((int64_t)i - law->first_move) % (int64_t)length == 0;
    }
    law->kind = LAW_MARKOV;
    law->transitions = transitions;
    law->initial = initial;
}

static DelayLaw drawn_law(Arena *arena, const DelayRule *rule) {
    const DelayValues *values = rule->values;
    DelayLaw law = {.kind = LAW_TRACE,
                    .use = rule->use_each ? USE_EACH : USE_LATEST,
                    .first_request = delay_first_request(rule),
                    .first_move = rule->use_each ? delay_first_request(rule) : 0,
                    .is_start_exact = true};
    if (delay_is_cycle(rule) && values->count > MAX_DELAY_STATES) {
        law.period = (int64_t)values->count;
        return law;
    }
    law.states = values ? values->count : (size_t)(rule->hi - rule->lo + 1);
    law.delays = values ? values->delays : count_from(arena, rule->lo, law.states);
    law.chances = values && values->chances ? values->chances : equal_chances(arena, law.states);
    law.initial = law.chances;
    law.transitions = values ? values->transitions : NULL;
    law.kind = law.transitions ? LAW_MARKOV : LAW_INDEPENDENT;
    if (delay_is_cycle(rule))
        make_cycle(arena, &law);
    return law;
}

static int64_t gcd(int64_t a, int64_t b) {
    return b ? gcd(b, a % b) : a;
}

// The period is lcm(length * interval, tick) / tick.
static DelayLaw trace_law(Arena *arena, const LinkModel *link) {
    const Latency *latency = &link->plan->latency;
    Nanoseconds interval = latency->interval ? latency->interval : link->tick;
    int64_t unit = gcd(interval, link->tick), length = (int64_t)latency->trace_length;
    DelayLaw law = other_law(&link->plan->delay, NULL);
    if (__builtin_mul_overflow(length / gcd(length, link->tick / unit), interval / unit,
                               &law.period))
        return other_law(&link->plan->delay,
                         arena_print(arena, "%s's trace takes too many steps to repeat",
                                     link->plan->model.name));
    law.kind = LAW_TRACE;
    return law;
}

// The chance that a reply is seen by the step `age` after its request, if none is in its way.
static double chance_seen(const void *context, int64_t age) {
    const LinkModel *link = context;
    const Latency *latency = &link->plan->latency;
    return (1 - latency->loss.good) *
           latency_chance_under(latency, link->table, (age + 1) * link->tick);
}

static double certain(const void *context, int64_t age) {
    (void)context, (void)age;
    return 1;
}

static DelayLaw law_of_ages(Arena *arena, const EvaluatorPlan *plan, const ReplyAges *ages,
                            int64_t first_request, bool is_start_exact) {
    const DelayRule *rule = &plan->delay;
    bool are_apart = rule->is_datagram || ages->youngest == ages->oldest;
    if (rule->use_each && !are_apart && (rule->every > 1 || ages->oldest > rule->hi))
        return other_law(rule,
                         arena_print(arena, "%s's replies stay in order, and some are left out",
                                     plan->model.name));
    DelayLaw law = (rule->use_each && are_apart ? age_law_of_each
                                                : age_law_of_newest)(arena, ages, first_request);
    if (!law.states)
        return other_law(rule, arena_print(arena, "%s's %s gives over %d different delays",
                                           plan->model.name,
                                           rule->every > 1     ? "`every`"
                                           : rule->is_datagram ? "link"
                                                               : "jitter",
                                           MAX_DELAY_STATES));
    law.is_start_exact &= is_start_exact;
    return law;
}

// Of a fixed delay with `every`.
static DelayLaw strided_law(Arena *arena, const EvaluatorPlan *plan) {
    const DelayRule *rule = &plan->delay;
    return law_of_ages(arena, plan, &(ReplyAges){rule, rule->lo, rule->lo, certain, NULL},
                       delay_first_request(rule), true);
}

// Why a reply's time depends on those before it in a way that no law here has, or NULL.
static const char *why_dependent(Arena *arena, const EvaluatorPlan *plan) {
    const Latency *latency = &plan->latency;
    const char *cause = latency_takes_time(&plan->compute) ? "evaluations take time"
                        : plan->delay.in_flight            ? "requests wait for its replies"
                        : latency->rate > 0                ? "replies queue for the link's rate"
                                                           : NULL;
    return cause ? arena_print(arena, "%s's %s", plan->model.name, cause) : NULL;
}

// Of a loop that keeps its tick. Requests -lo to 0 go out together, so their replies are later
// than the law has them, unless `latest` passes them over.
static DelayLaw clock_law(Arena *arena, const LinkModel *link, bool starts_on_time) {
    const EvaluatorPlan *plan = link->plan;
    const DelayRule *rule = &plan->delay;
    const Latency *latency = &plan->latency;
    int64_t fastest = link->range.least / link->tick, slowest = link->range.most / link->tick;
    ReplyAges ages = {rule, max_i64(fastest, rule->lo), max_i64(slowest, rule->lo), chance_seen,
                      link};
    int64_t first_request = -delay_round_down(rule, ages.youngest - fastest);
    bool loses = packet_loss_happens(&latency->loss), is_plain = !loses && rule->every <= 1;
    bool has_backlog = rule->lo && slowest && (rule->use_each || fastest < slowest || !is_plain);
    // A request that is passed over still moves an evaluator's chain on.
    has_backlog |= first_request > delay_first_request(rule) && plan->model.problem->state_size;
    if (why_dependent(arena, plan))
        return other_law(rule, why_dependent(arena, plan));
    if (ages.youngest > rule->hi)
        return other_law(rule,
                         arena_print(arena, "%s's replies all come too late", plan->model.name));
    if (ages.youngest == ages.oldest && is_plain && !latency->trace_lost)
        return fixed_law(arena, ages.oldest, first_request, starts_on_time && !has_backlog);
    if (latency->trace && is_plain && !(rule->use_each && rule->is_datagram))
        return trace_law(arena, link);
    if (latency->trace || (latency->jitter && latency->correlation > 0) || latency->loss.to_bad > 0)
        return other_law(rule, arena_print(arena, "%s's %s is correlated", plan->model.name,
                                           latency->trace             ? "trace"
                                           : latency->loss.to_bad > 0 ? "loss"
                                                                      : "jitter"));
    return law_of_ages(arena, plan, &ages, first_request, starts_on_time && !has_backlog);
}

// Whether the reply to a request `age` steps back, and every one that could overtake it, may be
// missing when its step falls due. One that comes just then holds nothing up, but is too late to be
// seen by a delay that follows the clock.
static bool may_be_late(const LinkModel *link, int64_t age) {
    const EvaluatorPlan *plan = link->plan;
    const PacketLoss *loss = &plan->latency.loss;
    int64_t slack = age - (link->range.most - !delay_follows_clock(&plan->delay)) / link->tick;
    if (plan->delay.skips_late)
        return false;
    if (slack < 0 || (plan->latency.trace_lost && plan->delay.is_datagram))
        return true;
    double after_good = loss->good + loss->to_bad * (loss->bad - loss->good);
    double after_bad = loss->bad + loss->to_good * (loss->good - loss->bad);
    int64_t tries = slack / delay_stride(&plan->delay);
    return packet_loss_happens(loss) && pow(fmax(after_good, after_bad), (double)tries) > NEVER_MET;
}

// A step that waits sends its requests late, which changes every delay that follows the clock.
static const char *why_it_waits(Arena *arena, const LinkModel *link) {
    const EvaluatorPlan *plan = link->plan;
    if (latency_needs_packets(plan))
        return arena_print(arena, "%s's latency has \"%s\", which acts on real packets",
                           plan->model.name, latency_needs_packets(plan));
    if (may_be_late(link, delay_follows_clock(&plan->delay) ? plan->delay.hi : plan->delay.lo))
        return arena_print(arena, "%s's latency can outlast its delay, so the loop waits",
                           plan->model.name);
    return plan->delay.skips_late ? NULL : why_dependent(arena, plan);
}

// A wait for a request before 0 only moves the clock on.
static bool may_start_late(const LinkModel *link) {
    const DelayRule *rule = &link->plan->delay;
    return delay_first_request(rule) < 0 &&
           may_be_late(link, delay_follows_clock(rule) ? rule->hi - rule->lo : 0);
}

static LinkModel link_of(const Scenario *scenario, size_t i, const Nanoseconds *table) {
    const EvaluatorPlan *plan = &scenario->evaluators[i];
    return (LinkModel){plan, table, latency_range(&plan->latency, table), scenario->tick};
}

bool delay_laws_keep_tick(const Scenario *scenario, const Nanoseconds *const *tables) {
    if (!scenario_follows_clock(scenario))
        return true;
    Arena scratch = {0};
    bool all = true;
    FOR_EACH_GROUP(i, scenario) {
        LinkModel link = link_of(scenario, i, tables[i]);
        const EvaluatorPlan *plan = link.plan;
        all &= !why_it_waits(&scratch, &link) && !may_start_late(&link) &&
               !latency_takes_time(&plan->compute) && !plan->delay.in_flight &&
               (plan->delay.skips_late || !plan->latency.outage_count);
    }
    arena_free(&scratch);
    return all;
}

const DelayLaw *delay_laws(Arena *arena, const Scenario *scenario) {
    size_t count = scenario->evaluator_count;
    LinkModel *links = arena_new(arena, LinkModel, count);
    const char *waits = NULL;
    bool starts_on_time = true, follows_clock = scenario_follows_clock(scenario);
    for (size_t i = 0; follows_clock && i < count; i += scenario->evaluators[i].model.count) {
        const Latency *latency = &scenario->evaluators[i].latency;
        links[i] = link_of(scenario, i, injector_table(arena, latency));
        waits = waits ? waits : why_it_waits(arena, &links[i]);
        starts_on_time &= !may_start_late(&links[i]) && !latency->outage_count;
    }
    DelayLaw *laws = arena_new(arena, DelayLaw, count);
    for (size_t i = 0; i < count; i++) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        const DelayRule *rule = &plan->delay;
        if (plan->model.copy)
            laws[i] = laws[i - 1];
        else if (delay_is_fixed(rule))
            laws[i] = fixed_law(arena, rule->hi, -rule->hi, true);
        else if (rule->kind == DELAY_DRAWN)
            laws[i] = rule->every > 1 ? other_law(rule, "a drawn delay has `every`")
                                      : drawn_law(arena, rule);
        else if (!delay_follows_clock(rule))
            laws[i] = strided_law(arena, plan);
        else
            laws[i] = waits ? other_law(rule, waits) : clock_law(arena, &links[i], starts_on_time);
        laws[i].is_coupled = waits && delay_follows_clock(rule);
    }
    return laws;
}
