#include "sweep/values.h"

#include "base/text.h"
#include "scenario/override.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FORMS "write A,B,C or FROM:TO[:STEP] or log:FROM:TO:COUNT"
#define LOG_PREFIX "log:"

enum { MAX_DECIMALS = 22 }; // 1e22 is the last power of ten that a double holds exactly

// A number, or a duration in nanoseconds.
typedef struct {
    double size;
    double unit; // of a duration; 0 for a plain number
} Quantity;

typedef struct {
    Quantity parts[3];
    size_t count;
    double unit; // the finest among the parts
} Range;

static bool read_quantity(Arena *arena, const char *text, Quantity *quantity) {
    const char *unit = text;
    *quantity = (Quantity){0};
    if (!text_take_number(&unit, &quantity->size))
        return false;
    if (!*unit)
        return true;
    const char *one = arena_print(arena, "1%s", unit);
    Nanoseconds length, unit_length;
    if (!text_take_duration(&text, &length) || *text || !text_take_duration(&one, &unit_length))
        return false;
    *quantity = (Quantity){(double)length, (double)unit_length};
    return true;
}

// `measured` parts are in the key's unit, and the rest are plain numbers.
static bool read_range(Arena *arena, char *text, size_t measured, Range *range, Failure *failure) {
    *range = (Range){0};
    bool has_plain = false;
    for (; text; range->count++) {
        Quantity *part = &range->parts[range->count];
        if (range->count == COUNT_OF(range->parts) ||
            !read_quantity(arena, text_trim(strsep(&text, ":")), part))
            return refuse(failure, "this is not a range: " FORMS);
        if (range->count < measured && part->unit > 0)
            range->unit = range->unit > 0 ? fmin(range->unit, part->unit) : part->unit;
        has_plain |= range->count < measured && part->unit == 0 && part->size != 0;
    }
    return !(has_plain && range->unit > 0) ||
           refuse(failure, "give every part its unit, as in 0ms:100ms:10ms");
}

bool values_read_span(Arena *arena, const char *text, double ends[2], bool *is_duration,
                      Failure *failure) {
    char *rest = arena_print(arena, "%s", text);
    Quantity parts[2];
    for (size_t i = 0; i < 2; i++) {
        char *part = rest ? text_trim(strsep(&rest, ":")) : NULL,
             *sign = part ? strchr(part, '%') : NULL;
        if (sign && !sign[1])
            *sign = '\0';
        if (!part || (i && rest) || !read_quantity(arena, part, &parts[i]) ||
            !isfinite(parts[i].size))
            return refuse(failure, "this is not a range: write LO:HI, as in 0.01:0.1 or 0ms:20ms");
        ends[i] = parts[i].size / (parts[i].unit > 0 ? (double)SECOND : sign ? 100 : 1);
    }
    *is_duration = parts[0].unit > 0 || parts[1].unit > 0;
    for (size_t i = 0; i < 2; i++)
        if (*is_duration && parts[i].unit == 0 && ends[i] != 0)
            return refuse(failure, "give both ends their unit, as in 5ms:20ms");
    return true;
}

static json_t *value_at(const Range *range, double size) {
    if (range->unit == 0)
        return size == floor(size) && fabs(size) <= 0x1p53 ? json_integer((json_int_t)size)
                                                           : json_real(size);
    Arena arena = {0};
    json_t *value = json_string(size == 0 ? "0ms" : text_duration(&arena, llround(size)));
    arena_free(&arena);
    return value;
}

// The power of ten that makes all three whole, or 0. Counting in its inverse gives the decimals
// that a person would have typed: 0.3, and never 0.30000000000000004.
static double decimal_scale(const double numbers[3]) {
    double scale = 1;
    for (int decimals = 0; decimals <= MAX_DECIMALS; decimals++, scale *= 10) {
        bool is_whole = true;
        for (size_t i = 0; i < 3; i++)
            is_whole &= round(numbers[i] * scale) / scale == numbers[i] &&
                        fabs(numbers[i] * scale) <= 0x1p53;
        if (is_whole)
            return scale;
    }
    return 0;
}

