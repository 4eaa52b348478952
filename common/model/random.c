#include "model/random.h"

#include "base/numbers.h"
#include "model/sampler/sampler.h"

#include <string.h>

enum { LEAST_MADE_AT_ONCE = 256 };

static Sampler *widest_sampler(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return sampler_avx512f;
    if (__builtin_cpu_supports("avx2"))
        return sampler_avx2;
#endif
    return sampler_baseline;
}

Random random_open(Arena *arena, RandomStream stream, size_t width) {
    size_t group_size = SAMPLER_GROUP * stream.paths.lanes;
    size_t straddled = SAMPLER_GROUP % width ? width / SAMPLER_GROUP + 2 : 1;
    size_t capacity = max_size(straddled, LEAST_MADE_AT_ONCE / group_size);
    return (Random){.stream = stream,
                    .width = width,
                    .values = arena_doubles(arena, capacity * group_size),
                    .capacity = (int64_t)capacity};
}

static void refill(Random *random, int64_t group) {
    size_t group_size = SAMPLER_GROUP * random->stream.paths.lanes, kept = 0;
    if (group >= random->first_group && group < random->end_group) {
        kept = (size_t)(random->end_group - group);
        memmove(random->values, random->values + (size_t)(group - random->first_group) * group_size,
                kept * group_size * sizeof(double));
    }
    widest_sampler()(&random->stream, group + (int64_t)kept, (size_t)random->capacity - kept,
                     random->values + kept * group_size);
    random->first_group = group;
    random->end_group = group + random->capacity;
}

const double *random_draw(Random *random, int64_t k) {
    int64_t index = k * (int64_t)random->width;
    if (index < random->first_group * SAMPLER_GROUP ||
        index + (int64_t)random->width > random->end_group * SAMPLER_GROUP)
        refill(random, (index - (index & (SAMPLER_GROUP - 1))) / SAMPLER_GROUP);
    return random->values +
           (size_t)(index - random->first_group * SAMPLER_GROUP) * random->stream.paths.lanes;
}
