#include "report/distributions.h"
#include "report/kinds.h"
#include "report/theory.h"
#include "results/folder.h"
#include "results/recording.h"

// With no scenario, `no_scenario` says why.
static json_t *result_of(const Reading *reading, json_t *digest, const Scenario *scenario,
                         const Equilibria *equilibria, const char *no_scenario) {
    json_t *steps = value_owned(reading->arena, digest);
    json_t *start = json_object_get(steps, "start"), *end = json_object_get(steps, "end");
    bool is_netem = json_is_true(json_object_get(start, "netem"));
    json_t *result = result_new(reading, "run", start, TELEMETRY_FILE,
                                json_pack("[ss*]", "run", is_netem ? "--netem" : NULL));
    TheoryOptions options = {.effort = reading->effort,
                             .summary = end,
                             .equilibria = equilibria,
                             .steps = json_integer_value(json_object_get(steps, "n")),
                             .is_one_path = true,
                             .has_locus = reading->effort > THEORY_QUICK,
                             .brief_rows = reading_brief_rows(reading)};
    json_object_set_new(result, "theory",
                        scenario ? theory_json(scenario, options) : theory_silent(no_scenario));
    if (scenario)
        json_object_set_new(result, "distributions", distributions_json(scenario));
    json_object_set(result, "summary", end);
    json_object_del(steps, "start");
    json_object_set(result, "digest", steps);
    return result;
}

json_t *result_of_run(const Reading *reading, json_t *digest, const Scenario *scenario,
                      const Equilibria *equilibria) {
    return result_of(reading, digest, scenario, equilibria, NULL);
}

// The measurements are worth a page even if the files that the scenario names have gone.
json_t *result_read_run(const Reading *reading, Failure *failure) {
    Arena scratch = {0};
    json_t *result = NULL;
    Recording *recording = recording_open(&scratch, reading->folder, failure);
    Digest *digest = recording
                         ? digest_open(&scratch, (DigestShape){reading->buckets, SHOWN_COMPONENTS,
                                                               recording->roster, true})
                         : NULL;
    if (digest && recording_pour(recording, digest_sink(digest), failure)) {
        Scenario scenario;
        Failure why;
        bool is_read =
            result_scenario(&scratch, recording->start, recording->path, &scenario, &why);
        result =
            result_of(reading, digest_json(digest), is_read ? &scenario : NULL, NULL, why.message);
    }
    arena_free(&scratch);
    return result;
}
