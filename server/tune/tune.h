// The best values of some keys of a scenario, with their margins and a check by sample paths. It
// prints nothing and shares nothing, so any thread may call it.
#pragma once

#include "results/simulation.h"
#include "scenarios/source.h"
#include "tune/along.h"
#include "tune/tuner.h"

#define TUNE_FILE "tune.json"
#define TUNED_SCENARIO_FILE "scenario.json"
#define BEFORE_FOLDER "before"
#define AFTER_FOLDER "after"

typedef struct {
    const json_t *document; // a scenario that has not been read
    ScenarioSource source;  // its name, and any overrides that it has had
    const KeyRange *free, *robust;
    size_t free_count, robust_count;
    Objective objective;
    size_t paths; // for the check, of which a trial takes 1 in 32; 0 for the default
    size_t threads;
    const char *program; // for a problem that is one, or NULL
    const char *folder; // for the ensembles before and after, or NULL. With one, there are profiles

    const Cancel *cancel;                                     // or NULL
    void (*progress)(void *context, size_t done, size_t all); // optional; of trials
    void *context;
} TuneOptions;

// The objective along one key, with the others at their best. NaN where it has no value.
typedef struct {
    double *places, *values;
    size_t count;
} Profile;

typedef struct {
    const Scenario *given;
    const Key *keys; // the free ones, and then those of --robust
    size_t free_count, key_count;
    Objective objective;
    size_t trials, refused;
    bool is_interrupted;

    Setting best;   // at its worst case; it may be one that is ruled out
    Setting before; // the same, with the free keys as the scenario has them

    // These are set if there is a best, and the last three only if it was not interrupted.
    const double *chosen; // what `document` has for each key, or NaN where it is as it was given
    json_t *document;
    const Margin *margins;   // [free key]
    const Profile *profiles; // the same, or NULL
    const Simulation *check; // or NULL, for this reason:
    const char *no_check;
} Tuning;

static inline bool tuning_has_best(const Tuning *tuning) {
    return tuning->best.trial.standing <= STANDING_NO_VERDICT;
}

// The arena owns the result, which is the same for any number of threads. Finding nothing stable,
// and being cancelled, are results.
const Tuning *tune_run(Arena *arena, const TuneOptions *options, Failure *failure);
