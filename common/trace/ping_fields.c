#include "trace/ping_fields.h"

#include "trace/scan.h"

#include <ctype.h>
#include <string.h>

static void take_name(const char *line, const char *sign, char *name) {
    const char *end = sign - (sign > line && sign[-1] == ' '), *start = end;
    while (start > line && end - start < LONGEST_PING_NAME && !strchr(" \t:,", start[-1]))
        start--;
    *(char *)mempcpy(name, start, (size_t)(end - start)) = '\0';
}

// Totals have a space after their "=", and so have no fields.
PingFields ping_fields_of(const char *line) {
    PingFields found;
    found.count = 0;
    for (const char *sign = strpbrk(line, "=<"); sign && found.count < MAX_PING_FIELDS;
         sign = strpbrk(sign + 1, "=<")) {
        PingField *field = &found.fields[found.count];
        const char *at = sign + 1 + (sign[0] == '<' && sign[1] == ' ');
        if (!scan_decimal(&at, &field->value))
            continue;
        take_name(line, sign, field->name);
        field->value /= *sign == '<' ? 2 : 1;
        field->after = at + strspn(at, " ");
        found.count++;
    }
    return found;
}

const PingField *ping_field_named(const PingFields *fields, const char *part) {
    for (size_t i = 0; i < fields->count; i++)
        if (strcasestr(fields->fields[i].name, part))
            return &fields->fields[i];
    return NULL;
}

Nanoseconds ping_unit(const char *after) {
    bool is_word =
        (isalpha((unsigned char)*after) || (*after & 0x80)) && after[strcspn(after, " \t=")] != '=';
    return !is_word ? 0 : text_unit(after) ? text_unit(after) : MILLISECOND;
}

bool ping_is_unit(const char *text) {
    return !strpbrk(text, " \t=") && (*text == 'm' || (*text & 0x80));
}
