#include "web/page.h"

#include "base/embedded.h"
#include "results/folder.h"

#include <openssl/evp.h>
#include <string.h>

extern const Embedded PAGE_PLOTLY[], PAGE_STYLES[], PAGE_MODULES[];

static const char *const TONE_NAMES[] = {"plain", "good", "bad"};

// The policy keeps the page from loading anything from elsewhere.
static const char HEAD[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data: blob:; "
    "connect-src 'self'\">\n"
    "<title>lagloop</title>\n<link rel=\"icon\" href=\"data:,\">\n";

json_t *page_new(Arena *arena, const char *title, const char *verdict, Tone tone) {
    json_t *page = json_pack("{so ss s[] s[]}", "title", value_text(title), "version",
                             LAGLOOP_VERSION, "results", "sections");
    if (verdict)
        json_object_set_new(
            page, "verdict",
            json_pack("{so ss}", "text", value_text(verdict), "tone", TONE_NAMES[tone]));
    return value_owned(arena, page);
}

json_t *page_add_section(json_t *page, const char *heading, const char *text) {
    json_t *section = json_pack("{so so* s[] s[]}", "heading", value_text(heading), "text",
                                text ? value_text(text) : NULL, "rows", "figures");
    json_array_append_new(json_object_get(page, "sections"), section);
    return section;
}

void section_add_row(json_t *section, const char *const cells[], Tone tone) {
    json_t *texts = json_array();
    for (; *cells; cells++)
        json_array_append_new(texts, value_text(*cells));
    json_array_append_new(json_object_get(section, "rows"),
                          json_pack("{so ss}", "cells", texts, "tone", TONE_NAMES[tone]));
}

static const char *base64(Arena *arena, const void *bytes, size_t size) {
    unsigned char *text = arena_new(arena, unsigned char, (size + 2) / 3 * 4 + 1);
    EVP_EncodeBlock(text, bytes, (int)size);
    return (const char *)text;
}

json_t *page_column(const double *numbers, size_t count, size_t stride) {
    Arena arena = {0};
    double *packed = arena_doubles(&arena, count);
    for (size_t i = 0; i < count; i++)
        packed[i] = numbers[i * stride];
    json_t *column = json_pack("{so}", "$f64",
                               json_string_nocheck(base64(&arena, packed, count * sizeof *packed)));
    arena_free(&arena);
    return column;
}

json_t *page_columns(const char *const names[], size_t width, const double *rows, size_t count,
                     size_t most) {
    size_t stride = most && count > most ? (count + most - 1) / most : 1;
    json_t *columns = json_object();
    for (size_t j = 0; j < width; j++)
        json_object_set_new(columns, names[j],
                            page_column(rows + j, (count + stride - 1) / stride, width * stride));
    return columns;
}

// No "</script>" in a user's text can end the data early.
static void print_escaped(FILE *stream, const json_t *page) {
    Arena arena = {0};
    const char *text = value_print(&arena, page);
    for (const char *at; (at = strchr(text, '<')); text = at + 1)
        fprintf(stream, "%.*s\\u003c", (int)(at - text), text);
    fputs(text, stream);
    arena_free(&arena);
}

// An import map lets the modules import each other from inside one file.
static void print_modules(FILE *stream) {
    Arena arena = {0};
    fputs("<script type=\"importmap\">{\"imports\":{", stream);
    for (const Embedded *module = PAGE_MODULES; module->name; module++)
        fprintf(stream, "%s\n\"lagloop/%s\":\"data:text/javascript;base64,%s\"",
                module == PAGE_MODULES ? "" : ",", module->name,
                base64(&arena, module->text, strlen(module->text)));
    fputs("}}</script>\n", stream);
    arena_free(&arena);
}

void page_print(FILE *stream, const json_t *page, const char *script) {
    fprintf(stream,
            "%s<style>\n%s%s</style>\n<body>\n<noscript>This page needs JavaScript.</noscript>\n"
            "<script type=\"application/json\" id=\"data\">",
            HEAD, PAGE_STYLES[0].text, PAGE_STYLES[1].text);
    print_escaped(stream, page);
    fprintf(stream, "</script>\n<script>\n%s\n</script>\n", PAGE_PLOTLY->text);
    print_modules(stream);
    fprintf(stream, "<script type=\"module\">import \"lagloop/%s\";</script>\n</html>\n", script);
}

bool page_write(const char *folder, const json_t *page, Failure *failure) {
    Arena arena = {0};
    Draft draft;
    bool ok = draft_open(&arena, folder, REPORT_FILE, &draft, failure);
    if (ok)
        page_print(draft.stream, page, "report.js");
    ok = ok && draft_publish(&draft, failure);
    arena_free(&arena);
    return ok;
}
