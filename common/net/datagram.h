// One message in a datagram, under the number of the session that it belongs to.
#pragma once

#include "net/frame.h"

// With DTLS, UDP and IPv6 round it, this still fits a packet of 1500 bytes.
enum { LARGEST_DATAGRAM = 1400 };

typedef Lagloop__Datagram Datagram;

size_t datagram_size(const Message *message);

// Returns the size, or 0 if it does not fit. With no message, it is a knock.
size_t datagram_write(uint64_t session, const Message *message, uint8_t bytes[LARGEST_DATAGRAM]);

// NULL for anything but a knock, or a message of a kind that may be lost. The result is valid until
// the decoder is used again.
const Datagram *datagram_read(Decoder *decoder, const uint8_t *bytes, size_t size);
