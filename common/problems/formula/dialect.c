#include "formula/dialect.h"

#include <math.h>
#include <muParserDLL.h>
#include <string.h>

enum { OLD_DIALECT = 1, NEW_DIALECT = 2 };

static double both(double a, double b) {
    return a != 0 && b != 0;
}

static double either(double a, double b) {
    return a != 0 || b != 0;
}

static const struct {
    const char *name;
    muFun1_t function;
} FUNCTIONS[] = {
    {"asinh", asinh}, {"acosh", acosh}, {"atanh", atanh}, {"log2", log2}, {"rint", rint}};

// muParser's own operators cannot be replaced, so these get signs that no user may write.
static const struct {
    const char *name, *sign;
    muFun2_t function;
    int precedence;
} OPERATORS[] = {{"||", "$", either, 1}, {"&&", "#", both, 2}};

static bool depends_on_dialect(const char *text) {
    bool any = false;
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++)
        any |= strstr(text, FUNCTIONS[i].name) != NULL;
    for (size_t i = 0; i < COUNT_OF(OPERATORS); i++)
        any |= strstr(text, OPERATORS[i].name) != NULL;
    return any;
}

void dialect_read(Field problem, bool is_filled, Formulas *const lists[]) {
    for (Formulas *const *list = lists; *list && field_ok(problem); list++)
        for (size_t i = 0; i < (*list)->count; i++)
            if (depends_on_dialect((*list)->texts[i]))
                field_or(problem, "dialect", json_integer(is_filled ? OLD_DIALECT : NEW_DIALECT));
    Field dialect = field_get(problem, "dialect");
    bool is_old = dialect.json && field_integer(dialect, OLD_DIALECT, NEW_DIALECT) == OLD_DIALECT;
    for (Formulas *const *list = lists; *list; list++)
        (*list)->is_old_dialect = is_old;
}

void dialect_apply(void *parser, char *text) {
    enum { LEFT_TO_RIGHT = 0 };
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++)
        if (strstr(text, FUNCTIONS[i].name))
            mupDefineFun1(parser, FUNCTIONS[i].name, FUNCTIONS[i].function, true);
    for (size_t i = 0; i < COUNT_OF(OPERATORS); i++) {
        char *at = strstr(text, OPERATORS[i].name);
        if (at)
            mupDefineOprt(parser, OPERATORS[i].sign, OPERATORS[i].function, OPERATORS[i].precedence,
                          LEFT_TO_RIGHT, true);
        for (; at; at = strstr(at, OPERATORS[i].name)) {
            at[0] = *OPERATORS[i].sign;
            at[1] = ' ';
        }
    }
}
