#include "coordinator/shaping.h"

#include "coordinator/placement.h"
#include "netem/words.h"

static bool is_all_here(const Placement *placement) {
    for (size_t stream = 0; stream < MAX_PEERS; stream++)
        if (!placement_is_local(placement, stream))
            return false;
    return !placement->listen;
}

bool shaping_choose(Run *run, const json_t *start_record, Failure *failure) {
    const Placement *placement = &run->options->placement;
    bool is_real =
        start_record ? json_is_true(json_object_get(start_record, "netem")) : placement->netem;
    if (placement->netem && !is_real)
        return refuse(failure, "--netem: the run in %s began without it: leave it out",
                      run->options->folder);
    if (!is_real)
        return latency_check_injectable(run->scenario, failure);
    if (!is_all_here(placement))
        return refuse(failure,
                      "--netem: such a run starts its own evaluators: leave out --mobile, --cloud "
                      "and --listen, or shape the evaluator's own host with lagloop-shape");
    return words_claim_latency(run->arena, run->scenario, failure);
}

void shaping_put_figures(const Run *run, json_t *end) {
    for (const Peer *peer = run->peers; peer < run->peers + MAX_PEERS; peer++)
        if (peer->wire)
            json_object_set_new(json_object_get(end, peer->plan->model.name), "netem",
                                wire_figures(peer->wire));
}
