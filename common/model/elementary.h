// exp and tanh of each of `count` numbers, in place. libm's do not vectorise, and their last bit
// differs between machines.
#pragma once

#include <stddef.h>

// Good to 2 units in the last place. Arguments past 700 either way count as 700.
void elementary_exp(double *x, size_t count);

// Good to 3e-16, absolutely.
void elementary_tanh(double *x, size_t count);
