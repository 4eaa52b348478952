#include "predict/tables.h"
#include "report/distributions.h"
#include "report/kinds.h"
#include "results/csv.h"
#include "scenario/read.h"
#include "web/page.h"

#include <string.h>

enum { MAX_NUMBERS = 1 << 17 }; // more than any of predict's tables has

static json_t *read_columns(Arena *arena, const Reading *reading, const char *name,
                            Failure *failure) {
    CsvReader *csv = csv_reader_open(arena, reading->folder, name, failure);
    if (!csv)
        return NULL;
    double *rows = arena_doubles(arena, MAX_NUMBERS);
    size_t count = 0;
    while (csv_reader_next(csv, failure) && (count + 1) * csv->width <= MAX_NUMBERS)
        memcpy(rows + count++ * csv->width, csv->cells, csv->width * sizeof *rows);
    if (failure->status != STATUS_DONE)
        return NULL;
    return page_columns((const char *const *)csv->names, csv->width, rows, count,
                        reading_brief_rows(reading));
}

json_t *result_read_prediction(const Reading *reading, Failure *failure) {
    static const struct {
        const char *key, *file;
    } TABLES[] = {{"growth", GROWTH_FILE}, {"roots", ROOTS_FILE}, {"trajectory", TRAJECTORY_FILE}};
    json_t *stored = result_load(reading, PREDICT_FILE, failure);
    if (!stored)
        return NULL;
    json_t *command = json_pack("[ssO?]", "predict", "--up-to", json_object_get(stored, "up_to"));
    json_t *result = result_new(reading, "prediction", stored, PREDICT_FILE, command);
    json_t *theory = json_object_get(result, "theory"), *notes = json_object();
    Arena scratch = {0};
    Scenario scenario;
    json_t *document = value_owned(&scratch, json_deep_copy(json_object_get(stored, "scenario")));
    if (scenario_read_stored(&scratch, document, PREDICT_FILE, &scenario, &(Failure){0}))
        json_object_set_new(result, "distributions", distributions_json(&scenario));
    arena_free(&scratch);
    json_object_del(stored, "scenario");
    json_object_set(result, "summary", stored);
    json_object_set(theory, "prediction", stored);
    json_object_set_new(theory, "notes", notes);
    for (size_t i = 0; i < (reading_brief_rows(reading) ? 1 : COUNT_OF(TABLES)); i++) {
        json_t *columns = read_columns(&scratch, reading, TABLES[i].file, failure);
        arena_free(&scratch);
        if (!columns)
            return NULL;
        json_object_set_new(theory, TABLES[i].key, columns);
        json_object_set(notes, TABLES[i].key,
                        json_object_get(json_object_get(stored, "file_notes"), TABLES[i].file));
    }
    return result;
}
