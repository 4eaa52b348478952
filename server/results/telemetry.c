#include "results/telemetry.h"

#include "results/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

// A batch takes so little time that a polling loop does not mistake this thread for a busy process.
enum { PICKS_IN_BATCH = 256, LARGEST_BATCH = 128, TEXT_SIZE = 1 << 16 };
enum { PICKS_IN_QUEUE = 1 << 17, LONGEST_QUEUE = 4096 };
enum { SPARE_DELAYS = 1 << 16 };

// A step, unless one of the pointers is set.
typedef struct {
    json_t *record;
    Checkpoint *checkpoint;
    StepRecord step;
} Entry;

struct Telemetry {
    const char *folder;
    const Scenario *scenario;
    RecordSink sink;
    Entry *entries;
    Pick *picks; // [entry][evaluator]
    Trip *trips;
    size_t batch, length;
    pthread_t thread;
    size_t added;   // this group is the caller's own
    int32_t *lists; // of the picks in the queue
    size_t listed;

    pthread_mutex_t lock; // guards this group
    pthread_cond_t changed;
    size_t published, written;
    bool is_closing, is_saving;
    Failure failure;

    int fd; // this group is the thread's own
    uint64_t offset;
    Failure own_failure;
    char *text, *text_end;
    pthread_t saver; // writes a checkpoint, so that the queue does not fill meanwhile
    bool has_saver;

    Checkpoint *checkpoint; // this group is the saver's, while there is one
    uint64_t checkpoint_offset;
};

int telemetry_lock(const char *folder, bool create, Failure *failure) {
    Arena arena = {0};
    const char *path = arena_print(&arena, "%s/" TELEMETRY_FILE, folder);
    int fd = open(path, O_WRONLY | O_CLOEXEC | (create ? O_CREAT | O_EXCL : 0), 0666);
    if (fd < 0) {
        failure_set(failure, errno == ENOSPC ? STATUS_FAILED : STATUS_BAD_INPUT, "%s: %s: %s", path,
                    strerror(errno), create ? "give -o another folder" : "name a run's folder");
    } else if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        refuse(failure, "%s: is in use by a run that is still going: wait for it, or stop it",
               folder);
        close(fd);
        fd = -1;
    }
    arena_free(&arena);
    return fd;
}

static bool has_failed(const Telemetry *telemetry) {
    return telemetry->own_failure.status != STATUS_DONE;
}

static void note_errno(Telemetry *telemetry) {
    fail(&telemetry->own_failure, "%s/" TELEMETRY_FILE ": %s", telemetry->folder, strerror(errno));
}

static void write_lines(Telemetry *telemetry, const char *lines, size_t size) {
    for (size_t done = 0; done < size && !has_failed(telemetry);) {
        ssize_t count =
            pwrite(telemetry->fd, lines + done, size - done, (off_t)(telemetry->offset + done));
        if (count >= 0) {
            done += (size_t)count;
            continue;
        }
        note_errno(telemetry);
        const char *last_break = memrchr(lines, '\n', done);
        size = last_break ? (size_t)(last_break + 1 - lines) : 0;
        if (ftruncate(telemetry->fd, (off_t)(telemetry->offset + size)) != 0)
            failure_add_context(&telemetry->own_failure, "the last line is torn");
    }
    telemetry->offset += size;
}

static void write_text(Telemetry *telemetry) {
    write_lines(telemetry, telemetry->text, (size_t)(telemetry->text_end - telemetry->text));
    telemetry->text_end = telemetry->text;
}

static void tell_sink(const RecordSink *sink, const Entry *entry) {
    if (entry->record && sink->other)
        sink->other(sink->context, entry->record);
    else if (!entry->record && !entry->checkpoint && sink->step)
        sink->step(sink->context, &entry->step);
}

// The first failure stands. Call it with the lock.
static void share_failure(Telemetry *telemetry, const Failure *failure) {
    if (telemetry->failure.status == STATUS_DONE)
        telemetry->failure = *failure;
}

static void end_saving(Telemetry *telemetry, const Failure *failure) {
    checkpoint_free(telemetry->checkpoint);
    pthread_mutex_lock(&telemetry->lock);
    share_failure(telemetry, failure);
    telemetry->is_saving = false;
    pthread_cond_broadcast(&telemetry->changed);
    pthread_mutex_unlock(&telemetry->lock);
}

