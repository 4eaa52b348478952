#include "net/link.h"

#include "net/address.h"
#include "net/channel.h"
#include "net/stream.h"

#include <netinet/tcp.h>
#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    HANDSHAKE_MILLISECONDS = 10000,
    GOODBYE_MILLISECONDS = 1000,
    READ_SIZE = 1 << 16,
    LARGEST_READ = 1 << 22, // memory follows the bytes that came, not the length that was promised
    WORTH_OWN_WRITE = 1 << 16,
    KEEP_ALIVE_SECONDS = 20,
};

typedef enum { LINK_HELLO, LINK_HANDSHAKE, LINK_OPEN, LINK_LEAVING, LINK_CLOSED } LinkState;

struct Link {
    ProtobufCBuffer sink; // first, so that its callback can find the link
    Stream stream;
    LinkState state;
    uv_poll_t poll;
    uv_timer_t deadline;
    int watched, open_handles;
    bool dialled, only_answers, is_broken;
    const Identity *identity;
    const LinkEvents *events;
    void *owner;
    const char *peer_role;
    Claim peer_claim;
    AddressText peer_address;
    Queue in, out;
    const uint8_t *lent; // the sender's own bytes, which follow those in `out`
    size_t lent_size;
    Decoder decoder;
    ChannelPlan channel_plan;
    Channel *channel;
    bool peer_takes_datagrams, is_in_datagram;
};

static void on_poll(uv_poll_t *poll, int status, int events);

static bool is_held_back(const Link *link) {
    return link->only_answers && link->state == LINK_OPEN && link_backlog(link) > LINK_BACKLOG;
}

static void watch(Link *link) {
    int wanted = (is_held_back(link) ? 0 : UV_READABLE) | (link_backlog(link) ? UV_WRITABLE : 0);
    if (link->state != LINK_CLOSED && wanted != link->watched)
        uv_poll_start(&link->poll, link->watched = wanted, on_poll);
}

static void on_handle_closed(uv_handle_t *handle) {
    Link *link = handle->data;
    if (--link->open_handles)
        return;
    stream_close(&link->stream);
    free(link->in.bytes);
    free(link->out.bytes);
    free(link->decoder.memory);
    free(link);
}

static void close_channel(Link *link) {
    if (link->channel)
        channel_close(link->channel);
    if (link->channel_plan.fd >= 0)
        close(link->channel_plan.fd);
    link->channel = NULL;
    link->channel_plan.fd = -1;
}

void link_close(Link *link) {
    if (link->state == LINK_CLOSED)
        return;
    close_channel(link);
    link->state = LINK_CLOSED;
    uv_close((uv_handle_t *)&link->poll, on_handle_closed);
    uv_close((uv_handle_t *)&link->deadline, on_handle_closed);
}

static void lose(Link *link, const Failure *why) {
    bool has_owner = link->state < LINK_LEAVING;
    link_close(link);
    if (has_owner)
        link->events->lost(link->owner, link, why);
}

// Returns how many bytes the socket took. A broken one takes them all, and reading reports it.
static size_t write_some(Link *link, const uint8_t *bytes, size_t size) {
    size_t done = 0;
    for (ssize_t count = 1; done < size && count; done += (size_t)count)
        if ((count = stream_write(&link->stream, bytes + done, size - done)) < 0) {
            link->is_broken = true;
            return size;
        }
    return done;
}

static void write_queue(Link *link) {
    Queue *out = &link->out;
    if (queue_size(out))
        out->start += write_some(link, out->bytes + out->start, queue_size(out));
    if (link->lent_size && !queue_size(out)) {
        size_t done = write_some(link, link->lent, link->lent_size);
        link->lent += done;
        link->lent_size -= done;
    }
}

static void copy_lent(Link *link) {
    queue_append(&link->out, link->lent, link->lent_size);
    link->lent_size = 0;
}

void link_flush(Link *link) {
    write_queue(link);
    if (link->state == LINK_LEAVING && !link_backlog(link))
        shutdown(link->stream.fd, SHUT_WR);
    watch(link);
}

// A long vector goes straight to the socket, as far as that has room.
static void append(ProtobufCBuffer *sink, size_t size, const uint8_t *bytes) {
    Link *link = (Link *)sink;
    copy_lent(link);
    if (size < WORTH_OWN_WRITE) {
        queue_append(&link->out, bytes, size);
        return;
    }
    link->lent = bytes;
    link->lent_size = size;
    write_queue(link);
}

void link_lend(Link *link, const Message *message) {
    frame_write(&link->sink, message);
}

void link_send(Link *link, const Message *message) {
    link_lend(link, message);
    copy_lent(link);
}

