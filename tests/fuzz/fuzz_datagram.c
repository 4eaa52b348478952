// One datagram, as a stranger may send it. What is accepted must be written and read back alike.
#include "fuzz.h"

#include "net/datagram.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Decoder decoder = {0};
    uint8_t first[LARGEST_DATAGRAM], second[LARGEST_DATAGRAM];
    const Datagram *datagram = datagram_read(&decoder, bytes, size);
    size_t length = datagram ? datagram_write(datagram->session, datagram->message, first) : 0;
    if (length) {
        datagram = datagram_read(&decoder, first, length);
        if (!datagram || datagram_write(datagram->session, datagram->message, second) != length ||
            memcmp(first, second, length) != 0)
            abort();
    }
    free(decoder.memory);
    return 0;
}
