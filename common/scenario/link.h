// What a latency says of its link beside the delay: `loss`, `rate` and `outages`.
#pragma once

#include "model/scenario.h"

#define LINK_KEYS "loss", "rate", "outages"

// Takes netem's `loss` or `rate` and its arguments into a latency's object, in the forms that can
// be injected. False, with nothing taken, for anything else.
bool link_take_words(const char **cursor, json_t *object);

// `object` is the latency's.
void link_read(Field object, Latency *latency);
