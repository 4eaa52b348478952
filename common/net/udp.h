// UDP sockets. A function that fails sets errno, and one that returns a socket then gives -1.
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

// At the address and port of this TCP socket, which the user's other sockets may share.
int udp_bind_beside(int tcp);

// Connected to the address and port of this TCP socket's peer.
int udp_dial_beside(int tcp);

// Binds each socket to its address, in which it fills a port of 0 in, and connects the two.
bool udp_join(const int sockets[2], struct sockaddr_in places[2]);

// Two sockets on loopback that hear only each other.
bool udp_pair(int sockets[2]);
