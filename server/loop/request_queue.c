#include "loop/request_queue.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

RequestQueue queue_open(const DelayRule *rule, size_t width) {
    return (RequestQueue){*rule, width, .awaited = pick_one(rule->hi)};
}

void queue_close(RequestQueue *queue) {
    free(queue->requests);
    free(queue->replies);
}

// Moves the part of a full ring from `first_slot` on to the end of its larger self.
static void *grow_ring(void *ring, const RequestQueue *queue, size_t capacity, size_t size) {
    char *bytes = memory_resize(ring, capacity, max_size(size, 1));
    size_t moved = queue->first_slot ? queue->capacity - queue->first_slot : 0;
    memmove(bytes + (capacity - moved) * size, bytes + queue->first_slot * size, moved * size);
    return bytes;
}

static void grow(RequestQueue *queue, size_t capacity) {
    queue->requests = grow_ring(queue->requests, queue, capacity, sizeof(Request));
    queue->replies = grow_ring(queue->replies, queue, capacity, queue->width * sizeof(double));
    queue->first_slot += queue->first_slot ? capacity - queue->capacity : 0;
    queue->capacity = capacity;
}

void queue_copy(RequestQueue *to, const RequestQueue *from) {
    if (to->capacity < from->count)
        grow(to, from->capacity);
    RequestQueue copy = *from;
    copy.requests = to->requests;
    copy.replies = to->replies;
    copy.capacity = to->capacity;
    copy.first_slot = 0;
    for (size_t place = 0; place < from->count; place++)
        copy.requests[place] = *queue_request(from, place);
    *to = copy;
}

Request *queue_push(RequestQueue *queue, int64_t k, Nanoseconds now) {
    if (queue->count == queue->capacity) {
        // It starts with the room that a fixed delay needs, and stops at what any delay can.
        const DelayRule *rule = &queue->rule;
        size_t least = rule->in_flight ? 1 : (size_t)(rule->lo / delay_stride(rule) + 2);
        size_t most = max_size((size_t)delay_reach(rule) + 2, queue->count + 1);
        grow(queue, min_size(max_size(2 * queue->capacity, least), most));
    }
    Request *request = queue_request(queue, queue->count++);
    *request = (Request){k, now, now, NEVER, .loss = NAN};
    return request;
}

void queue_drop_spent(RequestQueue *queue) {
    queue->first_slot = queue_slot(queue, queue->spent);
    queue->count -= queue->spent;
    queue->closed -= queue->spent;
    queue->answered -= min_size(queue->answered, queue->spent);
    queue->spent = 0;
}

Request *queue_offer(RequestQueue *queue, int64_t k, Nanoseconds now) {
    queue_drop_spent(queue);
    if (!delay_sends(&queue->rule, k) || queue_is_full(queue))
        return NULL;
    queue->counts.sent++;
    return queue_push(queue, k, now);
}

void queue_repeat(RequestQueue *queue, Nanoseconds now) {
    Request *request = queue_request(queue, queue->count - 1);
    request->repeats++;
    request->last_sent = now;
    queue->counts.sent++;
}

