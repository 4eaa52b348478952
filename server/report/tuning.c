#include "report/kinds.h"
#include "tune/tune.h"

// An ensemble that is missing is only left out of the figure.
static json_t *read_error(const Reading *reading, const char *name) {
    Arena scratch = {0};
    Reading part = *reading;
    part.folder = arena_print(&scratch, "%s/%s", reading->folder, name);
    json_t *moments = value_owned(&scratch, result_read_moments(&scratch, &part, 1, &(Failure){0}));
    json_t *error = json_incref(json_object_get(moments, "error"));
    arena_free(&scratch);
    return error;
}

json_t *result_read_tuning(const Reading *reading, Failure *failure) {
    const json_t *stored = result_load(reading, TUNE_FILE, failure);
    if (!stored)
        return NULL;
    json_t *found = json_object_get(stored, "result");
    json_t *tuning = json_pack(
        "{sO sO sO so* so*}", "result", json_object_get(found, "free") ? found : NULL, "profiles",
        json_object_get(stored, "profiles"), "command", json_object_get(stored, "command"),
        "before", read_error(reading, BEFORE_FOLDER), "after", read_error(reading, AFTER_FOLDER));
    if (!tuning) {
        refuse(failure,
               "%s/" TUNE_FILE ": is not as lagloop wrote it: restore it, or compute it again",
               reading->folder);
        return NULL;
    }
    json_t *result = result_new(reading, "tuning", stored, TUNE_FILE, json_array());
    json_object_set_new(result, "tuning", tuning);
    return result;
}
