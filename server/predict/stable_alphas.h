// The constant step sizes at which the loop is stable.
#pragma once

#include "predict/fixed_loop.h"

const AlphaLimits *stable_alphas_find(Arena *arena, const FixedLoop *fixed);
