#include "loop/delay_law.h"

#include "loop/injector.h"

static const double LEAST_CHANCE = 1e-13;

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
                                     link->plan->model.role));
    law.kind = LAW_TRACE;
    return law;
}

// F(age): the chance that a reply is seen by the step `age` after its request, if none is before
// it.
static double chance_seen(const LinkModel *link, int64_t age) {
    return latency_chance_under(&link->plan->latency, link->table, (age + 1) * link->tick);
}

// In state a, the replies of age a and more are in. Above the first state, the next one is known to
// have been late, and nothing is known of those after it. seen[a] is F.
static void fill_row(const double *seen, size_t states, size_t a, double *row) {
    double before = a ? seen[a - 1] : 0, all_in = (seen[a] - before) / (1 - before);
    if (a + 1 < states)
        row[a + 1] = (1 - seen[a]) / (1 - before);
    for (size_t b = a; b > 0; b--) {
        row[b] = all_in * (1 - seen[b - 1]);
        all_in *= seen[b - 1];
    }
    row[0] = all_in;
}

// The age of the newest reply in order has P(age <= a) = F(a) F(a + 1) ... Raising it to a floor
// leaves it a Markov chain, so the bound lo and the ages too rare to keep are both such a floor.
static DelayLaw age_law(Arena *arena, const LinkModel *link, int64_t youngest, int64_t oldest) {
    const DelayRule *rule = &link->plan->delay;
    int64_t least = oldest;
    for (double share = 1; least > youngest; least--) {
        share *= chance_seen(link, least - 1);
        if (share < LEAST_CHANCE)
            break;
        if (oldest - least + 1 == MAX_DELAY_STATES)
            return other_law(rule, arena_print(arena, "%s's jitter gives over %d different delays",
                                               link->plan->model.role, MAX_DELAY_STATES));
    }
    size_t states = (size_t)(oldest - least + 1);
    double *seen = arena_doubles(arena, states),
           *transitions = arena_doubles(arena, states * states);
    double *chances = arena_doubles(arena, states), share = 1;
    for (size_t a = 0; a < states; a++)
        seen[a] = chance_seen(link, least + (int64_t)a);
    for (size_t a = states; a--;) {
        fill_row(seen, states, a, transitions + a * states);
        share *= seen[a];
        chances[a] = share * (a ? 1 - seen[a - 1] : 1);
    }
    return (DelayLaw){.kind = LAW_MARKOV,
                      .use = rule->use_each ? USE_EACH_IN_ORDER : USE_LATEST,
                      .states = states,
                      .delays = count_from(arena, least, states),
                      .chances = chances,
                      .transitions = transitions,
                      .initial = first_for_sure(arena, states)};
}

// Of a loop that keeps its tick. Requests -lo to 0 go out together, so their replies are later
// than the law has them, unless `latest` passes them over.
static DelayLaw clock_law(Arena *arena, const LinkModel *link, bool starts_on_time) {
    const DelayRule *rule = &link->plan->delay;
    const Latency *latency = &link->plan->latency;
    int64_t fastest = link->range.least / link->tick, slowest = link->range.most / link->tick;
    int64_t youngest = max_i64(fastest, rule->lo), oldest = max_i64(slowest, rule->lo);
    int64_t first_request = fastest - youngest;
    bool has_backlog = rule->lo && slowest && (rule->use_each || fastest < slowest);
    // A request that is passed over still moves an evaluator's chain on.
    has_backlog |= first_request > -rule->lo && link->plan->model.problem->state_size;
    if (youngest == oldest)
        return fixed_law(arena, oldest, first_request, starts_on_time && !has_backlog);
    if (latency->trace)
        return trace_law(arena, link);
    if (latency->correlation > 0)
        return other_law(rule,
                         arena_print(arena, "%s's jitter is correlated", link->plan->model.role));
    DelayLaw law = age_law(arena, link, youngest, oldest);
    if (law.kind == LAW_MARKOV) {
        law.first_request = first_request;
        law.first_move = first_request + law.delays[0] - 1;
        law.is_start_exact = starts_on_time && !has_backlog && law.delays[0] == youngest;
    }
    return law;
}

// Whether the reply to a request `age` steps back may be missing when its step falls due. One that
// comes just then holds nothing up, but is too late to be seen by a delay that follows the clock.
static bool may_be_late(const LinkModel *link, int64_t age) {
    return (link->range.most - !delay_follows_clock(&link->plan->delay)) / link->tick > age;
}

// A step that waits sends its requests late, which changes every delay that follows the clock.
static const char *why_it_waits(Arena *arena, const LinkModel *link) {
    const EvaluatorPlan *plan = link->plan;
    if (plan->latency.packet_words)
        return arena_print(arena, "%s's latency has \"%s\", which acts on real packets",
                           plan->model.role, plan->latency.packet_words);
    if (may_be_late(link, delay_follows_clock(&plan->delay) ? plan->delay.hi : plan->delay.lo))
        return arena_print(arena, "%s's latency can outlast its delay, so the loop waits",
                           plan->model.role);
    return NULL;
}

// A wait for a request before 0 only moves the clock on.
static bool may_start_late(const LinkModel *link) {
    const DelayRule *rule = &link->plan->delay;
    return delay_first_request(rule) < 0 &&
           may_be_late(link, delay_follows_clock(rule) ? rule->hi - rule->lo : 0);
}

const DelayLaw *delay_laws(Arena *arena, const Scenario *scenario) {
    size_t count = scenario->evaluator_count;
    LinkModel *links = arena_new(arena, LinkModel, count);
    const char *waits = NULL;
    bool starts_on_time = true;
    for (size_t i = 0; scenario_follows_clock(scenario) && i < count; i++) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        const Nanoseconds *table = injector_table(arena, &plan->latency);
        links[i] = (LinkModel){plan, table, latency_range(&plan->latency, table), scenario->tick};
        waits = waits ? waits : why_it_waits(arena, &links[i]);
        starts_on_time &= !may_start_late(&links[i]);
    }
    DelayLaw *laws = arena_new(arena, DelayLaw, count);
    for (size_t i = 0; i < count; i++) {
        const DelayRule *rule = &scenario->evaluators[i].delay;
        laws[i] = delay_is_fixed(rule)        ? fixed_law(arena, rule->hi, -rule->hi, true)
                  : rule->kind == DELAY_DRAWN ? drawn_law(arena, rule)
                  : waits                     ? other_law(rule, waits)
                                              : clock_law(arena, &links[i], starts_on_time);
    }
    return laws;
}
