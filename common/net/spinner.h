// Waking a process costs more than a round trip on loopback, so an unpaced loop polls for a moment
// before it sleeps.
#pragma once

#include "net/link.h"

typedef struct {
    Nanoseconds resting_until;
} Spinner;

// True if bytes came on the link within that moment.
bool spinner_receive(Spinner *spinner, Link *link);
