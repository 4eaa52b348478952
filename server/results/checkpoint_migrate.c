// Format 1 was one list of arrays, in which a name came again for each evaluator. All that is known
// of it is here, so that the modules that wrote it are free to change.
#include "results/checkpoint_message.h"

#include "results/checkpoint.h"

#include <math.h>
#include <string.h>

enum { TRIP_PARTS = 4 };

typedef enum { OF_RUN, OF_EVALUATOR, OF_HISTOGRAM } Ownership;

typedef struct {
    const char *array;
    Ownership ownership;
    const char *section;
    bool is_diagnostic;
} Home;

// Diagnostic sections that hold what fill_queues turns into lists of requests.
#define RINGS "rings"

static const Home HOMES[] = {
    {"n", OF_RUN, "loop", false},
    {"schedule.due", OF_RUN, "loop", false},
    {"schedule.stepped", OF_RUN, "loop", false},
    {"iterate.theta", OF_RUN, RINGS, true},
    {"meter.bound", OF_RUN, "errors", false},
    {"meter.diverged", OF_RUN, "errors", false},
    {"meter.window_sum", OF_RUN, "errors", false},
    {"meter.window_max", OF_RUN, "errors", false},
    {"feed.unanswered", OF_EVALUATOR, RINGS, true},
    {"feed.unseen", OF_EVALUATOR, RINGS, true},
    {"feed.arrivals", OF_EVALUATOR, RINGS, true},
    {"iterate.replies", OF_EVALUATOR, RINGS, true},
    {"ledger.trips", OF_EVALUATOR, RINGS, true},
    {"ledger.latency", OF_EVALUATOR, "state", false},
    {"ledger.snapshot_size", OF_EVALUATOR, "state", false},
    {"ledger.snapshot", OF_EVALUATOR, "state", false},
    {"injector.quantile", OF_EVALUATOR, "state", false},
    {"ledger.losses", OF_EVALUATOR, RINGS, true},
    {"ledger.waits", OF_EVALUATOR, "waits", true},
    {"histogram.count", OF_HISTOGRAM, NULL, true},
    {"histogram.min", OF_HISTOGRAM, NULL, true},
    {"histogram.max", OF_HISTOGRAM, NULL, true},
    {"histogram.sum", OF_HISTOGRAM, NULL, true},
    {"histogram.buckets", OF_HISTOGRAM, NULL, true},
};

// Each evaluator's, after the run's one of lateness.
static const char *const HISTOGRAMS[] = {"delay", "rtt", "network", "compute", "injected"};

typedef struct {
    Arena *arena;
    Lagloop__Checkpoint *message;
    const Scenario *scenario;
    size_t met[COUNT_OF(HOMES)];
} Migration;

static Lagloop__Section *section_for(Migration *migration, const char *owner, const char *name,
                                     bool is_diagnostic) {
    Lagloop__Section *section =
        checkpoint_find_section(migration->message, owner, name, &(size_t){0});
    return section ? section
                   : checkpoint_add_section(migration->arena, migration->message, owner, name,
                                            is_diagnostic);
}

// NULL for a name that format 1 lacks, or that has come too often.
static Lagloop__Section *home_of(Migration *migration, const char *name) {
    size_t row = 0;
    while (row < COUNT_OF(HOMES) && strcmp(HOMES[row].array, name) != 0)
        row++;
    if (row == COUNT_OF(HOMES))
        return NULL;
    Home home = HOMES[row];
    size_t turn = migration->met[row]++;
    if (home.ownership == OF_RUN)
        return section_for(migration, "", home.section, home.is_diagnostic);
    if (home.ownership == OF_HISTOGRAM && turn == 0)
        return section_for(migration, "", "lateness", true);
    if (home.ownership == OF_HISTOGRAM) {
        home.section = HISTOGRAMS[(turn - 1) % COUNT_OF(HISTOGRAMS)];
        turn = (turn - 1) / COUNT_OF(HISTOGRAMS);
    }
    if (turn >= migration->scenario->evaluator_count)
        return NULL;
    return section_for(migration, migration->scenario->evaluators[turn].model.name, home.section,
                       home.is_diagnostic);
}

