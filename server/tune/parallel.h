// Numbered jobs that cannot fail, and that each keep their result in a place of their own.
#pragma once

#include <stddef.h>

void parallel_for(size_t jobs, size_t threads, void (*work)(void *context, size_t job),
                  void *context);
