#include "reproduce/page.h"

#include "reproduce/claim.h"

static const char *text_in(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

const char *reproduce_verdict(Arena *arena, const json_t *result) {
    double passed = trial_number(result, "passed"), failed = trial_number(result, "failed");
    return failed > 0 ? arena_print(arena, "%.0f of %.0f claims %s.", failed, passed + failed,
                                    failed > 1 ? "fail" : "fails")
                      : arena_print(arena, "All %.0f claims hold.", passed);
}

size_t reproduce_count_held(const json_t *topic) {
    size_t i, held = 0;
    const json_t *claim;
    json_array_foreach(json_object_get(topic, "claims"), i, claim)
        held += claim_holds(claim);
    return held;
}

static void add_overview(Arena *arena, json_t *page, const json_t *result) {
    const json_t *overrides = json_object_get(result, "overrides");
    const char *text =
        "The first paper is A. Mahajan, S.-I. Niculescu and M. Vidyasagar, “Constant step-size "
        "stochastic approximation with delayed updates”. The second is V. Tadić, “Asymptotic "
        "analysis of stochastic approximation algorithms under violated Kushner-Clark conditions "
        "with applications”. Every measured value and every curve here was computed for this page.";
    if (json_array_size(overrides))
        text = arena_print(arena, "%s Every scenario was changed by %s.", text,
                           value_print(arena, overrides));
    json_t *section = page_add_section(page, "What was checked", text);
    section_add_row(section, NAMES("topic", "claims that hold"), TONE_PLAIN);
    size_t i;
    const json_t *topic;
    json_array_foreach(json_object_get(result, "topics"), i, topic) {
        size_t held = reproduce_count_held(topic);
        size_t all = json_array_size(json_object_get(topic, "claims"));
        section_add_row(section,
                        NAMES(text_in(topic, "title"), arena_print(arena, "%zu of %zu", held, all)),
                        held == all ? TONE_GOOD : TONE_BAD);
    }
}

static void add_topic(Arena *arena, json_t *page, const json_t *topic) {
    json_t *section = page_add_section(page, text_in(topic, "title"), text_in(topic, "text"));
    section_add_row(section, NAMES("claim", "expected", "measured", "result"), TONE_PLAIN);
    size_t i;
    const json_t *claim;
    json_array_foreach(json_object_get(topic, "claims"), i, claim) {
        bool holds = claim_holds(claim);
        section_add_row(section,
                        NAMES(text_in(claim, "statement"), claim_expected(arena, claim),
                              claim_measured(arena, claim), holds ? "pass" : "fail"),
                        holds ? TONE_GOOD : TONE_BAD);
    }
    json_object_set(section, "figures", json_object_get(topic, "figures"));
}

json_t *reproduce_page(Arena *arena, const json_t *result) {
    json_t *page = page_new(arena, "the papers, reproduced", reproduce_verdict(arena, result),
                            trial_number(result, "failed") > 0 ? TONE_BAD : TONE_GOOD);
    add_overview(arena, page, result);
    size_t i;
    const json_t *topic;
    json_array_foreach(json_object_get(result, "topics"), i, topic)
        add_topic(arena, page, topic);
    return page;
}