size_t link_backlog(const Link *link) {
    return queue_size(&link->out) + link->lent_size;
}

bool link_is_broken(const Link *link) {
    return link->is_broken;
}

static void drain(Link *link) {
    link_flush(link);
    if (link->state == LINK_OPEN && !link_backlog(link) && link->events->drained)
        link->events->drained(link->owner, link);
}

static void on_channel_opened(void *owner) {
    Link *link = owner;
    link->events->datagrams_opened(link->owner, link);
}

static void on_datagram(void *owner, const Message *message) {
    Link *link = owner;
    link->is_in_datagram = true;
    link->events->message(link->owner, link, message);
    link->is_in_datagram = false;
}

static void on_channel_emptied(void *owner) {
    Link *link = owner;
    if (link->only_answers)
        drain(link);
}

static void on_channel_failed(void *owner, const Failure *why) {
    lose(owner, why);
}

static bool open_channel(Link *link, uint64_t session, Failure *failure) {
    static const ChannelEvents EVENTS = {on_channel_opened, on_datagram, on_channel_emptied,
                                         on_channel_failed};
    link->channel_plan.session = session;
    link->channel = channel_open(link->poll.loop, &link->channel_plan, &EVENTS, link, failure);
    link->channel_plan.fd = -1;
    // TCP is idle from now until the goodbye, and a NAT would forget it.
    setsockopt(link->stream.fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(link->stream.fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){KEEP_ALIVE_SECONDS}, sizeof(int));
    return link->channel;
}

static void take_offer(Link *link, const Lagloop__Offer *offer) {
    Failure why;
    if (!offer || link->channel || strcmp(link->peer_role, COORDINATOR_ROLE) != 0 ||
        open_channel(link, offer->session, &why))
        return;
    link_say_goodbye(link, &why, false);
    link->events->lost(link->owner, link, &why);
}

bool link_offer_datagrams(Link *link, Failure *failure) {
    Lagloop__Offer offer = LAGLOOP__OFFER__INIT;
    if (!link->peer_takes_datagrams)
        return refuse(failure,
                      "does not announce datagrams: update it, or set `transport` to \"tcp\"");
    if (RAND_bytes((unsigned char *)&offer.session, sizeof offer.session) != 1)
        return fail(failure, "the system gave no random bytes");
    offer.session |= 1;
    link->channel_plan.is_offered_here = true;
    if (!open_channel(link, offer.session, failure))
        return false;
    link_send(link, MESSAGE(OFFER, offer, &offer));
    link_flush(link);
    return true;
}

bool link_check_datagrams(const Link *link, Failure *failure) {
    return !link->channel || channel_check(link->channel, failure);
}

void link_use_door(Link *link, Door *door) {
    link->channel_plan.door = door;
}

void link_use_socket(Link *link, int fd) {
    link->channel_plan.fd = fd;
}

bool link_is_in_datagram(const Link *link) {
    return link->is_in_datagram;
}

void link_post(Link *link, const Message *message) {
    if (link->channel && channel_is_open(link->channel))
        channel_send(link->channel, message);
    else
        link_send(link, message);
}

static void become_open(Link *link) {
    link->state = LINK_OPEN;
    uv_timer_stop(&link->deadline);
    link->events->opened(link->owner, link);
}

static bool shake_hands(Link *link, Failure *failure) {
    int progress = stream_handshake(&link->stream, failure);
    if (progress > 0)
        become_open(link);
    return progress >= 0;
}

static bool take_handshake(Link *link, Failure *failure) {
    const Message *message;
    if (frame_read(&link->in, LARGEST_HELLO, &link->decoder, &message, failure) && !message)
        return true;
    write_queue(link); // the peer needs our Hello to judge for itself
    link->peer_role = handshake_check(link->identity, message, failure);
    if (!link->peer_role)
        return false;
    link->peer_claim = handshake_claim(message->hello);
    link->peer_takes_datagrams = message->hello->takes_datagrams;
    if (!link->identity->key) {
        become_open(link);
        return true;
    }
    link->state = LINK_HANDSHAKE;
    stream_start_tls(&link->stream, link->identity->key, link->dialled);
    return shake_hands(link, failure);
}

static bool take_frames(Link *link, Failure *failure) {
    if (link->state == LINK_HELLO)
        return take_handshake(link, failure);
    while (link->state == LINK_OPEN) {
        const Message *message;
        link->decoder.place = link->events->place;
        link->decoder.owner = link->owner;
        if (!frame_read(&link->in, LARGEST_FRAME, &link->decoder, &message, failure))
            return false;
        if (!message)
            return true;
        if (message->kind_case == LAGLOOP__MESSAGE__KIND_OFFER)
            take_offer(link, message->offer);
        else
            link->events->message(link->owner, link, message);
    }
    link->in.start = link->in.end;
    return true;
}

