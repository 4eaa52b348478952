// Dials an address until a peer answers: each address that the name has, again and again, with
// pauses that double up to a second.
#pragma once

#include "net/address.h"
#include "net/link.h"

typedef struct Dialler Dialler;

// `events->opened` gets the link, and must hand it over or close it; dialling then stops.
// `events->lost` hears of each attempt that failed, with no link. The arena must outlive the loop.
Dialler *dialler_open(Arena *arena, uv_loop_t *loop, const Address *address,
                      const Identity *identity, const LinkEvents *events, void *owner);

void dialler_dial_again(Dialler *dialler);
void dialler_close(Dialler *dialler);
