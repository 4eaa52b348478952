#include "service/assignment.h"

#include "data/dataset_cache.h"
#include "scenario/read.h"

#include <stdlib.h>
#include <string.h>

typedef struct Assignment {
    Arena arena;
    const char *text;
    json_t *json;
    Site site;
    const Problem *problem;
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

static Assignment *add(Assignments *all, const char *text, const char *data, Failure *failure) {
    Assignment *assignment = memory_resize(NULL, 1, sizeof *assignment);
    *assignment = (Assignment){0};
    Arena *arena = &assignment->arena;
    assignment->text = arena_copy(arena, text, strlen(text) + 1);
    assignment->site =
        (Site){.data = data, .source = &dataset_cache_open(arena)->source, .is_filled = true};
    assignment->json = value_parse(arena, arena_copy(arena, text, strlen(text) + 1), failure);
    if (assignment->json)
        assignment->problem =
            scenario_read_assigned_problem(arena, assignment->json, &assignment->site, failure);
    LIST_INSERT_HEAD(all, assignment, among);
    return assignment;
}

bool assignment_read(Arena *arena, Assignments *all, const char *text, const char *data,
                     EvaluatorModel *model, Failure *failure) {
    Assignment *assignment;
    LIST_FOREACH(assignment, all, among)
        if (assignment->problem && strcmp(assignment->text, text) == 0)
            break;
    if (!assignment)
        assignment = add(all, text, data, failure);
    assignment->holders++;
    arena_defer(arena, let_go, assignment);
    model->problem = assignment->problem;
    return model->problem &&
           scenario_read_assignment(arena, assignment->json, &assignment->site, model, failure);
}
