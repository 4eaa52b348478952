#pragma once

// A text file that lagloop_embed compiled into the program. A table ends with a NULL name.
typedef struct {
    const char *name; // without its folder
    const char *text;
} Embedded;
