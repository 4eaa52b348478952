#include "scenario/file.h"

#include <errno.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Stops once more than `limit` bytes are in.
static File read_stream(FILE *stream, size_t expected, size_t limit) {
    File file = {0};
    for (size_t room = expected + 4096;; room = min_size(2 * room, limit + 1)) {
        file.bytes = memory_resize(file.bytes, room + 1, 1);
        file.size += fread(file.bytes + file.size, 1, room - file.size, stream);
        if (file.size < room || file.size > limit)
            break;
    }
    file.bytes[file.size] = '\0';
    return file;
}

bool file_read(Arena *arena, const char *path, size_t limit, File *file, Failure *failure) {
    FILE *stream = path ? fopen(path, "rbe") : stdin;
    path = path ? path : STANDARD_INPUT;
    if (!stream)
        return refuse(failure, "%s: %s: check the path", path, strerror(errno));
    struct stat status;
    *file = (File){.size = fstat(fileno(stream), &status) == 0 ? (size_t)status.st_size : 0};
    if (file->size <= limit)
        *file = read_stream(stream, file->size, limit);
    arena_defer(arena, free, file->bytes);
    int error = ferror(stream) ? errno : 0;
    if (stream != stdin)
        fclose(stream);
    if (error)
        return refuse(failure, "%s: %s: name a file that can be read", path, strerror(error));
    if (file->size > limit)
        return refuse(failure,
                      "%s: is over the limit of %zu bytes: check that it is the right file", path,
                      limit);
    return true;
}

char *file_text(File file, Failure *failure) {
    if (memchr(file.bytes, '\0', file.size)) {
        refuse(failure, "is not UTF-8 text (it may be UTF-16, or binary): save it as UTF-8");
        return NULL;
    }
    return file.bytes + (strncmp(file.bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
}

const char *file_absolute(Arena *arena, const char *folder, const char *path) {
    if (path[0] != '/' && folder)
        path = arena_print(arena, "%s/%s", folder, path);
    char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
    const char *absolute = arena_print(arena, "%s%s%s", here ? here : "", here ? "/" : "", path);
    free(here);
    return absolute;
}

static json_t *hash_of(Arena *arena, File file) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)file.bytes, file.size, digest);
    return json_string(text_hex(arena, digest, sizeof digest));
}

bool file_read_named(Field object, const char *key, size_t limit, json_t *hashes, File *file) {
    Arena *arena = object.reader->arena;
    Field field = field_get(object, key);
    const char *path = file_absolute(arena, NULL, field_text(field));
    if (!field_ok(field))
        return false;
    if (!file_read(arena, path, limit, file, object.reader->failure))
        return failure_wrap(object.reader->failure, "%s", field.path);
    field = field_put(object, key, value_text(path));
    json_object_set_new(hashes, field_text(field), hash_of(arena, *file));
    return true;
}
