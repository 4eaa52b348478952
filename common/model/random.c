#include "model/random.h"

#include "base/numbers.h"
#include "model/sampler/sampler.h"

#include <string.h>

enum { MIN_MADE_AT_ONCE = 256 };

static Sampler *widest_sampler(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return sampler_avx512f;
    if (__builtin_cpu_supports("avx2"))
        return sampler_avx2;
#endif
    return sampler_baseline;
}

// The most groups that so many numbers in a row can touch.
static size_t groups_under(size_t numbers) {
    return numbers / SAMPLER_GROUP + 2;
}

static void set_room(Arena *arena, Random *random, size_t groups) {
    random->values = arena_doubles(arena, groups * SAMPLER_GROUP * random->stream.paths.lanes);
    random->most_groups = groups;
    random->end_group = random->first_group;
}

Random random_open(Arena *arena, RandomStream stream, size_t width) {
    size_t groups = max_size(SAMPLER_GROUP % width ? groups_under(width) : 1,
                             MIN_MADE_AT_ONCE / (SAMPLER_GROUP * stream.paths.lanes));
    Random random = {.stream = stream, .width = width, .least_groups = groups};
    set_room(arena, &random, groups);
    return random;
}

void random_make_room(Arena *arena, Random *random, size_t requests) {
    if (groups_under(requests * random->width) > random->most_groups)
        set_room(arena, random, groups_under(requests * random->width));
}

static void refill(Random *random, int64_t index, size_t groups) {
    int64_t group = (index - (index & (SAMPLER_GROUP - 1))) / SAMPLER_GROUP;
    size_t group_size = SAMPLER_GROUP * random->stream.paths.lanes, kept = 0;
    if (group >= random->first_group && group < random->end_group) {
        kept = min_size((size_t)(random->end_group - group), groups);
        memmove(random->values, random->values + (size_t)(group - random->first_group) * group_size,
                kept * group_size * sizeof(double));
    }
    widest_sampler()(&random->stream, group + (int64_t)kept, groups - kept,
                     random->values + kept * group_size);
    random->first_group = group;
    random->end_group = group + (int64_t)groups;
}

static bool holds(const Random *random, int64_t index, size_t numbers) {
    return index >= random->first_group * SAMPLER_GROUP &&
           index + (int64_t)numbers <= random->end_group * SAMPLER_GROUP;
}

void random_prepare(Random *random, int64_t k, size_t count) {
    int64_t index = k * (int64_t)random->width;
    size_t groups = max_size(groups_under(count * random->width), random->least_groups);
    if (!holds(random, index, count * random->width))
        refill(random, index, min_size(groups, random->most_groups));
}

const double *random_draw(Random *random, int64_t k) {
    int64_t index = k * (int64_t)random->width;
    if (!holds(random, index, random->width)) {
        // After a jump, another is likely, and numbers made ahead would go to waste.
        bool has_jumped = index >= (random->end_group + 1) * SAMPLER_GROUP;
        size_t needed =
            ((size_t)(index & (SAMPLER_GROUP - 1)) + random->width - 1) / SAMPLER_GROUP + 1;
        refill(random, index, has_jumped ? needed : random->least_groups);
    }
    return random->values +
           (size_t)(index - random->first_group * SAMPLER_GROUP) * random->stream.paths.lanes;
}
