#include "scenario/own_problem.h"

#include "scenario/problem_types.h"

#include <string.h>

size_t own_problem_dimension(json_t *evaluators) {
    size_t dimension = 0;
    const char *name, *key;
    json_t *evaluator, *value;
    json_object_foreach(evaluators, name, evaluator) {
        json_object_foreach(evaluator, key, value) {
            if (dimension <= 1 && !json_is_null(value) && problem_type_with_own_key(key))
                dimension = max_size(json_array_size(value), 1);
        }
    }
    return dimension;
}

void own_problem_check_type(Field evaluator, const Problem *whole) {
    const char *key;
    json_t *value;
    json_object_foreach(evaluator.json, key, value) {
        const char *type = problem_type_with_own_key(key);
        if (type && strcmp(type, whole->type->name) != 0)
            field_refuse(field_get(evaluator, key),
                         "an evaluator can have this only if problem.type is \"%s\", and it is "
                         "\"%s\": remove the key, or change the type",
                         type, whole->type->name);
    }
}

OwnProblems own_problems_open(Arena *arena, Problem *whole, size_t capacity) {
    OwnProblems owns = {whole, arena_new(arena, const Problem *, capacity)};
    whole->owns = owns.list;
    return owns;
}

const Problem *own_problem_read(Field evaluator, Field problem, const Site *site,
                                OwnProblems *owns) {
    Problem *whole = owns->whole;
    const char *const *keys = whole->type->own_keys;
    if (whole->lacks_f && !field_get(evaluator, *keys).json)
        field_refuse(field_get(evaluator, *keys),
                     "is missing: give every evaluator its own, or give problem.%s", *keys);
    bool has_own = false;
    for (const char *const *key = keys; key && *key; key++)
        has_own |= field_get(evaluator, *key).json != NULL;
    if (!has_own || !field_ok(evaluator))
        return whole;
    Problem *own = whole->type->read_own(evaluator, problem, site, whole);
    owns->list[whole->own_count++] = own;
    own->own_number = whole->own_count;
    return own;
}

json_t *own_problem_json(Arena *arena, json_t *problem, const json_t *evaluator,
                         const Problem *own) {
    if (!own->own_number)
        return NULL;
    json_t *merged = value_owned(arena, json_copy(problem));
    json_object_del(merged, "roots"); // they are another f's
    for (const char *const *key = own->type->own_keys; *key; key++)
        if (!json_is_null(json_object_get(evaluator, *key)))
            json_object_set(merged, *key, json_object_get(evaluator, *key));
    return merged;
}
