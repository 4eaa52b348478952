#include "base/utf8.h"

#include <stddef.h>
#include <string.h>

// By the first byte; 0 if no character starts with it.
static size_t length_announced(unsigned char first) {
    return first < 0x80   ? 1
           : first < 0xC2 ? 0
           : first < 0xE0 ? 2
           : first < 0xF0 ? 3
           : first < 0xF5 ? 4
                          : 0;
}

// The second byte's range rules out overlong forms, surrogates and all past U+10FFFF.
static size_t length_found(const unsigned char *at, size_t announced) {
    unsigned char low = *at == 0xE0 ? 0xA0 : *at == 0xF0 ? 0x90 : 0x80;
    unsigned char high = *at == 0xED ? 0x9F : *at == 0xF4 ? 0x8F : 0xBF;
    size_t found = 1;
    for (; found < announced && at[found] >= low && at[found] <= high; found++)
        low = 0x80, high = 0xBF;
    return found;
}

void utf8_mend(char *text) {
    for (const unsigned char *at = (unsigned char *)text; *at;) {
        size_t announced = length_announced(*at), found = length_found(at, announced);
        if (found == announced)
            text = (char *)memmove(text, at, found) + found;
        else
            *text++ = '?';
        at += found;
    }
    *text = '\0';
}
