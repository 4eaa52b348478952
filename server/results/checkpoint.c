// OpenSSL's newer digests load its providers, which would add 2 MB to every run.
#define OPENSSL_SUPPRESS_DEPRECATED

#include "results/checkpoint.h"

#include "base/machine.h"
#include "results/checkpoint_message.h"
#include "results/folder.h"

#include <errno.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHECKPOINT_FORMAT = 2, LONGEST_INLINE = 512, READ_SIZE = 1 << 16 };
enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, BULK_KEY = 5 << 3 | WIRE_BYTES };
#define START_AFRESH "delete it to continue the run from step 0"

// Part of the bulk, to be written.
typedef struct Piece {
    double *const *rows;
    size_t count, width;
    struct Piece *next;
} Piece;

struct Checkpoint {
    Archive archive; // first, so that its callbacks can find the rest
    Arena arena;
    Lagloop__Checkpoint *message;
    Lagloop__Section *section; // the one last begun, or NULL if the file lacks it
    size_t place;              // of that among the sections
    Piece *pieces, **pieces_end;
    FILE *file;
    off_t bulk_start;
    size_t bulk_count;
    const char *path, *misfit;
};

static bool gather_section(Archive *archive, const char *owner, const char *name,
                           bool is_diagnostic) {
    Checkpoint *checkpoint = (Checkpoint *)archive;
    checkpoint->section = checkpoint_add_section(&checkpoint->arena, checkpoint->message,
                                                 owner ? owner : "", name, is_diagnostic);
    return true;
}

static Lagloop__Array *gather_array(Checkpoint *checkpoint, const char *name) {
    return checkpoint_add_array(&checkpoint->arena, checkpoint->section, name);
}

static void gather_rows(Archive *archive, const char *name, double *const *rows, size_t count,
                        size_t width) {
    Checkpoint *checkpoint = (Checkpoint *)archive;
    Lagloop__Array *array = gather_array(checkpoint, name);
    array->bulk_first = checkpoint->bulk_count;
    array->bulk_count = count * width;
    checkpoint->bulk_count += count * width;
    Piece *piece = *checkpoint->pieces_end = arena_new(&checkpoint->arena, Piece, 1);
    *piece =
        (Piece){arena_copy(&checkpoint->arena, rows, count * sizeof *rows), count, width, NULL};
    checkpoint->pieces_end = &piece->next;
}

static void gather_reals(Archive *archive, const char *name, double *values, size_t count) {
    Checkpoint *checkpoint = (Checkpoint *)archive;
    double *copy = arena_copy(&checkpoint->arena, values, count * sizeof *values);
    if (count > LONGEST_INLINE) {
        gather_rows(archive, name, &copy, 1, count);
        return;
    }
    Lagloop__Array *array = gather_array(checkpoint, name);
    array->n_reals = count;
    array->reals = copy;
}

static void gather_integers(Archive *archive, const char *name, int64_t *values, size_t count,
                            int64_t low, int64_t high) {
    (void)low, (void)high;
    Checkpoint *checkpoint = (Checkpoint *)archive;
    Lagloop__Array *array = gather_array(checkpoint, name);
    array->n_integers = count;
    array->integers = arena_copy(&checkpoint->arena, values, count * sizeof *values);
}

static Checkpoint *checkpoint_new(Archive archive) {
    Checkpoint *checkpoint = memory_resize(NULL, 1, sizeof *checkpoint);
    *checkpoint = (Checkpoint){.archive = archive, .pieces_end = &checkpoint->pieces};
    return checkpoint;
}

Checkpoint *checkpoint_gather(void) {
    Checkpoint *checkpoint = checkpoint_new(
        (Archive){gather_section, gather_reals, gather_integers, .rows = gather_rows});
    checkpoint->message = arena_new(&checkpoint->arena, Lagloop__Checkpoint, 1);
    lagloop__checkpoint__init(checkpoint->message);
    checkpoint->message->format = CHECKPOINT_FORMAT;
    return checkpoint;
}

Archive *checkpoint_archive(Checkpoint *checkpoint) {
    return &checkpoint->archive;
}

typedef struct {
    ProtobufCBuffer sink;
    FILE *stream;
    SHA256_CTX digest;
} HashingSink;

static void write_and_hash(ProtobufCBuffer *sink, size_t size, const uint8_t *bytes) {
    HashingSink *out = (HashingSink *)sink;
    fwrite(bytes, 1, size, out->stream);
    SHA256_Update(&out->digest, bytes, size);
}

// As protobuf would write the field, but from where the numbers lie.
static void write_bulk(const Checkpoint *checkpoint, ProtobufCBuffer *sink) {
    uint8_t head[16] = {BULK_KEY}, *end = head + 1;
    size_t size = checkpoint->bulk_count * sizeof(double);
    for (; size >= 0x80; size >>= 7)
        *end++ = (uint8_t)(size | 0x80);
    *end++ = (uint8_t)size;
    sink->append(sink, (size_t)(end - head), head);
    for (const Piece *piece = checkpoint->pieces; piece; piece = piece->next)
        for (size_t j = 0; j < piece->count; j++)
            sink->append(sink, piece->width * sizeof(double), (const uint8_t *)piece->rows[j]);
}

