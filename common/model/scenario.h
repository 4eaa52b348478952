// A checked scenario, as plain data:
//   theta[n+1] = theta[n] + momentum * (theta[n] - theta[n-1])
//                + alpha[n] * sum over evaluators i of gain_i * weight_i(d_i) * y_i[n - d_i]
#pragma once

#include "model/evaluator.h"
#include "model/lanes.h"
#include "model/markov.h"

#include <math.h>

enum { MAX_EVALUATORS = 50000 }; // a random stream's number has 16 bits
enum { LONGEST_DELAY = 10000000, MAX_DELAY_STATES = 1000 };
enum { LARGEST_BATCH_OF_COPIES = 64 };
enum { NO_REPLY = -1 }; // in place of a delay
#define LARGEST_SEED ((INT64_C(1) << 53) - 1)

// alpha[n] = scale / (n + offset)^power. A constant has power 0.
typedef struct {
    double scale, offset, power;
} StepSize;

static inline double step_size(const StepSize *alpha, int64_t n) {
    if (alpha->power == 0)
        return alpha->scale;
    double base = (double)n + alpha->offset;
    return alpha->scale / (alpha->power == 1 ? base : pow(base, alpha->power));
}

// theta[n] for n <= 0: `vector`, or if that is NULL, uniform on (low, high) afresh for each n.
typedef struct {
    const double *vector;
    double low, high;
} Start;

typedef enum {
    DELAY_BOUNDED,  // the newest reply between lo and hi steps old; lo == hi is a fixed delay
    DELAY_DRAWN,    // exactly reply n - d[n], or with `each` reply k at step k + d[k]
    DELAY_MEASURED, // becomes bounded once the round trip is known
    DELAY_AUTO,     // becomes fixed once the round trip is known
} DelayKind;

// What a drawn delay is drawn from. Values that it never takes are left out.
typedef struct {
    size_t count;
    const int64_t *delays;
    bool has_null;
    const double *chances;          // the stationary law, or NULL for a cycle
    const double *transitions;      // [from][to], or NULL if each draw is independent
    const AliasCell *cells, *moves; // to draw from those two
} DelayValues;

typedef struct {
    DelayKind kind;
    int64_t lo, hi;
    bool use_each;             // every reply once, in place of the newest
    const DelayValues *values; // if it is drawn, and not uniformly from lo to hi
    // Which requests go out, and are evaluated:
    int64_t every;     // if above 1, only those with k a multiple of it
    int64_t in_flight; // if above 0, only while fewer are open
    bool takes_newest; // after an evaluation longer than a tick, the newest that has come
    bool skips_late;   // the loop never waits for it
    bool is_datagram;  // replies may be lost, or overtake each other
} DelayRule;

typedef enum { JITTER_UNIFORM, JITTER_NORMAL, JITTER_PARETO, JITTER_PARETO_NORMAL } JitterShape;

// What was read from a trace's file. The times are those of the probes that were answered.
typedef struct {
    const char *format;
    size_t count, lost;
    Nanoseconds min, median, max;
    bool assumes_interval; // the file numbers its probes, and does not say how far apart they are
} TraceSummary;

// netem's `loss gemodel`. A chain starts in its good state, and may move after each packet.
typedef struct {
    double to_bad, to_good;
    double bad, good; // the chance of loss in each; plain loss stays in the good one
} PacketLoss;

static inline bool packet_loss_happens(const PacketLoss *loss) {
    return loss->good > 0 || (loss->to_bad > 0 && loss->bad > 0);
}

// From `from` up to `to`, on the loop's clock.
typedef struct {
    Nanoseconds from, to;
} Outage;

// Time added to each round trip: the trace if there is one, or else delay + jitter.
typedef struct {
    Nanoseconds delay, jitter;
    Nanoseconds ceiling; // how far `delay` may be raised as the run goes, or 0
    double correlation;
    JitterShape distribution;
    const char *packet_words; // netem's words that only real packets can honour, or NULL
    bool is_real;             // netem applies it, so it is part of the round trip and not injected
    const Nanoseconds *trace;
    size_t trace_length;
    // The places that are in an outage, or NULL if none is. There `trace` has the time from the
    // start of the place until the reply to the next probe that was answered.
    const bool *trace_lost;
    const TraceSummary *trace_summary;
    Nanoseconds interval; // how long each value of the trace holds; 0 for one request
    bool starts_in_turn;  // path j starts the trace at place j, and not at a drawn one
    PacketLoss loss;
    double rate;           // in bits a second, or 0 for no limit
    const Outage *outages; // in order, and apart
    size_t outage_count;
} Latency;

typedef struct {
    const char *key; // its place in the scenario, such as "cloud" or "evaluators.phone"
    bool is_named;   // that is under `evaluators`
    EvaluatorModel model;
    Matrix gain;
    const char *weight; // a formula in the delay, or NULL for 1
    DelayRule delay;
    Latency latency, compute;
} EvaluatorPlan;

// Whether the next copy computes the same but for its random numbers.
static inline bool plan_copies_are_alike(const EvaluatorPlan *plan) {
    return plan->model.copy + 1 < plan->model.count && plan[1].model.share == plan->model.share &&
           !plan->model.problem->type->runs_program;
}

