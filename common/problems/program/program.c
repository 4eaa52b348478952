#include "program/program.h"

#include "model/mean_field.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers go down the pipe as they are");

// Past this, a NaN is put down to an overflow in a loop that diverges.
static const double LARGEST_MODERATE_THETA = 1e6;

typedef struct {
    Process **processes;     // [lanes]
    double *request, *reply; // [1 + dimension] each
} Pipes;

static Problem *program_read(Field field, const Site *site) {
    (void)site;
    if (field_get(field, "command").json || field_get(field, "program").json)
        field_refuse(field, "a scenario cannot name a command: give it with --program");
    field_keys(field, NAMES("type", "dimension", "roots"));
    Problem *problem = arena_new(field.reader->arena, Problem, 1);
    problem->type = &PROGRAM_PROBLEM;
    problem->dimension = (size_t)field_integer(field_get(field, "dimension"), 1, MAX_DIMENSIONS);
    problem_read_roots(field, problem);
    return problem;
}

Process *program_start(Arena *arena, const EvaluatorModel *model, uint64_t seed, size_t path,
                       Failure *failure) {
    return process_start(
        arena, model->program,
        NAMES(arena_print(arena, "LAGLOOP_ROLE=%s", model->name),
              arena_print(arena, "LAGLOOP_COPY=%zu", model->copy),
              arena_print(arena, "LAGLOOP_COUNT=%zu", model->count),
              arena_print(arena, "LAGLOOP_SEED=%" PRIu64, seed),
              arena_print(arena, "LAGLOOP_PATH=%zu", path),
              arena_print(arena, "LAGLOOP_DIMENSION=%zu", model->problem->dimension)),
        failure);
}

static bool program_open(Evaluator *evaluator, Arena *arena, Failure *failure) {
    const EvaluatorModel *model = evaluator->model;
    if (!evaluator_check_program(model, failure))
        return false;
    Paths paths = evaluator->paths;
    size_t p = evaluator->problem->dimension;
    Pipes *pipes = evaluator->workspace = arena_new(arena, Pipes, 1);
    *pipes = (Pipes){arena_new(arena, Process *, paths.lanes), arena_doubles(arena, 1 + p),
                     arena_doubles(arena, 1 + p)};
    evaluator->loss = arena_doubles(arena, paths.lanes);
    for (size_t lane = 0; lane < paths.lanes; lane++) {
        pipes->processes[lane] =
            program_start(arena, model, paths.seed, paths.first + lane, failure);
        if (!pipes->processes[lane])
            return failure_wrap(failure, "the program \"%.200s\"", model->program);
    }
    return true;
}

static bool check_reply(const double *theta, const double *y, size_t p, Failure *failure) {
    size_t first_nan = 0;
    while (first_nan < p && !isnan(y[first_nan]))
        first_nan++;
    if (first_nan == p)
        return true;
    double largest = 0;
    for (size_t j = 0; j < p; j++) {
        if (!(fabs(theta[j]) <= LARGEST_MODERATE_THETA))
            return true;
        largest = fmax(largest, fabs(theta[j]));
    }
    return fail(failure,
                "replied NaN in component %zu, though no component of theta is over %.3g in size: "
                "correct the program, or keep theta where f is defined with `start` and `alpha`",
                first_nan, largest);
}

static bool program_evaluate(Evaluator *evaluator, int64_t k, const double *theta, double *y,
                             Failure *failure) {
    const Pipes *pipes = evaluator->workspace;
    size_t p = evaluator->problem->dimension, lanes = evaluator->paths.lanes;
    size_t size = (1 + p) * sizeof(double);
    memcpy(pipes->request, &k, sizeof k);
    for (size_t lane = 0; lane < lanes; lane++) {
        for (size_t j = 0; j < p; j++)
            pipes->request[1 + j] = theta[j * lanes + lane];
        if (!process_exchange(pipes->processes[lane], pipes->request, size, pipes->reply, size,
                              evaluator->model->patience, failure) ||
            !(evaluator->model->passes_nan ||
              check_reply(pipes->request + 1, pipes->reply, p, failure)))
            return failure_wrap(failure, "the program \"%.200s\", at request %" PRId64,
                                evaluator->model->program, k);
        for (size_t j = 0; j < p; j++)
            y[j * lanes + lane] = pipes->reply[j];
        evaluator->loss[lane] = pipes->reply[p];
    }
    return true;
}

static void program_open_mean_field(MeanField *mean_field, Arena *arena) {
    (void)arena;
    mean_field->reason = "f is a program, which lagloop cannot see into";
}

const ProblemType PROGRAM_PROBLEM = {
    .name = "program",
    .runs_program = true,
    .read = program_read,
    .open = program_open,
    .evaluate = program_evaluate,
    .open_mean_field = program_open_mean_field,
};
