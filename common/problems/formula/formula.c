#include "formula/formula.h"

#include "formula/dialect.h"
#include "formula/names.h"
#include "model/difference.h"

#include <ctype.h>
#include <muParserDLL.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_FORMULA = 10000, LONGEST_NAME = 16, SHOWN_EACH_SIDE = 35 };
static const double SMOOTH = 1e-6; // two slopes that differ by more than this part have met a break

// muParser's error codes, which only its C++ header names.
enum { ENDS_EARLY = 2, BRACKET_OPEN = 11, TOO_MANY_ARGUMENTS = 14, TOO_FEW_ARGUMENTS = 15 };

#define DIGITS "0123456789"

// Later versions of muParser add functions, such as a random one, that would break replay.
static const char *const KNOWN_NAMES[] = {
    "sin",   "cos",   "tan",   "asin", "acos", "atan", "atan2", "sinh",  "cosh", "tanh",
    "asinh", "acosh", "atanh", "exp",  "log",  "ln",   "log2",  "log10", "sqrt", "abs",
    "sign",  "rint",  "floor", "min",  "max",  "sum",  "avg",   "pi",    NULL};

// The variables of all formulas, which no parameter may hide.
#define FAMILIES NAMES("x", "w", "s", "next")
#define SINGLE_VARIABLES NAMES("delay")

static bool is_member(Name name, const Family *family, size_t *index) {
    const char *prefix = family->prefix;
    size_t skipped = strlen(prefix), digits = name.length - skipped;
    *index = 0;
    if (family->is_single)
        return name.length == skipped && strncmp(name.at, prefix, skipped) == 0;
    if (name.length <= skipped || name.length >= LONGEST_NAME ||
        strncmp(name.at, prefix, skipped) != 0 || strspn(name.at + skipped, DIGITS) != digits ||
        (digits > 1 && name.at[skipped] == '0'))
        return false;
    *index = strtoul(name.at + skipped, NULL, 10);
    return true;
}

const char *formula_meaning(const char *word) {
    bool is_variable = text_find(word, SINGLE_VARIABLES) >= 0;
    for (const char *const *prefix = FAMILIES; *prefix; prefix++) {
        size_t length = strlen(*prefix);
        is_variable |= strncasecmp(word, *prefix, length) == 0 && word[length] &&
                       !word[length + strspn(word + length, DIGITS)];
    }
    return is_variable                         ? "a variable"
           : strcasecmp(word, "pi") == 0       ? "a constant"
           : text_find(word, KNOWN_NAMES) >= 0 ? "a function"
                                               : NULL;
}

size_t formula_variables(const char *text, const char *prefix, size_t *indices, size_t count,
                         size_t most) {
    size_t index;
    for (Name name = name_first(text); name.length; name = name_after(name)) {
        if (count > most || !is_member(name, &(Family){.prefix = prefix}, &index))
            continue;
        size_t seen = 0;
        while (seen < count && indices[seen] != index)
            seen++;
        if (seen == count && count++ < most)
            indices[seen] = index;
    }
    return count;
}

static const char *skip_blanks(const char *text) {
    return text + strspn(text, " \t");
}

// muParser wants a function's bracket right after its name. The blanks move inside it, so that
// places in the text stay as they are.
static void close_up_calls(char *text) {
    for (Name name = name_first(text); name.length; name = name_after(name)) {
        size_t end = (size_t)(name.at - text) + name.length,
               next = (size_t)(skip_blanks(text + end) - text);
        if (text[next] == '(') {
            text[next] = text[end];
            text[end] = '(';
        }
    }
}

// While a formula is only being checked, families have no values and `spare` stands in.
static muParserHandle_t open_parser(const char *text, const Family *families, bool is_old_dialect,
                                    double *spare) {
    muParserHandle_t parser = mupCreate(muBASETYPE_FLOAT);
    mupDefineConst(parser, "pi", M_PI);
    mupDefineFun1(parser, "floor", floor, true);
    size_t index;
    for (Name name = name_first(text); name.length; name = name_after(name)) {
        for (const Family *family = families; family->prefix; family++) {
            if (!is_member(name, family, &index))
                continue;
            char word[LONGEST_NAME] = {0};
            mupDefineVar(parser, memcpy(word, name.at, name.length),
                         spare ? spare : family->values + index);
        }
    }
    char spelled[LONGEST_FORMULA + 1];
    snprintf(spelled, sizeof spelled, "%s", text);
    close_up_calls(spelled);
    if (!is_old_dialect)
        dialect_apply(parser, spelled);
    mupSetExpr(parser, spelled);
    return parser;
}

