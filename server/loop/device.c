#include "loop/device.h"

Device device_open(Arena *arena, const EvaluatorPlan *plan, const Nanoseconds *table,
                   Nanoseconds tick, Paths path) {
    Device device = {.longest = plan->delay.takes_newest ? tick : NEVER};
    if (latency_takes_time(&plan->compute)) {
        Injector compute = injector_open_compute(arena, plan, table, path);
        device.compute = arena_copy(arena, &compute, sizeof compute);
    }
    return device;
}

void device_take(Device *device, Request *request) {
    if (!device->compute)
        return;
    Nanoseconds start = max_i64(request->sent, device->free_at);
    injector_draw(device->compute, request->k, &start, &request->compute);
    request->queue = start - request->sent;
    device->free_at = start + request->compute;
    device->takes_newest = request->compute > device->longest;
}

void device_copy(Device *to, const Device *from) {
    to->free_at = from->free_at;
    to->takes_newest = from->takes_newest;
    if (to->compute)
        injector_copy(to->compute, 0, from->compute, 0);
}

void device_archive(Device *device, Archive *archive) {
    int64_t takes_newest = device->takes_newest;
    archive_count(archive, "free_at", &device->free_at);
    archive_integer(archive, "takes_newest", &takes_newest, 0, 1);
    device->takes_newest = takes_newest;
    injector_archive(device->compute, archive);
}
