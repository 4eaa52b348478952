// What this machine has: memory, cores and a clock.
#pragma once

#include "base/failure.h"
#include "base/numbers.h"

// The memory that this process may use, in bytes.
double machine_memory(void);

// Refuses a job whose vectors in flight take more than that.
bool machine_check_memory(double bytes, const char *scenario_name, Failure *failure);

// Raises the limit on open files as far as is needed for so many more. Refuses if it will not go
// that far.
bool machine_reserve_descriptors(size_t count, Failure *failure);

// From now on, long allocations go back to the system when they are freed.
void machine_return_freed_memory(void);

// The cores that this process may use.
size_t machine_cores(void);

// Monotonic, from an arbitrary zero.
Nanoseconds clock_now(void);
