#include "netem/words.h"

#include "scenario/latency.h"

#include <ctype.h>
#include <string.h>

// netem counts the packets that it delays against this, and its default of 1000 would drop some.
// A `limit` in the scenario comes later, and wins.
#define ROOMY_LIMIT "limit 1000000"

// With any rate, netem lets no packet overtake another. This one costs no time.
#define IN_ORDER " rate 1tbit"

#define LONGEST_JITTER INT32_MAX // the kernel cuts a longer one short, and says nothing

// tc counts whole microseconds.
static const char *tc_time(Arena *arena, Nanoseconds time) {
    time = (time + MICROSECOND / 2) / MICROSECOND * MICROSECOND;
    return time ? text_duration(arena, time) : "0ms";
}

static const char *delay_words(Arena *arena, const Latency *latency) {
    if (latency->jitter < MICROSECOND)
        return tc_time(arena, latency->delay);
    // tc refuses a distribution round a delay of 0.
    const char *words =
        arena_print(arena, "%s %s", tc_time(arena, max_i64(latency->delay, MICROSECOND)),
                    tc_time(arena, latency->jitter));
    if (latency->correlation > 0)
        words = arena_print(arena, "%s %g%%", words, 100 * latency->correlation);
    if (latency->distribution == JITTER_UNIFORM) // the default, which has no table
        return words;
    return arena_print(arena, "%s distribution %s", words, JITTER_NAMES[latency->distribution]);
}

static const char *link_words(Arena *arena, const Latency *latency) {
    const PacketLoss *loss = &latency->loss;
    const char *words = latency->rate > 0 ? arena_print(arena, " rate %.0fbit", latency->rate) : "";
    if (loss->to_bad > 0)
        return arena_print(arena, "%s loss gemodel %.9g%% %.9g%% %.9g%% %.9g%%", words,
                           100 * loss->to_bad, 100 * loss->to_good, 100 * loss->bad,
                           100 * loss->good);
    return loss->good > 0 ? arena_print(arena, "%s loss %.9g%%", words, 100 * loss->good) : words;
}

const char *words_for_netem(Arena *arena, const EvaluatorPlan *plan) {
    const Latency *latency = &plan->latency;
    const char *packets = latency->packet_words ? latency->packet_words : "";
    // Packets out of order make TCP back off, which is not what jitter means when it is injected.
    bool needs_order =
        !plan->delay.is_datagram && latency->rate == 0 && !strcasestr(packets, "reorder");
    char *words = arena_print(arena, ROOMY_LIMIT "%s delay %s%s %s", needs_order ? IN_ORDER : "",
                              delay_words(arena, latency), link_words(arena, latency), packets);
    for (char *letter = words; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return text_trim(words);
}

// In particular no path, since tc opens the file that `distribution` names.
static bool is_plain(const char *words) {
    while (isalnum((unsigned char)*words) || (*words && strchr(" .%-", *words)))
        words++;
    return !*words;
}

bool words_claim_latency(Arena *arena, Scenario *scenario, Failure *failure) {
    EvaluatorPlan *plans = scenario_edit(arena, scenario);
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const char *role = plans[i].key;
        Latency *latency = &plans[i].latency;
        if (latency->trace)
            return refuse(failure,
                          "%s: %s.latency: netem cannot play a trace: leave --netem out, or give "
                          "netem's words",
                          scenario->name, role);
        if (latency->packet_words && !is_plain(latency->packet_words))
            return refuse(failure,
                          "%s: %s.latency: \"%s\" holds more than words and numbers: write it as "
                          "in \"delay 100ms loss 1%%\"",
                          scenario->name, role, latency->packet_words);
        if (latency->jitter > LONGEST_JITTER)
            return refuse(failure,
                          "%s: %s.latency: netem takes a jitter of at most 2.147 s: lower it, or "
                          "leave --netem out",
                          scenario->name, role);
        latency->is_real = true;
    }
    return true;
}
