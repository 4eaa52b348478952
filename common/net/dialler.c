#include "net/dialler.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_PAUSE = 10, LONGEST_PAUSE = 1000 }; // milliseconds

struct Dialler {
    Address address;
    const Identity *identity;
    const LinkEvents *events;
    void *owner;
    uv_timer_t timer;
    uint64_t pause;
    uv_getaddrinfo_t lookup;
    struct addrinfo *places, *next_place;
    Link *attempt;
    uint64_t opened_at;
    bool is_closed;
};

static void try_next_place(uv_timer_t *timer);

static void dial_after_pause(Dialler *dialler) {
    uv_timer_start(&dialler->timer, try_next_place, dialler->next_place ? 0 : dialler->pause, 0);
    if (!dialler->next_place)
        dialler->pause = min_size(2 * dialler->pause, LONGEST_PAUSE);
}

static void miss(Dialler *dialler, const Failure *why) {
    dial_after_pause(dialler);
    dialler->events->lost(dialler->owner, NULL, why);
}

static void on_opened(void *owner, Link *link) {
    Dialler *dialler = owner;
    dialler->attempt = NULL;
    dialler->opened_at = uv_now(dialler->timer.loop);
    dialler->events->opened(dialler->owner, link);
}

static void on_lost(void *owner, Link *link, const Failure *why) {
    (void)link;
    Dialler *dialler = owner;
    dialler->attempt = NULL;
    miss(dialler, why);
}

static void on_looked_up(uv_getaddrinfo_t *lookup, int status, struct addrinfo *places) {
    Dialler *dialler = lookup->data;
    Failure failure;
    if (dialler->is_closed) {
        uv_freeaddrinfo(places);
    } else if (status == 0) {
        dialler->places = dialler->next_place = places;
        uv_timer_start(&dialler->timer, try_next_place, 0, 0);
    } else {
        fail(&failure, "cannot look the name up: %s", uv_strerror(status));
        miss(dialler, &failure);
    }
}

static void look_up(Dialler *dialler) {
    uv_freeaddrinfo(dialler->places);
    dialler->places = NULL;
    uv_getaddrinfo(dialler->timer.loop, &dialler->lookup, on_looked_up, dialler->address.host,
                   dialler->address.port, &(struct addrinfo){.ai_socktype = SOCK_STREAM});
}

static bool connect_to(Dialler *dialler, const struct addrinfo *place, Failure *failure) {
    static const LinkEvents HANDSHAKE = {.opened = on_opened, .lost = on_lost};
    // The name may have moved since it was checked.
    if (!dialler->identity->key && !address_is_loopback(place->ai_addr))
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
    dialler->attempt =
        link_open(dialler->timer.loop, fd, dialler->identity, true, &HANDSHAKE, dialler);
    return true;
}

static void try_next_place(uv_timer_t *timer) {
    Dialler *dialler = timer->data;
    const struct addrinfo *place = dialler->next_place;
    Failure failure;
    if (!place) {
        look_up(dialler);
        return;
    }
    dialler->next_place = place->ai_next;
    if (!connect_to(dialler, place, &failure))
        miss(dialler, &failure);
}

Dialler *dialler_open(Arena *arena, uv_loop_t *loop, const Address *address,
                      const Identity *identity, const LinkEvents *events, void *owner) {
    Dialler *dialler = arena_new(arena, Dialler, 1);
    *dialler = (Dialler){.address = *address,
                         .identity = identity,
                         .events = events,
                         .owner = owner,
                         .pause = FIRST_PAUSE};
    uv_timer_init(loop, &dialler->timer);
    dialler->timer.data = dialler->lookup.data = dialler;
    look_up(dialler);
    return dialler;
}

void dialler_dial_again(Dialler *dialler) {
    dialler->next_place = NULL;
    // A peer that hangs up at once is dialled no faster than one that does not answer.
    if (uv_now(dialler->timer.loop) - dialler->opened_at > dialler->pause)
        dialler->pause = FIRST_PAUSE;
    dial_after_pause(dialler);
}

void dialler_close(Dialler *dialler) {
    if (dialler->is_closed)
        return;
    dialler->is_closed = true;
    if (dialler->attempt)
        link_close(dialler->attempt);
    uv_freeaddrinfo(dialler->places);
    uv_close((uv_handle_t *)&dialler->timer, NULL);
}