bool checkpoint_write(Checkpoint *checkpoint, const char *folder, uint64_t telemetry_bytes,
                      Failure *failure) {
    Draft draft;
    if (!draft_open(&checkpoint->arena, folder, CHECKPOINT_FILE, &draft, failure))
        return false;
    HashingSink out = {{write_and_hash}, draft.stream, .digest = {.num = 0}};
    unsigned char digest[SHA256_DIGEST_LENGTH];
    checkpoint->message->telemetry_bytes = telemetry_bytes;
    SHA256_Init(&out.digest);
    lagloop__checkpoint__pack_to_buffer(checkpoint->message, &out.sink);
    write_bulk(checkpoint, &out.sink);
    SHA256_Final(digest, &out.digest);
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
    if (!array || (array->bulk_count ? array->bulk_count : array->n_reals) != reals ||
        array->n_integers != integers) {
        note_misfit_array(checkpoint, name);
        return NULL;
    }
    *place = NULL;
    return array;
}

static void restore_misfit(Archive *archive, const char *name) {
    note_misfit_array((Checkpoint *)archive, name);
}

static bool seek_in_bulk(const Checkpoint *checkpoint, const Lagloop__Array *array) {
    return array->bulk_first <= checkpoint->bulk_count &&
           array->bulk_count <= checkpoint->bulk_count - array->bulk_first &&
           fseeko(checkpoint->file,
                  checkpoint->bulk_start + (off_t)(array->bulk_first * sizeof(double)),
                  SEEK_SET) == 0;
}

static void restore_rows(Archive *archive, const char *name, double *const *rows, size_t count,
                         size_t width) {
    Checkpoint *checkpoint = (Checkpoint *)archive;
    const Lagloop__Array *array = take_array(checkpoint, name, count * width, 0);
    if (!array || !width)
        return;
    bool ok = !array->bulk_count || seek_in_bulk(checkpoint, array);
    for (size_t j = 0; ok && j < count; j++)
        if (array->bulk_count)
            ok = fread(rows[j], sizeof(double), width, checkpoint->file) == width;
        else
            memcpy(rows[j], array->reals + j * width, width * sizeof(double));
    archive_require(archive, ok, name);
}

static void restore_reals(Archive *archive, const char *name, double *values, size_t count) {
    restore_rows(archive, name, &values, 1, count);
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

// Whether the file's first `size` bytes have the digest that follows them.
static bool is_whole(FILE *file, size_t size) {
    unsigned char bytes[READ_SIZE], digest[SHA256_DIGEST_LENGTH];
    SHA256_CTX context;
    SHA256_Init(&context);
    for (size_t got = 1; size && got; size -= got) {
        got = fread(bytes, 1, min_size(size, sizeof bytes), file);
        SHA256_Update(&context, bytes, got);
    }
    SHA256_Final(digest, &context);
    return fread(bytes, sizeof digest, 1, file) == 1 && memcmp(bytes, digest, sizeof digest) == 0;
}

static uint64_t read_varint(FILE *file) {
    uint64_t value = 0;
    for (int shift = 0, byte = 0x80; byte >= 0x80 && shift < 64; shift += 7)
        value |= (uint64_t)((byte = getc(file)) & 0x7f) << shift;
    return value;
}

// Walks the message's fields to a bulk at its end. Returns how many bytes come before that.
static size_t find_bulk(Checkpoint *checkpoint, size_t size) {
    FILE *file = checkpoint->file;
    for (size_t at = 0; at < size && fseeko(file, (off_t)at, SEEK_SET) == 0;) {
        uint64_t key = read_varint(file), value = read_varint(file);
        size_t start = (size_t)ftello(file), length = key % 8 == WIRE_BYTES ? value : 0;
        if (start <= at || start > size || length > size - start ||
            (key % 8 != WIRE_BYTES && key % 8 != WIRE_NUMBER))
            break;
        if (key == BULK_KEY && start + length == size) {
            checkpoint->bulk_start = (off_t)start;
            checkpoint->bulk_count = length / sizeof(double);
            return at;
        }
        at = start + length;
    }
    return size;
}

static Lagloop__Checkpoint *unpack(Checkpoint *checkpoint, size_t size) {
    ProtobufCAllocator allocator = {take_from_arena, leave_in_arena, &checkpoint->arena};
    uint8_t *bytes = memory_resize(NULL, size + 1, 1);
    rewind(checkpoint->file);
    Lagloop__Checkpoint *message = fread(bytes, 1, size, checkpoint->file) == size
                                       ? lagloop__checkpoint__unpack(&allocator, size, bytes)
                                       : NULL;
    free(bytes);
    return message;
}

static bool decode(Checkpoint *checkpoint, const Scenario *scenario, Failure *failure) {
    struct stat status;
    bool is_file = stat(checkpoint->path, &status) == 0 && S_ISREG(status.st_mode);
    if (!is_file || !(checkpoint->file = fopen(checkpoint->path, "rbe")))
        return refuse(failure, "%s: %s: " START_AFRESH, checkpoint->path,
                      is_file ? strerror(errno) : "is not a file");
    size_t size = (size_t)max_i64(status.st_size - SHA256_DIGEST_LENGTH, 0);
    size_t front = find_bulk(checkpoint, size);
    if ((double)front > machine_memory() / 2)
        return refuse(failure, "%s: is too large for this machine: " START_AFRESH,
                      checkpoint->path);
    rewind(checkpoint->file);
    if (size && is_whole(checkpoint->file, size))
        checkpoint->message = unpack(checkpoint, front);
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
    Checkpoint *checkpoint = checkpoint_new((Archive){
        restore_section, restore_reals, restore_integers, restore_rows, restore_misfit, true});
    checkpoint->path = arena_print(&checkpoint->arena, "%s/" CHECKPOINT_FILE, folder);
    failure->status = STATUS_DONE;
    if (access(checkpoint->path, F_OK) == 0 && decode(checkpoint, scenario, failure))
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
    if (checkpoint && checkpoint->file)
        fclose(checkpoint->file);
    if (checkpoint)
        arena_free(&checkpoint->arena);
    free(checkpoint);
}
