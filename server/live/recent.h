// The verdict on a run's recent steps. A run's own growth meter covers the second half of all its
// steps; this one starts afresh when the latency changes, and whenever it has seen enough.
#pragma once

#include "equilibria/equilibria.h"
#include "results/record.h"
#include "stability/growth.h"

typedef struct {
    Scenario scenario; // with its delay bounds
    const Equilibria *equilibria;
    const Root *root; // nearest to theta when the meter began; NULL before that
    Arena arena;      // the meter's
    Growth growth;
    StepRecord last;
    int64_t restart_at;
    unsigned unheard; // a bit for each evaluator whose delay the meter has yet to see
    bool has_verdict;
    Verdict verdict; // kept until the next meter has one
} Recent;

Recent recent_open(const Scenario *scenario, const Equilibria *equilibria);

void recent_step(Recent *recent, const StepRecord *record);

// Forgets the verdict, and the steps up to the last reply that is now on its way.
void recent_forget(Recent *recent);

// False while there are too few steps to go by.
bool recent_verdict(Recent *recent, Verdict *verdict);

void recent_close(Recent *recent);
