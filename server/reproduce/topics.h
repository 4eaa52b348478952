// A topic is a part of a paper: a function that makes claims and figures, and a line in this list.
#pragma once

#include "reproduce/claim.h"

#define TOPICS(X)                                                                                  \
    X(FIGURES_TOPIC)                                                                               \
    X(LEMMA1_TOPIC)                                                                                \
    X(LEMMA2_TOPIC)                                                                                \
    X(THEOREM1_TOPIC)                                                                              \
    X(EXAMPLE2_TOPIC)                                                                              \
    X(EXAMPLE3_TOPIC)                                                                              \
    X(PROCESSES_TOPIC)                                                                             \
    X(JITTER_TOPIC)                                                                                \
    X(BIAS_TOPIC)                                                                                  \
    X(TD_TOPIC)                                                                                    \
    X(ERRATA_TOPIC)

typedef struct {
    const char *name, *title, *text;
    void (*examine)(Trial *trial);
} Topic;

#define DECLARE_TOPIC(name) extern const Topic name;
TOPICS(DECLARE_TOPIC)
