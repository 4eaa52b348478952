// What one copy's replies weigh in a step, on average, at each delay. It is exact where the delay's
// law has states, and for a trace. Otherwise the schedule is played, on random numbers of its own.
#pragma once

#include "loop/delay_law.h"

typedef struct {
    size_t count;
    const int64_t *delays;
    const double *weights; // the mean number of uses, times the evaluator's weight
} DelayProfile;

double delay_profile_total(const DelayProfile *profile);

// Weight k of a long run's profile, at step n itself: only requests that go out have replies.
static inline double delay_profile_at(const DelayProfile *profile, size_t k, const DelayRule *rule,
                                      int64_t n) {
    int64_t request = n - profile->delays[k];
    bool goes_out = request >= delay_first_request(rule) && delay_sends(rule, request);
    return goes_out ? (double)delay_stride(rule) * profile->weights[k] : 0;
}

// One for each group, in the long run. Each `draw` has other random numbers.
const DelayProfile *delay_profiles(Arena *arena, const Scenario *scenario, uint32_t draw);

// [step][group], for each of the first steps.
const DelayProfile *delay_profiles_opening(Arena *arena, const Scenario *scenario, size_t steps,
                                           uint32_t draw);

// About how many nanoseconds the two take.
double delay_profiles_cost(const Scenario *scenario, const DelayLaw *laws, size_t opening_steps);

// For each evaluator, the mean of all the weight that a step gives its replies. A delay that lacks
// bounds is taken as on an instant link, and "auto" at its least.
const double *delay_shares(Arena *arena, const Scenario *scenario);
