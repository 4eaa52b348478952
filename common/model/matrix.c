#include "model/matrix.h"

#include "model/lanes.h"

#include <math.h>
#include <string.h>

enum { WIDE = 16, NARROW = LANE_MULTIPLE, LONG_VECTOR = 32, ROWS = 4 };
#define EACH_ROW _Pragma("GCC unroll 4") for (size_t row = 0; row < rows; row++)
#define SIMD _Pragma("omp simd")

Matrix matrix_read(Field field, size_t size) {
    Matrix matrix = {.size = size};
    if (!json_is_array(field.json)) {
        if (isnan(field_peek(field)))
            field_want(field, "a number, or a matrix as a list of rows");
        matrix.scale = field_real(field);
        return matrix;
    }
    double *table = field_table(field, size, size);
    for (size_t i = 0; table && i < size; i++)
        for (size_t j = 0; j < i; j++) {
            double below = table[i * size + j];
            table[i * size + j] = table[j * size + i];
            table[j * size + i] = below;
        }
    matrix.columns = table;
    return matrix;
}

// out = base + factor * (the sum over j of weights[j] * vectors[j]). With one lane the vectors are
// the matrix's columns; with many they are x's components. The sums are the same either way.
typedef struct {
    size_t terms;
    const double *vectors, *weights;
    size_t vector_stride, weight_stride;
    double factor;
    const double *base;
    double *out;
} Combination;

// Makes `rows` combinations of the same vectors, whose weights lie side by side, as do their
// results.
KERNEL_PART size_t combine_blocks(const Combination *c, size_t at, size_t length, size_t width,
                                  size_t rows) {
    for (; at + width <= length; at += width) {
        double sum[ROWS][WIDE];
        const double *vector = c->vectors + at, *weight = c->weights;
        EACH_ROW for (size_t i = 0; i < width; i++) sum[row][i] = weight[row] * vector[i];
        for (size_t j = 1; j < c->terms; j++) {
            vector += c->vector_stride;
            weight += c->weight_stride;
            EACH_ROW {
                SIMD for (size_t i = 0; i < width; i++) sum[row][i] += weight[row] * vector[i];
            }
        }
        EACH_ROW {
            size_t first = row * length + at;
            if (c->base) { // NOLINT(bugprone-branch-clone): it cannot see into the pragma
                SIMD for (size_t i = 0; i < width; i++) c->out[first + i] =
                    sum[row][i] * c->factor + c->base[first + i];
            } else {
                SIMD for (size_t i = 0; i < width; i++) c->out[first + i] = sum[row][i] * c->factor;
            }
        }
    }
    return at;
}

KERNEL_PART void combine(Combination c, size_t length) {
    size_t at = combine_blocks(&c, 0, length, WIDE, 1);
    at = combine_blocks(&c, at, length, NARROW, 1);
    combine_blocks(&c, at, length, 1, 1);
}

// Several rows at once share each load of x, and keep enough sums going to fill the processor.
KERNEL_PART void apply_to_lanes(const Matrix *matrix, double factor, const double *x,
                                const double *base, double *out, size_t lanes) {
    size_t p = matrix->size;
    for (size_t i = 0; i < p; i += i + ROWS <= p ? ROWS : 1) {
        Combination c = {p,
                         x,
                         matrix->columns + i,
                         lanes,
                         p,
                         factor,
                         base ? base + i * lanes : NULL,
                         out + i * lanes};
        if (i + ROWS <= p)
            combine_blocks(&c, 0, lanes, NARROW, ROWS);
        else
            combine(c, lanes);
    }
}

KERNEL static void apply_long(const Matrix *matrix, double factor, const double *x,
                              const double *base, double *out, size_t lanes) {
    size_t p = matrix->size;
    double scale = matrix->scale;
    if (!matrix->columns)
        combine((Combination){1, x, &scale, 0, 0, factor, base, out}, p * lanes);
    else if (lanes == 1)
        combine((Combination){p, matrix->columns, x, p, 1, factor, base, out}, p);
    else
        apply_to_lanes(matrix, factor, x, base, out, lanes);
}

KERNEL_PART void apply_short(const Matrix *matrix, double factor, const double *x,
                             const double *base, double *out, size_t p) {
    if (matrix->columns)
        combine_blocks(&(Combination){p, matrix->columns, x, p, 1, factor, base, out}, 0, p, p, 1);
    else
        combine_blocks(&(Combination){1, x, &matrix->scale, 0, 0, factor, base, out}, 0, p, p, 1);
}

// On a line or in a plane, entering the kernel would cost more than the arithmetic.
void matrix_apply(const Matrix *matrix, double factor, const double *x, const double *base,
                  double *out, size_t lanes) {
    size_t numbers = matrix->size * lanes;
    if (numbers == 1)
        apply_short(matrix, factor, x, base, out, 1);
    else if (numbers == 2)
        apply_short(matrix, factor, x, base, out, 2);
    else
        apply_long(matrix, factor, x, base, out, lanes);
}

