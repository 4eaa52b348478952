#include "scoring/scorer.h"

#include "program/program.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_FAILURES_IN_A_ROW = 3, LONGEST_LINE = 1 << 14 };

struct Scorer {
    const Scenario *scenario;
    const char *command;
    int cancel;
    MeanField mean_field;
    Arena running; // owns the process
    Process *process;
    double *request; // n, then theta
    Scores seen;     // every metric that it has given
    int failures;    // in a row
    bool has_failed_last_theta;
    Failure last_failure;
};

int64_t scoring_stride(const Scenario *scenario, const MeanField *mean_field) {
    enum { MOST_POINTS = 100, FEWEST_POINTS = 10, MULTIPLICATIONS_A_STEP = 1000 };
    if (scenario->evaluate_every)
        return scenario->evaluate_every;
    double steps = (double)scenario->steps;
    double affordable =
        scenario->problem->type->score ? mean_field->cost / MULTIPLICATIONS_A_STEP : 0;
    return (int64_t)ceil(fmin(fmax(affordable, steps / MOST_POINTS), steps / FEWEST_POINTS));
}

static void stop(void *resource) {
    Scorer *scorer = resource;
    arena_free(&scorer->running);
    scorer->process = NULL;
}

Scorer *scorer_open(Arena *arena, const Scenario *scenario, const char *command, int cancel) {
    Scorer *scorer = arena_new(arena, Scorer, 1);
    *scorer = (Scorer){scenario, command, cancel, .mean_field = {.problem = scenario->problem}};
    if (scenario->problem->has_test)
        scorer->mean_field = mean_field_open(arena, scenario->problem, NULL);
    if (command)
        scorer->request = arena_doubles(arena, 1 + scenario->problem->dimension);
    arena_defer(arena, stop, scorer);
    return scorer;
}

static bool ask(Scorer *scorer, int64_t n, const double *theta, Scores *metrics, Failure *failure) {
    const Scenario *scenario = scorer->scenario;
    EvaluatorModel model = {scenario->problem, .program = scorer->command, .name = "coordinator",
                            .count = 1};
    size_t bytes = scenario->problem->dimension * sizeof *theta;
    char line[LONGEST_LINE];
    size_t length = sizeof line;
    memcpy(scorer->request, &n, sizeof n);
    memcpy(scorer->request + 1, theta, bytes);
    if (!scorer->process)
        scorer->process = program_start(&scorer->running, &model, scenario->seed, 0, failure);
    if (!scorer->process ||
        !process_ask_line(scorer->process, scorer->request, sizeof n + bytes, line, &length,
                          scenario->timeout, scorer->cancel, failure) ||
        !scores_parse(metrics, line, length, failure))
        return false;
    Scores seen = scorer->seen;
    for (size_t i = 0; i < metrics->count; i++)
        scores_set(&seen, metrics->items[i].name, 0);
    if (seen.count > MAX_METRICS)
        return fail(failure, "gave over %d names in all: give the same each time", MAX_METRICS);
    scorer->seen = seen;
    return true;
}

bool scorer_score(Scorer *scorer, int64_t n, const double *theta, Scores *scores,
                  Failure *failure) {
    scores_set_test(scores, scorer->scenario->problem, mean_field_test(&scorer->mean_field, theta));
    if (!scorer->command)
        return true;
    Scores metrics = {0};
    bool is_last = n == scorer->scenario->steps;
    if (scorer->failures < MOST_FAILURES_IN_A_ROW || (is_last && !scorer->has_failed_last_theta)) {
        if (ask(scorer, n, theta, &metrics, &scorer->last_failure)) {
            for (size_t i = 0; i < metrics.count; i++)
                scores_set(scores, metrics.items[i].name, metrics.items[i].value);
            scorer->failures = 0;
            return true;
        }
        failure_add_context(&scorer->last_failure, "--evaluate \"%.200s\", at step %" PRId64,
                            scorer->command, n);
        scorer->failures++;
        scorer->has_failed_last_theta |= is_last;
        stop(scorer);
    }
    *failure = scorer->last_failure;
    return false;
}
