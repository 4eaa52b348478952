#include "net/frame.h"

#include "base/arena.h"
#include "base/numbers.h"

#include <endian.h>
#include <stdalign.h>
#include <string.h>

enum { DECODING_OVERHEAD = 16384, LONG_FIELD = 4096 };
// A list of doubles need not be packed. Each then takes 9 bytes, and protobuf-c notes each in up to
// 64 more.
enum { NOTES_PER_BYTE = 8 };

uint8_t *queue_reserve(Queue *queue, size_t size) {
    size_t waiting = queue_size(queue);
    if (queue->start && (!waiting || queue->end + size > queue->capacity)) {
        memmove(queue->bytes, queue->bytes + queue->start, waiting);
        queue->start = 0;
        queue->end = waiting;
    }
    if (queue->end + size > queue->capacity) {
        queue->capacity = queue->end + max_size(size, queue->end / 2);
        queue->bytes = memory_resize(queue->bytes, queue->capacity, 1);
    }
    return queue->bytes + queue->end;
}

void queue_append(Queue *queue, const uint8_t *bytes, size_t size) {
    if (size)
        memcpy(queue_reserve(queue, size), bytes, size);
    queue->end += size;
}

void frame_write(ProtobufCBuffer *sink, const Message *message) {
    uint32_t header = htole32((uint32_t)lagloop__message__get_packed_size(message));
    sink->append(sink, FRAME_HEADER, (const uint8_t *)&header);
    lagloop__message__pack_to_buffer(message, sink);
}

static size_t body_size(const Queue *queue) {
    uint32_t header = 0;
    if (queue_size(queue) >= FRAME_HEADER)
        memcpy(&header, queue->bytes + queue->start, FRAME_HEADER);
    return le32toh(header);
}

size_t frame_missing(const Queue *queue) {
    size_t whole = FRAME_HEADER + body_size(queue);
    return whole - min_size(whole, queue_size(queue));
}

// A message that would decode to much more than its own size runs out here, and is refused.
static void *decoder_take(void *context, size_t size) {
    Decoder *decoder = context;
    void *place = size >= LONG_FIELD && !decoder->has_placed && decoder->place
                      ? decoder->place(decoder->owner, size)
                      : NULL;
    if (place) {
        decoder->has_placed = true;
        return place;
    }
    size += -size % alignof(max_align_t);
    if (size > decoder->capacity - decoder->used)
        return NULL;
    decoder->used += size;
    return decoder->memory + decoder->used - size;
}

static void decoder_give_back(void *context, void *memory) {
    (void)context, (void)memory;
}

void *decoder_unpack(Decoder *decoder, const ProtobufCMessageDescriptor *type, const uint8_t *bytes,
                     size_t size) {
    size_t needed = size + min_size(NOTES_PER_BYTE * size, LARGEST_FRAME) + DECODING_OVERHEAD;
    if (decoder->capacity < needed) {
        decoder->capacity = needed + DECODING_OVERHEAD;
        decoder->memory = memory_resize(decoder->memory, decoder->capacity, 1);
    }
    decoder->used = 0;
    decoder->has_placed = false;
    ProtobufCAllocator allocator = {decoder_take, decoder_give_back, decoder};
    return protobuf_c_message_unpack(type, &allocator, size, bytes);
}

bool frame_read(Queue *queue, size_t limit, Decoder *decoder, const Message **message,
                Failure *failure) {
    size_t size = body_size(queue);
    *message = NULL;
    if (size > limit)
        return fail(failure, "sent a frame of %zu bytes, over the limit of %zu", size, limit);
    if (frame_missing(queue))
        return true;
    *message = decoder_unpack(decoder, &lagloop__message__descriptor,
                              queue->bytes + queue->start + FRAME_HEADER, size);
    queue->start += FRAME_HEADER + size;
    return *message || fail(failure, "sent a frame that is not a lagloop message");
}
