#include "net/door.h"

#include "net/address.h"
#include "net/udp.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void door_cancel(Visit *visit) {
    if (visit->is_awaited)
        LIST_REMOVE(visit, others);
    visit->is_awaited = false;
}

static Visit *find_visit(const Door *door, const Datagram *datagram) {
    Visit *visit;
    LIST_FOREACH(visit, &door->visits, others)
        if (datagram && visit->session == datagram->session)
            return visit;
    return NULL;
}

static void on_knock(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    Door *door = poll->data;
    uint8_t bytes[LARGEST_DATAGRAM + 1];
    struct sockaddr_storage from;
    socklen_t size = sizeof from;
    ssize_t count = recvfrom(door->fd, bytes, sizeof bytes, 0, (struct sockaddr *)&from, &size);
    Visit *visit =
        count > 0 ? find_visit(door, datagram_read(&door->decoder, bytes, (size_t)count)) : NULL;
    int fd = visit ? udp_bind_beside(visit->link) : -1;
    if (fd < 0)
        return;
    if (connect(fd, (struct sockaddr *)&from, size) != 0) {
        close(fd);
        return;
    }
    door_cancel(visit);
    visit->came(visit->owner, fd);
}

bool door_await(Door *door, uv_loop_t *loop, Visit *visit, Failure *failure) {
    if (!door->is_open) {
        if ((door->fd = udp_bind_beside(door->listener)) < 0)
            return refuse(
                failure,
                "cannot take datagrams on %s: %s: listen on a port that is free for UDP too",
                address_of_socket(door->listener, getsockname).text, strerror(errno));
        door->is_open = true;
        uv_poll_init_socket(loop, &door->poll, door->fd);
        door->poll.data = door;
        uv_poll_start(&door->poll, UV_READABLE, on_knock);
    }
    visit->is_awaited = true;
    LIST_INSERT_HEAD(&door->visits, visit, others);
    return true;
}

void door_close(Door *door) {
    door->listener = -1;
    if (!door->is_open)
        return;
    door->is_open = false;
    uv_close((uv_handle_t *)&door->poll, NULL);
    close(door->fd);
    free(door->decoder.memory);
}
