#include "net/listener.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct Listener {
    int fd;
    uv_poll_t poll;
    Door door;
    const Identity *identity;
    const LinkEvents *events;
    void *owner;
    Link **callers; // still greeting, oldest first
    size_t caller_count, capacity;
};

static void forget(Listener *listener, const Link *link) {
    size_t kept = 0;
    for (size_t i = 0; i < listener->caller_count; i++)
        if (listener->callers[i] != link)
            listener->callers[kept++] = listener->callers[i];
    listener->caller_count = kept;
}

static void drop_oldest(Listener *listener) {
    link_close(listener->callers[0]);
    forget(listener, listener->callers[0]);
}

static void on_opened(void *owner, Link *link) {
    Listener *listener = owner;
    forget(listener, link);
    link_use_door(link, &listener->door);
    listener->events->opened(listener->owner, link);
}

static void on_lost(void *owner, Link *link, const Failure *why) {
    Listener *listener = owner;
    forget(listener, link);
    listener->events->lost(listener->owner, link, why);
}

static void on_caller(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    static const LinkEvents HANDSHAKE = {.opened = on_opened, .lost = on_lost};
    Listener *listener = poll->data;
    int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);
    // Silent callers must not keep a real one out, whether places or descriptors have run out.
    if (listener->caller_count == listener->capacity ||
        (fd < 0 && errno == EMFILE && listener->caller_count))
        drop_oldest(listener);
    if (fd >= 0)
        listener->callers[listener->caller_count++] =
            link_open(poll->loop, fd, listener->identity, false, &HANDSHAKE, listener);
}

static int listen_on(const struct addrinfo *place) {
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, place->ai_addr, place->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}

// A name's IPv4 address comes first, since every caller can reach it. For all addresses IPv6 does,
// since that socket takes IPv4 too.
static int listen_on_any(const struct addrinfo *places, int preferred) {
    for (int pass = 0; pass < 2; pass++)
        for (const struct addrinfo *place = places; place; place = place->ai_next) {
            if ((place->ai_family == preferred) == pass)
                continue;
            int fd = listen_on(place);
            if (fd >= 0 || errno == EADDRINUSE)
                return fd;
        }
    return -1;
}

Listener *listener_open(Arena *arena, uv_loop_t *loop, const Address *address, size_t expected,
                        const Identity *identity, const LinkEvents *events, void *owner,
                        Failure *failure) {
    struct addrinfo *places, hints = {.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
    int error = getaddrinfo(address->host, address->port, &hints, &places);
    int fd = error ? -1 : listen_on_any(places, address->host ? AF_INET : AF_INET6);
    if (fd < 0)
        refuse(failure, "cannot listen on %s: %s: give an address of this machine and a free port",
               address->text, error ? gai_strerror(error) : strerror(errno));
    if (!error)
        freeaddrinfo(places);
    if (fd < 0)
        return NULL;
    Listener *listener = arena_new(arena, Listener, 1);
    *listener = (Listener){.fd = fd,
                           .door.listener = fd,
                           .identity = identity,
                           .events = events,
                           .owner = owner,
                           .capacity = expected + SPARE_CALLERS};
    listener->callers = arena_new(arena, Link *, listener->capacity);
    uv_poll_init_socket(loop, &listener->poll, fd);
    listener->poll.data = listener;
    uv_poll_start(&listener->poll, UV_READABLE, on_caller);
    return listener;
}

AddressText listener_address(const Listener *listener) {
    return address_of_socket(listener->fd, getsockname);
}

void listener_close(Listener *listener) {
    while (listener->caller_count)
        drop_oldest(listener);
    uv_close((uv_handle_t *)&listener->poll, NULL);
    door_close(&listener->door);
    close(listener->fd);
}
