#include "results/folder.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define DRAFT_SUFFIX ".partial"

const char *folder_choose(Arena *arena, const char *wanted, const char *label) {
    if (wanted)
        return wanted;
    const char *slash = strrchr(label, '/'), *name = slash ? slash + 1 : label;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S",
             localtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    // The process id keeps runs apart that start in the same second.
    const char *stem =
        arena_print(arena, "runs/%.*s-%s-%d", (int)strcspn(name, "."), name, stamp, getpid());
    const char *folder = stem;
    for (int again = 2; access(folder, F_OK) == 0; again++)
        folder = arena_print(arena, "%s-%d", stem, again);
    return folder;
}

bool folder_check_unused(const char *folder, const char *const files[], Failure *failure) {
    Arena arena = {0};
    while (*files && access(arena_print(&arena, "%s/%s", folder, *files), F_OK) != 0)
        files++;
    arena_free(&arena);
    return !*files ||
           refuse(failure, "%s: already holds %s: give -o another folder, or move that one away",
                  folder, *files);
}

bool folder_make(const char *folder, Failure *failure) {
    Arena arena = {0};
    char *path = arena_print(&arena, "%s/.", folder);
    int error = *folder ? 0 : ENOENT;
    for (char *slash = path; !error && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        error = mkdir(path, 0777) == 0 || errno == EEXIST ? 0 : errno;
        *slash = '/';
    }
    if (!error && access(path, W_OK) != 0)
        error = errno;
    arena_free(&arena);
    if (error)
        failure_set(failure, error == ENOSPC ? STATUS_FAILED : STATUS_BAD_INPUT,
                    "%s: %s: give -o a folder that you can write to", folder, strerror(error));
    return !error;
}

void folder_remove(const char *folder, const char *const files[]) {
    Arena arena = {0};
    for (; *files; files++) {
        unlink(arena_print(&arena, "%s/%s", folder, *files));
        unlink(arena_print(&arena, "%s/%s" DRAFT_SUFFIX, folder, *files));
    }
    arena_free(&arena);
}

static const char *staging_path(Arena *arena, const char *folder, const char *const files[]) {
    while (files[1])
        files++;
    return arena_print(arena, "%s/.%s" DRAFT_SUFFIX, folder, *files);
}

const char *staging_open(Arena *arena, const char *folder, const char *const files[],
                         Failure *failure) {
    const char *staging = staging_path(arena, folder, files);
    folder_remove(staging, files);
    return folder_make(folder, failure) && folder_make(staging, failure) ? staging : NULL;
}

bool staging_close(const char *folder, const char *const files[], bool is_whole, Failure *failure) {
    Arena arena = {0};
    const char *staging = staging_path(&arena, folder, files);
    bool ok = is_whole;
    for (const char *const *name = files; ok && *name; name++) {
        const char *path = arena_print(&arena, "%s/%s", folder, *name);
        ok = rename(arena_print(&arena, "%s/%s", staging, *name), path) == 0 || errno == ENOENT ||
             fail(failure, "%s: %s", path, strerror(errno));
    }
    folder_remove(staging, files);
    rmdir(staging);
    arena_free(&arena);
    return ok;
}

bool disk_sync(int fd) {
    return fdatasync(fd) == 0 || errno == EINVAL || errno == ENOTSUP;
}

bool draft_open(Arena *arena, const char *folder, const char *name, Draft *draft,
                Failure *failure) {
    draft->path = arena_print(arena, "%s/%s", folder, name);
    draft->draft_path = arena_print(arena, "%s" DRAFT_SUFFIX, draft->path);
    draft->stream = fopen(draft->draft_path, "wbe");
    return draft->stream || fail(failure, "%s: %s", draft->path, strerror(errno));
}

static bool finish(Draft *draft, bool is_whole, Failure *failure) {
    if (fclose(draft->stream) == 0 && is_whole && rename(draft->draft_path, draft->path) == 0)
        return true;
    fail(failure, "%s: %s", draft->path, strerror(errno));
    unlink(draft->draft_path);
    return false;
}

bool draft_publish(Draft *draft, Failure *failure) {
    return finish(draft, !ferror(draft->stream), failure);
}

bool draft_publish_durably(Draft *draft, Failure *failure) {
    FILE *stream = draft->stream;
    return finish(draft, fflush(stream) == 0 && !ferror(stream) && disk_sync(fileno(stream)),
                  failure);
}

bool folder_write(const char *folder, const char *name, const void *bytes, size_t size,
                  Failure *failure) {
    Arena arena = {0};
    Draft draft;
    bool ok = draft_open(&arena, folder, name, &draft, failure);
    if (ok) {
        fwrite(bytes, 1, size, draft.stream);
        ok = draft_publish(&draft, failure);
    }
    arena_free(&arena);
    return ok;
}

bool folder_write_json(const char *folder, const char *name, const json_t *value,
                       Failure *failure) {
    Arena arena = {0};
    const char *line = arena_print(&arena, "%s\n", value_print(&arena, value));
    bool ok = folder_write(folder, name, line, strlen(line), failure);
    arena_free(&arena);
    return ok;
}
