// A path's stream is cut into groups of 32 numbers. Number 8j + b of group g comes from word j of
// the Philox4x32-10 block with key `seed` and counter (8g + b in two words, path,
// evaluator * 65536 + purpose). That order fills vectors both across paths and along one path.
//
// Normals come in pairs from words (0, 1) and (2, 3), by Box and Muller's method: 40 bits for the
// radius, which reaches 7.5 deviations, and 24 for the angle.
#pragma once

#include "model/random.h"

enum { SAMPLER_GROUP = 32 };

// Writes out[group][number][lane].
typedef void Sampler(const RandomStream *stream, int64_t first_group, size_t groups, double *out);

// The same bits from each. The last two exist on x86-64 only.
Sampler sampler_baseline, sampler_avx2, sampler_avx512f;
