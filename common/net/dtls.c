#include "net/dtls.h"

#include "base/arena.h"
#include "base/numbers.h"

#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { KEY_BYTES = 32, FIRST_RETRY_MICROSECONDS = 100000, LONGEST_RETRY_MICROSECONDS = 1000000 };
static const char LABEL[] = "EXPERIMENTAL lagloop datagrams", IDENTITY[] = "lagloop";

struct Dtls {
    SSL *tls;
    bool is_open;
    unsigned char key[KEY_BYTES];
};

static unsigned give_key(SSL *tls, const char *identity, unsigned char *key, unsigned room) {
    (void)identity;
    if (room < KEY_BYTES)
        return 0;
    memcpy(key, SSL_get_app_data(tls), KEY_BYTES);
    return KEY_BYTES;
}

static unsigned offer_key(SSL *tls, const char *hint, char *identity, unsigned identity_room,
                          unsigned char *key, unsigned room) {
    snprintf(identity, identity_room, "%s", IDENTITY);
    return give_key(tls, hint, key, room);
}

static unsigned next_retry(SSL *tls, unsigned last) {
    (void)tls;
    return last ? (unsigned)min_size(2 * (size_t)last, LONGEST_RETRY_MICROSECONDS)
                : FIRST_RETRY_MICROSECONDS;
}

static bool configure(Dtls *dtls, int fd, bool is_client) {
    SSL *tls = dtls->tls;
    struct sockaddr_storage peer = {0};
    BIO *in = BIO_new(BIO_s_mem()), *out = BIO_new_dgram(fd, BIO_NOCLOSE);
    SSL_set_bio(tls, in, out);
    SSL_set_app_data(tls, dtls->key);
    SSL_set_psk_client_callback(tls, offer_key);
    SSL_set_psk_server_callback(tls, give_key);
    SSL_set_options(tls, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_QUERY_MTU);
    DTLS_set_timer_cb(tls, next_retry);
    (is_client ? SSL_set_connect_state : SSL_set_accept_state)(tls);
    return in && out && getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0 &&
           BIO_ctrl_set_connected(out, &peer) && DTLS_set_link_mtu(tls, 1500) &&
           SSL_set_min_proto_version(tls, DTLS1_2_VERSION) &&
           SSL_set_cipher_list(tls, "PSK-AES128-GCM-SHA256:PSK-CHACHA20-POLY1305");
}

Dtls *dtls_open(SSL *link, int fd, bool is_client, Failure *failure) {
    Dtls *dtls = memory_resize(NULL, 1, sizeof *dtls);
    SSL_CTX *context = SSL_CTX_new(DTLS_method());
    *dtls = (Dtls){.tls = context ? SSL_new(context) : NULL};
    SSL_CTX_free(context);
    if (dtls->tls && configure(dtls, fd, is_client) &&
        SSL_export_keying_material(link, dtls->key, KEY_BYTES, LABEL, strlen(LABEL), NULL, 0, 0) ==
            1)
        return dtls;
    dtls_close(dtls);
    ERR_clear_error();
    fail(failure, "this OpenSSL has no DTLS 1.2 with a pre-shared key");
    return NULL;
}

void dtls_close(Dtls *dtls) {
    if (!dtls)
        return;
    SSL_free(dtls->tls);
    OPENSSL_cleanse(dtls->key, KEY_BYTES);
    free(dtls);
}

bool dtls_is_record(const uint8_t *bytes, size_t size) {
    return size && *bytes >= SSL3_RT_CHANGE_CIPHER_SPEC && *bytes <= SSL3_RT_APPLICATION_DATA;
}

// A memory BIO keeps no boundaries, so it holds one datagram at a time.
void dtls_feed(Dtls *dtls, const uint8_t *bytes, size_t size) {
    (void)BIO_reset(SSL_get_rbio(dtls->tls));
    BIO_write(SSL_get_rbio(dtls->tls), bytes, (int)size);
}

// A write that the socket refused is one more lost packet.
static bool has_failed(const Dtls *dtls, int result) {
    bool is_fatal = SSL_get_error(dtls->tls, result) == SSL_ERROR_SSL;
    ERR_clear_error();
    return is_fatal;
}

int dtls_read(Dtls *dtls, uint8_t *bytes, int room) {
    int count = SSL_read(dtls->tls, bytes, room);
    dtls->is_open |= SSL_is_init_finished(dtls->tls);
    return count > 0 ? count : -has_failed(dtls, count);
}

bool dtls_retry(Dtls *dtls) {
    int result = (int)DTLSv1_handle_timeout(dtls->tls);
    return result >= 0 || !has_failed(dtls, result);
}

bool dtls_is_open(const Dtls *dtls) {
    return dtls->is_open;
}

void dtls_write(Dtls *dtls, const uint8_t *bytes, size_t size) {
    if (SSL_write(dtls->tls, bytes, (int)size) <= 0)
        ERR_clear_error();
}
