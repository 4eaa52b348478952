#include "scenario/problem_types.h"

#include "formula/expression.h"
#include "linear/linear.h"
#include "program/program.h"
#include "regression/regression.h"
#include "scenario/override.h"
#include "td/td.h"

static const ProblemType *const TYPES[] = {
    &LINEAR_PROBLEM, &EXPRESSION_PROBLEM, &REGRESSION_PROBLEM, &TD_PROBLEM, &PROGRAM_PROBLEM,
};

const char *problem_type_with_own_key(const char *key) {
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (TYPES[i]->own_keys && text_find(key, TYPES[i]->own_keys) >= 0)
            return TYPES[i]->name;
    return NULL;
}

Problem *problem_read(Field field, const Site *site) {
    const char *names[COUNT_OF(TYPES) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        names[i] = TYPES[i]->name;
    if (!json_is_object(field.json))
        field_want(field, "an object, such as {\"type\": \"linear\", \"A\": -1}");
    int type = field_choice(field_get(field, override_spelling(field.json, "type")), names);
    if (!field_ok(field))
        return NULL;
    Problem *problem = TYPES[type]->read(field, site);
    return field_ok(field) ? problem : NULL;
}
