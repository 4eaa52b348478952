#include "cli/rows.h"

#include "results/roster.h"

#include <math.h>
#include <stdarg.h>

enum { MAX_NAMED = 15, MAX_EVALUATOR_ROWS = 8 };

void show_json(const json_t *result) {
    Arena arena = {0};
    fputs(value_print(&arena, result), stdout);
    arena_free(&arena);
    putchar('\n');
}

void show_row(const char *label, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("  %-11s ", label);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

double show_number(const json_t *result, const char *key) {
    return value_to_number(json_object_get(result, key));
}

const char *show_text(const json_t *result, const char *key) {
    const char *text = json_string_value(json_object_get(result, key));
    return text ? text : "";
}

const char *show_reason(const json_t *result, const char *key) {
    return show_text(json_object_get(result, "reasons"), key);
}

const char *show_figure(Arena *arena, const char *plus, int digits, double number) {
    return isnan(number) ? "-"
                         : arena_print(arena, "%s%.*g", number > 0 ? plus : "", digits, number);
}

const char *show_seconds(Arena *arena, double seconds) {
    if (seconds >= 0.9995)
        return arena_print(arena, seconds < 999 ? "%.3g s" : "%.0f s", seconds);
    return seconds >= 0.9995e-3 ? arena_print(arena, "%.3g ms", seconds * 1e3)
                                : arena_print(arena, "%.3g us", seconds * 1e6);
}

const char *show_listed(Arena *arena, const char *list, const char *name, size_t index,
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

bool show_has_room(size_t index, size_t count) {
    if (!abridged_away(index, count, MAX_EVALUATOR_ROWS))
        return true;
    if (!abridged_away(index - 1, count, MAX_EVALUATOR_ROWS))
        show_row("...", "%zu more evaluators: --json has them all", count - MAX_EVALUATOR_ROWS + 1);
    return false;
}

const char *show_point(Arena *arena, const json_t *point) {
    const char *list = "";
    for (size_t j = 0, count = json_array_size(point); j < count; j++)
        list = show_listed(arena, list,
                           arena_print(arena, "%.5g", value_to_number(json_array_get(point, j))), j,
                           count);
    return list;
}
