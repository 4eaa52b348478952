#include "formula/weight.h"

#include "formula/formula.h"

#include <inttypes.h>
#include <math.h>

const char *weight_read(Field field) {
    if (!field.json)
        return NULL;
    if (json_is_array(field.json))
        field_want(field, "a formula in `delay`, such as \"1/(1 + delay)\"");
    Formulas formulas = formulas_read(field, (Family[]){{"delay", 1, .is_single = true}, {0}});
    return field_ok(field) ? formulas.texts[0] : NULL;
}

double *weight_table(Arena *arena, const char *weight, int64_t lo, int64_t hi) {
    Arena scratch = {0};
    double delay = 0, *table = arena_doubles(arena, (size_t)(hi - lo + 1));
    Family families[] = {{"delay", .values = &delay, .is_single = true}, {0}};
    Formula *formula =
        weight ? formulas_compile(&scratch, (Formulas){&weight, .count = 1}, families) : NULL;
    for (int64_t d = lo; d <= hi; d++) {
        delay = (double)d;
        table[d - lo] = formula ? formula_value(*formula) : 1;
    }
    arena_free(&scratch);
    return table;
}

bool weight_check(const char *weight, int64_t lo, int64_t hi, Failure *failure) {
    if (!weight)
        return true;
    Arena arena = {0};
    const double *table = weight_table(&arena, weight, lo, hi);
    int64_t delay = lo;
    while (delay <= hi && isfinite(table[delay - lo]))
        delay++;
    arena_free(&arena);
    return delay > hi ||
           refuse(failure, "is not finite at delay %" PRId64 ": write it as in \"1/(1 + delay)\"",
                  delay);
}
