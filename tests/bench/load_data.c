// Loads and standardises a data file, and prints its rows and this process's peak memory.
#include "data/dataset.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// getrusage's figure would include the memory of the process that started this one.
static double peak_bytes(void) {
    FILE *status = fopen("/proc/self/status", "re");
    double kibibytes = 0;
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            kibibytes = strtod(line + strlen("VmHWM:"), NULL);
    if (status)
        fclose(status);
    return 1024 * kibibytes;
}

int main(int argc, char **argv) {
    Arena arena = {0};
    Dataset dataset;
    Failure failure = {STATUS_BAD_INPUT, "usage: load_data FILE"};
    bool ok = argc == 2 && dataset_read(&arena, argv[1], &(DataRequest){.standardize = true},
                                        &dataset, &failure);
    if (ok)
        printf("{\"rows\": %zu, \"peak_bytes\": %.0f}\n", dataset.rows.count, peak_bytes());
    else
        fprintf(stderr, "%s\n", failure.message);
    arena_free(&arena);
    return ok ? STATUS_DONE : (int)failure.status;
}
