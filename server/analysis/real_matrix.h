// Real square matrices on LAPACK, column by column.
#pragma once

#include "model/matrix.h"

// product (rows x columns) = left (rows x inner) * right (inner x columns)
void dense_multiply(int rows, int inner, int columns, const double *left, const double *right,
                    double *product);

// The same with left' in place of left, which is then inner x rows. The arena owns the product.
double *dense_transposed_product(Arena *arena, int rows, int inner, int columns, const double *left,
                                 const double *right);

// sum (rows x rows) += left * middle * left', for left of rows x inner. `work` is as large as left.
void dense_add_congruent(int rows, int inner, const double *left, const double *middle,
                         double *work, double *sum);

// base + factor * left * right, which is a plain number if all three are.
Matrix dense_add_matrix_product(Arena *arena, const Matrix *base, double factor, const Matrix *left,
                                const Matrix *right);

// In place. False if it is singular.
bool dense_invert(int size, double *matrix);

// These read the lower triangle of a symmetric matrix, and overwrite it. The eigenvalues rise.
bool dense_is_positive(int size, double *matrix);
bool dense_symmetric_eigenvalues(int size, double *matrix, double *values);

// An orthogonal matrix whose first columns span the null space, and how many those are. A direction
// counts only if the balanced matrix has an eigenvalue for it under `tolerance` of its norm, and
// the matrix with its rows scaled alike has such a singular value. Units can fool either test
// alone.
int dense_null_space(int size, const double *matrix, double tolerance, double *basis);