static const Lagloop__Array *array_in(const Lagloop__Section *section, const char *name) {
    static const Lagloop__Array NONE = LAGLOOP__ARRAY__INIT;
    for (size_t i = 0; i < section->n_arrays; i++)
        if (strcmp(section->arrays[i]->name, name) == 0)
            return section->arrays[i];
    return &NONE;
}

static bool read_integer(const Lagloop__Section *section, const char *name, int64_t low,
                         int64_t high, int64_t *value) {
    const Lagloop__Array *array = array_in(section, name);
    *value = array->n_integers == 1 ? *array->integers : low - 1;
    return *value >= low && *value <= high;
}

static int64_t *add_integers(Migration *migration, Lagloop__Section *section, const char *name,
                             int64_t count) {
    Lagloop__Array *array = checkpoint_add_array(migration->arena, section, name);
    array->n_integers = (size_t)count;
    return array->integers = arena_new(migration->arena, int64_t, (size_t)count + 1);
}

// The requests from `from` up to `to`.
typedef struct {
    int64_t from, to;
} Span;

static void add_span(Migration *migration, Lagloop__Section *section, const char *count_name,
                     const char *name, Span span) {
    *add_integers(migration, section, count_name, 1) = span.to - span.from;
    int64_t *list = add_integers(migration, section, name, span.to - span.from);
    for (int64_t k = span.from; k < span.to; k++)
        list[k - span.from] = k;
}

// In every ring, request k has the row k modulo the depth.
static size_t row_of(int64_t k, size_t depth) {
    return (size_t)((k % (int64_t)depth + (int64_t)depth) % (int64_t)depth);
}

static void add_rows(Migration *migration, Lagloop__Section *section, const char *name,
                     const Lagloop__Array *ring, size_t width, Span span) {
    Lagloop__Array *array = checkpoint_add_array(migration->arena, section, name);
    size_t depth = width ? ring->n_reals / width : 0;
    array->n_reals = (size_t)(span.to - span.from) * width;
    double *at = array->reals = arena_doubles(migration->arena, array->n_reals + 1);
    for (int64_t k = span.from; k < span.to; k++)
        for (size_t j = 0; j < width; j++)
            *at++ = depth ? ring->reals[row_of(k, depth) * width + j] : NAN;
}

static void add_times(Migration *migration, Lagloop__Section *state, const Lagloop__Section *rings,
                      Span answered) {
    const char *const *parts = NAMES("sent", "replies.rtt", "replies.compute", "replies.injected");
    const Lagloop__Array *arrivals = array_in(rings, "feed.arrivals");
    const int64_t *trips = array_in(rings, "ledger.trips")->integers;
    size_t depth = arrivals->n_integers;
    int64_t count = answered.to - answered.from;
    add_integers(migration, state, "replies.queue", count);
    for (size_t part = 0; part < TRIP_PARTS; part++) {
        int64_t *list =
            add_integers(migration, state, part ? parts[part] : "replies.arrival", count);
        for (int64_t j = 0; j < count; j++) {
            size_t row = row_of(answered.from + j, depth);
            list[j] = part ? trips[row * TRIP_PARTS + part] : arrivals->integers[row];
        }
    }
    *add_integers(migration, state, "queue.last_arrival", 1) =
        arrivals->integers[row_of(answered.to - 1, depth)];
}

