#include "net/datagram.h"

static Datagram datagram_of(uint64_t session, const Message *message) {
    Datagram datagram = LAGLOOP__DATAGRAM__INIT;
    datagram.session = session;
    datagram.message = (Message *)message;
    return datagram;
}

size_t datagram_size(const Message *message) {
    Datagram datagram = datagram_of(1, message);
    return lagloop__datagram__get_packed_size(&datagram);
}

size_t datagram_write(uint64_t session, const Message *message, uint8_t bytes[LARGEST_DATAGRAM]) {
    Datagram datagram = datagram_of(session, message);
    return datagram_size(message) <= LARGEST_DATAGRAM ? lagloop__datagram__pack(&datagram, bytes)
                                                      : 0;
}

static bool may_be_lost(const Message *message) {
    switch (message->kind_case) {
    case LAGLOOP__MESSAGE__KIND_REQUESTS:
        return message->requests;
    case LAGLOOP__MESSAGE__KIND_REPLIES:
        return message->replies;
    case LAGLOOP__MESSAGE__KIND_PING:
        return message->ping;
    case LAGLOOP__MESSAGE__KIND_PONG:
        return message->pong;
    default:
        return false;
    }
}

const Datagram *datagram_read(Decoder *decoder, const uint8_t *bytes, size_t size) {
    const Datagram *datagram =
        size <= LARGEST_DATAGRAM
            ? decoder_unpack(decoder, &lagloop__datagram__descriptor, bytes, size)
            : NULL;
    bool is_sound =
        datagram && datagram->session && (!datagram->message || may_be_lost(datagram->message));
    return is_sound ? datagram : NULL;
}
