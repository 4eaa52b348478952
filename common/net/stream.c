#include "net/stream.h"

#include "base/numbers.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

// A TLS record holds 16 kB. One system call carries this much of them.
enum { TLS_BATCH = 128 << 10, TLS_BUFFER = TLS_BATCH + TLS_BATCH / 8 };

static int plain_failure(bool has_ended, Failure *failure) {
    if (!has_ended && (errno == EAGAIN || errno == EINTR))
        return 0;
    fail(failure, "%s", has_ended ? "closed the link" : strerror(errno));
    return -1;
}

static int tls_failure(const Stream *stream, int result, Failure *failure) {
    int error = SSL_get_error(stream->tls, result);
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE)
        return 0;
    if (error != SSL_ERROR_SSL)
        plain_failure(true, failure);
    else
        fail(failure, "TLS: %s", ERR_reason_error_string(ERR_peek_error()));
    ERR_clear_error();
    return -1;
}

ssize_t stream_read(Stream *stream, uint8_t *bytes, size_t room, Failure *failure) {
    if (stream->tls) {
        size_t count;
        int result = SSL_read_ex(stream->tls, bytes, room, &count);
        return result ? (ssize_t)count : tls_failure(stream, result, failure);
    }
    ssize_t count = recv(stream->fd, bytes, room, 0);
    return count > 0 ? count : plain_failure(count == 0, failure);
}

// Bytes count as moved only once all of their batch is in the socket.
static ssize_t write_tls(Stream *stream, const uint8_t *bytes, size_t size, Failure *failure) {
    size_t batch = stream->sealed ? 0 : min_size(size, TLS_BATCH);
    for (size_t count; stream->sealed < batch; stream->sealed += count)
        if (!SSL_write_ex(stream->tls, bytes + stream->sealed, batch - stream->sealed, &count))
            return tls_failure(stream, 0, failure);
    BIO *buffer = SSL_get_wbio(stream->tls);
    if (BIO_flush(buffer) <= 0)
        return BIO_should_retry(buffer) ? 0 : plain_failure(true, failure);
    size_t moved = stream->sealed;
    stream->sealed = 0;
    return (ssize_t)moved;
}

ssize_t stream_write(Stream *stream, const uint8_t *bytes, size_t size) {
    Failure unused; // the next read reports it, after the peer's last words
    if (stream->tls)
        return write_tls(stream, bytes, size, &unused);
    ssize_t count = send(stream->fd, bytes, size, MSG_NOSIGNAL);
    return count >= 0 ? count : plain_failure(false, &unused);
}

bool stream_has_buffered(const Stream *stream) {
    return stream->tls && SSL_has_pending(stream->tls);
}

void stream_start_tls(Stream *stream, SSL_CTX *key, bool is_client) {
    ERR_clear_error();
    stream->tls = SSL_new(key);
    BIO *buffer = BIO_new(BIO_f_buffer());
    BIO_set_write_buffer_size(buffer, TLS_BUFFER);
    SSL_set_bio(stream->tls, BIO_new_socket(stream->fd, BIO_NOCLOSE),
                BIO_push(buffer, BIO_new_socket(stream->fd, BIO_NOCLOSE)));
    SSL_set_default_read_buffer_len(stream->tls, TLS_BUFFER);
    // The client trusts no certificate and the server has none, so only the key can open the link.
    SSL_set_verify(stream->tls, is_client ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, NULL);
    (is_client ? SSL_set_connect_state : SSL_set_accept_state)(stream->tls);
}

int stream_handshake(Stream *stream, Failure *failure) {
    int result = SSL_do_handshake(stream->tls);
    if (result == 1)
        return 1;
    if (SSL_get_error(stream->tls, result) != SSL_ERROR_SSL)
        return tls_failure(stream, result, failure);
    ERR_clear_error();
    refuse(failure, "has another key: copy one key file to both machines");
    return -1;
}

void stream_close(Stream *stream) {
    SSL_free(stream->tls);
    close(stream->fd);
}

// Any local user can reach the port while it listens, so take only our own connection.
static int accept_own(int listener, int dialler) {
    struct sockaddr_in own = {0}, caller = {0};
    socklen_t size = sizeof own;
    if (getsockname(dialler, (struct sockaddr *)&own, &size) != 0)
        return -1;
    for (;;) {
        int fd = accept4(listener, (struct sockaddr *)&caller, &size, SOCK_CLOEXEC);
        if (fd < 0 ||
            (caller.sin_port == own.sin_port && caller.sin_addr.s_addr == own.sin_addr.s_addr))
            return fd;
        close(fd);
    }
}

static bool join(int listener, const struct sockaddr_in *place, int *near, int *far) {
    *near = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    *far = *near >= 0 && connect(*near, (const struct sockaddr *)place, sizeof *place) == 0
               ? accept_own(listener, *near)
               : -1;
    if (*far < 0)
        return false;
    // Loopback is never congested, and a default such as BBR would spend time on pacing.
    setsockopt(*near, IPPROTO_TCP, TCP_CONGESTION, "reno", sizeof "reno");
    setsockopt(*far, IPPROTO_TCP, TCP_CONGESTION, "reno", sizeof "reno");
    return true;
}

// They share one port, since a port stays taken for a minute after its last link has closed.
bool stream_pairs(size_t count, int *near, int *far, Failure *failure) {
    struct sockaddr_in place = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *address = (struct sockaddr *)&place;
    socklen_t size = sizeof place;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool ok = listener >= 0 && bind(listener, address, size) == 0 &&
              listen(listener, SOMAXCONN) == 0 && getsockname(listener, address, &size) == 0;
    size_t tried = 0;
    for (; ok && tried < count; tried++)
        ok = join(listener, &place, &near[tried], &far[tried]);
    if (!ok)
        fail(failure, "cannot open a link on loopback: %s", strerror(errno));
    for (size_t i = 0; !ok && i < tried; i++) {
        close(near[i]);
        close(far[i]);
    }
    close(listener);
    return ok;
}
