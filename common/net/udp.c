#include "net/udp.h"

#include <errno.h>
#include <unistd.h>

static int give_up(int fd) {
    int error = errno;
    if (fd >= 0)
        close(fd);
    errno = error;
    return -1;
}

int udp_bind_beside(int tcp) {
    struct sockaddr_storage place = {0};
    socklen_t size = sizeof place;
    if (getsockname(tcp, (struct sockaddr *)&place, &size) != 0)
        return -1;
    int fd = socket(place.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool ok = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){1}, sizeof(int)) == 0 &&
              bind(fd, (struct sockaddr *)&place, size) == 0;
    return ok ? fd : give_up(fd);
}

int udp_dial_beside(int tcp) {
    struct sockaddr_storage place = {0};
    socklen_t size = sizeof place;
    if (getpeername(tcp, (struct sockaddr *)&place, &size) != 0)
        return -1;
    int fd = socket(place.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return fd >= 0 && connect(fd, (struct sockaddr *)&place, size) == 0 ? fd : give_up(fd);
}

bool udp_join(const int sockets[2], struct sockaddr_in places[2]) {
    socklen_t size = sizeof *places;
    bool ok = true;
    for (int i = 0; ok && i < 2; i++)
        ok = bind(sockets[i], (struct sockaddr *)&places[i], size) == 0 &&
             getsockname(sockets[i], (struct sockaddr *)&places[i], &size) == 0;
    for (int i = 0; ok && i < 2; i++)
        ok = connect(sockets[i], (struct sockaddr *)&places[!i], size) == 0;
    return ok;
}

bool udp_pair(int sockets[2]) {
    struct sockaddr_in here = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    for (int i = 0; i < 2; i++)
        sockets[i] = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (sockets[0] >= 0 && sockets[1] >= 0 && udp_join(sockets, (struct sockaddr_in[]){here, here}))
        return true;
    for (int i = 0; i < 2; i++)
        sockets[i] = give_up(sockets[i]);
    return false;
}
