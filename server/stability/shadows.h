// One path's growth meters: one at each root, since only the end shows which root it went to.
#pragma once

#include "equilibria/equilibria.h"
#include "stability/growth.h"

typedef struct {
    const Equilibria *equilibria;
    size_t dimension;
    Growth *at_root;
} Shadows;

size_t shadows_count(const Equilibria *equilibria);
double shadows_bytes(const Scenario *scenario, const Equilibria *equilibria);

Shadows shadows_open(Arena *arena, const Scenario *scenario, const Equilibria *equilibria,
                     uint32_t path);
void shadows_step(Shadows *shadows, const Pick *picks);

// Why there is no meter at the root nearest to the path's last theta, or NULL.
const char *shadows_reason(const Shadows *shadows, const double *theta);

// At that root, which must have one.
Slope shadows_slope(Shadows *shadows, const double *theta);

// The same as a verdict, which is unknown if there is no root.
Verdict shadows_verdict(Shadows *shadows, const double *theta);

void shadows_archive(Shadows *shadows, int64_t n, Archive *archive);
