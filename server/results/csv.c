#include "results/csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void csv_print_number(FILE *stream, double number) {
    char text[32];
    if (!isfinite(number))
        return;
    strfromd(text, sizeof text, "%.15g", number);
    if (strtod(text, NULL) != number)
        strfromd(text, sizeof text, "%.17g", number);
    fputs(text, stream);
}

void csv_print_numbers(FILE *stream, const double *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        csv_print_number(stream, numbers[i]);
        fputc(i + 1 < count ? ',' : '\n', stream);
    }
}

void csv_print_text(FILE *stream, const char *text) {
    char first = text[strspn(text, " ")];
    fputs(first && strchr("=+-@\t\r\n", first) ? "\"'" : "\"", stream);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    fputc('"', stream);
}
