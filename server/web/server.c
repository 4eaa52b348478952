#include "web/server.h"

#include "base/text.h"
#include "web/page.h"

#include <arpa/inet.h>
#include <errno.h>
#include <math.h>
#include <microhttpd.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TOKEN_LENGTH = 32, MAX_CONNECTIONS = 64, IDLE_SECONDS = 30, STREAM_BLOCK = 1 << 14 };

struct Server {
    Website site;
    struct MHD_Daemon *daemon;
    char *html;
    size_t html_size;
    char token[TOKEN_LENGTH + 1];
    const char *url, *hosts[3], *origins[3];
};

typedef struct {
    const Server *server;
    struct MHD_Connection *connection;
} Request;

static const char *look_up(Request request, enum MHD_ValueKind kind, const char *name) {
    return MHD_lookup_connection_value(request.connection, kind, name);
}

static enum MHD_Result respond(Request request, unsigned status, const char *type,
                               struct MHD_Response *response) {
    const char *const headers[][2] = {{"Content-Type", type},
                                      {"Cache-Control", "no-store"},
                                      {"Referrer-Policy", "same-origin"},
                                      {"X-Content-Type-Options", "nosniff"},
                                      {"X-Frame-Options", "DENY"}};
    if (!response)
        return MHD_NO;
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    enum MHD_Result result = MHD_queue_response(request.connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result respond_with_text(Request request, unsigned status, const char *text) {
    return respond(
        request, status, "text/plain; charset=utf-8",
        MHD_create_response_from_buffer(strlen(text), (char *)text, MHD_RESPMEM_MUST_COPY));
}

// The host is checked because another site can point a name of its own at 127.0.0.1.
static const char *objection_to(Request request) {
    const Server *server = request.server;
    const char *host = look_up(request, MHD_HEADER_KIND, "Host");
    const char *origin = look_up(request, MHD_HEADER_KIND, "Origin");
    const char *token = look_up(request, MHD_GET_ARGUMENT_KIND, "token");
    if (!host || text_find(host, server->hosts) < 0)
        return "This is another host: open the address that lagloop printed.";
    if (origin && text_find(origin, server->origins) < 0)
        return "Only lagloop's own page may ask this.";
    if (!token || strlen(token) != TOKEN_LENGTH ||
        CRYPTO_memcmp(token, server->token, TOKEN_LENGTH) != 0)
        return "The token is missing or wrong: open the whole address that lagloop printed.";
    return NULL;
}

// It may block, since each connection has a thread.
static ssize_t read_events(void *listening, uint64_t position, char *buffer, size_t capacity) {
    (void)position;
    size_t size = broadcast_read(listening, buffer, capacity);
    return size ? (ssize_t)size : (ssize_t)MHD_CONTENT_READER_END_OF_STREAM;
}

static void leave_events(void *listening) {
    broadcast_leave(listening);
}

static enum MHD_Result get(Request request, const char *path) {
    const Server *server = request.server;
    if (strcmp(path, "/") == 0)
        return respond(request, MHD_HTTP_OK, "text/html; charset=utf-8",
                       MHD_create_response_from_buffer(server->html_size, server->html,
                                                       MHD_RESPMEM_PERSISTENT));
    if (strcmp(path, "/events") == 0)
        return respond(request, MHD_HTTP_OK, "text/event-stream",
                       MHD_create_response_from_callback(
                           MHD_SIZE_UNKNOWN, STREAM_BLOCK, read_events,
                           broadcast_join(server->site.broadcast), leave_events));
    if (strcmp(path, "/theory") != 0)
        return respond_with_text(request, MHD_HTTP_NOT_FOUND, "There is no such page.");
    Arena arena = {0};
    enum MHD_Result result =
        respond_with_text(request, MHD_HTTP_OK, server->site.consult(&arena, server->site.context));
    arena_free(&arena);
    return result;
}

static enum MHD_Result post(Request request, const char *path) {
    const Website *site = &request.server->site;
    const char *text = look_up(request, MHD_GET_ARGUMENT_KIND, "value");
    double value;
    Failure why;
    if (!text || !text_take_number(&text, &value) || *text)
        value = NAN;
    return site->obey(site->context, path + (*path == '/'), value, &why)
               ? respond_with_text(request, MHD_HTTP_OK, "")
               : respond_with_text(request, MHD_HTTP_BAD_REQUEST, why.message);
}

// It answers as soon as the headers are in, so no body is ever read.
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body,
                                  size_t *body_size, void **state) {
    (void)version, (void)body, (void)body_size, (void)state;
    Request request = {server, connection};
    const char *objection = objection_to(request);
    if (objection)
        return respond_with_text(request, MHD_HTTP_FORBIDDEN, objection);
    if (strcmp(method, MHD_HTTP_METHOD_GET) == 0)
        return get(request, path);
    if (strcmp(method, MHD_HTTP_METHOD_POST) == 0)
        return post(request, path);
    return respond_with_text(request, MHD_HTTP_NOT_IMPLEMENTED, "Use GET or POST.");
}

static bool make_token(Server *server, Failure *failure) {
    unsigned char bytes[TOKEN_LENGTH / 2];
    if (getentropy(bytes, sizeof bytes) != 0)
        return fail(failure, "--live: cannot make a token: %s", strerror(errno));
    return OPENSSL_buf2hexstr_ex(server->token, sizeof server->token, NULL, bytes, sizeof bytes, 0);
}

static bool print_page(Arena *arena, Server *server, Failure *failure) {
    FILE *stream = open_memstream(&server->html, &server->html_size);
    if (!stream)
        return fail(failure, "--live: %s", strerror(errno));
    page_print(stream, server->site.page, server->site.script);
    fclose(stream);
    arena_defer(arena, free, server->html);
    return true;
}

// The port is known before the first request can ask for the names that hold it.
static int listen_on_loopback(Arena *arena, Server *server, Failure *failure) {
    struct sockaddr_in place = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *address = (struct sockaddr *)&place;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, address, sizeof place) != 0 || listen(fd, MAX_CONNECTIONS) != 0 ||
        getsockname(fd, address, &(socklen_t){sizeof place}) != 0) {
        fail(failure, "--live: cannot listen on 127.0.0.1: %s", strerror(errno));
        if (fd >= 0)
            close(fd);
        return -1;
    }
    for (size_t i = 0; i < 2; i++) {
        server->hosts[i] =
            arena_print(arena, "%s:%d", i ? "localhost" : "127.0.0.1", ntohs(place.sin_port));
        server->origins[i] = arena_print(arena, "http://%s", server->hosts[i]);
    }
    server->url = arena_print(arena, "%s/?token=%s", server->origins[0], server->token);
    return fd;
}

static void stop(void *resource) {
    Server *server = resource;
    broadcast_end(server->site.broadcast);
    MHD_stop_daemon(server->daemon);
}

Server *server_open(Arena *arena, Website site, Failure *failure) {
    Server *server = arena_new(arena, Server, 1);
    server->site = site;
    if (!make_token(server, failure) || !print_page(arena, server, failure))
        return NULL;
    int fd = listen_on_loopback(arena, server, failure);
    if (fd < 0)
        return NULL;
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        on_request, server, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
        MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    if (!server->daemon) {
        fail(failure, "--live: cannot start the page's server: %s", strerror(errno));
        return NULL;
    }
    arena_defer(arena, stop, server);
    return server;
}

const char *server_url(const Server *server) {
    return server->url;
}
