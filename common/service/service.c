#include "service/service.h"

#include "base/text.h"
#include "net/dialler.h"
#include "net/key.h"
#include "net/listener.h"
#include "net/spinner.h"
#include "program/process.h"
#include "service/session.h"

#include <string.h>
#include <sys/prctl.h>

#define LONGEST_UNPOLLED (2 * MILLISECOND)

typedef struct Service Service;

// One link that this process dials or was given, and those that replace it. A listener has one
// line for all its links.
typedef struct {
    Service *service;
    Identity identity;
    Call *call;
} Line;

struct Service {
    Arena arena;
    uv_loop_t loop;
    const ServiceOptions *options;
    SessionHost host;
    Listener *listener;
    Dialler *dialler;
    size_t session_count, lines_left;
    Link *busy_link; // where the next requests are expected at once
    Failure last_report;
    Nanoseconds last_report_time;
    Status status;
};

// Strangers and redialling repeat themselves, and must not fill the log.
static void report(Service *service, const Link *link, const Failure *why) {
    if (strcmp(why->message, service->last_report.message) == 0 &&
        clock_now() - service->last_report_time < 60 * SECOND)
        return;
    service->last_report = *why;
    service->last_report_time = clock_now();
    const char *peer = service->dialler ? service->options->connect : link_peer_address(link);
    fprintf(stderr, "lagloop-%s: %s: %s\n", service->options->role, peer, why->message);
}

// After a lost link it asks for the same copy, whose rows may be its own.
static void on_session_began(void *owner, size_t copy) {
    Line *line = owner;
    if (line->call && line->identity.claim.kind != CLAIM_FIRM)
        line->identity.claim = (Claim){CLAIM_WISHED, copy};
}

static void on_session_ended(void *owner, Link *link, SessionEnd end, const Failure *why) {
    Line *line = owner;
    Service *service = line->service;
    service->session_count--;
    service->busy_link = NULL;
    if (!service->listener && !service->dialler) // the coordinator speaks for its own children
        return;
    if (why)
        report(service, link, why);
    if (!service->dialler)
        return;
    if (why && (end == SESSION_FAILED || why->status == STATUS_BAD_INPUT)) {
        service->status = why->status;
        service->lines_left--;
    } else if (end != SESSION_DONE) {
        dialler_call_again(line->call);
    }
    if (end == SESSION_DONE || end == SESSION_FAILED || !service->lines_left)
        dialler_close(service->dialler);
}

static void on_more_expected(void *owner, Link *link) {
    ((Line *)owner)->service->busy_link = link;
}

static size_t descriptors_for(const ServiceOptions *options, size_t links) {
    return links * (1 + (options->program ? PROCESS_DESCRIPTORS : 0));
}

static bool make_room_for_caller(const Service *service, Failure *failure) {
    size_t links = service->session_count + 1;
    if (links > MAX_LINKS)
        return fail(failure, "already serves %d links: try later", MAX_LINKS);
    return machine_reserve_descriptors(descriptors_for(service->options, links), failure) ||
           failure_wrap(failure, "cannot serve %zu links", links);
}

static void on_opened(void *owner, Link *link) {
    Line *line = owner;
    Service *service = line->service;
    Failure failure;
    if (service->listener && !make_room_for_caller(service, &failure)) {
        report(service, link, &failure);
        link_say_goodbye(link, &failure, false);
        return;
    }
    if (!service->session_count++)
        service->last_report.message[0] = '\0';
    session_start(&service->loop, link, &service->host, line);
}

static void on_missed(void *owner, Link *link, const Failure *why) {
    Service *service = ((Line *)owner)->service;
    if (service->dialler || why->status == STATUS_BAD_INPUT)
        report(service, link, why);
    if (service->dialler && why->status == STATUS_BAD_INPUT) {
        service->status = STATUS_BAD_INPUT;
        dialler_close(service->dialler);
    }
}

static const LinkEvents EVENTS = {.opened = on_opened, .lost = on_missed};

static Line *add_line(Service *service, SSL_CTX *key) {
    static const char *const PEER_ROLES[] = {COORDINATOR_ROLE, NULL};
    Line *line = arena_new(&service->arena, Line, 1);
    *line = (Line){service, {service->options->copies.name, PEER_ROLES, key, {0}}, NULL};
    service->lines_left++;
    return line;
}

static void take_sockets(Service *service) {
    // The closed link ends this process too, but not while it is stopped or computing.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    service->host.copies = (Copies){0}; // it is whatever its coordinator needs
    for (size_t i = 0; i < service->options->links; i++) {
        Line *line = add_line(service, NULL);
        Link *link = link_open(&service->loop, service->options->socket + (int)i, &line->identity,
                               false, &EVENTS, line);
        if (service->options->datagram_socket)
            link_use_socket(link, service->options->datagram_socket + (int)i);
    }
}

static void dial(Service *service, const Address *address, SSL_CTX *key) {
    const ServiceOptions *options = service->options;
    service->dialler = dialler_open(&service->arena, &service->loop, address, &EVENTS);
    for (size_t i = 0; i < options->links; i++) {
        Line *line = add_line(service, key);
        if (options->copies.count)
            line->identity.claim = (Claim){CLAIM_FIRM, options->copies.first + i};
        line->call = dialler_call(service->dialler, &line->identity, line);
    }
}

static bool listen_at(Service *service, const Address *address, SSL_CTX *key, Failure *failure) {
    Line *line = add_line(service, key);
    service->listener = listener_open(&service->arena, &service->loop, address, 0, &line->identity,
                                      &EVENTS, line, failure);
    if (!service->listener)
        return false;
    printf("listening on %s\n", listener_address(service->listener).text);
    fflush(stdout);
    return true;
}

static bool start(Service *service, Failure *failure) {
    const ServiceOptions *options = service->options;
    if (!machine_reserve_descriptors(descriptors_for(options, options->links), failure))
        return failure_wrap(failure, "cannot serve %zu links", options->links);
    if (options->socket >= 0) {
        take_sockets(service);
        return true;
    }
    Address address;
    SSL_CTX *key = NULL;
    if ((options->key && !(key = key_load(&service->arena, options->key, failure))) ||
        !address_parse(&service->arena, options->listen ? options->listen : options->connect, key,
                       &address, failure))
        return false;
    if (options->listen)
        return listen_at(service, &address, key, failure);
    dial(service, &address, key);
    return true;
}

static void serve(Service *service) {
    Spinner spinner = {0};
    bool is_alive = true;
    while (is_alive) {
        Nanoseconds poll_at = clock_now() + LONGEST_UNPOLLED;
        while (service->busy_link && service->session_count == 1 && clock_now() < poll_at)
            if (!spinner_receive(&spinner, service->busy_link))
                service->busy_link = NULL;
        bool is_busy = service->busy_link && service->session_count == 1;
        is_alive = uv_run(&service->loop, is_busy ? UV_RUN_NOWAIT : UV_RUN_ONCE);
    }
}

int service_run(const ServiceOptions *options) {
    Service service = {.options = options,
                       .host = {.copies = options->copies,
                                .data = options->data,
                                .program = options->program,
                                .began = on_session_began,
                                .expects_more = on_more_expected,
                                .ended = on_session_ended}};
    Failure failure;
    uv_loop_init(&service.loop);
    if (start(&service, &failure)) {
        serve(&service);
    } else {
        fprintf(stderr, "lagloop-%s: %s\n", options->role, failure.message);
        service.status = failure.status;
    }
    uv_loop_close(&service.loop);
    arena_free(&service.arena);
    return (int)service.status;
}
