// Serves one page on loopback, on threads of its own:
//
//   GET /                       the page
//   GET /events                 the broadcast
//   GET /theory                 what `consult` gives
//   POST /ORDER?value=NUMBER    an order
//
// Every request needs the token in the server's URL, and this server's own host and origin.
#pragma once

#include "web/broadcast.h"

typedef struct Server Server;

typedef struct {
    const json_t *page;
    const char *script; // see page_print
    Broadcast *broadcast;
    // Called on any thread. `value` is NaN if the request has no number. A refusal goes back to it.
    bool (*obey)(void *context, const char *order, double value, Failure *failure);
    const char *(*consult)(Arena *arena, void *context); // JSON. Also called on any thread
    void *context;
} Website;

// The arena owns it. Freeing that ends the broadcast and stops the server.
Server *server_open(Arena *arena, Website site, Failure *failure);

const char *server_url(const Server *server);
