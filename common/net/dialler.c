#include "net/dialler.h"

#include "net/listener.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

enum { FIRST_PAUSE = 10, LONGEST_PAUSE = 1000 }; // milliseconds
enum { MAX_ATTEMPTS = SPARE_CALLERS / 4 };

struct Call {
    Dialler *dialler;
    const Identity *identity;
    void *owner;
    Link *attempt;
    TAILQ_ENTRY(Call) in_line;
};

TAILQ_HEAD(Calls, Call);

struct Dialler {
    Arena *arena;
    Address address;
    const LinkEvents *events;
    uv_timer_t timer;
    uint64_t pause;
    uv_getaddrinfo_t lookup;
    struct addrinfo *places, *place, *next_place;
    struct Calls waiting, trying;
    size_t attempts;
    uint64_t opened_at;
    bool is_looking_up, is_answered, is_closed;
};

static void try_next_place(uv_timer_t *timer);
static void attempt(Dialler *dialler);

static void proceed(Dialler *dialler) {
    while (dialler->is_answered && dialler->attempts < MAX_ATTEMPTS && !dialler->is_closed &&
           !TAILQ_EMPTY(&dialler->waiting))
        attempt(dialler);
    if (dialler->is_closed || dialler->attempts || dialler->is_looking_up ||
        TAILQ_EMPTY(&dialler->waiting) || uv_is_active((uv_handle_t *)&dialler->timer))
        return;
    uv_timer_start(&dialler->timer, try_next_place, dialler->next_place ? 0 : dialler->pause, 0);
    if (!dialler->next_place)
        dialler->pause = min_size(2 * dialler->pause, LONGEST_PAUSE);
}

static void miss(Dialler *dialler, const Failure *why) {
    dialler->is_answered = false;
    Call *call;
    TAILQ_FOREACH(call, &dialler->waiting, in_line)
        if (!dialler->is_closed)
            dialler->events->lost(call->owner, NULL, why);
}

static Dialler *end_attempt(Call *call) {
    Dialler *dialler = call->dialler;
    TAILQ_REMOVE(&dialler->trying, call, in_line);
    dialler->attempts--;
    return dialler;
}

static void on_opened(void *owner, Link *link) {
    Call *call = owner;
    Dialler *dialler = end_attempt(call);
    dialler->is_answered = true;
    dialler->next_place = NULL;
    dialler->opened_at = uv_now(dialler->timer.loop);
    dialler->events->opened(call->owner, link);
    proceed(dialler);
}

static void on_lost(void *owner, Link *link, const Failure *why) {
    (void)link;
    Call *call = owner;
    Dialler *dialler = end_attempt(call);
    TAILQ_INSERT_TAIL(&dialler->waiting, call, in_line);
    miss(dialler, why);
    proceed(dialler);
}

static void on_looked_up(uv_getaddrinfo_t *lookup, int status, struct addrinfo *places) {
    Dialler *dialler = lookup->data;
    Failure failure;
    dialler->is_looking_up = false;
    if (dialler->is_closed) {
        uv_freeaddrinfo(places);
    } else if (status == 0) {
        dialler->places = dialler->next_place = places;
    } else {
        fail(&failure, "cannot look the name up: %s", uv_strerror(status));
        miss(dialler, &failure);
    }
    proceed(dialler);
}

static void look_up(Dialler *dialler) {
    uv_freeaddrinfo(dialler->places);
    dialler->places = NULL;
    dialler->is_looking_up = true;
    uv_getaddrinfo(dialler->timer.loop, &dialler->lookup, on_looked_up, dialler->address.host,
                   dialler->address.port, &(struct addrinfo){.ai_socktype = SOCK_STREAM});
}

static bool connect_to(Call *call, const struct addrinfo *place, Failure *failure) {
    static const LinkEvents HANDSHAKE = {.opened = on_opened, .lost = on_lost};
    // The name may have moved since it was checked.
    if (!call->identity->key && !address_is_loopback(place->ai_addr))
        return refuse(failure, "is not on loopback, so the link needs --key");
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return fail(failure, "%s", strerror(errno));
    // The kernel's own pauses between tries grow much longer than ours.
    setsockopt(fd, IPPROTO_TCP, TCP_SYNCNT, &(int){1}, sizeof(int));
    if (connect(fd, place->ai_addr, place->ai_addrlen) != 0 && errno != EINPROGRESS) {
        fail(failure, "%s", strerror(errno));
        close(fd);
        return false;
    }
    call->attempt =
        link_open(call->dialler->timer.loop, fd, call->identity, true, &HANDSHAKE, call);
    return true;
}

static void attempt(Dialler *dialler) {
    Call *call = TAILQ_FIRST(&dialler->waiting);
    Failure failure;
    if (!connect_to(call, dialler->place, &failure)) {
        miss(dialler, &failure);
        return;
    }
    TAILQ_REMOVE(&dialler->waiting, call, in_line);
    TAILQ_INSERT_TAIL(&dialler->trying, call, in_line);
    dialler->attempts++;
}

static void try_next_place(uv_timer_t *timer) {
    Dialler *dialler = timer->data;
    dialler->place = dialler->next_place;
    if (!dialler->place) {
        look_up(dialler);
        return;
    }
    dialler->next_place = dialler->place->ai_next;
    attempt(dialler);
    proceed(dialler);
}

Dialler *dialler_open(Arena *arena, uv_loop_t *loop, const Address *address,
                      const LinkEvents *events) {
    Dialler *dialler = arena_new(arena, Dialler, 1);
    *dialler =
        (Dialler){.arena = arena, .address = *address, .events = events, .pause = FIRST_PAUSE};
    TAILQ_INIT(&dialler->waiting);
    TAILQ_INIT(&dialler->trying);
    uv_timer_init(loop, &dialler->timer);
    dialler->timer.data = dialler->lookup.data = dialler;
    look_up(dialler);
    return dialler;
}

Call *dialler_call(Dialler *dialler, const Identity *identity, void *owner) {
    Call *call = arena_new(dialler->arena, Call, 1);
    *call = (Call){.dialler = dialler, .identity = identity, .owner = owner};
    TAILQ_INSERT_TAIL(&dialler->waiting, call, in_line);
    proceed(dialler);
    return call;
}

void dialler_call_again(Call *call) {
    Dialler *dialler = call->dialler;
    // A peer that hangs up at once is dialled no faster than one that does not answer.
    if (dialler->is_answered && uv_now(dialler->timer.loop) - dialler->opened_at > dialler->pause)
        dialler->pause = FIRST_PAUSE;
    dialler->is_answered = false;
    TAILQ_INSERT_TAIL(&dialler->waiting, call, in_line);
    proceed(dialler);
}

void dialler_close(Dialler *dialler) {
    if (dialler->is_closed)
        return;
    dialler->is_closed = true;
    Call *call;
    TAILQ_FOREACH(call, &dialler->trying, in_line)
        link_close(call->attempt);
    uv_freeaddrinfo(dialler->places);
    uv_close((uv_handle_t *)&dialler->timer, NULL);
}
