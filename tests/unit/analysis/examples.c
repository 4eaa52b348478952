#include "examples.h"

LinearLoop loop_of(int dimension, const double *held, const double *varied, double alpha,
                   int64_t delay) {
    return (LinearLoop){.dimension = dimension,
                        .copies = 1,
                        .terms = {{.matrix = held}, {.matrix = varied, .delay = delay}},
                        .alpha = alpha,
                        .steps = 4000};
}

LinearLoop example1(double alpha, int64_t delay) {
    static const double slope = -2.5, variance = 0.5;
    LinearLoop loop = loop_of(1, NULL, &slope, alpha, delay);
    loop.terms[TERM_VARIED].covariance = &variance;
    return loop;
}

LinearLoop example2(int64_t mobile_delay, int64_t cloud_delay) {
    static const double slope = -0.5;
    LinearLoop loop = loop_of(1, &slope, &slope, 0.1, cloud_delay);
    loop.terms[TERM_HELD].delay = mobile_delay;
    return loop;
}

LinearLoop example3(double alpha, int64_t delay) {
    static const double mobile[] = {-0.075, -1, 1, -0.075}, cloud[] = {0, 0, -0.3, 0.0225};
    static const double mobile_noise[] = {0.25, 0, 0, 0.25}, cloud_noise[] = {0, 0, 0, 0.000225};
    static const double start[] = {10, 0};
    LinearLoop loop = loop_of(2, mobile, cloud, alpha, delay);
    loop.terms[TERM_HELD].covariance = mobile_noise;
    loop.terms[TERM_VARIED].covariance = cloud_noise;
    loop.start = start;
    return loop;
}
