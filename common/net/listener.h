// Accepts connections, and passes on those that greet properly. The rest cost bounded memory.
#pragma once

#include "net/address.h"
#include "net/link.h"

enum { SPARE_CALLERS = 128 }; // that may be greeting at once, beside those expected

typedef struct Listener Listener;

// `events->opened` gets each link, and must hand it over or close it. `events->lost` hears of each
// caller that was turned away. The arena must outlive the loop.
Listener *listener_open(Arena *arena, uv_loop_t *loop, const Address *address, size_t expected,
                        const Identity *identity, const LinkEvents *events, void *owner,
                        Failure *failure);

// With the port that was chosen for port 0.
AddressText listener_address(const Listener *listener);

void listener_close(Listener *listener);
