// Format 1 was one list of arrays, in which a name came again for each evaluator. All that is known
// of it is here, so that the modules that wrote it are free to change.
#include "results/checkpoint_message.h"

#include <string.h>

typedef enum { OF_RUN, OF_EVALUATOR, OF_HISTOGRAM } Ownership;

typedef struct {
    const char *array;
    Ownership ownership;
    const char *section;
    bool is_diagnostic;
} Home;

static const Home HOMES[] = {
    {"n", OF_RUN, "loop", false},
    {"schedule.due", OF_RUN, "loop", false},
    {"schedule.stepped", OF_RUN, "loop", false},
    {"iterate.theta", OF_RUN, "loop", false},
    {"meter.bound", OF_RUN, "errors", false},
    {"meter.diverged", OF_RUN, "errors", false},
    {"meter.window_sum", OF_RUN, "errors", false},
    {"meter.window_max", OF_RUN, "errors", false},
    {"feed.unanswered", OF_EVALUATOR, "state", false},
    {"feed.unseen", OF_EVALUATOR, "state", false},
    {"feed.arrivals", OF_EVALUATOR, "state", false},
    {"iterate.replies", OF_EVALUATOR, "state", false},
    {"ledger.trips", OF_EVALUATOR, "state", false},
    {"ledger.latency", OF_EVALUATOR, "state", false},
    {"ledger.snapshot_size", OF_EVALUATOR, "state", false},
    {"ledger.snapshot", OF_EVALUATOR, "state", false},
    {"injector.quantile", OF_EVALUATOR, "state", false},
    {"ledger.losses", OF_EVALUATOR, "losses", true},
    {"ledger.waits", OF_EVALUATOR, "waits", true},
    {"histogram.count", OF_HISTOGRAM, NULL, true},
    {"histogram.min", OF_HISTOGRAM, NULL, true},
    {"histogram.max", OF_HISTOGRAM, NULL, true},
    {"histogram.sum", OF_HISTOGRAM, NULL, true},
    {"histogram.buckets", OF_HISTOGRAM, NULL, true},
};

// Each evaluator's, after the run's one of lateness.
static const char *const HISTOGRAMS[] = {"delay", "rtt", "network", "compute", "injected"};

typedef struct {
    Arena *arena;
    Lagloop__Checkpoint *message;
    const Scenario *scenario;
    size_t met[COUNT_OF(HOMES)];
} Migration;

static Lagloop__Section *section_for(Migration *migration, const char *owner, const char *name,
                                     bool is_diagnostic) {
    Lagloop__Section *section =
        checkpoint_find_section(migration->message, owner, name, &(size_t){0});
    return section ? section
                   : checkpoint_add_section(migration->arena, migration->message, owner, name,
                                            is_diagnostic);
}

// NULL for a name that format 1 lacks, or that has come too often.
static Lagloop__Section *home_of(Migration *migration, const char *name) {
    size_t row = 0;
    while (row < COUNT_OF(HOMES) && strcmp(HOMES[row].array, name) != 0)
        row++;
    if (row == COUNT_OF(HOMES))
        return NULL;
    Home home = HOMES[row];
    size_t turn = migration->met[row]++;
    if (home.ownership == OF_RUN)
        return section_for(migration, "", home.section, home.is_diagnostic);
    if (home.ownership == OF_HISTOGRAM && turn == 0)
        return section_for(migration, "", "lateness", true);
    if (home.ownership == OF_HISTOGRAM) {
        home.section = HISTOGRAMS[(turn - 1) % COUNT_OF(HISTOGRAMS)];
        turn = (turn - 1) / COUNT_OF(HISTOGRAMS);
    }
    if (turn >= migration->scenario->evaluator_count)
        return NULL;
    return section_for(migration, migration->scenario->evaluators[turn].model.name, home.section,
                       home.is_diagnostic);
}

static void *column_of(Arena *arena, const void *table, size_t rows, size_t columns,
                       size_t column) {
    enum { WIDTH = sizeof(int64_t) }; // as is a double's
    char *values = arena_allocate(arena, rows, WIDTH);
    for (size_t row = 0; row < rows; row++)
        memcpy(values + row * WIDTH, (const char *)table + (row * columns + column) * WIDTH, WIDTH);
    return values;
}

static void split(Arena *arena, Lagloop__Section *section, const Lagloop__Array *structs,
                  const char *const fields[]) {
    size_t columns = 1;
    while (fields[columns])
        columns++;
    for (size_t i = 0; i < columns; i++) {
        Lagloop__Array *array = checkpoint_add_array(arena, section, fields[i]);
        array->n_reals = structs->n_reals / columns;
        array->n_integers = structs->n_integers / columns;
        array->reals = column_of(arena, structs->reals, array->n_reals, columns, i);
        array->integers = column_of(arena, structs->integers, array->n_integers, columns, i);
    }
}

static void move(Arena *arena, Lagloop__Section *section, const Lagloop__Array *array) {
    if (strcmp(array->name, "ledger.trips") == 0)
        split(arena, section, array,
              NAMES("trips.sent", "trips.rtt", "trips.compute", "trips.injected"));
    else
        *checkpoint_add_array(arena, section, array->name) = *array;
}

// A growth meter for each root came before the first histogram, and began with "growth.n".
// Only their count is of any use.
bool checkpoint_migrate(Arena *arena, Lagloop__Checkpoint *message, const Scenario *scenario) {
    Migration migration = {.arena = arena, .message = message, .scenario = scenario};
    int64_t *meters = arena_new(arena, int64_t, 1);
    bool is_in_meter = false;
    message->n_sections = 0;
    for (size_t i = 0; i < message->n_format_1_arrays; i++) {
        const Lagloop__Array *array = message->format_1_arrays[i];
        bool begins_meter = strcmp(array->name, "growth.n") == 0;
        *meters += begins_meter;
        is_in_meter = begins_meter || (is_in_meter && strcmp(array->name, "histogram.count") != 0);
        if (is_in_meter)
            continue;
        Lagloop__Section *section = home_of(&migration, array->name);
        if (!section)
            return false;
        move(arena, section, array);
    }
    Lagloop__Array *count =
        checkpoint_add_array(arena, section_for(&migration, "", "roots", true), "count");
    count->n_integers = 1;
    count->integers = meters;
    return true;
}
