#include "base/decimal.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 400, SAFE_DIGITS = 19 };

static const char *take_digits(const char *at, uint64_t *value) {
    for (; (unsigned)(*at - '0') < 10; at++)
        *value = *value * 10 + (uint64_t)(*at - '0');
    return at;
}

static double convert_slowly(const char *text, size_t length) {
    char copy[LONGEST_NUMBER + 1] = {0};
    if (length > LONGEST_NUMBER)
        return NAN;
    char *comma = strchr(memcpy(copy, text, length), ',');
    if (comma)
        *comma = '.';
    return strtod(copy, NULL);
}

// digits / 10^power, for the 17 to 19 digits that programs write. The quotient by 5^power has at
// least 62 bits, and a last 1 for any remainder, so converting it rounds correctly.
static bool divide_exactly(uint64_t digits, int64_t power, double *number) {
#ifdef __SIZEOF_INT128__
    enum { MAX_FIVES = 27 };
    if (power < 1 || power > MAX_FIVES || !digits)
        return false;
    uint64_t fives = 1;
    for (uint64_t square = 5, left = (uint64_t)power; left; left >>= 1, square *= square)
        fives *= left & 1 ? square : 1;
    int shift = __builtin_clzll(digits) + 62 - __builtin_clzll(fives);
    unsigned __int128 scaled = (unsigned __int128)digits << shift;
    uint64_t quotient = (uint64_t)(scaled / fives);
    quotient |= (uint64_t)scaled != quotient * fives;
    *number = ldexp((double)(int64_t)quotient, -shift - (int)power);
    return true;
#else
    (void)digits, (void)power, (void)number;
    return false;
#endif
}

// strtod alone would take most of a file's loading time. When the digits and the power of ten are
// both exact doubles, one operation rounds correctly (Clinger, 1990).
const char *decimal_take(const char *text, char mark, double *number) {
    static const double TENS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    static const double SIGNS[] = {1, -1};
    uint64_t digits = 0, power = 0;
    const char *first = text + ((*text == '-') | (*text == '+'));
    const char *at = take_digits(first, &digits);
    int64_t count = at - first, exponent = 0;
    if (*at == mark && *at) {
        first = at + 1;
        at = take_digits(first, &digits);
        exponent = first - at;
        count -= exponent;
    }
    // Zeros in front, as in 0.00123, do not count against the digits that fit.
    bool fits = count <= SAFE_DIGITS || at - text - (int64_t)strspn(text, "+-0.,") <= SAFE_DIGITS;
    if (*at == 'e' || *at == 'E') {
        bool is_negative = at[1] == '-';
        first = at + 1 + (is_negative || at[1] == '+');
        if ((at = take_digits(first, &power)) == first)
            return NULL;
        fits &= at - first <= 4;
        exponent += (is_negative ? -1 : 1) * (int64_t)(power % 10000);
    }
    if (!count)
        return NULL;
    if (fits && digits <= UINT64_C(1) << 53 && llabs(exponent) < (int64_t)COUNT_OF(TENS)) {
        *number = exponent < 0 ? (double)digits / TENS[-exponent] : (double)digits * TENS[exponent];
    } else if (!fits || !divide_exactly(digits, -exponent, number)) {
        *number = convert_slowly(text, (size_t)(at - text));
        return at;
    }
    *number *= SIGNS[*text == '-'];
    return at;
}
