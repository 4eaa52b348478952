#include "results/checkpoint.h"

#include "base/machine.h"
#include "results/folder.h"
#include "scenario/file.h"

#include <checkpoint.pb-c.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHECKPOINT_FORMAT = 1, LARGEST_COPY = 4 << 20 };
#define START_AFRESH "delete it to continue the run from step 0"

struct Checkpoint {
    Archive archive; // first, so that its callbacks can find the rest
    Arena arena;
    Lagloop__Checkpoint *message;
    size_t capacity, bytes; // while gathering
    size_t restored;        // while restoring
    const char *path, *misfit;
};

static Lagloop__Section *add_section(Checkpoint *checkpoint, const char *name, size_t count) {
    Lagloop__Checkpoint *message = checkpoint->message;
    if (message->n_sections == checkpoint->capacity) {
        checkpoint->capacity = 2 * checkpoint->capacity + 128;
        Lagloop__Section **larger =
            arena_new(&checkpoint->arena, Lagloop__Section *, checkpoint->capacity);
        for (size_t i = 0; i < message->n_sections; i++)
            larger[i] = message->sections[i];
        message->sections = larger;
    }
    Lagloop__Section *section = arena_new(&checkpoint->arena, Lagloop__Section, 1);
    lagloop__section__init(section);
    section->name = (char *)name;
    checkpoint->bytes += count * sizeof(double);
    return message->sections[message->n_sections++] = section;
}

static void gather_reals(Archive *archive, const char *name, double *values, size_t count) {
    Lagloop__Section *section = add_section((Checkpoint *)archive, name, count);
    section->n_reals = count;
    section->reals = values;
}

// A lone number is copied at once, since it may be a caller's local.
static void gather_integers(Archive *archive, const char *name, int64_t *values, size_t count,
                            int64_t low, int64_t high) {
    (void)low, (void)high;
    Checkpoint *checkpoint = (Checkpoint *)archive;
    Lagloop__Section *section = add_section(checkpoint, name, count);
    section->n_integers = count;
    section->integers =
        count == 1 ? arena_copy(&checkpoint->arena, values, sizeof *values) : values;
}

static Checkpoint *checkpoint_new(Archive archive) {
    Checkpoint *checkpoint = memory_resize(NULL, 1, sizeof *checkpoint);
    *checkpoint = (Checkpoint){.archive = archive};
    return checkpoint;
}

Checkpoint *checkpoint_gather(void) {
    Checkpoint *checkpoint = checkpoint_new((Archive){gather_reals, gather_integers});
    checkpoint->message = arena_new(&checkpoint->arena, Lagloop__Checkpoint, 1);
    lagloop__checkpoint__init(checkpoint->message);
    checkpoint->message->format = CHECKPOINT_FORMAT;
    return checkpoint;
}

Archive *checkpoint_archive(Checkpoint *checkpoint) {
    return &checkpoint->archive;
}

bool checkpoint_detach(Checkpoint *checkpoint) {
    if (checkpoint->bytes > LARGEST_COPY)
        return false;
    for (size_t i = 0; i < checkpoint->message->n_sections; i++) {
        Lagloop__Section *section = checkpoint->message->sections[i];
        section->reals =
            arena_copy(&checkpoint->arena, section->reals, section->n_reals * sizeof(double));
        section->integers = arena_copy(&checkpoint->arena, section->integers,
                                       section->n_integers * sizeof(int64_t));
    }
    return true;
}

typedef struct {
    ProtobufCBuffer sink;
    FILE *stream;
    EVP_MD_CTX *digest;
} HashingSink;

static void write_and_hash(ProtobufCBuffer *sink, size_t size, const uint8_t *bytes) {
    HashingSink *out = (HashingSink *)sink;
    fwrite(bytes, 1, size, out->stream);
    EVP_DigestUpdate(out->digest, bytes, size);
}

bool checkpoint_write(Checkpoint *checkpoint, const char *folder, uint64_t telemetry_bytes,
                      Failure *failure) {
    Draft draft;
    if (!draft_open(&checkpoint->arena, folder, CHECKPOINT_FILE, &draft, failure))
        return false;
    HashingSink out = {{write_and_hash}, draft.stream, EVP_MD_CTX_new()};
    unsigned char digest[SHA256_DIGEST_LENGTH];
    checkpoint->message->telemetry_bytes = telemetry_bytes;
    EVP_DigestInit(out.digest, EVP_sha256());
    lagloop__checkpoint__pack_to_buffer(checkpoint->message, &out.sink);
    EVP_DigestFinal(out.digest, digest, NULL);
    EVP_MD_CTX_free(out.digest);
    fwrite(digest, 1, sizeof digest, draft.stream);
    return draft_publish_durably(&draft, failure);
}

