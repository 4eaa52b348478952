#include "base/machine.h"

#include "base/cgroup.h"

#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

// Found once, since every cell of a sweep asks.
static double usable_memory;

static void find_memory(void) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    usable_memory = fmin(fmin(installed, (double)limit.rlim_cur),
                         cgroup_memory_limit("/proc/self/cgroup", "/sys/fs/cgroup"));
}

double machine_memory(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_memory);
    return usable_memory;
}

bool machine_check_memory(double bytes, const char *scenario_name, Failure *failure) {
    if (bytes <= 0.8 * machine_memory())
        return true;
    return refuse(failure,
                  "%s: the vectors in flight need %.3g GB, too much for %.3g GB of memory: lower "
                  "problem.dimension or the longest delay",
                  scenario_name, bytes / 1e9, machine_memory() / 1e9);
}

bool machine_reserve_descriptors(size_t count, Failure *failure) {
    enum { SPARE = 32 }; // for the event loop, files and what was inherited
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &limit);
    rlim_t needed = count + SPARE, roomy = 2 * needed;
    if (limit.rlim_cur < roomy) {
        limit.rlim_cur = roomy < limit.rlim_max ? roomy : limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
        getrlimit(RLIMIT_NOFILE, &limit);
    }
    return needed <= limit.rlim_cur ||
           refuse(failure, "that takes %zu open files, and the limit is %zu: raise `ulimit -Hn`",
                  (size_t)needed, (size_t)limit.rlim_cur);
}

// This is malloc's first threshold. Unless it is set, each long block that is freed raises it.
void machine_return_freed_memory(void) {
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
}

Nanoseconds clock_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

size_t machine_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}
