#include "examples.h"

#include "check.h"

#include <pthread.h>

void *example_memory(size_t count, size_t size) {
    static Arena arena;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    void *memory = arena_allocate(&arena, count, size);
    pthread_mutex_unlock(&lock);
    return memory;
}

LinearLoop loop_of(int dimension, const double *held, const double *varied, double alpha,
                   int64_t delay) {
    LinearTerm *terms = example_memory(2, sizeof *terms);
    terms[HELD].matrix = held;
    terms[VARIED] = (LinearTerm){.matrix = varied, .delay = delay};
    return (LinearLoop){.dimension = dimension,
                        .copies = 1,
                        .term_count = 2,
                        .terms = terms,
                        .alpha = alpha,
                        .steps = 4000,
                        .bound = 1e12};
}

LinearLoop example1(double alpha, int64_t delay) {
    static const double slope = -2.5, variance = 0.5;
    LinearLoop loop = loop_of(1, NULL, &slope, alpha, delay);
    loop.terms[VARIED].covariance = &variance;
    return loop;
}

LinearLoop example2(int64_t mobile_delay, int64_t cloud_delay) {
    static const double slope = -0.5;
    LinearLoop loop = loop_of(1, &slope, &slope, 0.1, cloud_delay);
    loop.terms[HELD].delay = mobile_delay;
    return loop;
}

LinearLoop example3(double alpha, int64_t delay) {
    static const double mobile[] = {-0.075, -1, 1, -0.075}, cloud[] = {0, 0, -0.3, 0.0225};
    static const double mobile_noise[] = {0.25, 0, 0, 0.25}, cloud_noise[] = {0, 0, 0, 0.000225};
    static const double start[] = {10, 0};
    LinearLoop loop = loop_of(2, mobile, cloud, alpha, delay);
    loop.terms[HELD].covariance = mobile_noise;
    loop.terms[VARIED].covariance = cloud_noise;
    loop.start = start;
    return loop;
}

static double *random_numbers(uint64_t *seed, int count) {
    double *numbers = example_memory(count, sizeof *numbers);
    for (int k = 0; k < count; k++)
        numbers[k] = draw_real(seed, -1, 1);
    return numbers;
}

static LinearTerm random_term(uint64_t *seed, int size) {
    double *matrix = random_numbers(seed, size * size), *noise = random_numbers(seed, size);
    double *covariance = example_memory(size, size * sizeof *covariance);
    for (int k = 0; k < size * size; k++) {
        matrix[k] -= k % (size + 1) == 0 ? 0.5 : 0;
        covariance[k] = noise[k / size] * noise[k % size];
    }
    LinearTerm term = {.matrix = draw_real(seed, 0, 1) < 0.1 ? NULL : matrix,
                       .covariance = covariance};
    term.bias = random_numbers(seed, size);
    term.delay = (int64_t)draw_real(seed, 0, 8);
    term.first_step = draw_real(seed, 0, 1) < 0.3 ? term.delay : 0;
    return term;
}

LinearLoop random_loop(uint64_t *seed) {
    LinearLoop loop = {.copies = 1, .steps = 24, .bound = INFINITY};
    loop.dimension = (int)draw_real(seed, 1, 4);
    loop.term_count = (int)draw_real(seed, 3, 7);
    loop.alpha = draw_real(seed, 0.02, 0.2);
    loop.start = random_numbers(seed, loop.dimension);
    loop.terms = example_memory(loop.term_count, sizeof *loop.terms);
    for (int i = 0; i < loop.term_count; i++)
        loop.terms[i] = random_term(seed, loop.dimension);
    return loop;
}
