// What this machine has: memory, cores and a clock.
#pragma once

#include "base/failure.h"
#include "base/numbers.h"

// The memory that this process may use, in bytes.
double machine_memory(void);

// Refuses a job whose vectors in flight take more than that.
bool machine_check_memory(double bytes, const char *scenario_name, Failure *failure);

// From now on, long allocations go back to the system when they are freed.
void machine_return_freed_memory(void);

// The cores that this process may use.
size_t machine_cores(void);

// Monotonic, from an arbitrary zero.
Nanoseconds clock_now(void);
