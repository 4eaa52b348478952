#include "net/key.h"

#include "scenario/file.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/rand.h>
#include <string.h>
#include <unistd.h>

enum { KEY_BYTES = 32, LARGEST_KEY_FILE = 4096 };
static const char IDENTITY[] = "lagloop";

bool key_generate(const char *path, Failure *failure) {
    unsigned char key[KEY_BYTES];
    char hex[2 * KEY_BYTES + 1];
    if (RAND_priv_bytes(key, KEY_BYTES) != 1)
        return fail(failure, "the system gave no random bytes");
    OPENSSL_buf2hexstr_ex(hex, sizeof hex, NULL, key, KEY_BYTES, '\0');
    hex[sizeof hex - 1] = '\n';
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return refuse(failure, "%s: %s: name a new file in a folder that you can write to", path,
                      strerror(errno));
    bool written = write(fd, hex, sizeof hex) == sizeof hex;
    if (close(fd) == 0 && written)
        return true;
    fail(failure, "%s: %s", path, strerror(errno));
    unlink(path);
    return false;
}

static unsigned give_key(SSL *tls, const char *identity, unsigned char *key, unsigned room) {
    if (room < KEY_BYTES || strcmp(identity, IDENTITY) != 0)
        return 0;
    memcpy(key, SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls)), KEY_BYTES);
    return KEY_BYTES;
}

static unsigned offer_key(SSL *tls, const char *hint, char *identity, unsigned identity_room,
                          unsigned char *key, unsigned room) {
    (void)hint;
    snprintf(identity, identity_room, "%s", IDENTITY);
    return give_key(tls, identity, key, room);
}

static void release_context(void *context) {
    SSL_CTX_free(context);
}

static SSL_CTX *open_context(Arena *arena, unsigned char *key, Failure *failure) {
    SSL_CTX *context = SSL_CTX_new(TLS_method());
    arena_defer(arena, release_context, context);
    // These callbacks' keys go with SHA-256.
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
        !SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256")) {
        fail(failure, "this OpenSSL has no TLS 1.3");
        return NULL;
    }
    SSL_CTX_set_app_data(context, key);
    SSL_CTX_set_psk_client_callback(context, offer_key);
    SSL_CTX_set_psk_server_callback(context, give_key);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_read_ahead(context, 1);
    return context;
}

SSL_CTX *key_load(Arena *arena, const char *path, Failure *failure) {
    File file;
    char *text = NULL;
    if (!file_read(arena, path, LARGEST_KEY_FILE, &file, failure) ||
        (!(text = file_text(file, failure)) && !failure_wrap(failure, "%s", path))) {
        failure_add_context(failure, "--key");
        return NULL;
    }
    unsigned char *key = arena_new(arena, unsigned char, KEY_BYTES);
    size_t size = 0;
    if (OPENSSL_hexstr2buf_ex(key, KEY_BYTES, &size, text_trim(text), ':') && size == KEY_BYTES)
        return open_context(arena, key, failure);
    refuse(failure,
           "--key: %s: is not 64 hexadecimal digits: make a key with `lagloop keygen FILE`", path);
    return NULL;
}