size_t queue_find(const RequestQueue *queue, int64_t k) {
    size_t low = 0, high = queue->count;
    if (queue->answered < high && queue_request(queue, queue->answered)->k == k)
        return queue->answered;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (queue_request(queue, middle)->k < k)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void queue_answer(RequestQueue *queue, size_t place, Nanoseconds arrival) {
    if (!queue->rule.is_datagram)
        queue->last_arrival = arrival = max_i64(arrival, queue->last_arrival);
    Request *request = queue_request(queue, place);
    request->arrival = arrival;
    request->is_gone = false;
    queue->answered = max_size(queue->answered, place + 1);
}

// The first reply to close all that step n must see closed, and the place after it.
typedef struct {
    Nanoseconds arrival;
    size_t end;
} Closer;

static Closer find_closer(const RequestQueue *queue, int64_t n) {
    int64_t bound = n - queue->awaited.delay;
    size_t place = queue->closed;
    while (!queue->rule.skips_late && place < queue->count &&
           queue_request(queue, place)->k <= bound)
        place++;
    if (place-- == queue->closed)
        return (Closer){0, queue->closed};
    Closer closer = {NEVER, queue->closed};
    for (; place < queue->answered && (queue->rule.is_datagram || closer.arrival == NEVER); place++)
        if (queue_request(queue, place)->arrival < closer.arrival)
            closer = (Closer){queue_request(queue, place)->arrival, place + 1};
    return closer;
}

Nanoseconds queue_needed_at(const RequestQueue *queue, int64_t n) {
    return find_closer(queue, n).arrival;
}

static void close_requests(RequestQueue *queue, int64_t n, Nanoseconds due) {
    Closer closer = find_closer(queue, n);
    for (; queue->closed < closer.end; queue->closed++) {
        Request *request = queue_request(queue, queue->closed);
        request->was_awaited = request->arrival <= closer.arrival;
    }
    for (size_t place = queue->closed; place < queue->answered; place++) {
        Nanoseconds arrival = queue_request(queue, place)->arrival;
        if (arrival < due)
            queue->closed = place + 1;
        else if (arrival != NEVER && !queue->rule.is_datagram)
            break;
    }
    while (queue->rule.skips_late && queue->closed < queue->count &&
           queue_request(queue, queue->closed)->k <= n - queue->rule.hi)
        queue->closed++;
}

static bool is_seen(const Request *request, Nanoseconds due) {
    return request->was_awaited || request->arrival < due;
}

static Use use(RequestQueue *queue, size_t place, int64_t n, int32_t evaluator) {
    Request *request = queue_request(queue, place);
    *(request->is_used ? &queue->counts.reused : &queue->counts.used) += 1;
    request->is_used = true;
    return (Use){evaluator, (int32_t)(n - request->k), request,
                 queue->width ? queue_reply(queue, place) : request->reply};
}

// Marks the closed requests before k as spent.
static void spend_before(RequestQueue *queue, int64_t k) {
    while (queue->spent < queue->closed && queue_request(queue, queue->spent)->k < k)
        queue->spent++;
}

static size_t use_latest(RequestQueue *queue, int64_t n, Nanoseconds due, int32_t evaluator,
                         Use *uses) {
    const DelayRule *rule = &queue->rule;
    size_t count = 0;
    for (size_t place = queue->spent;
         place < queue->closed && queue_request(queue, place)->k <= n - rule->lo; place++)
        if (is_seen(queue_request(queue, place), due)) {
            queue->spent = place;
            count = 1;
        }
    if (count)
        *uses = use(queue, queue->spent, n, evaluator);
    if (rule->skips_late)
        spend_before(queue, n + 1 - rule->hi);
    return count;
}

static size_t use_each(RequestQueue *queue, int64_t n, Nanoseconds due, int32_t evaluator,
                       Use *uses) {
    const DelayRule *rule = &queue->rule;
    size_t count = 0;
    for (size_t place = queue->spent; place < queue->closed; place++) {
        const Request *request = queue_request(queue, place);
        if (request->k > n - rule->lo)
            break;
        if (!request->is_used && is_seen(request, due))
            uses[count++] = use(queue, place, n, evaluator);
        bool may_come = !request->is_gone && (rule->is_datagram || request->arrival != NEVER);
        queue->spent += queue->spent == place && (request->is_used || !may_come);
    }
    spend_before(queue, n + 1 - rule->hi);
    return count;
}

static size_t use_drawn(RequestQueue *queue, int64_t n, int32_t evaluator, Use *uses) {
    Pick pick = queue->awaited;
    for (int32_t j = 0; j < pick.count; j++) {
        int64_t k = n - pick_delay(pick, pick.count - 1 - j);
        size_t place = (size_t)((k - queue_request(queue, 0)->k) / delay_stride(&queue->rule));
        uses[j] = use(queue, place, n, evaluator);
    }
    spend_before(queue, n + 1 - delay_reach(&queue->rule));
    return (size_t)pick.count;
}

size_t queue_step(RequestQueue *queue, int64_t n, Nanoseconds due, int32_t evaluator, Use *uses) {
    close_requests(queue, n, due);
    if (queue->rule.kind == DELAY_DRAWN)
        return use_drawn(queue, n, evaluator, uses);
    return (queue->rule.use_each ? use_each : use_latest)(queue, n, due, evaluator, uses);
}

ReplyCounts queue_counts(const RequestQueue *queue) {
    ReplyCounts counts = queue->counts;
    for (size_t place = queue->closed; place < queue->count; place++)
        counts.pending += !queue_request(queue, place)->is_gone;
    return counts;
}
