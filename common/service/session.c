#include "service/session.h"

#include "model/scenario.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { REPLY_NUMBERS = 8192, SILENCE_CHECKS = 4, SETUP_MILLISECONDS = 60000 };
#define LONGEST_HELD_REPLY (100 * MICROSECOND)
#define FARTHEST_REQUEST (INT64_C(1) << 38) // times a dimension, it still fits 63 bits

struct Session {
    Arena arena;
    SessionHost *host;
    void *owner;
    Link *link;
    uv_timer_t silence;
    int silent_checks;
    bool is_unpaced;
    EvaluatorModel model;
    Evaluator *evaluator;
    int64_t next_request, last_waited_for;
    Nanoseconds held; // how long the first unsent reply has waited
    double *replies, *losses;
    size_t reply_capacity;
};

static void on_timer_closed(uv_handle_t *timer) {
    Session *session = timer->data;
    arena_free(&session->arena);
    free(session);
}

static void end(Session *session, SessionEnd how, const Failure *why) {
    if (how == SESSION_FAILED)
        link_say_goodbye(session->link, why, false);
    else
        link_close(session->link);
    uv_close((uv_handle_t *)&session->silence, on_timer_closed);
    session->host->ended(session->owner, session->link, how, why);
}

// Counts checks and not time, so that this side's own pauses are not held against the other.
static void check_silence(uv_timer_t *timer) {
    Session *session = timer->data;
    Failure failure;
    if (session->silent_checks++ < SILENCE_CHECKS)
        return;
    fail(&failure, "has gone silent");
    end(session, SESSION_LOST, &failure);
}

static void watch_silence(Session *session, uint64_t milliseconds) {
    uint64_t period = milliseconds / SILENCE_CHECKS + 1;
    uv_timer_stop(&session->silence);
    if (milliseconds)
        uv_timer_start(&session->silence, check_silence, period, period);
}

static bool restore_state(Session *session, const double *state, size_t count, Failure *failure) {
    if (count && count != evaluator_state_size(&session->model))
        return fail(failure, "the set-up's snapshot does not fit its problem");
    if (count)
        memcpy(session->evaluator->state, state, count * sizeof(double));
    return true;
}

static bool answer_again(Session *session, const Lagloop__Recall *recall, Lagloop__Replies *reply,
                         Failure *failure) {
    Evaluator *evaluator = session->evaluator;
    if (recall->n_theta != evaluator->problem->dimension ||
        recall->request < evaluator->first_request || recall->request > FARTHEST_REQUEST)
        return fail(failure, "the request to recall does not fit the set-up");
    reply->first = recall->request;
    reply->n_y = recall->n_theta;
    reply->y = session->replies;
    reply->n_loss = evaluator->loss != NULL;
    reply->loss = evaluator->loss;
    return restore_state(session, recall->state, recall->n_state, failure) &&
           evaluator_answer(evaluator, recall->request, recall->theta, reply->y, failure);
}

static bool take_identity(Session *session, const Lagloop__Setup *setup, Failure *failure) {
    Copies own = session->host->copies;
    EvaluatorModel *model = &session->model;
    if (own.name && strcasecmp(setup->role, own.name) != 0)
        return refuse(failure, "this evaluator has the role \"%s\", not \"%.32s\"", own.name,
                      setup->role);
    // A coordinator that knows no copies has only the mobile and the cloud.
    *model = (EvaluatorModel){.name = arena_print(&session->arena, "%s", setup->role),
                              .copy = setup->copy,
                              .count = max_size(setup->count, 1),
                              .stream =
                                  setup->count ? setup->stream : strcmp(setup->role, "cloud") == 0};
    if (model->copy >= model->count || model->count > MAX_EVALUATORS || model->stream > UINT16_MAX)
        return fail(failure, "the set-up's copy or stream is out of range");
    if (own.count && (model->copy < own.first || model->copy >= own.first + own.count))
        return refuse(failure, "this evaluator serves only %s, not copy %zu: change its --name",
                      copies_text(&session->arena, own, 0), model->copy);
    return true;
}

static bool open_evaluator(Session *session, const Lagloop__Setup *setup, Failure *failure) {
    Arena *arena = &session->arena;
    if (!assignment_read(arena, &session->host->assignments, setup->assignment, session->host->data,
                         &session->model, failure))
        return false;
    session->model.program = session->host->program;
    size_t p = session->model.problem->dimension;
    if (p != setup->dimension)
        return fail(failure, "the set-up's dimension does not fit its problem");
    session->evaluator = evaluator_open(arena, &session->model, (Paths){setup->seed, 0, .lanes = 1},
                                        setup->first_request, failure);
    if (!session->evaluator)
        return false;
    session->reply_capacity = max_size(REPLY_NUMBERS / p, 1);
    session->replies = arena_doubles(arena, session->reply_capacity * p);
    session->losses = arena_doubles(arena, session->reply_capacity);
    random_make_room(arena, &session->evaluator->noise.random, session->reply_capacity);
    return true;
}