static bool add_even_range(const Range *range, ValueList *list, Failure *failure) {
    double from = range->parts[0].size, to = range->parts[1].size;
    double step = range->count == 3 ? range->parts[2].size : fmax(range->unit, 1);
    if (step == 0 || (step < 0 && to > from))
        return refuse(failure, "the step never leads from FROM to TO: give one above 0");
    step = copysign(step, to - from);
    if (to != from && fabs(step) > fabs(to - from) * (1 + 1e-9))
        return refuse(failure, "the step is longer than the range: give a shorter one, as in "
                               "0.01:0.1:0.01");
    double scale = decimal_scale((double[]){from, to, step}), slack = 0;
    if (scale > 0) {
        from = round(from * scale), to = round(to * scale), step = round(step * scale);
    } else {
        scale = 1, slack = 1e-9;
    }
    double count = floor((to - from) / step + slack) + 1;
    list->count += count;
    for (size_t i = 0; list->values && i < (size_t)count; i++)
        json_array_append_new(list->values, value_at(range, (from + (double)i * step) / scale));
    return true;
}

// Twelve digits hide the last bits of exp and log, which differ between machines.
static double logarithmic_point(double from, double to, double share) {
    if (share == 0 || share == 1)
        return share == 0 ? from : to;
    char digits[32];
    strfromd(digits, sizeof digits, "%.12g",
             copysign(exp((1 - share) * log(fabs(from)) + share * log(fabs(to))), from));
    return strtod(digits, NULL);
}

static bool add_logarithmic_range(const Range *range, ValueList *list, Failure *failure) {
    double from = range->parts[0].size, to = range->parts[1].size, count = range->parts[2].size;
    if (range->count != 3 || range->parts[2].unit > 0 || count < 2 || count != floor(count))
        return refuse(failure, "write log:FROM:TO:COUNT, with a whole COUNT of 2 or more");
    if (from == 0 || to == 0 || (from < 0) != (to < 0))
        return refuse(failure, "a logarithmic range cannot reach 0: list it apart, as in "
                               "0,log:1:100:5");
    list->count += count;
    double last = NAN;
    for (size_t i = 0; list->values && i < (size_t)count; i++) {
        double point = logarithmic_point(from, to, (double)i / (count - 1));
        point = list->is_whole || range->unit > 0 ? round(point) : point;
        if (point != last)
            json_array_append_new(list->values, value_at(range, point));
        last = point;
    }
    return true;
}

static bool add_item(Arena *arena, char *item, ValueList *list, Failure *failure) {
    Range range;
    if (!*item)
        return refuse(failure, "a value is missing: " FORMS);
    if (strncasecmp(item, LOG_PREFIX, strlen(LOG_PREFIX)) == 0)
        return read_range(arena, item + strlen(LOG_PREFIX), 2, &range, failure) &&
               add_logarithmic_range(&range, list, failure);
    if (strchr(item, ':') &&
        (*item == ':' || text_take_number(&(const char *){item}, &(double){0})))
        return read_range(arena, item, 3, &range, failure) && add_even_range(&range, list, failure);
    json_t *value = value_owned(arena, override_value(item));
    list->count++;
    list->has_words |= !json_is_number(value);
    if (list->values)
        json_array_append(list->values, value);
    return true;
}

// Up to the first comma that is outside brackets and quotes.
static size_t item_length(const char *text) {
    const char *at = text;
    bool is_quoted = false;
    for (int depth = 0; *at && (is_quoted || depth > 0 || *at != ','); at++) {
        if (is_quoted && at[0] == '\\' && at[1])
            at++;
        else if (*at == '"')
            is_quoted = !is_quoted;
        else if (!is_quoted)
            depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
    }
    return (size_t)(at - text);
}

bool values_read(Arena *arena, const char *text, ValueList *list, Failure *failure) {
    for (;; text++) {
        size_t length = item_length(text);
        char *item = text_trim(arena_print(arena, "%.*s", (int)length, text));
        if (!add_item(arena, item, list, failure))
            return false;
        text += length;
        if (!*text)
            return true;
    }
}
