#include "scenario/parameters.h"

#include "formula/formula.h"
#include "formula/names.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { MAX_PARAMETERS = 1000, LONGEST_NAME = 40 };

// Words that stand where a number may.
#define WORDS NAMES("measured", "auto", "all")

// The text, and the values of the parameters that it names.
static const char *label_of(Arena *arena, const Parameters *parameters, const char *text) {
    // A name and what follows it take two characters, or more.
    double *values = arena_doubles(arena, strlen(text) / 2 + 1);
    size_t count = 0;
    for (Name name = name_first(text); name.length; name = name_after(name)) {
        int index = parameters_find(parameters, name);
        if (index >= 0)
            values[count++] = parameters->values[index];
    }
    const char *hex = text_hex(arena, (const unsigned char *)values, count * sizeof *values);
    return arena_print(arena, "%s %s", hex, text);
}

// Values are remembered, since compiling them for each cell would be a third of a sweep's time.
static double calculate(Field field, const char *text, const char *const words[]) {
    Parameters *parameters = field.reader->parameters;
    const char *label = label_of(field.reader->arena, parameters, text);
    const json_t *known = json_object_get(parameters->given, label);
    if (!known)
        known = json_object_get(parameters->worked_out, label);
    double value = known ? json_real_value(known) : formula_constant(field, text, words);
    if (!field_ok(field))
        return NAN;
    if (!known)
        json_object_set_new_nocheck(parameters->worked_out, label, json_real(value));
    parameters_use(parameters, text);
    return value;
}

static void check_name(Field field, const char *const earlier[]) {
    const char *name = field.key, *meaning = formula_meaning(name);
    size_t length = strlen(name);
    int twin = text_find(name, earlier);
    if (!isalpha((unsigned char)*name) || name_first(name).length != length ||
        length > LONGEST_NAME)
        field_refuse(field,
                     "is not a name: give a letter from a to z, and then up to %d such "
                     "letters, digits and _",
                     LONGEST_NAME - 1);
    else if (meaning)
        field_refuse(field, "is %s in formulas: choose another name", meaning);
    else if (text_find(name, WORDS) >= 0)
        field_refuse(field, "is a value that some keys take: choose another name");
    else if (twin >= 0)
        field_refuse(field, "repeats \"%s\", since letter case is ignored: choose another name",
                     earlier[twin]);
}

static void add_parameter(Parameters *parameters, Field field) {
    // The text stays in the arena when field_replace puts a number in its place.
    const char *text = json_is_string(field.json) ? json_string_value(field.json) : "";
    const char *after = text;
    check_name(field, parameters->names);
    if (!json_is_number(field.json) && !*text)
        field_want(field, "a number, or a formula in quotes");
    if (text_take_number(&after, &(double){0}) && text_unit(after + strspn(after, " ")))
        field_refuse(field,
                     "is a time: give a number, and its unit where it is used, as in "
                     "\"latency\": \"%s ms\"",
                     field.key);
    parameters->names[parameters->count] = field.key;
    parameters->texts[parameters->count] = text;
    parameters->values[parameters->count++] = NAN;
}

// The parameters that wait for each other, from the last back to the first.
typedef struct Waiting {
    int index;
    const struct Waiting *outer;
} Waiting;

static void check_no_cycle(Field field, int index, const Waiting *waiting) {
    const Waiting *first = waiting;
    while (first && first->index != index)
        first = first->outer;
    if (!first)
        return;
    const char *const *names = field.reader->parameters->names, *cycle = names[index];
    for (; waiting != first->outer; waiting = waiting->outer)
        cycle = arena_print(field.reader->arena, "%s -> %.400s", names[waiting->index], cycle);
    field_refuse(field, "depends on itself, in the cycle %s: give one of these a number", cycle);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than there are parameters
static void work_out(Field object, int index, const Waiting *outer) {
    Parameters *parameters = object.reader->parameters;
    if (index < 0 || !isnan(parameters->values[index]) || !field_ok(object))
        return;
    Field field = field_get(object, parameters->names[index]);
    check_no_cycle(field, index, outer);
    for (Name name = name_first(parameters->texts[index]); name.length; name = name_after(name))
        work_out(object, parameters_find(parameters, name), &(Waiting){index, outer});
    parameters->values[index] = field_real(field);
}

void parameters_read(Reader *reader, Field field, const json_t *given) {
    Arena *arena = reader->arena;
    size_t count = json_object_size(field.json);
    if (field.json && !json_is_object(field.json))
        field_want(field, "an object, such as {\"gamma\": 0.3, \"kappa\": \"gamma/4\"}");
    if (count > MAX_PARAMETERS)
        field_refuse(field, "has %zu names, over the limit of %d: give fewer", count,
                     MAX_PARAMETERS);
    Parameters *parameters = reader->parameters = arena_new(arena, Parameters, 1);
    *parameters = (Parameters){.names = arena_new(arena, const char *, count + 1),
                               .texts = arena_new(arena, const char *, count),
                               .values = arena_doubles(arena, count),
                               .is_used = arena_new(arena, bool, count),
                               .worked_out = value_owned(arena, json_object()),
                               .given = given};
    reader->calculate = calculate;
    for (void *at = json_object_iter(field.json); at && field_ok(field);
         at = json_object_iter_next(field.json, at))
        add_parameter(parameters, field_get(field, json_object_iter_key(at)));
    for (size_t i = 0; i < parameters->count; i++)
        work_out(field, (int)i, NULL);
    memset(parameters->is_used, 0, count * sizeof(bool)); // by each other does not count
}

static bool check_used(Arena *arena, const Parameters *parameters, const char *name,
                       Failure *failure) {
    const char **used = arena_new(arena, const char *, parameters->count + 1), **end = used;
    for (size_t i = 0; i < parameters->count; i++)
        if (parameters->is_used[i])
            *end++ = parameters->names[i];
    return text_find(name, used) >= 0 ||
           refuse(failure, "no key depends on it: %s",
                  *used ? text_suggest(arena, name, used) : "name it in a formula");
}

bool parameters_check_setting(const Parameters *parameters, const char *option, const char *setting,
                              Failure *failure) {
    Arena arena = {0};
    int length = (int)strcspn(setting, "=");
    char *name = arena_print(&arena, "%.*s", length, setting), *top = strsep(&name, ".");
    bool ok = !name || strcasecmp(text_trim(top), "parameters") != 0 ||
              check_used(&arena, parameters, text_trim(name), failure);
    arena_free(&arena);
    return ok || failure_wrap(failure, "%s %.*s", option, length, setting);
}
