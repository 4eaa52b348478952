#include "moments/linear_prediction.h"

#include "base/arena.h"
#include "base/numbers.h"
#include "blas/guard.h"

#include <lapacke.h>
#include <math.h>

enum { ROWS = 4 * PREDICTION_ORDER, UNKNOWNS = PREDICTION_ORDER + 1 };
static const double RANK_TOLERANCE = 1e-14;

// Terms a stride apart tell slow exponentials apart, where neighbours would be all but equal. The
// solution of least norm keeps the recurrence's needless roots inside the unit circle.
void linear_prediction_extend(double *series, int64_t from, int64_t known, int64_t last) {
    int64_t stride = max_i64(1, (known - from) * 2 / 3 / PREDICTION_ORDER);
    int64_t span = known - from - stride * PREDICTION_ORDER;
    double matrix[UNKNOWNS][ROWS], weights[ROWS], least = series[known];
    for (int64_t n = from; n < known; n++)
        least = fmin(least, series[n]);
    for (int row = 0; row < ROWS; row++) {
        int64_t n = known - row * span / (ROWS - 1);
        double size = 0;
        for (int j = 0; j < PREDICTION_ORDER; j++)
            size = fmax(size, matrix[j][row] = series[n - (j + 1) * stride]);
        matrix[PREDICTION_ORDER][row] = least;
        for (int j = 0; j < UNKNOWNS; j++)
            matrix[j][row] /= size;
        weights[row] = series[n] / size;
    }
    lapack_int pivots[UNKNOWNS] = {0}, rank;
    blas_enter();
    int failed = LAPACKE_dgelsy(LAPACK_COL_MAJOR, ROWS, UNKNOWNS, 1, *matrix, ROWS, weights, ROWS,
                                pivots, RANK_TOLERANCE, &rank);
    blas_leave();
    for (int64_t n = known + 1; n <= last; n++) {
        series[n] = failed ? NAN : weights[PREDICTION_ORDER] * least;
        for (int j = 0; j < PREDICTION_ORDER; j++)
            series[n] += weights[j] * series[n - (j + 1) * stride];
    }
}