// How many copies from this one on can go side by side in the lanes of one path.
static inline size_t plan_batch(const EvaluatorPlan *plan) {
    size_t left = plan->model.count - plan->model.copy;
    bool has_room = left >= LANE_MULTIPLE && plan[1].model.stream == plan->model.stream + 1;
    return has_room ? min_size(left - left % LANE_MULTIPLE, LARGEST_BATCH_OF_COPIES) : 1;
}

typedef struct Scenario {
    const char *name; // the file or built-in name, for messages
    json_t *json;     // the document, with every default filled in
    json_t *files;    // the SHA-256 of each file that was read, by absolute path
    const struct Parameters *parameters;
    const Problem *problem;
    StepSize alpha;
    double momentum;
    bool averages; // results have theta's mean over the window
    Start start;
    int64_t steps, log_every;
    int64_t evaluate_every; // 0 if it is not given
    uint64_t seed;
    Nanoseconds tick; // 0: as fast as replies allow
    Nanoseconds timeout;
    // Each copy is one, and those of one name stand together as a group. They differ only in their
    // models.
    size_t evaluator_count;
    const EvaluatorPlan *evaluators;
} Scenario;

// Runs over the first copy of each group.
#define FOR_EACH_GROUP(i, scenario)                                                                \
    for (size_t i = 0; (i) < (scenario)->evaluator_count;                                          \
         (i) += (scenario)->evaluators[i].model.count)

// The first copy of evaluator i's group.
static inline size_t scenario_group_of(const Scenario *scenario, size_t i) {
    return i - scenario->evaluators[i].model.copy;
}

// Gives the scenario a list of its own to change, since its copies share one.
static inline EvaluatorPlan *scenario_edit(Arena *arena, Scenario *scenario) {
    EvaluatorPlan *plans =
        arena_copy(arena, scenario->evaluators, scenario->evaluator_count * sizeof *plans);
    scenario->evaluators = plans;
    return plans;
}

// Outages pass, so the long run is without them. Returns whether there were any.
static inline bool scenario_drop_outages(Arena *arena, Scenario *scenario) {
    bool any = false;
    FOR_EACH_GROUP(i, scenario)
        any |= scenario->evaluators[i].latency.outage_count > 0;
    EvaluatorPlan *plans = any ? scenario_edit(arena, scenario) : NULL;
    for (size_t i = 0; plans && i < scenario->evaluator_count; i++)
        plans[i].latency.outage_count = 0;
    return any;
}

static inline bool delay_lacks_bounds(const DelayRule *rule) {
    return rule->kind == DELAY_MEASURED || rule->kind == DELAY_AUTO;
}

static inline bool delay_is_fixed(const DelayRule *rule) {
    return !delay_lacks_bounds(rule) && rule->lo == rule->hi && rule->every <= 1 &&
           !(rule->values && rule->values->has_null);
}

static inline bool delay_is_cycle(const DelayRule *rule) {
    return rule->values && !rule->values->chances;
}

static inline bool delay_follows_clock(const DelayRule *rule) {
    return rule->kind != DELAY_DRAWN && (delay_lacks_bounds(rule) || rule->lo != rule->hi);
}

static inline bool scenario_follows_clock(const Scenario *scenario) {
    bool any = false;
    FOR_EACH_GROUP(i, scenario)
        any |= delay_follows_clock(&scenario->evaluators[i].delay);
    return any;
}

// The rule that a "measured" or "auto" one becomes.
static inline DelayRule delay_bounded(const DelayRule *rule, int64_t lo, int64_t hi) {
    DelayRule bounded = {DELAY_BOUNDED, lo, hi, rule->use_each, .every = rule->every};
    if (lo == hi) // a fixed delay's numbers never depend on timing
        return bounded;
    bounded = *rule;
    bounded.kind = DELAY_BOUNDED;
    bounded.lo = lo;
    bounded.hi = hi;
    return bounded;
}

// How far apart the requests are that may go out.
static inline int64_t delay_stride(const DelayRule *rule) {
    return max_i64(rule->every, 1);
}

// The last of them up to k.
static inline int64_t delay_round_down(const DelayRule *rule, int64_t k) {
    return rule->every > 1 ? k - (k % rule->every + rule->every) % rule->every : k;
}

static inline bool delay_sends(const DelayRule *rule, int64_t k) {
    return rule->every <= 1 || k % rule->every == 0;
}

// Requests from this one up to 0 go out before step 0.
static inline int64_t delay_first_request(const DelayRule *rule) {
    return -delay_round_down(rule, rule->kind == DELAY_DRAWN ? rule->hi : rule->lo);
}

static inline int64_t scenario_first_request(const Scenario *scenario) {
    int64_t first = 0;
    FOR_EACH_GROUP(i, scenario)
        first = min_i64(first, delay_first_request(&scenario->evaluators[i].delay));
    return first;
}

// The longest delay that a step can use. A reply is used again past hi while no request is sent, or
// while the one that overtook its successor is too new.
static inline int64_t delay_reach(const DelayRule *rule) {
    if (rule->use_each || rule->skips_late)
        return rule->hi;
    return rule->hi + (rule->in_flight ? rule->hi : delay_stride(rule) - 1) +
           (rule->is_datagram || rule->takes_newest ? rule->lo : 0);
}
