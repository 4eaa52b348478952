#include "predict/stable_delays.h"

#include "analysis/windows.h"
#include "results/metrics.h"

enum { MAX_CROSSINGS = 1000, SHORTEST_VIEW = 20 };
static const char INACCURATE[] = "inaccurate: root counts could not confirm the windows";

static Windows find_windows(Arena *arena, const DelaySearch *search, bool discrete) {
    if (search->linearisation->loop.alpha_power > 0) {
        Windows windows = {.windows = arena_new(arena, Window, 1),
                           .count = search->limit == SIDE_STABLE,
                           .complete = true,
                           .accurate = true};
        windows.windows[0] = (Window){0, INFINITY, true};
        return windows;
    }
    Equation equation = search->linearisation->equation;
    equation.discrete = discrete;
    return windows_find(arena, &equation, search->up_to < 0 ? LONGEST_DELAY : (double)search->up_to,
                        &(Effort){search->effort});
}

static double last_edge(const Windows *windows) {
    if (!windows->accurate || !windows->count)
        return 0;
    Window last = windows->windows[windows->count - 1];
    return isfinite(last.to) ? last.to : last.from;
}

static double known_as_far_as(const Windows *windows) {
    return windows->complete || !windows->accurate ? INFINITY : floor(windows->searched);
}

// Past the last window and the scenario's own delay, at a round number.
static double choose_horizon(const DelaySearch *search, const Windows *exact, const Windows *dde) {
    const Equation *equation = &search->linearisation->equation;
    double farthest =
        fmax(fmax(last_edge(exact), last_edge(dde)), equation_delay(equation, equation->varied));
    farthest = fmax(SHORTEST_VIEW, 1.02 * farthest + 1);
    double unit = pow(10, floor(log10(farthest))) / 2;
    double wanted = search->up_to < 0 ? fmin(LONGEST_DELAY, ceil(farthest / unit) * unit)
                                      : (double)search->up_to;
    return fmin(wanted, fmin(known_as_far_as(exact), known_as_far_as(dde)));
}

// Cuts the windows off at the horizon.
static void clip(Windows *windows, double horizon) {
    for (; windows->count && windows->windows[windows->count - 1].from > horizon; windows->count--)
        windows->complete = false;
    if (windows->count && windows->windows[windows->count - 1].to > horizon)
        windows->windows[windows->count - 1].to = horizon;
}

static const char *describe_beyond(const Windows *windows, double horizon) {
    if (!windows->accurate || !windows->complete)
        return "unknown";
    Window last = windows->count ? windows->windows[windows->count - 1] : (Window){0};
    if (last.to <= horizon)
        return "unstable";
    return isinf(last.to) && last.from <= horizon ? "stable" : "unknown";
}

static void append_delays(json_t *list, double from, double to) {
    if (from <= to)
        json_array_append_new(list, json_pack("[II]", (json_int_t)from, (json_int_t)to));
}

static void append_pair(json_t *list, double from, double to) {
    json_array_append_new(list, value_vector((double[]){from, to}, 2));
}

// The whole delays that are in a window of `these` and in none of `those`.
static json_t *difference(const Windows *these, const Windows *those) {
    json_t *list = json_array();
    for (int i = 0; i < these->count; i++) {
        Window rest = these->windows[i];
        for (int j = 0; j < those->count && those->windows[j].from <= rest.to; j++) {
            append_delays(list, rest.from, those->windows[j].from - 1);
            rest.from = fmax(rest.from, those->windows[j].to + 1);
        }
        append_delays(list, rest.from, rest.to);
    }
    return list;
}

static void put_disagreements(Arena *arena, json_t *object, const Windows *exact,
                              const Windows *dde, double horizon) {
    Windows whole = {.windows = arena_new(arena, Window, dde->count)};
    for (int i = 0; i < dde->count; i++) {
        Window window = windows_whole_delays(dde->windows[i]);
        if (window.from <= window.to)
            whole.windows[whole.count++] = window;
    }
    clip(&whole, horizon);
    json_object_set_new(object, "wrongly_stable", difference(&whole, exact));
    json_object_set_new(object, "wrongly_unstable", difference(exact, &whole));
}

