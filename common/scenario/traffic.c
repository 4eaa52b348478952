#include "scenario/traffic.h"

static int choice_or_first(Field field, const char *const *names) {
    return field.json ? field_choice(field, names) : 0;
}

static void need_clock(Field field, bool has_clock) {
    if (!has_clock)
        field_refuse(field, "needs a delay that follows the clock, since no other's numbers depend "
                            "on timing: set `delay` to \"measured\" or [lo, hi], or remove this");
}

static void read_requests(Field field, bool has_clock, DelayRule *rule) {
    if (!json_is_object(field.json)) {
        rule->takes_newest =
            field.json ? field_choice(field, NAMES("all", "newest")) : has_clock && !rule->use_each;
        if (rule->takes_newest)
            need_clock(field, has_clock);
        return;
    }
    field_keys(field, NAMES("every", "in_flight"));
    if (json_object_size(field.json) != 1)
        field_want(field, "\"all\", \"newest\", {\"every\": m} or {\"in_flight\": w}");
    if (field_get(field, "every").json) {
        rule->every = field_integer(field_get(field, "every"), 1, LONGEST_DELAY);
        return;
    }
    rule->in_flight = field_integer(field_get(field, "in_flight"), 1, LONGEST_DELAY);
    need_clock(field, has_clock);
}

static bool loses_all_in_the_end(const PacketLoss *loss) {
    bool stays_bad = loss->to_bad > 0 && loss->to_good == 0, stays_good = loss->to_bad == 0;
    return (stays_good || loss->bad == 1) && (stays_bad || loss->good == 1);
}

static void check_datagrams(Field field, const EvaluatorPlan *plan) {
    size_t p = plan->model.problem->dimension;
    if (p > LARGEST_DATAGRAM_THETA)
        field_refuse(field,
                     "\"udp\" needs a theta that fits one datagram, which holds %d numbers "
                     "and not %zu: use \"tcp\"",
                     LARGEST_DATAGRAM_THETA, p);
    if (evaluator_state_size(&plan->model))
        field_refuse(field,
                     "\"udp\" needs an evaluator with no state, and this one carries %s "
                     "from one request to the next: use \"tcp\"",
                     plan->model.problem->state_size ? "its chain" : "its correlated noise");
    if (!plan->delay.skips_late && loses_all_in_the_end(&plan->latency.loss))
        field_refuse(field, "the link comes to lose every reply, so the loop would wait for ever: "
                            "lower latency.loss, or set `late` to \"skip\"");
}

void traffic_read(Field evaluator, EvaluatorPlan *plan) {
    DelayRule *rule = &plan->delay;
    bool has_clock = delay_follows_clock(rule) && rule->kind != DELAY_AUTO;
    Field late = field_get(evaluator, "late"), transport = field_get(evaluator, "transport");
    read_requests(field_get(evaluator, "requests"), has_clock, rule);
    rule->skips_late = choice_or_first(late, NAMES("wait", "skip"));
    rule->is_datagram = choice_or_first(transport, NAMES("tcp", "udp"));
    if (rule->skips_late)
        need_clock(late, has_clock);
    if (rule->is_datagram && field_ok(evaluator)) {
        need_clock(transport, has_clock);
        check_datagrams(transport, plan);
    }
}
