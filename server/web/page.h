// A page is one file that needs nothing else: its data as JSON, the scripts in page/ that draw it,
// and Plotly. All text in the data is shown as text. page/types.d.ts has the data's shape.
#pragma once

#include "json/value.h"

#include <stdio.h>

typedef enum { TONE_PLAIN, TONE_GOOD, TONE_BAD } Tone;

// The arena owns the page. `verdict` is its first sentence; if NULL, the page's results supply one.
json_t *page_new(Arena *arena, const char *title, const char *verdict, Tone tone);

// A section holds, in this order, its text (which may be NULL), a table and figures (figure.h).
// The page owns it.
json_t *page_add_section(json_t *page, const char *heading, const char *text);

// `cells` ends with NULL. The first row is the heading. A tone marks the row's last cell.
void section_add_row(json_t *section, const char *const cells[], Tone tone);

// Numbers for a page, `stride` doubles apart. They travel as base64, which is exact, and takes no
// time to print. NaN is a gap.
json_t *page_column(const double *numbers, size_t count, size_t stride);

// A table of `count` rows, as columns by name. Of more than `most` rows, evenly spaced ones are
// kept, unless that is 0.
json_t *page_columns(const char *const names[], size_t width, const double *rows, size_t count,
                     size_t most);

// `script` is the module in page/ that draws it.
void page_print(FILE *stream, const json_t *page, const char *script);

// As the folder's REPORT_FILE.
bool page_write(const char *folder, const json_t *page, Failure *failure);
