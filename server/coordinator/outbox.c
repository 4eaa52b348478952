#include "coordinator/outbox.h"

#include "base/arena.h"

#include <string.h>

Errand *outbox_push(Outbox *outbox) {
    size_t first = outbox->room ? (size_t)(outbox->errands - outbox->room) : 0;
    if (first + outbox->count == outbox->capacity) {
        if (first <= outbox->count / 2) {
            outbox->capacity = 2 * outbox->capacity + 4;
            outbox->room = memory_resize(outbox->room, outbox->capacity, sizeof(Errand));
        }
        outbox->errands =
            memmove(outbox->room, outbox->room + first, outbox->count * sizeof(Errand));
    }
    return &outbox->errands[outbox->count++];
}

void outbox_remove(Outbox *outbox, size_t place, size_t count) {
    if (!count)
        return;
    outbox->has_deferred &= place + count < outbox->count;
    outbox->on_link -= place < outbox->on_link ? min_size(count, outbox->on_link - place) : 0;
    if (place)
        memmove(outbox->errands + count, outbox->errands, place * sizeof(Errand));
    outbox->errands += count;
    outbox->count -= count;
}
