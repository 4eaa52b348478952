// Dials an address until a peer answers: each address that the name has, again and again, with
// pauses that double up to a second. Any number of calls share one dialler. One of them tries at a
// time, and once it is answered the others follow, no faster than a listener greets them.
#pragma once

#include "net/address.h"
#include "net/link.h"

typedef struct Dialler Dialler;
typedef struct Call Call;

// `events->opened` gets a call's link, and must hand it over or close it; that call then stops.
// `events->lost` tells each waiting call of an attempt that failed, with no link.
// The arena must outlive the loop.
Dialler *dialler_open(Arena *arena, uv_loop_t *loop, const Address *address,
                      const LinkEvents *events);

// Dials for one more link. `owner` gets its events.
Call *dialler_call(Dialler *dialler, const Identity *identity, void *owner);

// For a call whose link has ended.
void dialler_call_again(Call *call);

void dialler_close(Dialler *dialler);
