#include "results/weights.h"

#include "results/csv.h"
#include "results/folder.h"

static void print_row(FILE *stream, const json_t *row) {
    for (size_t i = 0; i < json_array_size(row); i++) {
        const json_t *cell = json_array_get(row, i);
        if (json_is_string(cell))
            csv_print_text(stream, json_string_value(cell));
        else
            csv_print_number(stream, value_to_number(cell));
        fputc(i + 1 < json_array_size(row) ? ',' : '\n', stream);
    }
}

bool weights_write(const char *folder, const Problem *problem, const double *theta,
                   Failure *failure) {
    if (!problem->type->weights)
        return true;
    Arena arena = {0};
    Draft draft;
    bool ok = draft_open(&arena, folder, WEIGHTS_FILE, &draft, failure);
    json_t *row;
    for (size_t i = 0; ok && (row = problem->type->weights(problem, theta, i)); i++) {
        print_row(draft.stream, row);
        json_decref(row);
    }
    ok = ok && draft_publish(&draft, failure);
    arena_free(&arena);
    return ok;
}