static const Lagloop__Section *next_section(Checkpoint *checkpoint, const char *name, size_t reals,
                                            size_t integers) {
    const Lagloop__Checkpoint *message = checkpoint->message;
    const Lagloop__Section *section =
        checkpoint->restored < message->n_sections ? message->sections[checkpoint->restored] : NULL;
    if (!checkpoint->misfit && (!section || strcmp(section->name, name) != 0 ||
                                section->n_reals != reals || section->n_integers != integers))
        checkpoint->misfit = name;
    checkpoint->restored++;
    return checkpoint->misfit ? NULL : section;
}

static void restore_reals(Archive *archive, const char *name, double *values, size_t count) {
    const Lagloop__Section *section = next_section((Checkpoint *)archive, name, count, 0);
    if (section && count)
        memcpy(values, section->reals, count * sizeof *values);
}

static void restore_integers(Archive *archive, const char *name, int64_t *values, size_t count,
                             int64_t low, int64_t high) {
    Checkpoint *checkpoint = (Checkpoint *)archive;
    const Lagloop__Section *section = next_section(checkpoint, name, 0, count);
    for (size_t i = 0; section && i < count; i++)
        if (section->integers[i] < low || section->integers[i] > high)
            checkpoint->misfit = name;
        else
            values[i] = section->integers[i];
}

static void *take_from_arena(void *arena, size_t size) {
    return arena_allocate(arena, size, 1);
}

static void leave_in_arena(void *arena, void *memory) {
    (void)arena, (void)memory;
}

static bool decode(Checkpoint *checkpoint, File file, Failure *failure) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    size_t size = file.size - min_size(file.size, sizeof digest);
    const uint8_t *bytes = (const uint8_t *)file.bytes;
    ProtobufCAllocator allocator = {take_from_arena, leave_in_arena, &checkpoint->arena};
    if (size && memcmp(SHA256(bytes, size, digest), bytes + size, sizeof digest) == 0)
        checkpoint->message = lagloop__checkpoint__unpack(&allocator, size, bytes);
    if (!checkpoint->message)
        return refuse(failure, "%s: is damaged: " START_AFRESH, checkpoint->path);
    if (checkpoint->message->format != CHECKPOINT_FORMAT)
        return refuse(failure, "%s: has format %u, and this lagloop reads %d: install a newer one",
                      checkpoint->path, checkpoint->message->format, CHECKPOINT_FORMAT);
    return true;
}

Checkpoint *checkpoint_load(const char *folder, Failure *failure) {
    Checkpoint *checkpoint = checkpoint_new((Archive){restore_reals, restore_integers});
    checkpoint->path = arena_print(&checkpoint->arena, "%s/" CHECKPOINT_FILE, folder);
    failure->status = STATUS_DONE;
    Arena scratch = {0};
    File file;
    bool ok =
        access(checkpoint->path, F_OK) == 0 &&
        file_read(&scratch, checkpoint->path, (size_t)(machine_memory() / 2), &file, failure) &&
        decode(checkpoint, file, failure);
    arena_free(&scratch);
    if (ok)
        return checkpoint;
    checkpoint_free(checkpoint);
    return NULL;
}

size_t checkpoint_count(const Checkpoint *checkpoint, const char *name) {
    size_t count = 0;
    for (size_t i = 0; i < checkpoint->message->n_sections; i++)
        count += strcmp(checkpoint->message->sections[i]->name, name) == 0;
    return count;
}

void checkpoint_leave_out(Checkpoint *checkpoint, const char *from, const char *until) {
    Lagloop__Checkpoint *message = checkpoint->message;
    size_t kept = 0;
    bool is_left_out = false;
    for (size_t i = 0; i < message->n_sections; i++) {
        const char *name = message->sections[i]->name;
        is_left_out = is_left_out ? strcmp(name, until) != 0 : strcmp(name, from) == 0;
        if (!is_left_out)
            message->sections[kept++] = message->sections[i];
    }
    message->n_sections = kept;
}

bool checkpoint_check_restored(const Checkpoint *checkpoint, uint64_t *telemetry_bytes,
                               Failure *failure) {
    *telemetry_bytes = checkpoint->message->telemetry_bytes;
    if (!checkpoint->misfit && checkpoint->restored == checkpoint->message->n_sections)
        return true;
    return refuse(failure, "%s: does not fit this run (at %s): " START_AFRESH, checkpoint->path,
                  checkpoint->misfit ? checkpoint->misfit : "its end");
}

void checkpoint_free(Checkpoint *checkpoint) {
    if (checkpoint)
        arena_free(&checkpoint->arena);
    free(checkpoint);
}
