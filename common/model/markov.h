// Finite Markov chains: reading one, drawing from its rows, and its stationary law.
// Transitions are [from][to].
#pragma once

#include "json/field.h"

// Reads a matrix whose rows add up to 1, and makes them do so exactly. NULL if it is refused.
double *markov_read(Field field, size_t states);

// Marks the states that the chain never leaves once it is among them. It returns `states` if there
// is one such class, and so one stationary law; otherwise a state that never leads to those marked.
size_t markov_find_recurrent(const double *transitions, size_t states, bool *is_recurrent);

// The stationary law of a chain in which every state leads to every other. Each chance is above 0.
double *markov_stationary(Arena *arena, const double *transitions, size_t states);

// Walker's alias method: a draw picks a cell at random, and gives the cell's own state with the
// chance `keep`, or else `other`.
typedef struct {
    double keep;
    uint32_t other;
} AliasCell;

// A row of cells for each row of chances.
const AliasCell *alias_build(Arena *arena, const double *chances, size_t rows, size_t states);

// One uniform number picks the cell with its whole part, and the side with its fraction.
static inline uint32_t alias_draw(const AliasCell *row, size_t states, double uniform) {
    double place = uniform * (double)states;
    uint32_t own = (uint32_t)(int32_t)place;
    AliasCell cell = row[own];
    return cell.other ^ ((cell.other ^ own) & -(uint32_t)(place - own < cell.keep));
}
