#include "base/failure.h"

#include "base/utf8.h"

#include <stdarg.h>
#include <stdio.h>

// Messages quote files and peers, whose control characters must not reach a terminal.
static void blank_control_characters(char *text) {
    for (; *text; text++)
        if (((unsigned char)*text < ' ' && *text != '\n') || *text == '\x7f')
            *text = ' ';
}

void failure_set(Failure *failure, Status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->message, sizeof failure->message, format, arguments);
    va_end(arguments);
    blank_control_characters(failure->message);
    utf8_mend(failure->message); // a quotation's precision counts bytes, as the buffer does
    failure->status = status;
}

void failure_add_context(Failure *failure, const char *format, ...) {
    char context[sizeof failure->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    Failure cause = *failure;
    failure_set(failure, cause.status, "%s: %s", context, cause.message);
}
