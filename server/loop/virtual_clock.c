#include "loop/virtual_clock.h"

VirtualClock virtual_clock_open(Arena *arena, const Scenario *scenario, size_t first, size_t end,
                                const Nanoseconds *const *tables, Paths path, size_t width) {
    Scenario part = {.tick = scenario->tick,
                     .evaluator_count = end - first,
                     .evaluators = scenario->evaluators + first};
    VirtualClock clock = {scheduler_open(arena, &part, path, width),
                          .evaluators = arena_new(arena, VirtualEvaluator, end - first)};
    for (size_t i = first; i < end; i++) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        clock.evaluators[i - first] = (VirtualEvaluator){
            device_open(arena, plan, tables[scenario->evaluator_count + i], scenario->tick, path),
            .link = injector_open(arena, plan, tables[i], path), .served = INT64_MIN};
    }
    return clock;
}

static Request *newest_of(const RequestQueue *queue) {
    return queue_request(queue, queue->count - 1);
}

// The reply to the newest request, which is the only one that is ever waiting or sent again.
static void transmit(VirtualClock *clock, size_t i, Nanoseconds leaves) {
    RequestQueue *queue = &clock->scheduler->queues[i];
    Request *request = newest_of(queue);
    injector_draw(&clock->evaluators[i].link, injector_index(request->k, request->repeats), &leaves,
                  &request->injected);
    request->is_gone = request->injected == LOST;
    queue->counts.lost += request->is_gone;
    if (!request->is_gone)
        scheduler_answer(clock->scheduler, i, queue->count - 1, leaves + request->injected);
}

static void serve(VirtualClock *clock, size_t i) {
    const RequestQueue *queue = &clock->scheduler->queues[i];
    Request *request = newest_of(queue);
    clock->evaluators[i].has_deferred = false;
    clock->evaluators[i].served = request->k;
    device_take(&clock->evaluators[i].device, request);
    if (clock->evaluate)
        clock->evaluate(clock->context, i, request, queue_reply(queue, queue->count - 1));
    transmit(clock, i, request->sent + request->queue + request->compute);
}

void virtual_clock_send(VirtualClock *clock, int64_t k) {
    Scheduler *scheduler = clock->scheduler;
    FOR_EACH_AWAKE(i, scheduler) {
        VirtualEvaluator *evaluator = &clock->evaluators[i];
        RequestQueue *queue = &scheduler->queues[i];
        if (!scheduler_offer(scheduler, i, k))
            continue;
        if (evaluator->has_deferred) {
            queue_request(queue, queue->count - 2)->is_gone = true;
            queue->counts.skipped++;
        }
        evaluator->has_deferred = true;
        if (!device_defers(&evaluator->device, scheduler->stepped))
            serve(clock, i);
    }
}

static Nanoseconds served_at(const VirtualEvaluator *evaluator) {
    return evaluator->has_deferred ? evaluator->device.free_at : NEVER;
}

// Only a lost reply is asked for again, since a second one would hardly beat the first.
static Nanoseconds repeated_at(const Scheduler *scheduler, const RequestQueue *queue) {
    const Request *request = newest_of(queue);
    return request->is_gone ? scheduler_repeat_at(scheduler, queue) : NEVER;
}

// When evaluator i lets the next step be made.
static Nanoseconds await(VirtualClock *clock, size_t i) {
    const Scheduler *scheduler = clock->scheduler;
    RequestQueue *queue = &scheduler->queues[i];
    for (;;) {
        Nanoseconds needed = queue_needed_at(queue, scheduler->n);
        if (needed <= scheduler_idle_at(scheduler))
            return needed;
        Request *request = newest_of(queue);
        Nanoseconds again = repeated_at(scheduler, queue);
        if (served_at(&clock->evaluators[i]) < needed) {
            serve(clock, i);
        } else if (again < needed) {
            queue_repeat(queue, again);
            transmit(clock, i, max_i64(again, request->sent + request->queue + request->compute));
        } else {
            return needed;
        }
    }
}

void virtual_clock_step(VirtualClock *clock) {
    Scheduler *scheduler = clock->scheduler;
    Nanoseconds now = scheduler_idle_at(scheduler);
    FOR_EACH_AWAKE(i, scheduler)
        now = max_i64(now, await(clock, i));
    FOR_EACH_AWAKE(i, scheduler) {
        bool is_last = scheduler->n + 1 >= scheduler->steps - scheduler->queues[i].rule.lo;
        if (served_at(&clock->evaluators[i]) < (is_last ? NEVER : now))
            serve(clock, i);
    }
    scheduler_step(scheduler, now);
}

void virtual_clock_copy(VirtualClock *to, const VirtualClock *from) {
    scheduler_copy(to->scheduler, from->scheduler);
    for (size_t i = 0; i < to->scheduler->count; i++) {
        device_copy(&to->evaluators[i].device, &from->evaluators[i].device);
        injector_copy(&to->evaluators[i].link, 0, &from->evaluators[i].link, 0);
        to->evaluators[i].has_deferred = from->evaluators[i].has_deferred;
    }
}
