// Frames on a byte stream: a 4-byte length, lowest byte first, and a protobuf message.
#pragma once

#include "base/failure.h"

#include <lagloop.pb-c.h>

enum { FRAME_HEADER = 4, LARGEST_HELLO = 256, LARGEST_FRAME = 256 << 20 };

typedef Lagloop__Message Message;

// MESSAGE(PING, ping, &body) is a Message that points to `body`.
#define MESSAGE(KIND, field, body)                                                                 \
    (&(Message){.base = PROTOBUF_C_MESSAGE_INIT(&lagloop__message__descriptor),                    \
                .kind_case = LAGLOOP__MESSAGE__KIND_##KIND,                                        \
                .field = (body)})

// Bytes waiting, from `start` up to `end`.
typedef struct {
    uint8_t *bytes;
    size_t start, end, capacity;
} Queue;

// Where decoded messages live, so that decoding allocates nothing once it has warmed up.
typedef struct {
    char *memory;
    size_t used, capacity;
    // Optional: the owner's own place for a long field of this size, or NULL.
    void *(*place)(void *owner, size_t size);
    void *owner;
    bool has_placed;
} Decoder;

static inline size_t queue_size(const Queue *queue) {
    return queue->end - queue->start;
}

// Makes room for `size` more bytes at `end`, and returns that place.
uint8_t *queue_reserve(Queue *queue, size_t size);
void queue_append(Queue *queue, const uint8_t *bytes, size_t size);

// NULL if the bytes are not of this type. The result is valid until the next call.
void *decoder_unpack(Decoder *decoder, const ProtobufCMessageDescriptor *type, const uint8_t *bytes,
                     size_t size);

// Writes the frame to `sink` in pieces.
void frame_write(ProtobufCBuffer *sink, const Message *message);

// How many more bytes the queue's first frame needs at least.
size_t frame_missing(const Queue *queue);

// Takes the first frame off the queue. *message is NULL if it is not whole yet, and is otherwise
// valid until the next call. A frame over `limit` is refused on sight of its header.
bool frame_read(Queue *queue, size_t limit, Decoder *decoder, const Message **message,
                Failure *failure);
