// The frames that an evaluator sends, through a real link into a whole run. The first byte picks
// the scenario. Greetings and pongs are sound, so that the input gets past them.
#include "fuzz.h"

#include "coordinator/coordinator.h"
#include "net/link.h"
#include "scenario/read.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A program has no verdict, which would take far longer than the run.
#define SCENARIO                                                                                   \
    "{\"problem\": {\"type\": \"program\", \"dimension\": 2}, \"alpha\": 0.1, "                    \
    "\"steps\": 8, \"tick\": \"200us\", \"timeout\": \"30ms\", \"cloud\": {%s}}"

static const char *const CLOUDS[] = {
    "\"delay\": 2",
    "\"delay\": {\"cycle\": [0, 3]}, \"use\": \"each\"",
    "\"delay\": [1, 3]",
    "\"delay\": [0, 4], \"late\": \"skip\", \"requests\": {\"in_flight\": 2}",
    "\"delay\": [1, 3], \"transport\": \"udp\", \"latency\": \"loss 20%\"",
    "\"delay\": [0, 4], \"transport\": \"udp\", \"late\": \"skip\", \"use\": \"each\"",
};

typedef struct {
    Queue input;
    Decoder decoder;
    int fd;
    Link *link;
    uv_timer_t pause;
    uv_thread_t thread;
    bool has_started;
} Impostor;

static void leave(Impostor *impostor) {
    link_close(impostor->link);
    if (!uv_is_closing((uv_handle_t *)&impostor->pause))
        uv_close((uv_handle_t *)&impostor->pause, NULL);
}

// Replies go as datagrams if the link has them, and all else as it is.
static void send_frame(uv_timer_t *pause) {
    Impostor *impostor = pause->data;
    Queue *input = &impostor->input;
    size_t start = input->start;
    const Message *message;
    Failure why;
    if (!queue_size(input)) {
        leave(impostor);
        return;
    }
    if (!frame_read(input, LARGEST_FRAME, &impostor->decoder, &message, &why) || !message)
        input->start = input->end;
    if (message && message->kind_case == LAGLOOP__MESSAGE__KIND_REPLIES && message->replies)
        link_post(impostor->link, message);
    else
        send(impostor->fd, input->bytes + start, input->start - start, MSG_NOSIGNAL);
    link_flush(impostor->link);
    uv_timer_start(pause, send_frame, 1, 0);
}

static void on_message(void *owner, Link *link, const Message *message) {
    if (message->kind_case == LAGLOOP__MESSAGE__KIND_PING) {
        link_post(link, MESSAGE(PONG, pong, message->ping));
        link_flush(link);
    } else {
        send_frame(&((Impostor *)owner)->pause);
    }
}

static void on_opened(void *owner, Link *link) {
    (void)owner, (void)link;
}

static void on_lost(void *owner, Link *link, const Failure *why) {
    (void)link, (void)why;
    leave(owner);
}

static void impersonate(void *context) {
    static const char *const ROLES[] = {COORDINATOR_ROLE, NULL};
    static const Identity IDENTITY = {.role = "cloud", .peer_roles = ROLES};
    static const LinkEvents EVENTS = {.opened = on_opened, .message = on_message, .lost = on_lost};
    Impostor *impostor = context;
    uv_loop_t loop;
    uv_loop_init(&loop);
    uv_timer_init(&loop, &impostor->pause);
    impostor->pause.data = impostor;
    impostor->link = link_open(&loop, impostor->fd, &IDENTITY, true, &EVENTS, impostor);
    uv_run(&loop, UV_RUN_DEFAULT);
    if (uv_loop_close(&loop) != 0)
        abort();
}

// The first notice says where the run listens.
static void on_notice(void *context, const char *text) {
    Impostor *impostor = context;
    if (impostor->has_started)
        return;
    uint16_t port = (uint16_t)strtol(strrchr(text, ':') + 1, NULL, 10);
    struct sockaddr_in place = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    impostor->has_started = true;
    impostor->fd = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(impostor->fd, (struct sockaddr *)&place, sizeof place) != 0 ||
        uv_thread_create(&impostor->thread, impersonate, impostor) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (!size)
        return 0;
    Arena arena = {0};
    Failure failure = {0};
    Scenario scenario;
    RunResult result;
    Impostor impostor = {.input = {arena_copy(&arena, bytes, size), 1, size, size}};
    RunOptions options = {.folder = ".",
                          .placement.listen = "127.0.0.1:0",
                          .watcher = {.context = &impostor, .notice = on_notice}};
    char *text = arena_print(&arena, SCENARIO, CLOUDS[*bytes % COUNT_OF(CLOUDS)]);
    fuzz_write("input", bytes, size);
    if (!scenario_read(&arena, value_parse(&arena, text, &failure), "fuzz", &scenario, &failure))
        abort();
    fuzz_check(coordinator_run(&arena, &scenario, &options, &result, &failure), &failure);
    if (impostor.has_started)
        uv_thread_join(&impostor.thread);
    for (const char *const *name = RUN_FILES; *name; name++)
        unlink(*name);
    free(impostor.decoder.memory);
    arena_free(&arena);
    return 0;
}
