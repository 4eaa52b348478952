#include "service/assignment.h"

#include "scenario/read.h"

#include <stdlib.h>
#include <string.h>

typedef struct Assignment {
    Arena arena;
    const char *text;
    EvaluatorModel model; // of the copy that came first
    bool is_read;
    size_t holders;
    LIST_ENTRY(Assignment) among;
} Assignment;

static void let_go(void *resource) {
    Assignment *assignment = resource;
    if (--assignment->holders)
        return;
    LIST_REMOVE(assignment, among);
    arena_free(&assignment->arena);
    free(assignment);
}

static Assignment *add(Assignments *all, const char *text, const char *data,
                       const EvaluatorModel *first, Failure *failure) {
    Assignment *assignment = memory_resize(NULL, 1, sizeof *assignment);
    *assignment = (Assignment){.model = *first};
    Arena *arena = &assignment->arena;
    assignment->text = arena_copy(arena, text, strlen(text) + 1);
    Site site = {.data = data, .is_filled = true};
    Arena scratch = {0};
    char *blanked = arena_copy(&scratch, text, strlen(text) + 1);
    json_t *json = value_parse(arena, blanked, failure);
    arena_free(&scratch);
    EvaluatorModel *model = &assignment->model;
    model->problem = json ? scenario_read_assigned_problem(arena, json, &site, failure) : NULL;
    assignment->is_read =
        model->problem && scenario_read_assignment(arena, json, &site, model, failure);
    LIST_INSERT_HEAD(all, assignment, among);
    return assignment;
}

bool assignment_read(Arena *arena, Assignments *all, const char *text, const char *data,
                     EvaluatorModel *model, Failure *failure) {
    Assignment *assignment;
    LIST_FOREACH(assignment, all, among)
        if (assignment->is_read && assignment->model.count == model->count &&
            strcmp(assignment->text, text) == 0)
            break;
    if (!assignment)
        assignment = add(all, text, data, model, failure);
    assignment->holders++;
    arena_defer(arena, let_go, assignment);
    *model = evaluator_model_of_copy(&assignment->model, model->name, model->copy, model->stream);
    return assignment->is_read;
}
