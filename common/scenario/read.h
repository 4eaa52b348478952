// A scenario document in, a checked Scenario out. The arena owns all of it.
#pragma once

#include "scenario/evaluators.h"

// Parses a scenario file, or standard input if `path` is NULL, and makes the paths in it absolute.
json_t *scenario_load(Arena *arena, const char *path, Failure *failure);

// Makes the paths in it absolute, from the working folder.
void scenario_anchor_paths(Arena *arena, json_t *document);

// Checks `document`, fills in its defaults and reads the files that it names.
// A refusal starts with `name`.
bool scenario_read(Arena *arena, json_t *document, const char *name, Scenario *scenario,
                   Failure *failure);

// The same, with its data sets from `source`, and the values of formulas that are known.
bool scenario_read_from(Arena *arena, json_t *document, const char *name, struct DataSource *source,
                        const json_t *worked_out, Scenario *scenario, Failure *failure);

// The same for a variant of `earlier`, which must outlive it: they share the traces that are alike.
bool scenario_read_again(Arena *arena, json_t *document, const Scenario *earlier,
                         struct DataSource *source, Scenario *scenario, Failure *failure);

// The same for a document that a run stored, which keeps the meaning that it had then.
bool scenario_read_stored(Arena *arena, json_t *document, const char *name, Scenario *scenario,
                          Failure *failure);

// Gives a `program` problem its command, which only the command line may name.
void scenario_use_program(Arena *arena, Scenario *scenario, const char *command);

// Sets, for each evaluator, the part of the scenario that it needs, as JSON. It names no file.
void scenario_assign(Arena *arena, const Scenario *scenario, char *assignments[]);

// The evaluator's side of scenario_assign: first the problem, and then the rest for each copy.
// `model` has that problem, and its name, copy, count and stream.
const Problem *scenario_read_assigned_problem(Arena *arena, json_t *assignment, const Site *site,
                                              Failure *failure);
bool scenario_read_assignment(Arena *arena, json_t *assignment, const Site *site,
                              EvaluatorModel *model, Failure *failure);
