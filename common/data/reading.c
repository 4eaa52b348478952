#include "data/reading.h"

#include "base/embedded.h"
#include "data/dataset.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

// The layout is judged from the first piece. Later ones stay in the cache.
enum { FIRST_PIECE = 4 << 20, LATER_PIECE = 128 << 10 };
#define LARGEST_FILE (INT64_C(16) << 30)

extern const Embedded BUILT_IN_DATA[];

bool dataset_is_built_in(const char *path) {
    return strncmp(path, BUILT_IN_PREFIX, strlen(BUILT_IN_PREFIX)) == 0;
}

static FILE *open_built_in(Arena *arena, const char *name, Failure *failure) {
    const char *known = "";
    for (const Embedded *data = BUILT_IN_DATA; data->name; data++) {
        const char *stem =
            arena_print(arena, BUILT_IN_PREFIX "%.*s", (int)strcspn(data->name, "."), data->name);
        if (strcasecmp(name, stem) == 0)
            return fmemopen((char *)data->text, strlen(data->text), "r");
        known = arena_print(arena, "%s %s", known, stem);
    }
    refuse(failure, "is not a built-in data set: name a file, or one of:%s", known);
    return NULL;
}

static bool refuse_size(Failure *failure) {
    return refuse(failure, "is over the limit of 16 GiB: use a sample of its rows");
}

static bool read_piece(Reading *reading, size_t wanted, Failure *failure) {
    reading->text = reading->buffer;
    reading->size = fread(reading->buffer, 1, wanted, reading->file);
    reading->buffer[reading->size] = '\0';
    reading->is_last = reading->size < wanted;
    reading->total += reading->size;
    if (ferror(reading->file))
        return refuse(failure, "%s: name a file that can be read", strerror(errno));
    if (strlen(reading->buffer) < reading->size)
        return refuse(failure, "is not UTF-8 text (it may be UTF-16, a workbook or compressed): "
                               "save it as CSV in UTF-8");
    EVP_DigestUpdate(reading->digest, reading->buffer, reading->size);
    return (int64_t)reading->total <= LARGEST_FILE || refuse_size(failure);
}

static void close_file(void *file) {
    fclose(file);
}

static void free_digest(void *digest) {
    EVP_MD_CTX_free(digest);
}

bool reading_open(Arena *arena, const char *path, Reading *reading, Failure *failure) {
    *reading = (Reading){0};
    if (dataset_is_built_in(path))
        reading->file = open_built_in(arena, path, failure);
    else if (!(reading->file = fopen(path, "rbe")))
        refuse(failure, "%s: check the path", strerror(errno));
    if (!reading->file)
        return false;
    arena_defer(arena, close_file, reading->file);
    struct stat status;
    if (fstat(fileno(reading->file), &status) == 0 && status.st_size > LARGEST_FILE)
        return refuse_size(failure);
    reading->buffer = arena_new(arena, char, FIRST_PIECE + 1);
    reading->digest = EVP_MD_CTX_new();
    arena_defer(arena, free_digest, reading->digest);
    EVP_DigestInit(reading->digest, EVP_sha256());
    if (!read_piece(reading, FIRST_PIECE, failure))
        return false;
    size_t mark = strncmp(reading->text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    reading->text += mark;
    reading->size -= mark;
    return true;
}

bool reading_advance(Reading *reading, Failure *failure) {
    return read_piece(reading, LATER_PIECE, failure);
}

const char *reading_sha256(Arena *arena, Reading *reading) {
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    EVP_DigestFinal(reading->digest, digest, &size);
    return text_hex(arena, digest, size);
}
