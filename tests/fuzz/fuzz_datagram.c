// One datagram, as a stranger may send it. What is accepted is used as a link's owner would use it.
#include "fuzz.h"

#include "net/datagram.h"

#include <stdlib.h>

static size_t count_numbers(const Message *message) {
    switch (message->kind_case) {
    case LAGLOOP__MESSAGE__KIND_REQUESTS:
        return message->requests->n_theta;
    case LAGLOOP__MESSAGE__KIND_REPLIES:
        return message->replies->n_y + message->replies->n_state + message->replies->n_loss;
    case LAGLOOP__MESSAGE__KIND_PING:
    case LAGLOOP__MESSAGE__KIND_PONG:
        return message->ping ? 0 : SIZE_MAX;
    default:
        return SIZE_MAX;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Decoder decoder = {0};
    uint8_t again[LARGEST_DATAGRAM];
    const Datagram *datagram = datagram_read(&decoder, bytes, size);
    if (datagram && datagram->message && count_numbers(datagram->message) > size / sizeof(double))
        abort();
    if (datagram) // this reads every field
        datagram_write(datagram->session, datagram->message, again);
    free(decoder.memory);
    return 0;
}