// The Hello is read to the byte, so that nothing unencrypted can pass for what follows it.
// A long frame is read to its end, so that the next one starts at the front of the queue.
static size_t next_read_size(const Link *link) {
    size_t missing = frame_missing(&link->in);
    bool is_long = queue_size(&link->in) + missing > READ_SIZE;
    return link->state == LINK_HELLO || is_long ? min_size(missing, LARGEST_READ) : READ_SIZE;
}

static bool read_frames(Link *link, bool *has_read, Failure *failure) {
    if (link->state == LINK_HANDSHAKE && !shake_hands(link, failure))
        return false;
    while (link->state != LINK_HANDSHAKE && link->state != LINK_CLOSED) {
        size_t room = next_read_size(link);
        ssize_t count = stream_read(&link->stream, queue_reserve(&link->in, room), room, failure);
        if (count <= 0)
            return count == 0;
        link->in.end += (size_t)count;
        *has_read = true;
        if (!take_frames(link, failure))
            return false;
        if (!stream_has_buffered(&link->stream))
            break;
    }
    return true;
}

bool link_receive(Link *link) {
    Failure failure;
    bool has_read = link->channel && channel_receive(link->channel);
    if (!is_held_back(link) && !read_frames(link, &has_read, &failure))
        lose(link, &failure);
    else if (has_read && link->only_answers && link->state == LINK_OPEN)
        drain(link);
    return has_read;
}

static void on_poll(uv_poll_t *poll, int status, int events) {
    Link *link = poll->data;
    if (status < 0) { // libuv has stopped polling; a read tells what happened
        link->watched = 0;
        link->only_answers = false;
    }
    if (status < 0 || (events & UV_READABLE))
        link_receive(link);
    if (link->state == LINK_CLOSED)
        return;
    if (events & UV_WRITABLE)
        drain(link);
    watch(link);
}

static void on_deadline(uv_timer_t *timer) {
    Failure failure;
    fail(&failure, "gave no greeting in %d s", HANDSHAKE_MILLISECONDS / 1000);
    lose(timer->data, &failure);
}

Link *link_open(uv_loop_t *loop, int fd, const Identity *identity, bool dialled,
                const LinkEvents *events, void *owner) {
    Link *link = memory_resize(NULL, 1, sizeof *link);
    *link = (Link){.sink = {append},
                   .stream = {.fd = fd},
                   .open_handles = 2,
                   .dialled = dialled,
                   .identity = identity,
                   .events = events,
                   .owner = owner,
                   .channel_plan = {.link = &link->stream, .fd = -1},
                   .peer_address = address_of_socket(fd, getpeername)};
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    uv_poll_init_socket(loop, &link->poll, fd);
    uv_timer_init(loop, &link->deadline);
    link->poll.data = link->deadline.data = link;
    uv_update_time(loop);
    uv_timer_start(&link->deadline, on_deadline, HANDSHAKE_MILLISECONDS, 0);

    Lagloop__Claim claim;
    Lagloop__Hello hello = handshake_make(identity, &claim);
    link_send(link, MESSAGE(HELLO, hello, &hello));
    // A write would use up the error of a failed dial, which the first read should report.
    (dialled ? watch : link_flush)(link);
    return link;
}

void link_hand_over(Link *link, const LinkEvents *events, void *owner) {
    link->events = events;
    link->owner = owner;
}

const char *link_peer_role(const Link *link) {
    return link->peer_role;
}

Claim link_peer_claim(const Link *link) {
    return link->peer_claim;
}

const char *link_peer_address(const Link *link) {
    return link->peer_address.text;
}

void link_only_answer(Link *link) {
    link->only_answers = true;
}

void link_say_goodbye(Link *link, const Failure *why, bool dial_again) {
    if (link->state != LINK_OPEN) {
        link_close(link);
        return;
    }
    Lagloop__Goodbye goodbye = LAGLOOP__GOODBYE__INIT;
    goodbye.error = why ? (char *)why->message : goodbye.error;
    goodbye.bad_input = why && why->status == STATUS_BAD_INPUT;
    goodbye.dial_again = dial_again;
    link_send(link, MESSAGE(GOODBYE, goodbye, &goodbye));
    close_channel(link);
    link->state = LINK_LEAVING;
    uv_update_time(link->poll.loop);
    uv_timer_start(&link->deadline, on_deadline, GOODBYE_MILLISECONDS, 0);
    link_flush(link);
}
