#include "data/cell.h"

#include "base/decimal.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

static const double LARGEST_NUMBER = 1e100; // sums of squares stay finite
#define DIGITS "0123456789"

static bool convert(const char *text, char decimal, double *number) {
    const char *end = decimal_take(text, decimal, number);
    return end && !*end && fabs(*number) <= LARGEST_NUMBER;
}

bool cell_number(const char *text, char decimal, double *number) {
    static const char MINUS[] = "\u2212"; // as typeset tables and some locales write it
    if (*text != *MINUS)
        return convert(text, decimal, number);
    const char *rest = text + strnlen(text, strlen(MINUS));
    if (strncmp(text, MINUS, strlen(MINUS)) != 0 || strchr("+-", *rest) ||
        !convert(rest, decimal, number))
        return false;
    *number = -*number;
    return true;
}

bool cell_is_missing(const char *text, bool among_numbers) {
    return text_find(text, NAMES("", "NA", "N/A", "#N/A", "<NA>", "NaN", "null", "?")) >= 0 ||
           (among_numbers && text_find(text, NAMES("None", "-", ".")) >= 0);
}

static bool is_dotted_date(const char *text) {
    const char *first = strchr(text, '.'), *last = strrchr(text, '.');
    return first != last && last - first <= 3;
}

bool cell_looks_numeric(const char *text) {
    double number;
    if (cell_number(text, '.', &number) || cell_number(text, ',', &number))
        return true;
    bool has_digit = false;
    size_t letters = 0;
    for (const char *at = text; *at; at++) {
        bool is_outer_sign = *at == '-' && (!has_digit || !at[1]);
        has_digit |= strchr(DIGITS, *at) != NULL;
        letters += !strchr(DIGITS "$%,.'_ +()", *at) && !(*at & 0x80) && !is_outer_sign;
    }
    return has_digit && !letters && !is_dotted_date(text);
}

bool cell_is_ambiguous(const char *text, char mark) {
    text += *text == '-' || *text == '+';
    size_t before = strspn(text, DIGITS);
    return before >= 1 && before <= 3 && *text != '0' && text[before] == mark &&
           strspn(text + before + 1, DIGITS) == 3 && !text[before + 4];
}