static bool set_up(Session *session, const Lagloop__Setup *setup, Failure *failure) {
    if (!setup || session->evaluator || setup->first_request < -LONGEST_DELAY ||
        setup->next_request < setup->first_request || setup->next_request > FARTHEST_REQUEST)
        return fail(failure, "the set-up is out of order");
    Lagloop__Replies recalled = LAGLOOP__REPLIES__INIT;
    if (!take_identity(session, setup, failure) || !open_evaluator(session, setup, failure) ||
        (setup->recall && !answer_again(session, setup->recall, &recalled, failure)) ||
        !restore_state(session, setup->state, setup->n_state, failure))
        return false;
    session->next_request = session->last_waited_for = setup->next_request;
    session->is_unpaced = setup->unpaced;
    watch_silence(session, (setup->silence_ns + MILLISECOND - 1) / MILLISECOND);
    Lagloop__Ready ready = LAGLOOP__READY__INIT;
    ready.knows_copies = true;
    ready.rows_hash = session->model.rows_hash;
    ready.recalled = setup->recall ? &recalled : NULL;
    link_send(session->link, MESSAGE(READY, ready, &ready));
    session->host->began(session->owner, session->model.copy);
    return true;
}

// Answers requests from the front until the message is full or its first reply has waited enough.
// Returns how many, or 0 on failure.
static size_t answer_some(Session *session, const double *theta, size_t count, Failure *failure) {
    size_t p = session->model.problem->dimension, done = 0;
    Nanoseconds began = clock_now(), spent = 0;
    count = min_size(count, session->reply_capacity);
    while (done < count && spent < LONGEST_HELD_REPLY) {
        if (!evaluator_answer(session->evaluator, session->next_request + (int64_t)done,
                              theta + done * p, session->replies + done * p, failure))
            return 0;
        if (session->evaluator->loss)
            session->losses[done] = *session->evaluator->loss;
        done++;
        // The clock costs as much as a small evaluation, so it is read after 1, 2, 4, ... of them.
        if ((done & (done - 1)) == 0 || done == count)
            spent = clock_now() - began;
    }
    Lagloop__Replies replies = LAGLOOP__REPLIES__INIT;
    replies.first = session->next_request;
    replies.n_y = done * p;
    replies.y = session->replies;
    replies.n_loss = session->evaluator->loss ? done : 0;
    replies.loss = session->losses;
    replies.n_state = evaluator_state_size(&session->model);
    replies.state = session->evaluator->state;
    replies.compute_ns = (uint64_t)spent;
    session->held = spent + (link_backlog(session->link) ? session->held : 0);
    link_send(session->link, MESSAGE(REPLIES, replies, &replies));
    if (session->held >= LONGEST_HELD_REPLY || done == session->reply_capacity)
        link_flush(session->link);
    session->next_request += (int64_t)done;
    return done;
}

static bool answer(Session *session, const Lagloop__Requests *requests, Failure *failure) {
    size_t p = session->evaluator ? session->model.problem->dimension : 0;
    if (!requests || !p || requests->first != session->next_request || requests->n_theta % p)
        return fail(failure, "expected request %" PRId64 ", with %zu numbers",
                    session->next_request, p);
    for (size_t done = 0, count = requests->n_theta / p; done < count;) {
        if (link_is_broken(
                session->link)) { // slow requests of a dead run must not hold up the next
            session->next_request += (int64_t)(count - done);
            return true;
        }
        size_t more = answer_some(session, requests->theta + done * p, count - done, failure);
        if (!more)
            return false;
        done += more;
    }
    if (session->is_unpaced)
        session->host->expects_more(session->owner, session->link);
    return true;
}

static void take_goodbye(Session *session, const Lagloop__Goodbye *goodbye) {
    Failure failure;
    if (goodbye && *goodbye->error) {
        failure_set(&failure, goodbye->bad_input ? STATUS_BAD_INPUT : STATUS_FAILED, "%s",
                    goodbye->error);
        end(session, SESSION_LOST, &failure);
    } else {
        end(session, goodbye && goodbye->dial_again ? SESSION_TO_BE_CONTINUED : SESSION_DONE, NULL);
    }
}

static void on_message(void *owner, Link *link, const Message *message) {
    Session *session = owner;
    Failure failure;
    bool ok = true;
    session->silent_checks = 0;
    if (message->kind_case == LAGLOOP__MESSAGE__KIND_REQUESTS) {
        ok = answer(session, message->requests, &failure);
    } else if (message->kind_case == LAGLOOP__MESSAGE__KIND_SETUP) {
        ok = set_up(session, message->setup, &failure);
    } else if (message->kind_case == LAGLOOP__MESSAGE__KIND_PING && message->ping) {
        link_post(link, MESSAGE(PONG, pong, message->ping));
        link_flush(link);
    } else if (message->kind_case == LAGLOOP__MESSAGE__KIND_GOODBYE) {
        take_goodbye(session, message->goodbye);
    }
    if (!ok)
        end(session, SESSION_FAILED, &failure);
}

// While the replies travel, there is time to draw the noise for as many requests again.
static void on_drained(void *owner, Link *link) {
    (void)link;
    Session *session = owner;
    size_t answered = (size_t)(session->next_request - session->last_waited_for);
    session->last_waited_for = session->next_request;
    if (answered)
        noise_prepare(&session->evaluator->noise, session->next_request,
                      min_size(answered, session->reply_capacity));
}

static void on_lost(void *owner, Link *link, const Failure *why) {
    (void)link;
    end(owner, SESSION_LOST, why);
}

void session_start(uv_loop_t *loop, Link *link, SessionHost *host, void *owner) {
    static const LinkEvents EVENTS = {
        .message = on_message, .drained = on_drained, .lost = on_lost};
    Session *session = memory_resize(NULL, 1, sizeof *session);
    *session = (Session){.host = host, .owner = owner, .link = link};
    uv_timer_init(loop, &session->silence);
    session->silence.data = session;
    watch_silence(session, SETUP_MILLISECONDS);
    link_hand_over(link, &EVENTS, session);
    link_only_answer(link);
}