KERNEL_PART double squared_gap(const double *x, const double *point, size_t j, size_t at) {
    double gap = x[at] - (point ? point[j] : 0);
    return gap * gap;
}

// Long vectors are summed in NARROW interleaved parts, which one lane can do side by side.
KERNEL_PART void sum_squares(const double *x, const double *point, size_t size, size_t lanes,
                             size_t width, size_t parts, double *restrict out) {
    double sums[NARROW * WIDE];
    size_t j = parts;
    for (size_t part = 0; part < parts; part++)
        for (size_t i = 0; i < width; i++)
            sums[part * width + i] = squared_gap(x, point, part, part * lanes + i);
    for (; j + parts <= size; j += parts)
        for (size_t part = 0; part < parts; part++)
            SIMD for (size_t i = 0; i < width; i++) sums[part * width + i] +=
                squared_gap(x, point, j + part, (j + part) * lanes + i);
    for (size_t part = 1; part < parts; part++)
        for (size_t i = 0; i < width; i++)
            sums[i] += sums[part * width + i];
    for (; j < size; j++)
        for (size_t i = 0; i < width; i++)
            sums[i] += squared_gap(x, point, j, j * lanes + i);
    for (size_t i = 0; i < width; i++)
        out[i] = sums[i];
}

KERNEL_PART void sum_lanes(const double *x, const double *point, size_t size, size_t lanes,
                           size_t parts, double *out) {
    size_t lane = 0;
    if (lanes == 1)
        sum_squares(x, point, size, 1, 1, parts, out);
    for (; lane + WIDE <= lanes; lane += WIDE)
        sum_squares(x + lane, point, size, lanes, WIDE, parts, out + lane);
    if (lane + NARROW <= lanes)
        sum_squares(x + lane, point, size, lanes, NARROW, parts, out + lane);
}

// Each branch gives the compiler constants to work with.
KERNEL static void sum_long(const double *x, const double *point, size_t size, size_t lanes,
                            double *out) {
    if (!size)
        memset(out, 0, lanes * sizeof *out);
    else if (size < LONG_VECTOR && point)
        sum_lanes(x, point, size, lanes, 1, out);
    else if (size < LONG_VECTOR)
        sum_lanes(x, NULL, size, lanes, 1, out);
    else if (point)
        sum_lanes(x, point, size, lanes, NARROW, out);
    else
        sum_lanes(x, NULL, size, lanes, NARROW, out);
}

void vector_distance_squared(const double *x, const double *point, size_t size, size_t lanes,
                             double *out) {
    if (size && size * lanes < NARROW)
        sum_squares(x, point, size, 1, 1, 1, out);
    else
        sum_long(x, point, size, lanes, out);
}

void vector_spread(const double *vector, size_t size, size_t lanes, double *out) {
    for (size_t j = 0; j < size; j++)
        for (size_t lane = 0; lane < lanes; lane++)
            out[j * lanes + lane] = vector[j];
}

// Four of the eight elements of two Quads. Given them one by one, gcc would load each alone.
#ifdef __clang__
#define PICK __builtin_shufflevector
#else
typedef int64_t Places __attribute__((vector_size(8 * QUAD)));
#define PICK(a, b, ...) __builtin_shuffle(a, b, (Places){__VA_ARGS__})
#endif

KERNEL void vector_gather(const double *table, const uint32_t *rows, size_t size, size_t lanes,
                          double *restrict out) {
    for (size_t j = 0; lanes == 1 && j < size; j++)
        out[j] = table[*rows * size + j];
    for (size_t lane = 0; lanes > 1 && lane < lanes; lane += QUAD) {
        const double *a = table + rows[lane] * size, *b = table + rows[lane + 1] * size;
        const double *c = table + rows[lane + 2] * size, *d = table + rows[lane + 3] * size;
        double *column = out + lane;
        size_t j = 0;
        for (; j + QUAD <= size; j += QUAD, column += QUAD * lanes) {
            Quad p = QUAD_AT(a + j), q = QUAD_AT(b + j), r = QUAD_AT(c + j), s = QUAD_AT(d + j);
            Quad front = PICK(p, r, 0, 1, 4, 5), next_front = PICK(q, s, 0, 1, 4, 5);
            Quad back = PICK(p, r, 2, 3, 6, 7), next_back = PICK(q, s, 2, 3, 6, 7);
            QUAD_AT(column) = PICK(front, next_front, 0, 4, 2, 6);
            QUAD_AT(column + lanes) = PICK(front, next_front, 1, 5, 3, 7);
            QUAD_AT(column + 2 * lanes) = PICK(back, next_back, 0, 4, 2, 6);
            QUAD_AT(column + 3 * lanes) = PICK(back, next_back, 1, 5, 3, 7);
        }
        for (; j < size; j++, column += lanes)
            QUAD_AT(column) = (Quad){a[j], b[j], c[j], d[j]};
    }
}

KERNEL void vector_add_multiple(double *restrict sum, double factor, const double *term,
                                size_t size) {
    for (size_t i = 0; i < size; i++)
        sum[i] += factor * term[i];
}
