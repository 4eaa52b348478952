// The delay rule for one evaluator, on the requests that may still matter:
//
//   Step n uses only replies with k <= n - lo. With `wait`, it first waits until no request
//   k <= n - hi is open. With `skip` it never waits, and uses none with k < n - hi.
//
// A request is closed once it is answered, given up, or overtaken by a newer reply. A step sees
// what arrived strictly before it fell due, and what it waited for.
#pragma once

#include "loop/pick.h"
#include "loop/reply_counts.h"

typedef struct {
    int64_t k;
    Nanoseconds sent, last_sent;          // which differ if it went out again
    Nanoseconds arrival;                  // NEVER while it has no reply
    Nanoseconds queue, compute, injected; // parts of its round trip
    double loss;                          // what a program said with the reply
    double *reply;                        // where the caller keeps it, if the queue has no width
    int32_t repeats;                      // how often it went out again
    bool was_awaited, is_used;
    bool is_gone; // it is known that no reply will come, unless it goes out again
} Request;

// One reply that a step uses. It is valid until the next request is offered.
typedef struct {
    int32_t evaluator, delay;
    const Request *request;
    const double *reply;
} Use;

// A queue of requests in the order of k, which grows as it must. Places count from the oldest.
typedef struct {
    DelayRule rule;
    size_t width; // of a reply
    Request *requests;
    double *replies;
    size_t capacity, first_slot, count;
    size_t spent;    // so many at the front are of no further use
    size_t closed;   // so many are closed, as the last step saw it
    size_t answered; // none from this place on has a reply
    Nanoseconds last_arrival;
    Pick awaited; // the next step waits for reply n - delay: hi, unless another is drawn
    ReplyCounts counts;
} RequestQueue;

RequestQueue queue_open(const DelayRule *rule, size_t width);
void queue_close(RequestQueue *queue);

// Makes `to` the same as `from`, but for the replies themselves.
void queue_copy(RequestQueue *to, const RequestQueue *from);

// Takes the spent requests out, as the next offer would.
void queue_drop_spent(RequestQueue *queue);

// Request k may go out at `now`. Returns it if the rule sends it, and otherwise NULL.
Request *queue_offer(RequestQueue *queue, int64_t k, Nanoseconds now);

// Puts request k at the end, whatever the rule says.
Request *queue_push(RequestQueue *queue, int64_t k, Nanoseconds now);

// The newest request goes out again at `now`.
void queue_repeat(RequestQueue *queue, Nanoseconds now);

// The place of the first request from k on, or `count`.
size_t queue_find(const RequestQueue *queue, int64_t k);

// The reply to the request at this place comes at `arrival`. Over TCP it follows the one before.
void queue_answer(RequestQueue *queue, size_t place, Nanoseconds arrival);

// When step n need wait no longer: NEVER while that reply is missing, and 0 if it needs none.
Nanoseconds queue_needed_at(const RequestQueue *queue, int64_t n);

// Makes step n, which fell due at `due`. Writes its uses oldest first, with room for `count` of
// them, and returns how many there are.
size_t queue_step(RequestQueue *queue, int64_t n, Nanoseconds due, int32_t evaluator, Use *uses);

// With those that are pending as it stands.
ReplyCounts queue_counts(const RequestQueue *queue);

static inline size_t queue_slot(const RequestQueue *queue, size_t place) {
    size_t slot = queue->first_slot + place;
    return slot < queue->capacity ? slot : slot - queue->capacity;
}

static inline Request *queue_request(const RequestQueue *queue, size_t place) {
    return &queue->requests[queue_slot(queue, place)];
}

static inline double *queue_reply(const RequestQueue *queue, size_t place) {
    return queue->replies + queue_slot(queue, place) * queue->width;
}

static inline bool queue_is_full(const RequestQueue *queue) {
    return queue->rule.in_flight &&
           (int64_t)(queue->count - queue->closed) >= queue->rule.in_flight;
}