static void put_stable_delays(json_t *result, const Windows *exact, Nanoseconds tick) {
    json_t *delays = json_array(), *round_trips = json_array();
    double milliseconds = (double)tick / MILLISECOND;
    for (int i = 0; i < exact->count; i++) {
        Window window = exact->windows[i];
        append_delays(delays, window.from, window.to);
        append_pair(round_trips, window.from * milliseconds, (window.to + 1) * milliseconds);
    }
    json_object_set_new(result, "stable_delays", delays);
    if (tick)
        json_object_set(result, "stable_round_trips_ms", round_trips);
    json_decref(round_trips);
}

static json_t *list_windows(const Windows *dde, double unit) {
    json_t *list = json_array();
    for (int i = 0; i < dde->count; i++)
        append_pair(list, dde->windows[i].from * unit, dde->windows[i].to * unit);
    return list;
}

// Merges each frequency's passages in order of delay.
static void put_crossings(Arena *arena, json_t *object, const Windows *dde, double alpha,
                          double horizon) {
    json_t *list = json_array();
    double *taken = arena_doubles(arena, dde->crossing_count);
    while (dde->crossing_count) {
        int next = 0;
        for (int i = 1; i < dde->crossing_count; i++)
            if (crossing_delay(&dde->crossings[i], taken[i]) <
                crossing_delay(&dde->crossings[next], taken[next]))
                next = i;
        const Crossing *crossing = &dde->crossings[next];
        double delay = crossing_delay(crossing, taken[next]++);
        if (delay > horizon)
            break;
        if (json_array_size(list) == MAX_CROSSINGS) {
            json_object_set_new(object, "crossings_omitted_from", value_number(alpha * delay));
            break;
        }
        json_array_append_new(list, json_pack("{so so si}", "tau", value_number(alpha * delay),
                                              "omega", value_number(crossing->omega / alpha),
                                              "direction", crossing->change / 2));
    }
    json_object_set_new(object, "crossings", list);
}

static void put_dde(Arena *arena, const DelaySearch *search, json_t *object, Windows *dde,
                    double horizon) {
    const Linearisation *linearisation = search->linearisation;
    if (!dde->accurate || linearisation->loop.alpha_power > 0) {
        const char *reason = dde->accurate ? "tau tends to 0 as alpha decreases" : INACCURATE;
        metrics_put(object, "windows", NAN, reason);
        metrics_put(object, "crossings", NAN, reason);
        return;
    }
    clip(dde, horizon);
    Nanoseconds tick = linearisation->scenario->tick;
    json_object_set_new(object, "windows", list_windows(dde, linearisation->loop.alpha));
    if (tick)
        json_object_set_new(object, "windows_ms", list_windows(dde, (double)tick / MILLISECOND));
    put_crossings(arena, object, dde, linearisation->loop.alpha, horizon);
}

void stable_delays_put(Arena *arena, const DelaySearch *search, json_t *result, json_t *object) {
    Windows exact = find_windows(arena, search, true), dde = find_windows(arena, search, false);
    double horizon = choose_horizon(search, &exact, &dde);
    const char *role =
        search->linearisation->plans[search->linearisation->equation.varied]->model.role;
    json_object_set_new(result, "varied", json_string(role));
    json_object_set_new(result, "up_to", json_integer((json_int_t)horizon));
    json_object_set_new(result, "beyond", json_string(describe_beyond(&exact, horizon)));
    clip(&exact, horizon);
    if (exact.accurate)
        put_stable_delays(result, &exact, search->linearisation->scenario->tick);
    else
        metrics_put(result, "stable_delays", NAN, INACCURATE);
    if (exact.accurate && dde.accurate)
        put_disagreements(arena, object, &exact, &dde, horizon);
    put_dde(arena, search, object, &dde, horizon);
}