static void refuse_at(Field field, const char *text, const char *at, const char *cause) {
    size_t place = (size_t)(at - text), shown = min_size(place, SHOWN_EACH_SIDE);
    field_refuse(field, "at character %zu: %s\n    %.*s\n    %*s^", place + 1, cause,
                 (int)shown + SHOWN_EACH_SIDE, at - shown, (int)shown, "");
}

static const char *list_variables(Arena *arena, const Family *families) {
    const char *variables = "";
    for (const Family *family = families; family->prefix; family++) {
        const char *last =
            family->limit == MAX_FORMULAS ? arena_print(arena, ", %s1, ...", family->prefix)
            : family->limit > 1 ? arena_print(arena, " to %s%zu", family->prefix, family->limit - 1)
                                : "";
        variables = arena_print(arena, "%s%s%s%s%s", variables, *variables ? " and " : "",
                                family->prefix, family->is_single ? "" : "0", last);
    }
    return variables;
}

static const char **words_and_parameters(const Reader *reader, const char *const words[]) {
    size_t count = 0, parameters = reader->parameters ? reader->parameters->count : 0;
    while (words && words[count])
        count++;
    const char **names = arena_new(reader->arena, const char *, count + parameters + 1);
    for (size_t i = 0; i < count + parameters; i++)
        names[i] = i < count ? words[i] : reader->parameters->names[i - count];
    return names;
}

static const char *unknown_name(const Reader *reader, const char *word, const Family *families,
                                const char *const words[]) {
    Arena *arena = reader->arena;
    const char **names = words_and_parameters(reader, words);
    const char *remedy =
        *names ? text_suggest(arena, word, names) : "give a number, or define it in `parameters`";
    if (families->prefix)
        remedy =
            arena_print(arena, "the variables here are %s%s%s", list_variables(arena, families),
                        *names ? "; for a parameter, " : "", *names ? remedy : "");
    return arena_print(arena, "\"%.40s\" is not known: %s", word, remedy);
}

static void check_name(Field field, const char *text, Name name, Family *families,
                       const char *const words[]) {
    size_t index;
    for (Family *family = families; family->prefix; family++)
        if (is_member(name, family, &index) && index < family->limit) {
            family->used = max_size(family->used, index + 1);
            return;
        }
    Arena *arena = field.reader->arena;
    bool is_called = *skip_blanks(name.at + name.length) == '(';
    for (const char *const *known = KNOWN_NAMES; *known; known++)
        if (strlen(*known) == name.length && strncmp(*known, name.at, name.length) == 0) {
            if (!is_called && strcmp(*known, "pi") != 0)
                refuse_at(field, text, name.at,
                          arena_print(arena, "\"%s\" is a function: put its argument in brackets",
                                      *known));
            return;
        }
    if (parameters_find(field.reader->parameters, name) >= 0)
        return;
    const char *word = arena_print(arena, "%.*s", (int)name.length, name.at);
    refuse_at(field, text, name.at,
              is_called ? arena_print(arena, "\"%.40s\" is not a function: %s", word,
                                      text_suggest(arena, word, KNOWN_NAMES))
                        : unknown_name(field.reader, word, families, words));
}

// What muParser would take, with a meaning that the writer did not intend, or would explain badly.
static void check_signs(Field field, const char *text) {
    int depth = 0;
    for (const char *at = text; *at && field_ok(field); at++) {
        depth += (*at == '(') - (*at == ')');
        if (*at == ',' && depth <= 0)
            refuse_at(
                field, text, at,
                "a comma only parts a function's arguments: write a number with a decimal point");
        else if (*at == '=' && at[1] != '=' && (at == text || !strchr("<>!=", at[-1])))
            refuse_at(field, text, at,
                      "\"=\" would assign: give the right-hand side alone, and compare with ==");
        else if (*at == '*' && at[1] == '*')
            refuse_at(field, text, at, "write a power with ^");
        else if (!isalnum((unsigned char)*at) && !strchr(" \t_.,+-*/^()<>=!&|?:", *at))
            refuse_at(field, text, at,
                      "this character has no meaning: use + - * / ^ and round brackets");
    }
}

// As constants: muParser would reorder the arithmetic round a variable.
static void define_parameters(muParserHandle_t parser, const char *text, const Reader *reader) {
    for (Name name = name_first(text); name.length; name = name_after(name)) {
        int index = parameters_find(reader->parameters, name);
        if (index >= 0)
            mupDefineConst(parser, arena_print(reader->arena, "%.*s", (int)name.length, name.at),
                           reader->parameters->values[index]);
    }
}

