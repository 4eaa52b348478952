// Linear TD(0) on a finite chain, whose reply depends only on theta and on the move just made.
#pragma once

#include "model/reply_noise.h"
#include "td/approximator.h"

// Lists the moves that can occur, with the reply on each near theta.
ReplyNoise moves_noise(Arena *arena, const Approximator *approximator, double discount,
                       const double *theta);
