#include "report/kinds.h"

#include "results/recording.h"
#include "scenario/file.h"

enum { LARGEST_STORED = 1 << 30, LONGEST_SCENARIO_SHOWN = 20000 };

static int count_bytes(const char *text, size_t size, void *total) {
    (void)text;
    return (*(size_t *)total += size) > LONGEST_SCENARIO_SHOWN;
}

json_t *result_new(const Reading *reading, const char *kind, const json_t *stored,
                   const char *source, json_t *command) {
    json_t *scenario = json_object_get(stored, "scenario");
    bool is_short = json_dump_callback(scenario, count_bytes, &(size_t){0}, JSON_COMPACT) == 0;
    json_t *start = json_pack(
        "{sO* sO* sO* ss so sO* sO*}", "name", json_object_get(stored, "name"), "bounds",
        json_object_get(stored, "bounds"), "scenario", is_short ? scenario : NULL, "source", source,
        "command", command, "program", json_object_get(stored, "program"), "evaluate",
        json_object_get(stored, "evaluate"));
    return value_owned(reading->arena,
                       json_pack("{ss so so s{}}", "kind", kind, "folder",
                                 value_text(reading->folder), "start", start, "theory"));
}

bool result_scenario(Arena *arena, const json_t *stored, const char *path, Scenario *scenario,
                     Failure *failure) {
    return recording_scenario(arena, stored, path, true, scenario, &(Failure){0}) ||
           recording_scenario(arena, stored, path, false, scenario, failure);
}

json_t *result_load(const Reading *reading, const char *name, Failure *failure) {
    const char *path = arena_print(reading->arena, "%s/%s", reading->folder, name);
    File file;
    if (!file_read(reading->arena, path, LARGEST_STORED, &file, failure))
        return NULL;
    char *text = file_text(file, failure);
    json_t *stored = text ? value_owned(reading->arena, json_loads(text, 0, NULL)) : NULL;
    if (!json_is_object(json_object_get(stored, "scenario")))
        refuse(failure, "%s: is not as lagloop wrote it: restore it, or compute it again", path);
    else if (json_integer_value(json_object_get(stored, "format")) > TELEMETRY_FORMAT)
        refuse(failure, "%s: has a format that this lagloop does not read: install a newer one",
               path);
    else
        return stored;
    return NULL;
}
