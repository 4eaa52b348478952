#include "coordinator/places.h"

#include <string.h>

// What one option asks for.
typedef struct {
    Copies copies;
    size_t group; // the first copy with that name
    Place place;
} Order;

// The first copy, or evaluator_count if there is none.
static size_t find_group(const Scenario *scenario, const char *name) {
    size_t found = scenario->evaluator_count;
    FOR_EACH_GROUP(i, scenario) {
        if (strcmp(scenario->evaluators[i].model.name, name) == 0)
            return i;
        found = strcasecmp(scenario->evaluators[i].model.name, name) == 0 ? i : found;
    }
    return found;
}

static const char *suggest_name(Arena *arena, const Scenario *scenario, const char *name) {
    const char **names = arena_new(arena, const char *, scenario->evaluator_count + 1);
    size_t count = 0;
    FOR_EACH_GROUP(i, scenario)
        names[count++] = scenario->evaluators[i].model.name;
    return text_suggest(arena, name, names);
}

static bool read_order(Arena *arena, const Scenario *scenario, const char *text, Order *order,
                       Failure *failure) {
    const char *address = strchr(text, '=');
    Copies *copies = &order->copies;
    if (!address)
        return refuse(failure, "write NAME=HOST:PORT, as in phone=192.0.2.1:7000");
    if (!copies_parse(arena, text, (size_t)(address++ - text), copies, failure))
        return false;
    order->place.kind = strcmp(address, "local") == 0 ? PLACE_HERE : PLACE_DIALLED;
    order->place.address = address;
    order->group = find_group(scenario, copies->name);
    if (order->group == scenario->evaluator_count)
        return refuse(failure, "%s has no %s evaluator: add one, leave the option out, or %s",
                      scenario->name, copies->name, suggest_name(arena, scenario, copies->name));
    size_t count = scenario->evaluators[order->group].model.count;
    return copies->first + copies->count <= count ||
           refuse(failure, "the last copy in %s is %s.%zu: name those up to it, or raise `count`",
                  scenario->name, copies->name, count - 1);
}

static bool add_order(Arena *arena, const Scenario *scenario, const char *option, const char *text,
                      Order **next, Failure *failure) {
    Order *order = (*next)++;
    order->place.option = option;
    return read_order(arena, scenario, text, order, failure) || failure_wrap(failure, "%s", option);
}

// Returns their end.
static Order *read_orders(Arena *arena, const Placement *placement, const Scenario *scenario,
                          Order *next, Failure *failure) {
    const char *const short_forms[][2] = {{"mobile", placement->mobile},
                                          {"cloud", placement->cloud}};
    for (size_t j = 0; j < COUNT_OF(short_forms); j++) {
        const char *name = short_forms[j][0], *address = short_forms[j][1];
        if (address && !add_order(arena, scenario, arena_print(arena, "--%s", name),
                                  arena_print(arena, "%s=%s", name, address), &next, failure))
            return NULL;
    }
    for (size_t j = 0; j < placement->evaluators.count; j++) {
        const char *text = placement->evaluators.items[j];
        if (!add_order(arena, scenario, arena_print(arena, "--evaluator %.200s", text), text, &next,
                       failure))
            return NULL;
    }
    return next;
}

static bool place_named(const Order *order, Place *places, Failure *failure) {
    for (size_t copy = order->copies.first, left = order->copies.count; left--; copy++) {
        Place *place = &places[order->group + copy];
        if (place->option)
            return refuse(failure, "%s: copy %zu has a place from %s: give each copy one",
                          order->place.option, copy, place->option);
        *place = order->place;
    }
    return true;
}

// `order` takes its part of the copies that are left, which it shares with those up to `end`.
static bool place_share(const Order *order, const Order *end, size_t count, Place *places,
                        Failure *failure) {
    size_t sharers = 1, left = 0;
    for (const Order *later = order + 1; later < end; later++)
        sharers += later->group == order->group && !later->copies.count;
    places += order->group;
    for (size_t copy = 0; copy < count; copy++)
        left += !places[copy].option;
    if (!left)
        return refuse(failure,
                      "%s: every copy of %s has a place already: leave it out, or raise `count`",
                      order->place.option, order->copies.name);
    for (size_t share = (left + sharers - 1) / sharers; share; places++)
        if (!places->option) {
            *places = order->place;
            share--;
        }
    return true;
}

const Place *places_find(Arena *arena, const Placement *placement, const Scenario *scenario,
                         Failure *failure) {
    Place *places = arena_new(arena, Place, scenario->evaluator_count);
    for (size_t i = 0; placement->listen && i < scenario->evaluator_count; i++)
        places[i].kind = PLACE_AWAITED;
    Order *orders = arena_new(arena, Order, placement->evaluators.count + 2);
    const Order *end = read_orders(arena, placement, scenario, orders, failure);
    bool ok = end;
    for (const Order *order = orders; ok && order < end; order++)
        ok = place_named(order, places, failure);
    for (const Order *order = orders; ok && order < end; order++)
        ok = order->copies.count ||
             place_share(order, end, scenario->evaluators[order->group].model.count, places,
                         failure);
    return ok ? places : NULL;
}

json_t *places_list_remote(const Place *places, const Scenario *scenario) {
    Arena arena = {0};
    json_t *list = json_array();
    for (size_t i = 0, row = 0; i < scenario->evaluator_count; i++) {
        const EvaluatorModel *model = &scenario->evaluators[i].model;
        if (places[i].kind == PLACE_HERE)
            continue;
        row++;
        if (model->copy + 1 < model->count && places[i + 1].kind != PLACE_HERE)
            continue;
        Copies copies = {model->name, model->copy + 1 - row, row};
        json_array_append_new(list, json_string(copies_text(&arena, copies, model->count)));
        row = 0;
    }
    arena_free(&arena);
    return list;
}

static bool has_moved_here(Arena *arena, const Place *places, const Scenario *scenario,
                           const char *text) {
    Copies copies;
    if (!text || !copies_parse(arena, text, strlen(text), &copies, &(Failure){0}))
        return false;
    size_t group = find_group(scenario, copies.name);
    if (group == scenario->evaluator_count ||
        !delay_follows_clock(&scenario->evaluators[group].delay))
        return false;
    size_t end = scenario->evaluators[group].model.count;
    end = copies.count ? min_size(end, copies.first + copies.count) : end;
    bool any = false;
    for (size_t copy = copies.first; copy < end; copy++)
        any |= places[group + copy].kind == PLACE_HERE;
    return any;
}

bool places_check_resumed(const Place *places, const Scenario *scenario, const json_t *remote,
                          Failure *failure) {
    Arena arena = {0};
    bool ok = true;
    for (size_t j = 0; ok && j < json_array_size(remote); j++) {
        const char *text = json_string_value(json_array_get(remote, j));
        ok = !has_moved_here(&arena, places, scenario, text) ||
             refuse(failure,
                    "its %s evaluator ran elsewhere, and one started here would have other delays: "
                    "give --evaluator %s=HOST:PORT or --listen HOST:PORT",
                    text, text);
    }
    arena_free(&arena);
    return ok;
}
