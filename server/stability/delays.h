// The delays that a verdict is about: for each evaluator a law, or picks that repeat.
#pragma once

#include "analysis/effort.h"
#include "loop/delay_law.h"
#include "loop/pick.h"

// The pick of step n, and of each step up to the next change.
typedef struct {
    int64_t n;
    Pick pick; // whose list lasts as long as the log
} PickChange;

typedef struct {
    const PickChange *changes; // the first is not after step `from`
    size_t count;
} PickSeries;

typedef struct {
    Scenario scenario;
    const DelayLaw *laws;
    const double *shares; // as from delay_shares, or NULL if they are unknown

    // What occurred in the steps from `from` on, in place of a law. A group has it for every copy,
    // or for none.
    const PickSeries *series;
    int64_t from, period;

    // Second moments may take copies to draw their delays afresh at each step, and their noise to
    // be alike. What that leaves out vanishes as the copies grow many.
    bool has_large_fleets;

    double clock_cost;  // as from timeline_clock_cost
    const char *reason; // why nothing can be said of them, or NULL
} Delays;

// What the scenario gives on an instant link. Its delays must have their bounds.
Delays delays_of_scenario(Arena *arena, const Scenario *scenario);

// Each group's held at delays[its first copy].
Delays delays_held(Arena *arena, const Scenario *scenario, const int64_t *delays);

// With what occurred from step `from` up to `to`, for each evaluator whose delay follows the clock.
Delays delays_occurred(Arena *arena, const Scenario *scenario, const PickSeries *series,
                       int64_t from, int64_t to);

// The same delays with a period of each trace written out. False if that is past the effort.
bool delays_play_traces(Arena *arena, Delays *delays, Effort *effort);

// Leaves only the last so many steps of what occurred.
void delays_keep_last(Arena *arena, Delays *delays, int64_t steps);

// The pick of step n in a series that repeats. `place` starts at 0, and n must rise one by one.
Pick delays_repeat(const Delays *delays, size_t evaluator, int64_t n, size_t *place);

bool delays_are_fixed(const Delays *delays);

// Whether paths differ in more than where a lone evaluator's trace starts: for one, and for any.
bool delays_is_random(const Delays *delays, size_t evaluator);
bool delays_are_random(const Delays *delays);

// Whether each is a finite chain, or independent draws.
bool delays_have_states(const Delays *delays);

// After how many steps all that is not random repeats; 0 if nothing does.
int64_t delays_period(const Delays *delays);

// The longest that an evaluator's can be, and that any can be.
int64_t delays_longest(const Delays *delays, size_t evaluator);
int64_t delays_reach(const Delays *delays);

// Adds step n to a list that grows. It keeps copies of the picks' lists.
typedef struct {
    PickChange *changes;
    size_t count, capacity;
} PickLog;

void pick_log_add(PickLog *log, int64_t n, Pick pick);

// Forgets its first `count` changes.
void pick_log_drop(PickLog *log, size_t count);

void pick_log_free(void *log);
