#include "net/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool address_is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return address->sa_family == AF_INET &&
           ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static bool names_loopback(const char *host) {
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM};
    if (!host || getaddrinfo(host, NULL, &hints, &found) != 0)
        return false;
    bool all = true;
    for (const struct addrinfo *each = found; each; each = each->ai_next)
        all &= address_is_loopback(each->ai_addr);
    freeaddrinfo(found);
    return all;
}

bool address_parse(Arena *arena, const char *text, bool has_key, Address *address,
                   Failure *failure) {
    const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : "";
    size_t length = colon ? (size_t)(colon - text) : 0;
    size_t brackets = length > 2 && text[0] == '[' && colon[-1] == ']';
    const char *host = arena_print(arena, "%.*s", (int)(length - 2 * brackets), text + brackets);
    if (!*port || port[strspn(port, "0123456789")] || strtol(port, NULL, 10) > 65535 ||
        (!brackets && strchr(host, ':')))
        return refuse(failure, "%s: write HOST:PORT, as in 127.0.0.1:7000 or [::1]:7000", text);
    *address = (Address){text, *host ? host : NULL, port};
    if (!has_key && !names_loopback(address->host))
        return refuse(failure,
                      "%s: is not on loopback, so the link needs a key: make one with `lagloop "
                      "keygen FILE`, and give it to both ends with --key FILE",
                      text);
    return true;
}

AddressText address_of_socket(int fd, __typeof__(getsockname) *get) {
    struct sockaddr_storage place = {0};
    socklen_t size = sizeof place;
    char host[INET6_ADDRSTRLEN + 16], port[8];
    AddressText address = {"a peer"};
    if (get(fd, (struct sockaddr *)&place, &size) == 0 &&
        getnameinfo((struct sockaddr *)&place, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        snprintf(address.text, sizeof address.text,
                 place.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return address;
}