// mupGetErrorMsg writes to a static buffer, so the causes are put into words here.
static double check_syntax(Field field, const char *text, const Family *families) {
    double spare = 0;
    muParserHandle_t parser = open_parser(text, families, false, &spare);
    define_parameters(parser, text, field.reader);
    double value = mupEval(parser);
    if (mupError(parser)) {
        int code = mupGetErrorCode(parser), place = mupGetErrorPos(parser);
        size_t length = strlen(text);
        refuse_at(field, text, text + (place < 0 ? length : min_size((size_t)place, length)),
                  code == ENDS_EARLY           ? "the formula ends too early: complete it"
                  : code == BRACKET_OPEN       ? "a bracket is still open: close it"
                  : code == TOO_MANY_ARGUMENTS ? "the function has too many arguments"
                  : code == TOO_FEW_ARGUMENTS  ? "the function has too few arguments"
                                               : "this does not fit here: check the operators "
                                                 "and brackets, and write products with *");
    }
    mupRelease(parser);
    return value;
}

// Returns the formula's value with its variables at 0.
static double check_formula(Field field, const char *text, Family *families,
                            const char *const words[]) {
    if (!*skip_blanks(text) || strlen(text) > LONGEST_FORMULA)
        field_want(field, "a formula in quotes, of up to 10000 characters");
    check_signs(field, text);
    for (Name name = name_first(text); name.length && field_ok(field); name = name_after(name))
        check_name(field, text, name, families, words);
    return field_ok(field) ? check_syntax(field, text, families) : NAN;
}

double formula_constant(Field field, const char *text, const char *const words[]) {
    double value = check_formula(field, text, &(Family){0}, words);
    if (!isfinite(value))
        field_refuse(field,
                     "\"%.60s\" is not finite: look for a division by 0, an overflow, or a "
                     "function outside its domain",
                     text);
    return field_ok(field) ? value : NAN;
}

static const char *read_formula(Field field, Family *families) {
    if (json_is_number(field.json))
        return value_print(field.reader->arena, field.json);
    const char *text = json_is_string(field.json) ? json_string_value(field.json) : "";
    check_formula(field, text, families, NULL);
    Parameters *parameters = field.reader->parameters;
    const char *filled =
        field_ok(field) ? parameters_fill_in(field.reader->arena, parameters, text) : NULL;
    if (!filled)
        return text;
    if (strlen(filled) > LONGEST_FORMULA)
        field_refuse(field, "has over %d characters once its parameters are numbers: shorten it",
                     LONGEST_FORMULA);
    parameters_use(parameters, text);
    field_replace(field, json_string(filled));
    return filled;
}

Formulas formulas_read(Field field, Family *families) {
    bool is_list = json_is_array(field.json);
    size_t count = is_list ? json_array_size(field.json) : 1;
    if (count < 1 || count > MAX_FORMULAS) {
        field_want(field, "a list of 1 to 10000 formulas");
        return (Formulas){0};
    }
    Formulas formulas = {arena_new(field.reader->arena, const char *, count), .count = count};
    for (size_t i = 0; i < count && field_ok(field); i++)
        formulas.texts[i] = read_formula(is_list ? field_at(field, i) : field, families);
    return formulas;
}

Formula *formulas_compile(Arena *arena, Formulas formulas, const Family *families) {
    Formula *compiled = arena_new(arena, Formula, formulas.count);
    for (size_t i = 0; i < formulas.count; i++) {
        compiled[i] = open_parser(formulas.texts[i], families, formulas.is_old_dialect, NULL);
        arena_defer(arena, mupRelease, compiled[i]);
        mupEval(compiled[i]); // the first evaluation is the one that compiles
    }
    return compiled;
}

double formula_value(Formula formula) {
    return mupEval(formula);
}

// Returns the step.
static double take_differences(Formula formula, double *variable, double *values) {
    double x = *variable, step = difference_step(x);
    for (size_t at = 0; at < DIFFERENCE_POINTS; at++) {
        *variable = difference_point(x, step, at);
        values[at] = mupEval(formula);
    }
    *variable = x;
    return step;
}

double formula_slope(Formula formula, double *variable) {
    double values[DIFFERENCE_POINTS], step = take_differences(formula, variable, values);
    return difference_slope(values, 1, step);
}

double formula_piecewise_slope(Formula formula, double *variable) {
    double values[DIFFERENCE_POINTS], step = take_differences(formula, variable, values);
    double slope = difference_slope(values, 1, step), median = difference_median(values, 1, step);
    return fabs(slope - median) > SMOOTH * fabs(median) ? median : slope;
}
