#include "results/sweep_revision.h"

#include "base/text.h"
#include "results/folder.h"
#include "results/sweep_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

json_int_t sweep_revision(const json_t *plan) {
    return max_i64(1, json_integer_value(json_object_get(plan, "revision")));
}

static bool check_idle(Arena *arena, const char *folder, const char *const names[],
                       Failure *failure) {
    bool ok = true;
    for (; ok && *names; names++) {
        const char *path = arena_print(arena, "%s/%s", folder, *names);
        int fd = open(path, O_RDWR | O_CLOEXEC);
        ok = fd >= 0 ? sweep_folder_lock_rows(fd, path, failure)
                     : fail(failure, "%s: %s", path, strerror(errno));
        if (fd >= 0)
            close(fd);
    }
    return ok;
}

static bool move_all(Arena *arena, const char *from, const char *into, const char *const names[],
                     Failure *failure) {
    for (; *names; names++) {
        const char *old = arena_print(arena, "%s/%s", from, *names);
        const char *new = arena_print(arena, "%s/%s", into, *names);
        if (access(old, F_OK) != 0)
            continue;
        if (access(new, F_OK) == 0)
            return refuse(failure, "%s: is in the way of %s: move it elsewhere", new, old);
        if (rename(old, new) != 0)
            return fail(failure, "%s: %s", new, strerror(errno));
    }
    return true;
}

static bool copy_plan(Arena *arena, const char *into, const json_t *stored, Failure *failure) {
    if (access(arena_print(arena, "%s/" SWEEP_PLAN_FILE, into), F_OK) != 0)
        return folder_make(into, failure) &&
               folder_write_json(into, SWEEP_PLAN_FILE, stored, failure);
    return json_equal(sweep_folder_plan(arena, into, failure), stored) ||
           refuse(failure, "%s: holds another sweep: move it elsewhere", into);
}

// The plan goes last: until then the folder still calls for the move.
static bool move_sweep(Arena *arena, const char *folder, const char *into, const json_t *stored,
                       const json_t *plan, Failure *failure) {
    const char **rows = sweep_folder_rows_files(arena, folder);
    return check_idle(arena, folder, rows, failure) && copy_plan(arena, into, stored, failure) &&
           move_all(arena, folder, into, rows, failure) &&
           move_all(arena, folder, into,
                    NAMES(SWEEP_CSV_FILE, SWEEP_PROGRAM_FILE, SWEEP_CELLS_FOLDER, REPORT_FILE),
                    failure) &&
           folder_write_json(folder, SWEEP_PLAN_FILE, plan, failure);
}

const char *sweep_set_aside(Arena *arena, const char *folder, const json_t *stored,
                            const json_t *plan, Failure *failure) {
    const char *path = arena_print(arena, "%s/" SWEEP_PLAN_FILE, folder);
    const char *into = arena_print(arena, "%s/revision-%lld", folder, sweep_revision(stored));
    int lock = open(path, O_RDWR | O_CLOEXEC);
    if (lock < 0) {
        fail(failure, "%s: %s: give -o a folder that you can write to", path, strerror(errno));
        return NULL;
    }
    flock(lock, LOCK_EX);
    const json_t *now = sweep_folder_plan(arena, folder, failure); // another shard may be first
    bool ok =
        now && (!json_equal(now, stored) || move_sweep(arena, folder, into, stored, plan, failure));
    close(lock);
    return ok ? into : NULL;
}