static void *save(void *context) {
    Telemetry *telemetry = context;
    Failure failure = {0};
    if (disk_sync(telemetry->fd))
        checkpoint_write(telemetry->checkpoint, telemetry->folder, telemetry->checkpoint_offset,
                         &failure);
    else
        fail(&failure, "%s/" TELEMETRY_FILE ": %s", telemetry->folder, strerror(errno));
    end_saving(telemetry, &failure);
    return NULL;
}

static void join_saver(Telemetry *telemetry) {
    if (telemetry->has_saver)
        pthread_join(telemetry->saver, NULL);
    telemetry->has_saver = false;
}

static void begin_saving(Telemetry *telemetry, Checkpoint *checkpoint) {
    join_saver(telemetry);
    telemetry->checkpoint = checkpoint;
    telemetry->checkpoint_offset = telemetry->offset;
    if (has_failed(telemetry))
        end_saving(telemetry, &telemetry->own_failure);
    else if (!(telemetry->has_saver =
                   pthread_create(&telemetry->saver, NULL, save, telemetry) == 0))
        save(telemetry);
}

static void write_entry(Telemetry *telemetry, const Entry *entry) {
    tell_sink(&telemetry->sink, entry);
    if (entry->record || entry->checkpoint || telemetry->text_end > telemetry->text + TEXT_SIZE)
        write_text(telemetry);
    if (entry->record) {
        Arena arena = {0};
        char *line = value_print(&arena, value_owned(&arena, entry->record));
        size_t length = strlen(line);
        line[length] = '\n';
        write_lines(telemetry, line, length + 1);
        arena_free(&arena);
    } else if (entry->checkpoint) {
        begin_saving(telemetry, entry->checkpoint);
    } else {
        telemetry->text_end = record_print(&entry->step, telemetry->scenario, telemetry->text_end);
    }
}

static void *write_entries(void *context) {
    Telemetry *telemetry = context;
    pthread_mutex_lock(&telemetry->lock);
    while (telemetry->written < telemetry->published || !telemetry->is_closing) {
        size_t first = telemetry->written,
               end = min_size(telemetry->published, first + telemetry->batch);
        if (first == end) {
            pthread_cond_wait(&telemetry->changed, &telemetry->lock);
            continue;
        }
        pthread_mutex_unlock(&telemetry->lock);
        for (size_t i = first; i < end; i++)
            write_entry(telemetry, &telemetry->entries[i % telemetry->length]);
        write_text(telemetry);
        pthread_mutex_lock(&telemetry->lock);
        telemetry->written = end;
        share_failure(telemetry, &telemetry->own_failure);
        pthread_cond_broadcast(&telemetry->changed);
    }
    pthread_mutex_unlock(&telemetry->lock);
    join_saver(telemetry);
    return NULL;
}

static bool cut_at(int fd, uint64_t offset, const char *folder, Failure *failure) {
    struct stat status;
    if (fstat(fd, &status) == 0 && (uint64_t)status.st_size < offset)
        return refuse(failure,
                      "%s/" TELEMETRY_FILE ": is shorter than its checkpoint says: restore it, or "
                      "delete the checkpoint to continue the run from step 0",
                      folder);
    return ftruncate(fd, (off_t)offset) == 0 ||
           fail(failure, "%s/" TELEMETRY_FILE ": %s", folder, strerror(errno));
}

Telemetry *telemetry_open(Arena *arena, int fd, uint64_t offset, const char *folder,
                          const Scenario *scenario, RecordSink sink, Failure *failure) {
    Telemetry *telemetry = arena_new(arena, Telemetry, 1);
    size_t count = scenario->evaluator_count;
    size_t length = min_size(PICKS_IN_QUEUE / count + 1, LONGEST_QUEUE);
    *telemetry = (Telemetry){
        .folder = folder,
        .scenario = scenario,
        .sink = sink,
        .entries = arena_new(arena, Entry, length),
        .picks = arena_new(arena, Pick, length * count),
        .trips = arena_new(arena, Trip, length * count),
        .batch = min_size(PICKS_IN_BATCH / count + 1, LARGEST_BATCH),
        .length = length,
        .lists = arena_new(arena, int32_t, SPARE_DELAYS + record_list_capacity(scenario)),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .fd = fd,
        .offset = offset,
        .text = arena_new(arena, char, TEXT_SIZE + record_longest_line(scenario))};
    telemetry->text_end = telemetry->text;
    if (cut_at(fd, offset, folder, failure) &&
        (pthread_create(&telemetry->thread, NULL, write_entries, telemetry) == 0 ||
         fail(failure, "cannot start a thread for telemetry")))
        return telemetry;
    close(fd);
    return NULL;
}

