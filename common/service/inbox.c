#include "service/inbox.h"

#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

struct Parcel {
    Batch batch;
    Parcel *next;
    size_t bytes;
    double theta[];
};

void inbox_add(Inbox *inbox, Batch batch) {
    size_t numbers = batch.count * inbox->dimension * sizeof(double);
    Parcel *parcel = memory_resize(NULL, 1, sizeof *parcel + numbers);
    *parcel = (Parcel){batch, NULL, sizeof *parcel + numbers};
    parcel->batch.theta = memcpy(parcel->theta, batch.theta, numbers);
    *(inbox->first ? &inbox->last->next : &inbox->first) = parcel;
    inbox->last = parcel;
    inbox->bytes += parcel->bytes;
}

const Batch *inbox_front(const Inbox *inbox) {
    return inbox->first ? &inbox->first->batch : NULL;
}

void inbox_take(Inbox *inbox, size_t count) {
    Parcel *parcel = inbox->first;
    parcel->batch = batch_after(parcel->batch, count, inbox->dimension);
    if (parcel->batch.count)
        return;
    inbox->first = parcel->next;
    inbox->bytes -= parcel->bytes;
    free(parcel);
}

size_t inbox_keep_newest(Inbox *inbox) {
    size_t taken = 0;
    while (inbox->first && (inbox->first->next || inbox->first->batch.count > 1)) {
        size_t count = inbox->first->batch.count - !inbox->first->next;
        inbox_take(inbox, count);
        taken += count;
    }
    return taken;
}

void inbox_clear(Inbox *inbox) {
    while (inbox->first)
        inbox_take(inbox, inbox->first->batch.count);
}
