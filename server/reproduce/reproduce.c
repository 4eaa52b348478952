#include "reproduce/reproduce.h"

#include "base/machine.h"
#include "reproduce/page.h"
#include "reproduce/topics.h"
#include "results/folder.h"

#define LIST_TOPIC(name) &(name),
static const Topic *const ALL[] = {TOPICS(LIST_TOPIC)};

enum { REPRODUCE_FORMAT = 1 };

static bool choose_topics(Arena *arena, const ReproduceOptions *options, bool is_chosen[],
                          Failure *failure) {
    const char *names[COUNT_OF(ALL) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(ALL); i++) {
        names[i] = ALL[i]->name;
        is_chosen[i] = !options->topic_count;
    }
    for (size_t i = 0; i < options->topic_count; i++) {
        int index = text_find(options->topics[i], names);
        if (index < 0)
            return refuse(failure, "\"%s\" is not a topic: %s", options->topics[i],
                          text_suggest(arena, options->topics[i], names));
        is_chosen[index] = true;
    }
    return true;
}

static json_t *examine(const Topic *topic, const ReproduceOptions *options, Failure *failure) {
    Arena arena = {0};
    json_t *findings = json_pack("{ss ss ss s[] s[]}", "name", topic->name, "title", topic->title,
                                 "text", topic->text, "claims", "figures");
    Trial trial = {&arena, options, findings, failure};
    failure->status = STATUS_DONE;
    topic->examine(&trial);
    arena_free(&arena);
    return findings;
}

static void count_claims(json_t *result) {
    json_int_t passed = 0, failed = 0;
    size_t i, j;
    const json_t *topic, *claim;
    json_array_foreach(json_object_get(result, "topics"), i, topic) {
        json_array_foreach(json_object_get(topic, "claims"), j, claim) {
            *(claim_holds(claim) ? &passed : &failed) += 1;
        }
    }
    json_object_set_new(result, "passed", json_integer(passed));
    json_object_set_new(result, "failed", json_integer(failed));
}

static json_t *result_new(Arena *arena, const ReproduceOptions *options) {
    json_t *overrides = json_array();
    for (size_t i = 0; i < options->override_count; i++)
        json_array_append_new(overrides, value_text(options->overrides[i]));
    return value_owned(arena, json_pack("{ss si ss so so s[]}", "type", "reproduce", "format",
                                        REPRODUCE_FORMAT, "version", LAGLOOP_VERSION, "folder",
                                        value_text(options->run.folder), "overrides", overrides,
                                        "topics"));
}

json_t *reproduce_run(Arena *arena, const ReproduceOptions *options, Failure *failure) {
    Nanoseconds began = clock_now();
    const char *folder = options->run.folder;
    bool is_chosen[COUNT_OF(ALL)];
    if (!choose_topics(arena, options, is_chosen, failure) ||
        !folder_check_unused(folder, NAMES(REPRODUCE_FILE, REPORT_FILE, RUNS_FOLDER), failure))
        return NULL;
    size_t chosen = 0;
    for (size_t i = 0; i < COUNT_OF(ALL); i++)
        chosen += is_chosen[i];
    json_t *result = result_new(arena, options), *topics = json_object_get(result, "topics");
    for (size_t i = 0; i < COUNT_OF(ALL); i++) {
        if (!is_chosen[i])
            continue;
        options->progress(options->context, json_array_size(topics), chosen);
        json_array_append_new(topics, examine(ALL[i], options, failure));
        if (failure->status != STATUS_DONE) {
            failure_add_context(failure, "%s", ALL[i]->name);
            return NULL;
        }
    }
    count_claims(result);
    json_object_set_new(result, "seconds", value_number(seconds_from(clock_now() - began)));
    bool ok = folder_make(folder, failure) &&
              folder_write_json(folder, REPRODUCE_FILE, result, failure) &&
              page_write(folder, reproduce_page(arena, result), failure);
    return ok ? result : NULL;
}
