#include "cli/show_problem.h"

#include "cli/show.h"
#include "scenario/read.h"

#include <math.h>
#include <string.h>

enum { MAX_NAMED = 15 };

// Adds the `index`th of `count` names to a list. Names come from files, so they are made printable.
static const char *list_name(Arena *arena, const char *list, const char *name, size_t index,
                             size_t count) {
    if (index >= MAX_NAMED)
        return index > MAX_NAMED ? list
                                 : arena_print(arena, "%s and %zu more", list, count - index);
    char *longer = arena_print(arena, "%s%s%s", list, index ? ", " : "", name);
    for (char *at = longer; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = ' ';
    return longer;
}

static const char *list_names(Arena *arena, const json_t *names) {
    const char *list = "";
    for (size_t i = 0, count = json_array_size(names); i < count; i++)
        list = list_name(arena, list, json_string_value(json_array_get(names, i)), i, count);
    return list;
}

static void show_left_out(Arena *arena, json_t *left_out) {
    const char *list = "", *name;
    json_t *reason;
    size_t index = 0;
    json_object_foreach(left_out, name, reason) {
        list =
            list_name(arena, list, arena_print(arena, "%s (%s)", name, json_string_value(reason)),
                      index++, json_object_size(left_out));
    }
    if (*list)
        show_row("left out", "%s", list);
}

static const char *describe_rows(Arena *arena, const json_t *file) {
    double dropped = show_number(file, "dropped");
    return arena_print(
        arena, "%.0f rows of %s%s", show_number(file, "rows"),
        list_name(arena, "", show_text(file, "file"), 0, 1),
        dropped > 0 ? arena_print(arena, " (%.0f dropped for a missing value)", dropped) : "");
}

static void show_data(Arena *arena, const json_t *data) {
    const json_t *features = json_object_get(data, "features");
    const json_t *classes = json_object_get(data, "classes");
    const char *rows = describe_rows(arena, data), *target = show_text(data, "target");
    show_row("data", "%s", rows);
    for (const char *const *role = EVALUATOR_ROLES; *role; role++) {
        const json_t *own = json_object_get(data, *role);
        const char *its = json_is_object(own) ? describe_rows(arena, own) : "rows of its own";
        if (own && strcmp(its, rows) != 0)
            show_row("", "%s: %s", *role, its);
    }
    show_row("target", "%s%s%s", *target ? list_name(arena, "", target, 0, 1) : "the label",
             classes ? ": " : "", list_names(arena, classes));
    show_row("features", "%.0f%s%s", show_number(data, "feature_count"), features ? ": " : "",
             list_names(arena, features));
    show_left_out(arena, json_object_get(data, "left_out"));
}

static void show_root(Arena *arena, const json_t *root) {
    const char *list = "";
    for (size_t j = 0, count = json_array_size(root); j < count; j++)
        list = list_name(arena, list,
                         arena_print(arena, "%.4g", value_to_number(json_array_get(root, j))), j,
                         count);
    show_row("root", "%s", list);
}

void show_problem(Arena *arena, const json_t *result) {
    double loss = show_number(result, "loss"), accuracy = show_number(result, "accuracy");
    const json_t *root = json_object_get(result, "root");
    if (root)
        show_root(arena, root);
    if (!isnan(loss))
        show_row("loss", "%.6g at the %s%s", loss, root ? "root" : "end",
                 isnan(accuracy) ? ""
                                 : arena_print(arena, ", with accuracy %.2f%%", 100 * accuracy));
    else if (json_object_get(result, "loss"))
        show_row("loss", "none: %s", show_reason(result, "loss"));
    if (json_object_get(result, "data"))
        show_data(arena, json_object_get(result, "data"));
}
