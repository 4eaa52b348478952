// One run, as one copy of an evaluator sees it: a link on one side, and the model on the other.
#pragma once

#include "net/link.h"
#include "service/assignment.h"

typedef struct Session Session;

typedef enum {
    SESSION_DONE,
    SESSION_TO_BE_CONTINUED, // the coordinator asked to be dialled again
    SESSION_LOST,
    SESSION_FAILED, // the coordinator has been told why
} SessionEnd;

typedef struct {
    Copies copies;              // that it may serve; any evaluator, if they have no name
    const char *data, *program; // from the command line, or NULL
    Assignments assignments;
    void (*began)(void *owner, size_t copy);
    // Requests of an unpaced run were just answered on this link.
    void (*expects_more)(void *owner, Link *link);
    // `why` is set for the last two kinds of end. The loop frees the session.
    void (*ended)(void *owner, Link *link, SessionEnd end, const Failure *why);
} SessionHost;

// Takes an open link over. The host's callbacks get `owner`.
void session_start(uv_loop_t *loop, Link *link, SessionHost *host, void *owner);