// Widens `asked` to the requests that are still to be answered.
static bool fill_queue(Migration *migration, const EvaluatorPlan *plan, int64_t n, int64_t now,
                       Span *asked) {
    const DelayRule *rule = &plan->delay;
    const Problem *problem = migration->scenario->problem;
    const Lagloop__Section *rings = section_for(migration, plan->model.name, RINGS, true);
    Lagloop__Section *state = section_for(migration, plan->model.name, "state", false);
    const Lagloop__Array *replies = array_in(rings, "iterate.replies");
    size_t depth = array_in(rings, "feed.arrivals")->n_integers;
    int64_t first = delay_first_request(rule), unanswered, unseen;
    Span all = {max_i64(first, n - rule->hi),
                min_i64(n + 1, migration->scenario->steps - rule->lo)};
    if (!read_integer(rings, "feed.unanswered", all.from, all.to, &unanswered) ||
        !read_integer(rings, "feed.unseen", first, unanswered, &unseen) ||
        (int64_t)depth <= rule->hi ||
        array_in(rings, "ledger.trips")->n_integers != TRIP_PARTS * depth ||
        replies->n_reals != (size_t)(rule->hi + 1) * problem->dimension)
        return false;
    unseen = delay_follows_clock(rule) ? unseen : first;
    all.from = max_i64(all.from, unseen - !rule->use_each);
    Span answered = {all.from, unanswered}, open = {unanswered, all.to};
    *add_integers(migration, state, "ledger.unanswered", 1) = unanswered;
    add_span(migration, state, "queue.count", "queue.k", all);
    add_integers(migration, state, "queue.closed", 1);
    int64_t *flags = add_integers(migration, state, "queue.flags", all.to - all.from);
    for (int64_t k = all.from; k < unanswered; k++)
        *flags++ = REQUEST_ANSWERED | (k < unseen ? REQUEST_USED : 0);
    add_rows(migration, state, "replies", replies, problem->dimension, answered);
    add_times(migration, state, rings, answered);
    if (problem->type->runs_program)
        add_rows(migration, state, "replies.loss", array_in(rings, "ledger.losses"), 1, answered);
    add_span(migration, state, "outbox.count", "outbox.k", open);
    int64_t *sent = add_integers(migration, state, "outbox.sent", open.to - open.from);
    for (int64_t k = open.from; k < open.to; k++)
        *sent++ = now;
    asked->from = min_i64(asked->from, unanswered);
    return true;
}

// Format 1 had rings as long as the delay's bound, of which only a part was in flight.
static bool fill_queues(Migration *migration) {
    const Scenario *scenario = migration->scenario;
    Lagloop__Section *loop = section_for(migration, "", "loop", false);
    const Lagloop__Array *thetas =
        array_in(section_for(migration, "", RINGS, true), "iterate.theta");
    size_t p = scenario->problem->dimension;
    int64_t n, now, reach = 0;
    if (!read_integer(loop, "n", 0, scenario->steps, &n) ||
        !read_integer(loop, "schedule.stepped", 0, LARGEST_KEPT, &now))
        return false;
    Span asked = {n + 1, n + 1};
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        reach = max_i64(reach, scenario->evaluators[i].delay.hi);
        if (!fill_queue(migration, &scenario->evaluators[i], n, now, &asked))
            return false;
    }
    if (thetas->n_reals != (size_t)(reach + 1) * p)
        return false;
    add_rows(migration, loop, "iterate.theta", thetas, p, (Span){n, n + 1});
    add_span(migration, loop, "thetas.count", "thetas.k", asked);
    add_rows(migration, loop, "thetas", thetas, p, asked);
    return true;
}

// A growth meter for each root came before the first histogram, and began with "growth.n".
// Only their count is of any use.
bool checkpoint_migrate(Arena *arena, Lagloop__Checkpoint *message, const Scenario *scenario) {
    Migration migration = {.arena = arena, .message = message, .scenario = scenario};
    int64_t *meters = arena_new(arena, int64_t, 1);
    bool is_in_meter = false;
    message->n_sections = 0;
    for (size_t i = 0; i < message->n_format_1_arrays; i++) {
        const Lagloop__Array *array = message->format_1_arrays[i];
        bool begins_meter = strcmp(array->name, "growth.n") == 0;
        *meters += begins_meter;
        is_in_meter = begins_meter || (is_in_meter && strcmp(array->name, "histogram.count") != 0);
        if (is_in_meter)
            continue;
        Lagloop__Section *section = home_of(&migration, array->name);
        if (!section)
            return false;
        *checkpoint_add_array(arena, section, array->name) = *array;
    }
    Lagloop__Array *count =
        checkpoint_add_array(arena, section_for(&migration, "", "roots", true), "count");
    count->n_integers = 1;
    count->integers = meters;
    return fill_queues(&migration);
}
