#include "scenario/link.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

enum { MAX_OUTAGES = 100000 };
#define LATEST_OUTAGE (366 * 24 * 3600 * SECOND)
#define GEMODEL_KEYS NAMES("to_bad", "to_good", "bad", "good")

static const char *skip_blanks(const char *text) {
    return text + strspn(text, " \t");
}

static bool take_word(const char **cursor, const char *word) {
    const char *at = skip_blanks(*cursor);
    size_t length = strcspn(at, " \t");
    if (length != strlen(word) || strncasecmp(at, word, length) != 0)
        return false;
    *cursor = at + length;
    return true;
}

// As in tc, the sign may be left out.
static bool take_percentage(const char **cursor, double *fraction) {
    const char *at = skip_blanks(*cursor);
    double percent;
    if (!text_take_number(&at, &percent))
        return false;
    *cursor = *skip_blanks(at) == '%' ? skip_blanks(at) + 1 : at;
    *fraction = percent / 100;
    return true;
}

// In tc's units, where "bps" is bytes.
static bool take_rate(const char **cursor, double *bits) {
    const char *at = skip_blanks(*cursor);
    if (!text_take_number(&at, bits))
        return false;
    const char *unit = skip_blanks(at),
               *prefix = *unit ? strchr("kmgt", tolower((unsigned char)*unit)) : NULL;
    bool is_binary = prefix && tolower((unsigned char)unit[1]) == 'i';
    unit += (prefix != NULL) + is_binary;
    bool is_bytes = take_word(&unit, "bps");
    if (is_bytes || take_word(&unit, "bit")) {
        double power = prefix ? (double)(5 - strlen(prefix)) : 0;
        *bits *= (is_bytes ? 8 : 1) * pow(is_binary ? 1024 : 1000, power);
        at = unit;
    }
    *cursor = at;
    return !*at || isblank((unsigned char)*at);
}

static json_t *take_loss(const char **cursor) {
    double chance;
    if (!take_word(cursor, "gemodel")) {
        take_word(cursor, "random");
        return take_percentage(cursor, &chance) ? value_number(chance) : NULL;
    }
    json_t *model = json_object();
    for (const char *const *key = GEMODEL_KEYS; *key && take_percentage(cursor, &chance); key++)
        json_object_set_new(model, *key, value_number(chance));
    return model;
}

bool link_take_words(const char **cursor, json_t *object) {
    const char *at = *cursor;
    double bits;
    bool is_loss = take_word(&at, "loss") || take_word(&at, "drop");
    json_t *value = is_loss                                           ? take_loss(&at)
                    : take_word(&at, "rate") && take_rate(&at, &bits) ? value_number(bits)
                                                                      : NULL;
    // Further arguments, such as a correlation, are for tc to judge.
    at = skip_blanks(at);
    if (!value || (*at && !isalpha((unsigned char)*at))) {
        json_decref(value);
        return false;
    }
    json_object_set_new(object, is_loss ? "loss" : "rate", value);
    *cursor = at;
    return true;
}

static double read_chance(Field field) {
    const char *text = json_string_value(field.json);
    double chance;
    if (!text || !strchr(text, '%') || !take_percentage(&text, &chance) || *text)
        chance = field_real(field);
    if (!(chance >= 0 && chance <= 1))
        field_want(field, "a chance from 0 to 1, or a percentage such as \"30%\"");
    return field_ok(field) ? chance : 0;
}

// With netem's defaults.
static PacketLoss read_loss(Field field) {
    if (!json_is_object(field.json))
        return (PacketLoss){.good = field.json ? read_chance(field) : 0};
    field_keys(field, GEMODEL_KEYS);
    PacketLoss loss = {.to_bad = read_chance(field_get(field, "to_bad"))};
    Field to_good = field_get(field, "to_good");
    loss.to_good = to_good.json ? read_chance(to_good) : 1 - loss.to_bad;
    loss.bad = read_chance(field_or(field, "bad", json_integer(1)));
    loss.good = read_chance(field_or(field, "good", json_integer(0)));
    return loss;
}

static double read_rate(Field field) {
    const char *text = json_string_value(field.json);
    double bits = 0;
    if (field.json && !(text && take_rate(&text, &bits) && !*text))
        bits = field_peek(field) >= 0 ? field_real(field) : NAN;
    if (!(bits == 0 || (bits >= 8 && bits <= 1e15)))
        field_want(field, "bits a second from 8 up, or a rate as tc writes it, such as \"2mbit\"");
    return field_ok(field) ? bits : 0;
}

static void read_outages(Field field, Latency *latency) {
    size_t count = json_array_size(field.json);
    if (field.json && (!json_is_array(field.json) || count > MAX_OUTAGES))
        field_want(field, "a list of up to 100000 spans, such as [[\"2s\", \"7s\"]]");
    Outage *outages = arena_new(field.reader->arena, Outage, field_ok(field) ? count : 0);
    for (size_t i = 0; i < count && field_ok(field); i++) {
        Field span = field_at(field, i);
        if (json_array_size(span.json) != 2)
            field_want(span, "the start and the end of an outage, as in [[\"2s\", \"7s\"]]");
        outages[i].from = field_duration(field_at(span, 0), 0, LATEST_OUTAGE);
        outages[i].to = field_duration(field_at(span, 1), 0, LATEST_OUTAGE);
        if (outages[i].to < outages[i].from)
            field_refuse(span, "ends before it starts: give its start and its end, not its length");
        if (i && outages[i].from <= outages[i - 1].to)
            field_refuse(span, "starts before the one before it is over: put them in order, and "
                               "join any that meet");
    }
    latency->outages = outages;
    latency->outage_count = field_ok(field) ? count : 0;
}

void link_read(Field object, Latency *latency) {
    latency->loss = read_loss(field_get(object, "loss"));
    latency->rate = read_rate(field_get(object, "rate"));
    read_outages(field_get(object, "outages"), latency);
}
