// Square matrices and the kernels over lanes that use them.
#pragma once

#include "json/field.h"

// `scale` times the identity, or, if `columns` is set, the dense columns[column][row].
typedef struct {
    size_t size;
    double scale;
    const double *columns;
} Matrix;

// A number, or a list of `size` rows.
Matrix matrix_read(Field field, size_t size);

static inline double matrix_entry(const Matrix *matrix, size_t row, size_t column) {
    if (matrix->columns)
        return matrix->columns[column * matrix->size + row];
    return row == column ? matrix->scale : 0;
}

// out = base + factor * (matrix x), on [size][lanes] vectors. `base` may be NULL for zero, or
// `out` itself; x is another vector.
void matrix_apply(const Matrix *matrix, double factor, const double *x, const double *base,
                  double *out, size_t lanes);

// out[lane] = |x - point|^2, for x[size][lanes] and one point[size], or NULL for the origin.
void vector_distance_squared(const double *x, const double *point, size_t size, size_t lanes,
                             double *out);

// sum += factor * term
void vector_add_multiple(double *restrict sum, double factor, const double *term, size_t size);

// out[component][lane] = vector[component]
void vector_spread(const double *vector, size_t size, size_t lanes, double *out);

// out[component][lane] = table[rows[lane]][component], for rows of `size` numbers.
void vector_gather(const double *table, const uint32_t *rows, size_t size, size_t lanes,
                   double *out);
