#include "live/frames.h"

#include "live/recent.h"
#include "results/recording.h"
#include "web/digest.h"

#include <string.h>

enum { FRAME_BUCKETS = 8 };

typedef struct {
    Broadcast *broadcast;
    int64_t number;
    Recent recent;
    double latencies[MAX_PEERS]; // in seconds
    Arena arena;                 // the digest's
    Digest *digest;              // of the records since the last frame
    Nanoseconds time, next_due;
} Frames;

static void begin_frame(Frames *frames) {
    const Scenario *scenario = &frames->recent.scenario;
    arena_free(&frames->arena);
    frames->digest =
        digest_open(&frames->arena, (DigestShape){FRAME_BUCKETS, scenario->problem->dimension,
                                                  scenario->evaluator_count, false});
}

static void send_frame(Frames *frames) {
    json_t *frame = value_owned(
        &frames->arena,
        json_pack("{sI so so so}", "run", (json_int_t)frames->number, "t",
                  value_number(seconds_from(frames->time)), "latencies",
                  value_vector(frames->latencies, frames->recent.scenario.evaluator_count),
                  "digest", digest_json(frames->digest)));
    json_t *verdict = recent_verdict(&frames->recent);
    if (verdict)
        json_object_set(frame, "verdict", verdict);
    broadcast_send(frames->broadcast, frame);
    frames->next_due = frames->time + SECOND / FRAMES_A_SECOND;
    begin_frame(frames);
}

static void take_step(void *context, const StepRecord *record) {
    Frames *frames = context;
    RecordSink digest = digest_sink(frames->digest);
    digest.step(digest.context, record);
    recent_step(&frames->recent, record);
    frames->time = record->time;
    if (frames->time >= frames->next_due)
        send_frame(frames);
}

static void take_latency(Frames *frames, const json_t *event) {
    const Scenario *scenario = &frames->recent.scenario;
    const char *role = json_string_value(json_object_get(event, "evaluator"));
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        if (strcmp(role, scenario->evaluators[i].model.name) == 0)
            frames->latencies[i] = value_to_number(json_object_get(event, "latency"));
}

// An event goes out at once, since it may be why no step follows.
static void take_other(void *context, const json_t *record) {
    Frames *frames = context;
    recent_other(&frames->recent, record);
    if (record_is(record, "start"))
        return;
    RecordSink digest = digest_sink(frames->digest);
    digest.other(digest.context, record);
    if (record_is_event(record, "latency"))
        take_latency(frames, record);
    send_frame(frames);
}

static void release(void *resource) {
    Frames *frames = resource;
    recent_close(&frames->recent);
    arena_free(&frames->arena);
}

RecordSink frames_open(Arena *arena, Broadcast *broadcast, const Scenario *scenario,
                       const Equilibria *equilibria, int64_t number) {
    Frames *frames = arena_new(arena, Frames, 1);
    *frames = (Frames){broadcast, number, .recent = recent_open(scenario, equilibria)};
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        frames->latencies[i] = seconds_from(scenario->evaluators[i].latency.delay);
    begin_frame(frames);
    arena_defer(arena, release, frames);
    return (RecordSink){frames, take_step, take_other};
}
