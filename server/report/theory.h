// What theory adds to a page: `Theory` in web/page/types.d.ts. Each function returns a new object.
#pragma once

#include "equilibria/equilibria.h"

// Limits on the work for each figure: for the page that every run writes, and for one asked for.
#define THEORY_QUICK 3e7
#define THEORY_THOROUGH 1e9

typedef struct {
    double effort;
    const json_t *summary;        // of a run or an ensemble, for its delays and equilibrium
    const Equilibria *equilibria; // if its roots are known already
    int64_t steps;                // how far to solve the DDE: 0 for not at all
    bool is_one_path; // so the DDE starts from that path's history, and not from the mean
    bool has_locus;
    size_t brief_rows;  // see reading_brief_rows
    const char *varied; // the evaluator whose delay is searched; NULL for the last
} TheoryOptions;

json_t *theory_json(const Scenario *scenario, TheoryOptions options);

// For when it can say nothing.
json_t *theory_silent(const char *reason);
