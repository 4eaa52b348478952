#include "results/checkpoint.h"

#include "base/machine.h"
#include "results/checkpoint_message.h"
#include "results/folder.h"
#include "scenario/file.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHECKPOINT_FORMAT = 2, LARGEST_COPY = 4 << 20, COPY_PER_SECTION = 16 << 10 };
#define START_AFRESH "delete it to continue the run from step 0"

struct Checkpoint {
    Archive archive; // first, so that its callbacks can find the rest
    Arena arena;
    Lagloop__Checkpoint *message;
    Lagloop__Section *section; // the one last begun, or NULL if the file lacks it
    size_t place;              // of that among the sections
    size_t bytes;              // gathered
    const char *path, *misfit;
};

static bool gather_section(Archive *archive, const char *owner, const char *name,
                           bool is_diagnostic) {
    Checkpoint *checkpoint = (Checkpoint *)archive;
    checkpoint->section = checkpoint_add_section(&checkpoint->arena, checkpoint->message,
                                                 owner ? owner : "", name, is_diagnostic);
    return true;
}

static Lagloop__Array *gather_array(Checkpoint *checkpoint, const char *name, size_t count) {
    checkpoint->bytes += count * sizeof(double);
    return checkpoint_add_array(&checkpoint->arena, checkpoint->section, name);
}

static void gather_reals(Archive *archive, const char *name, double *values, size_t count) {
    Lagloop__Array *array = gather_array((Checkpoint *)archive, name, count);
    array->n_reals = count;
    array->reals = values;
}

// A lone number is copied at once, since it may be a caller's local.
static void gather_integers(Archive *archive, const char *name, int64_t *values, size_t count,
                            int64_t low, int64_t high) {
    (void)low, (void)high;
    Checkpoint *checkpoint = (Checkpoint *)archive;
    Lagloop__Array *array = gather_array(checkpoint, name, count);
    array->n_integers = count;
    array->integers = count == 1 ? arena_copy(&checkpoint->arena, values, sizeof *values) : values;
}

static Checkpoint *checkpoint_new(Archive archive) {
    Checkpoint *checkpoint = memory_resize(NULL, 1, sizeof *checkpoint);
    *checkpoint = (Checkpoint){.archive = archive};
    return checkpoint;
}

Checkpoint *checkpoint_gather(void) {
    Checkpoint *checkpoint =
        checkpoint_new((Archive){gather_section, gather_reals, gather_integers});
    checkpoint->message = arena_new(&checkpoint->arena, Lagloop__Checkpoint, 1);
    lagloop__checkpoint__init(checkpoint->message);
    checkpoint->message->format = CHECKPOINT_FORMAT;
    return checkpoint;
}

Archive *checkpoint_archive(Checkpoint *checkpoint) {
    return &checkpoint->archive;
}

