#include "net/channel.h"

#include "base/numbers.h"
#include "net/address.h"
#include "net/dtls.h"
#include "net/udp.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FIRST_PAUSE_MILLISECONDS = 10,
    LONGEST_PAUSE_MILLISECONDS = 160,
    LARGEST_PACKET = 1500,
    READS_IN_A_ROW = 1024,    // so that a flood cannot keep the loop here
    RECEIVE_BUFFER = 1 << 22, // for bursts; the kernel grants what its limit allows
};

struct Channel {
    ChannelPlan plan;
    const ChannelEvents *events;
    void *owner;
    Visit visit;
    Dtls *dtls;
    uv_poll_t poll;
    uv_timer_t retry;
    uint64_t pause;
    int open_handles;
    bool knocks, is_open, is_closed;
    Decoder decoder;
};

static void on_handle_closed(uv_handle_t *handle) {
    Channel *channel = handle->data;
    if (--channel->open_handles)
        return;
    dtls_close(channel->dtls);
    if (channel->plan.fd >= 0)
        close(channel->plan.fd);
    free(channel->decoder.memory);
    free(channel);
}

void channel_close(Channel *channel) {
    channel->is_closed = true;
    door_cancel(&channel->visit);
    uv_close((uv_handle_t *)&channel->retry, on_handle_closed);
    if (channel->plan.fd >= 0)
        uv_close((uv_handle_t *)&channel->poll, on_handle_closed);
}

bool channel_is_open(const Channel *channel) {
    return channel->is_open;
}

bool channel_check(const Channel *channel, Failure *failure) {
    if (channel->is_open)
        return true;
    AddressText place =
        address_of_socket(channel->plan.link->fd, channel->plan.door ? getsockname : getpeername);
    return fail(failure,
                "TCP gets through, and datagrams do not: let UDP reach %s through firewalls and "
                "port forwards, or set `transport` to \"tcp\"",
                place.text);
}

static void give_up(Channel *channel) {
    Failure why;
    if (channel_check(channel, &why))
        fail(&why, "broke off its DTLS session");
    channel->events->failed(channel->owner, &why);
}

// Only a knock is never encrypted.
void channel_send(Channel *channel, const Message *message) {
    uint8_t bytes[LARGEST_DATAGRAM];
    size_t size = datagram_write(channel->plan.session, message, bytes);
    if (!size || channel->plan.fd < 0)
        return;
    if (!channel->dtls || !message)
        send(channel->plan.fd, bytes, size, 0);
    else if (dtls_is_open(channel->dtls))
        dtls_write(channel->dtls, bytes, size);
}

static void ask_for_pong(Channel *channel) {
    Lagloop__Ping ping = LAGLOOP__PING__INIT;
    if (channel->plan.is_offered_here)
        channel_send(channel, MESSAGE(PING, ping, &ping));
}

static bool take_datagram(Channel *channel, const uint8_t *bytes, size_t size) {
    const Datagram *datagram = datagram_read(&channel->decoder, bytes, size);
    if (!datagram || datagram->session != channel->plan.session || !datagram->message)
        return false;
    bool opens = !channel->is_open && channel->plan.is_offered_here;
    if (!channel->is_open)
        uv_timer_stop(&channel->retry);
    channel->is_open = true;
    if (opens)
        channel->events->opened(channel->owner);
    else
        channel->events->message(channel->owner, datagram->message);
    return true;
}

static bool decrypt(Channel *channel) {
    uint8_t bytes[LARGEST_PACKET];
    bool has_read = false, was_open = dtls_is_open(channel->dtls);
    int count = 0;
    while (!channel->is_closed && (count = dtls_read(channel->dtls, bytes, sizeof bytes)) > 0)
        has_read |= take_datagram(channel, bytes, (size_t)count);
    if (count < 0)
        give_up(channel);
    else if (!was_open && !channel->is_open)
        ask_for_pong(channel);
    return has_read;
}

bool channel_receive(Channel *channel) {
    uint8_t bytes[LARGEST_PACKET];
    bool has_read = false;
    for (int i = 0; i < READS_IN_A_ROW && channel->plan.fd >= 0 && !channel->is_closed; i++) {
        // Any other error is an ICMP message, which anyone may send.
        ssize_t count = recv(channel->plan.fd, bytes, sizeof bytes, 0);
        if (count < 0 && errno == EAGAIN)
            break;
        if (count > 0 && !channel->dtls) {
            has_read |= take_datagram(channel, bytes, (size_t)count);
        } else if (count > 0 && dtls_is_record(bytes, (size_t)count)) {
            dtls_feed(channel->dtls, bytes, (size_t)count);
            has_read |= decrypt(channel);
        }
    }
    return has_read;
}

static void on_poll(uv_poll_t *poll, int status, int events) {
    (void)events;
    Channel *channel = poll->data;
    if (status < 0) // libuv stops polling at an error
        uv_poll_start(poll, UV_READABLE, on_poll);
    if (channel_receive(channel) && !channel->is_closed)
        channel->events->emptied(channel->owner);
}

static void on_retry(uv_timer_t *timer) {
    Channel *channel = timer->data;
    channel->pause = channel->pause ? min_size(2 * channel->pause, LONGEST_PAUSE_MILLISECONDS)
                                    : FIRST_PAUSE_MILLISECONDS;
    uv_timer_start(timer, on_retry, channel->pause, 0);
    if (channel->knocks)
        channel_send(channel, NULL);
    ask_for_pong(channel);
    if (channel->dtls && !dtls_retry(channel->dtls))
        give_up(channel);
}

// The side that is knocked at is the DTLS client, since only then is the other sure to be heard.
static bool take_socket(Channel *channel, int fd, Failure *failure) {
    channel->plan.fd = fd;
    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){RECEIVE_BUFFER}, sizeof(int));
    uv_poll_init_socket(channel->retry.loop, &channel->poll, fd);
    channel->poll.data = channel;
    channel->open_handles++;
    uv_poll_start(&channel->poll, UV_READABLE, on_poll);
    uv_timer_start(&channel->retry, on_retry, 0, 0);
    SSL *tls = channel->plan.link->tls;
    return !tls || (channel->dtls = dtls_open(tls, fd, channel->plan.door, failure));
}

static void on_knock(void *owner, int fd) {
    Channel *channel = owner;
    Failure why;
    if (!take_socket(channel, fd, &why))
        channel->events->failed(channel->owner, &why);
    else if (channel->dtls)
        decrypt(channel);
}

static bool find_socket(Channel *channel, int given, Failure *failure) {
    if (given >= 0)
        return take_socket(channel, given, failure);
    if (channel->plan.door)
        return door_await(channel->plan.door, channel->retry.loop, &channel->visit, failure);
    channel->knocks = true;
    int fd = udp_dial_beside(channel->plan.link->fd);
    return fd >= 0 ? take_socket(channel, fd, failure)
                   : fail(failure, "cannot open a UDP socket: %s", strerror(errno));
}

Channel *channel_open(uv_loop_t *loop, const ChannelPlan *plan, const ChannelEvents *events,
                      void *owner, Failure *failure) {
    Channel *channel = memory_resize(NULL, 1, sizeof *channel);
    *channel = (Channel){*plan, events, owner,
                         .visit = {plan->session, plan->link->fd, on_knock, .owner = channel},
                         .open_handles = 1};
    channel->plan.fd = -1;
    uv_timer_init(loop, &channel->retry);
    channel->retry.data = channel;
    if (find_socket(channel, plan->fd, failure))
        return channel;
    channel_close(channel);
    return NULL;
}
