// The bytes that a coordinator sends, through a real link into an evaluator's session.
#include "fuzz.h"

#include "service/session.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LARGEST_INPUT = 1 << 14 };

static void on_began(void *owner, size_t copy) {
    (void)owner, (void)copy;
}

static void on_more(void *owner, Link *link) {
    (void)owner, (void)link;
}

static void on_ended(void *owner, Link *link, SessionEnd end, const Failure *why) {
    (void)owner, (void)link;
    fuzz_check(end == SESSION_DONE || end == SESSION_TO_BE_CONTINUED, why);
}

static void on_opened(void *loop, Link *link) {
    static SessionHost host = {
        .copies.name = "cloud", .began = on_began, .expects_more = on_more, .ended = on_ended};
    session_start(loop, link, &host, NULL);
}

static void on_lost(void *loop, Link *link, const Failure *why) {
    (void)loop, (void)link;
    fuzz_check(false, why);
}

static bool asks_for_little(const uint8_t *bytes, size_t size) {
    Arena arena = {0};
    Queue queue = {.bytes = arena_copy(&arena, bytes, size), .end = size, .capacity = size};
    Decoder decoder = {0};
    Failure failure;
    const Message *message;
    bool is_little = size <= LARGEST_INPUT;
    while (is_little && frame_read(&queue, LARGEST_FRAME, &decoder, &message, &failure) && message)
        if (message->kind_case == LAGLOOP__MESSAGE__KIND_SETUP && message->setup)
            is_little = fuzz_is_modest(message->setup->assignment, 200);
    free(decoder.memory);
    arena_free(&arena);
    return is_little;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char *const ROLES[] = {COORDINATOR_ROLE, NULL};
    static const Identity IDENTITY = {.role = "cloud", .peer_roles = ROLES};
    static const LinkEvents EVENTS = {.opened = on_opened, .lost = on_lost};
    int ends[2];
    uv_loop_t loop;
    if (!asks_for_little(bytes, size))
        return 0;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 ||
        write(ends[0], bytes, size) != (ssize_t)size)
        abort();
    close(ends[0]);
    uv_loop_init(&loop);
    link_open(&loop, ends[1], &IDENTITY, false, &EVENTS, &loop);
    uv_run(&loop, UV_RUN_DEFAULT);
    if (uv_loop_close(&loop) != 0)
        abort();
    return 0;
}