bool checkpoint_detach(Checkpoint *checkpoint) {
    if (checkpoint->bytes > LARGEST_COPY + COPY_PER_SECTION * checkpoint->message->n_sections)
        return false;
    for (size_t i = 0; i < checkpoint->message->n_sections; i++) {
        const Lagloop__Section *section = checkpoint->message->sections[i];
        for (size_t j = 0; j < section->n_arrays; j++) {
            Lagloop__Array *array = section->arrays[j];
            array->reals =
                arena_copy(&checkpoint->arena, array->reals, array->n_reals * sizeof(double));
            array->integers = arena_copy(&checkpoint->arena, array->integers,
                                         array->n_integers * sizeof(int64_t));
        }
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

// The first misfit stands, and nothing more is restored after it.
static void note_misfit(Checkpoint *checkpoint, const char *owner, const char *section,
                        const char *array) {
    if (!checkpoint->misfit)
        checkpoint->misfit = arena_print(&checkpoint->arena, "%s%s%s%s%s", owner, *owner ? "/" : "",
                                         section, *array ? "/" : "", array);
    checkpoint->section = NULL;
}

static void note_misfit_array(Checkpoint *checkpoint, const char *name) {
    if (checkpoint->section)
        note_misfit(checkpoint, checkpoint->section->owner, checkpoint->section->name, name);
}

static bool restore_section(Archive *archive, const char *owner, const char *name,
                            bool is_diagnostic) {
    Checkpoint *checkpoint = (Checkpoint *)archive;
    owner = owner ? owner : "";
    checkpoint->section = checkpoint->misfit ? NULL
                                             : checkpoint_find_section(checkpoint->message, owner,
                                                                       name, &checkpoint->place);
    if (!checkpoint->section && !is_diagnostic)
        note_misfit(checkpoint, owner, name, "");
    return checkpoint->section;
}

// Its place in the section, which is emptied once it is restored. NULL if there is none.
static Lagloop__Array **find_array(const Lagloop__Section *section, const char *name) {
    for (size_t i = 0; section && i < section->n_arrays; i++)
        if (section->arrays[i] && strcmp(section->arrays[i]->name, name) == 0)
            return &section->arrays[i];
    return NULL;
}

static const Lagloop__Array *take_array(Checkpoint *checkpoint, const char *name, size_t reals,
                                        size_t integers) {
    Lagloop__Array **place = find_array(checkpoint->section, name), *array = place ? *place : NULL;
    if (!array || array->n_reals != reals || array->n_integers != integers) {
        note_misfit_array(checkpoint, name);
        return NULL;
    }
    *place = NULL;
    return array;
}

static void restore_reals(Archive *archive, const char *name, double *values, size_t count) {
    const Lagloop__Array *array = take_array((Checkpoint *)archive, name, count, 0);
    if (array && count)
        memcpy(values, array->reals, count * sizeof *values);
}

static void restore_integers(Archive *archive, const char *name, int64_t *values, size_t count,
                             int64_t low, int64_t high) {
    Checkpoint *checkpoint = (Checkpoint *)archive;
    const Lagloop__Array *array = take_array(checkpoint, name, 0, count);
    for (size_t i = 0; array && i < count; i++)
        if (array->integers[i] < low || array->integers[i] > high)
            note_misfit_array(checkpoint, name);
        else
            values[i] = array->integers[i];
}

static bool refuse_misfit(const Checkpoint *checkpoint, const char *where, Failure *failure) {
    return refuse(failure, "%s: does not fit this run (at %s): " START_AFRESH, checkpoint->path,
                  where);
}

static void *take_from_arena(void *arena, size_t size) {
    return arena_allocate(arena, size, 1);
}

static void leave_in_arena(void *arena, void *memory) {
    (void)arena, (void)memory;
}

static bool decode(Checkpoint *checkpoint, File file, const Scenario *scenario, Failure *failure) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    size_t size = file.size - min_size(file.size, sizeof digest);
    const uint8_t *bytes = (const uint8_t *)file.bytes;
    ProtobufCAllocator allocator = {take_from_arena, leave_in_arena, &checkpoint->arena};
    if (size && memcmp(SHA256(bytes, size, digest), bytes + size, sizeof digest) == 0)
        checkpoint->message = lagloop__checkpoint__unpack(&allocator, size, bytes);
    if (!checkpoint->message)
        return refuse(failure, "%s: is damaged: " START_AFRESH, checkpoint->path);
    if (checkpoint->message->format == 1)
        return checkpoint_migrate(&checkpoint->arena, checkpoint->message, scenario) ||
               refuse_misfit(checkpoint, "its list of arrays", failure);
    if (checkpoint->message->format != CHECKPOINT_FORMAT)
        return refuse(failure,
                      "%s: has format %u, and this lagloop reads up to %d: install a newer one",
                      checkpoint->path, checkpoint->message->format, CHECKPOINT_FORMAT);
    return true;
}

Checkpoint *checkpoint_load(const char *folder, const Scenario *scenario, Failure *failure) {
    Checkpoint *checkpoint =
        checkpoint_new((Archive){restore_section, restore_reals, restore_integers});
    checkpoint->path = arena_print(&checkpoint->arena, "%s/" CHECKPOINT_FILE, folder);
    failure->status = STATUS_DONE;
    Arena scratch = {0};
    File file;
    bool ok =
        access(checkpoint->path, F_OK) == 0 &&
        file_read(&scratch, checkpoint->path, (size_t)(machine_memory() / 2), &file, failure) &&
        decode(checkpoint, file, scenario, failure);
    arena_free(&scratch);
    if (ok)
        return checkpoint;
    checkpoint_free(checkpoint);
    return NULL;
}

bool checkpoint_check_restored(Checkpoint *checkpoint, uint64_t *telemetry_bytes,
                               Failure *failure) {
    *telemetry_bytes = checkpoint->message->telemetry_bytes;
    for (size_t i = 0; i < checkpoint->message->n_sections; i++) {
        const Lagloop__Section *section = checkpoint->message->sections[i];
        for (size_t j = 0; !section->is_diagnostic && j < section->n_arrays; j++)
            if (section->arrays[j])
                note_misfit(checkpoint, section->owner, section->name, section->arrays[j]->name);
    }
    return !checkpoint->misfit || refuse_misfit(checkpoint, checkpoint->misfit, failure);
}

void checkpoint_free(Checkpoint *checkpoint) {
    if (checkpoint)
        arena_free(&checkpoint->arena);
    free(checkpoint);
}
