// Every stable interval of the varied delay, by τ-decomposition. A root can be on the imaginary
// axis only at a few frequencies that do not depend on that delay; each is reached at evenly
// spaced delays, and always crossed the same way. So the cost does not grow with the delay.
#pragma once

#include "analysis/equation.h"

// Roots are at ±iω when the delay is first_delay + k · 2π/ω, for k = 0, 1, …
typedef struct {
    double omega, first_delay;
    int change; // in the number of unstable roots, as the delay grows: 2, −2, or 0 for a touch
    bool is_single; // only k = 0 counts
} Crossing;

// In steps. The iteration's hold whole delays with both ends; the DDE's are open, except at 0.
typedef struct {
    double from, to; // `to` is infinite if no longer delay is unstable
    bool holds_start;
} Window;

typedef struct {
    Crossing *crossings;
    int crossing_count;
    Window *windows;
    int count;
    bool complete; // no stable delay lies beyond `searched`, unless the last window does
    double searched;
    bool accurate; // root counts at delays inside and between the windows agree with them
} Windows;

// Looks as far as `up_to`, which may be infinite. A window that starts by then is given whole.
// The equation's family is left aside: see window_scan.h.
Windows windows_find(Arena *arena, const Equation *equation, double up_to, Effort *effort);

// The whole delays in one of the DDE's windows; from > to if there are none.
Window windows_whole_delays(Window window);

// The delay of the k-th passage at this crossing's frequency.
double crossing_delay(const Crossing *crossing, double k);

// Of the iteration's stable delays from `least` on, one with the least growth, or −1 if none is
// stable. Long windows are sampled and then narrowed. If every delay is stable, it is `least`.
int64_t windows_best_delay(const Equation *equation, const Windows *windows, int64_t least,
                           Effort *effort);