// Hands the added entries over, and waits until at most `most_left` are unwritten.
static void publish(Telemetry *telemetry, size_t most_left) {
    pthread_mutex_lock(&telemetry->lock);
    if (telemetry->published != telemetry->added)
        pthread_cond_broadcast(&telemetry->changed);
    telemetry->published = telemetry->added;
    while (telemetry->published - telemetry->written > most_left)
        pthread_cond_wait(&telemetry->changed, &telemetry->lock);
    pthread_mutex_unlock(&telemetry->lock);
}

static Entry *add_entry(Telemetry *telemetry, json_t *record, Checkpoint *checkpoint) {
    if (telemetry->added % telemetry->batch == 0)
        publish(telemetry, telemetry->length - telemetry->batch);
    size_t slot = telemetry->added++ % telemetry->length;
    Entry *entry = &telemetry->entries[slot];
    entry->step.picks = telemetry->picks + slot * telemetry->scenario->evaluator_count;
    entry->step.trips = telemetry->trips + slot * telemetry->scenario->evaluator_count;
    entry->record = record;
    entry->checkpoint = checkpoint;
    return entry;
}

static Pick keep_pick(Telemetry *telemetry, Pick pick) {
    if (pick.list) {
        pick.list = memcpy(telemetry->lists + telemetry->listed, pick.list,
                           (size_t)pick.count * sizeof *pick.list);
        telemetry->listed += (size_t)pick.count;
    }
    return pick;
}

StepRecord *telemetry_add_step(Telemetry *telemetry, const Pick *picks) {
    if (telemetry->listed > SPARE_DELAYS) {
        publish(telemetry, 0);
        telemetry->listed = 0;
    }
    StepRecord *record = &add_entry(telemetry, NULL, NULL)->step;
    for (size_t i = 0; picks && i < telemetry->scenario->evaluator_count; i++)
        record->picks[i] = keep_pick(telemetry, picks[i]);
    return record;
}

void telemetry_add(Telemetry *telemetry, json_t *record) {
    add_entry(telemetry, record, NULL);
    publish(telemetry, telemetry->length);
}

void telemetry_add_checkpoint(Telemetry *telemetry, Checkpoint *checkpoint) {
    pthread_mutex_lock(&telemetry->lock);
    telemetry->is_saving = true;
    pthread_mutex_unlock(&telemetry->lock);
    add_entry(telemetry, NULL, checkpoint);
    publish(telemetry, telemetry->length);
}

bool telemetry_has_saved(Telemetry *telemetry, bool waits) {
    pthread_mutex_lock(&telemetry->lock);
    while (waits && telemetry->is_saving)
        pthread_cond_wait(&telemetry->changed, &telemetry->lock);
    bool has_saved = !telemetry->is_saving;
    pthread_mutex_unlock(&telemetry->lock);
    return has_saved;
}

bool telemetry_flush(Telemetry *telemetry, Failure *failure) {
    publish(telemetry, telemetry->length);
    pthread_mutex_lock(&telemetry->lock);
    *failure = telemetry->failure;
    pthread_mutex_unlock(&telemetry->lock);
    return failure->status == STATUS_DONE;
}

bool telemetry_close(Telemetry *telemetry, Failure *failure) {
    pthread_mutex_lock(&telemetry->lock);
    telemetry->published = telemetry->added;
    telemetry->is_closing = true;
    pthread_cond_broadcast(&telemetry->changed);
    pthread_mutex_unlock(&telemetry->lock);
    pthread_join(telemetry->thread, NULL);
    if (close(telemetry->fd) != 0 && !has_failed(telemetry))
        note_errno(telemetry);
    share_failure(telemetry, &telemetry->own_failure);
    *failure = telemetry->failure;
    return failure->status == STATUS_DONE;
}
