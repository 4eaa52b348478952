#include "service/service.h"

#include "base/text.h"
#include "net/dialler.h"
#include "net/key.h"
#include "net/listener.h"
#include "net/spinner.h"
#include "service/session.h"

#include <string.h>
#include <sys/prctl.h>

enum { MAX_SESSIONS = 64 };
#define LONGEST_UNPOLLED (2 * MILLISECOND)

typedef struct {
    Arena arena;
    uv_loop_t loop;
    const ServiceOptions *options;
    Identity identity;
    SessionHost host;
    Listener *listener;
    Dialler *dialler;
    size_t session_count;
    Link *busy_link; // where the next requests are expected at once
    Failure last_report;
    Nanoseconds last_report_time;
    Status status;
} Service;

// Strangers and redialling repeat themselves, and must not fill the log.
static void report(Service *service, const Link *link, const Failure *why) {
    if (strcmp(why->message, service->last_report.message) == 0 &&
        clock_now() - service->last_report_time < 60 * SECOND)
        return;
    service->last_report = *why;
    service->last_report_time = clock_now();
    const char *peer = service->dialler ? service->options->connect : link_peer_address(link);
    fprintf(stderr, "lagloop-%s: %s: %s\n", service->identity.role, peer, why->message);
}

static void stop_dialling(Service *service, Status status) {
    service->status = status;
    dialler_close(service->dialler);
}

static void on_session_ended(void *owner, Link *link, SessionEnd end, const Failure *why) {
    Service *service = owner;
    service->session_count--;
    service->busy_link = NULL;
    if (!service->listener && !service->dialler) // the coordinator speaks for its own children
        return;
    if (why)
        report(service, link, why);
    if (!service->dialler)
        return;
    if (end == SESSION_DONE)
        stop_dialling(service, STATUS_DONE);
    else if (why && (end == SESSION_FAILED || why->status == STATUS_BAD_INPUT))
        stop_dialling(service, why->status);
    else
        dialler_dial_again(service->dialler);
}

static void on_more_expected(void *owner, Link *link) {
    ((Service *)owner)->busy_link = link;
}

static void on_opened(void *owner, Link *link) {
    Service *service = owner;
    Failure failure;
    if (service->session_count == MAX_SESSIONS) {
        fail(&failure, "already serves %d runs: try later", MAX_SESSIONS);
        link_say_goodbye(link, &failure, false);
        return;
    }
    service->session_count++;
    service->last_report.message[0] = '\0';
    session_start(&service->loop, link, &service->host);
}

static void on_missed(void *owner, Link *link, const Failure *why) {
    Service *service = owner;
    if (service->dialler || why->status == STATUS_BAD_INPUT)
        report(service, link, why);
    if (service->dialler && why->status == STATUS_BAD_INPUT)
        stop_dialling(service, STATUS_BAD_INPUT);
}

static bool start(Service *service, Failure *failure) {
    static const LinkEvents EVENTS = {.opened = on_opened, .lost = on_missed};
    const ServiceOptions *options = service->options;
    Arena *arena = &service->arena;
    Identity *identity = &service->identity;
    if (options->socket >= 0) {
        // The closed link ends this process too, but not while it is stopped or computing.
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        link_open(&service->loop, options->socket, identity, false, &EVENTS, service);
        return true;
    }
    Address address;
    if ((options->key && !(identity->key = key_load(arena, options->key, failure))) ||
        !address_parse(arena, options->listen ? options->listen : options->connect, options->key,
                       &address, failure))
        return false;
    if (options->connect) {
        service->dialler =
            dialler_open(arena, &service->loop, &address, identity, &EVENTS, service);
        return true;
    }
    service->listener =
        listener_open(arena, &service->loop, &address, identity, &EVENTS, service, failure);
    if (!service->listener)
        return false;
    printf("listening on %s\n", listener_address(service->listener).text);
    fflush(stdout);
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
                       .identity = {options->role, NAMES(COORDINATOR_ROLE), NULL}};
    service.host = (SessionHost){options->role, options->data,    options->program,
                                 &service,      on_more_expected, on_session_ended};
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
