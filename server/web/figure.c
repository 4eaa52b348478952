#include "web/figure.h"

static const char *const STYLE_NAMES[] = {"line", "dashed", "points", "line-points", "faint"};

static json_t *axis_json(Axis axis) {
    return json_pack("{so sb}", "label", value_text(axis.label), "log", axis.is_log);
}

json_t *figure_new(json_t *section, const char *title, const char *caption, Axis x, Axis y) {
    json_t *figure = json_pack("{so so* so so s[] s[] s[]}", "title", value_text(title), "caption",
                               caption ? value_text(caption) : NULL, "x", axis_json(x), "y",
                               axis_json(y), "series", "spans", "marks");
    json_array_append_new(json_object_get(section, "figures"), figure);
    return figure;
}

void figure_add_series(json_t *figure, const char *name, SeriesStyle style, const double *x,
                       const double *y, size_t count) {
    json_array_append_new(json_object_get(figure, "series"),
                          json_pack("{so ss so so}", "name", value_text(name), "style",
                                    STYLE_NAMES[style], "x", page_column(x, count, 1), "y",
                                    page_column(y, count, 1)));
}

void figure_add_span(json_t *figure, const char *name, double from, double to) {
    json_array_append_new(json_object_get(figure, "spans"),
                          json_pack("{so so so}", "name", value_text(name), "from",
                                    value_number(from), "to", value_number(to)));
}

void figure_add_mark(json_t *figure, const char *label, double x) {
    json_array_append_new(json_object_get(figure, "marks"),
                          json_pack("{so so}", "label", value_text(label), "x", value_number(x)));
}
