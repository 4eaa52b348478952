#include "base/cgroup.h"

#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double limit_in(const char *path) {
    char line[32] = "";
    FILE *stream = fopen(path, "re");
    const char *text = stream ? fgets(line, sizeof line, stream) : NULL;
    if (stream)
        fclose(stream);
    double limit;
    return text && text_take_number(&text, &limit) ? limit : INFINITY; // "max" is no limit
}

// Slurm limits the job, above the task's own group. A container may see only the last group of its
// path, as the root.
static double least_up_to_root(Arena *arena, const char *root, char *group, const char *file) {
    double least = INFINITY;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        least = fmin(least, limit_in(arena_print(arena, "%s%s/%s", root, group, file)));
    }
    return least;
}

// A line is ID:CONTROLLERS:GROUP, with no controllers in version 2.
static double limit_of_line(Arena *arena, char *line, const char *mount) {
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (!line)
        return INFINITY;
    if (!*controllers)
        return least_up_to_root(arena, mount, text_trim(line), "memory.max");
    if (!strstr(controllers, "memory"))
        return INFINITY;
    return least_up_to_root(arena, arena_print(arena, "%s/%s", mount, controllers), text_trim(line),
                            "memory.limit_in_bytes");
}

double cgroup_memory_limit(const char *membership, const char *mount) {
    FILE *stream = fopen(membership, "re");
    if (!stream)
        return INFINITY;
    Arena arena = {0};
    double least = INFINITY;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stream) > 0;)
        least = fmin(least, limit_of_line(&arena, line, mount));
    free(line);
    fclose(stream);
    arena_free(&arena);
    return least;
}
