// A figure from x/y series, for a section of a page:
//
//   json_t *figure = figure_new(section, "Lemma 2", "The gap is O(α).", (Axis){"α", true},
//                               (Axis){"gap", true});
//   figure_add_series(figure, "measured", STYLE_POINTS, alphas, gaps, count);
//   figure_add_series(figure, "slope 1", STYLE_DASHED, alphas, fitted, count);
#pragma once

#include "web/page.h"

typedef struct {
    const char *label;
    bool is_log;
} Axis;

typedef enum { STYLE_LINE, STYLE_DASHED, STYLE_POINTS, STYLE_LINE_POINTS, STYLE_FAINT } SeriesStyle;

// The section owns it. `caption` may be NULL.
json_t *figure_new(json_t *section, const char *title, const char *caption, Axis x, Axis y);

// Series take the palette's colours in turn, and those of one name share a colour and a line in the
// legend. The numbers are copied. Thin a long series first (decimator.h).
void figure_add_series(json_t *figure, const char *name, SeriesStyle style, const double *x,
                       const double *y, size_t count);

// Shades x from `from` to `to`. Spans of one name share a shade and a line in the legend.
void figure_add_span(json_t *figure, const char *name, double from, double to);

// A labelled vertical line.
void figure_add_mark(json_t *figure, const char *label, double x);
