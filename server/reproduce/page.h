#pragma once

#include "web/page.h"

// The page for what reproduce_run found. The arena owns it.
json_t *reproduce_page(Arena *arena, const json_t *result);

// "All 80 claims hold." or "2 of 80 claims fail."
const char *reproduce_verdict(Arena *arena, const json_t *result);

// How many of a topic's claims hold.
size_t reproduce_count_held(const json_t *topic);
