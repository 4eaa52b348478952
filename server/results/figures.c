#include "results/figures.h"

#include "results/record.h"

#include <math.h>

static void put_reason(json_t *result, const char *key, const char *reason) {
    if (!json_object_get(result, "reasons"))
        json_object_set_new(result, "reasons", json_object());
    json_object_set_new(json_object_get(result, "reasons"), key, json_string(reason));
}

void figures_put(json_t *result, const char *key, double number, const char *reason) {
    json_object_set_new(result, key, value_number(number));
    if (!isfinite(number))
        put_reason(result, key, reason ? reason : "it is too large for a double");
}

void figures_put_verdict(json_t *result, Verdict verdict) {
    bool is_known = verdict.stability != STABILITY_UNKNOWN;
    json_object_set_new(result, "stable",
                        is_known ? json_boolean(verdict.stability == STABILITY_STABLE)
                                 : json_null());
    figures_put(result, "growth", verdict.growth, verdict.reason);
    if (!is_known)
        put_reason(result, "stable", verdict.reason);
}

void figures_put_theta(json_t *result, const double *theta, size_t dimension) {
    if (dimension <= LARGEST_LOGGED_THETA)
        json_object_set_new(result, "theta", value_vector(theta, dimension));
}

json_t *figures_of_delays(const Histogram *delays) {
    if (!delays->count)
        return json_null();
    return json_pack("{sI sI so sI}", "min", (json_int_t)delays->min, "median",
                     (json_int_t)histogram_quantile(delays, 0.5), "mean",
                     value_number(delays->sum / (double)delays->count), "max",
                     (json_int_t)delays->max);
}

json_t *figures_of_times(const Histogram *times) {
    if (!times->count)
        return json_null();
    return json_pack("{so so so}", "median", value_number(histogram_quantile(times, 0.5) / 1e9),
                     "p99", value_number(histogram_quantile(times, 0.99) / 1e9), "max",
                     value_number(seconds_from(times->max)));
}
