#include "check.h"

#include "model/sampler/sampler.h"

#include <Random123/philox.h>

enum { DRAWS = 1 << 22 };

static RandomStream stream_of(RandomShape shape, uint32_t first_path, size_t lanes) {
    return (RandomStream){
        {UINT64_C(0x1234567890abc), first_path, .lanes = lanes}, 1, RANDOM_LATENCY, shape};
}

// The four words from which number `index` of a path comes, by Random123 itself.
static philox4x32_ctr_t block_for(const RandomStream *stream, uint32_t path, int64_t index) {
    uint64_t block = (uint64_t)(index >> 5) * 8 + (uint64_t)(index & 7);
    philox4x32_ctr_t counter = {{(uint32_t)block, (uint32_t)(block >> 32), path,
                                 stream->evaluator * 65536 + stream->purpose}};
    philox4x32_key_t key = {{(uint32_t)stream->paths.seed, (uint32_t)(stream->paths.seed >> 32)}};
    return philox4x32(counter, key);
}

TEST(philox_gives_its_published_answer) {
    philox4x32_ctr_t words =
        philox4x32_R(10, (philox4x32_ctr_t){{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}},
                     (philox4x32_key_t){{0xa4093822, 0x299f31d0}});
    assert_memory_equal(words.v, ((uint32_t[]){0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}),
                        16);
    Arena arena = {0};
    Random zero = random_open(&arena, (RandomStream){{.lanes = 1}, 0, 0, RANDOM_UNIFORM}, 32);
    const uint32_t published[] = {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};
    for (size_t j = 0; j < 4; j++)
        assert_near(random_draw(&zero, 0)[8 * j], (published[j] + 0.5) * 0x1p-32, 0);
    arena_free(&arena);
}

static double by_libm(const RandomStream *stream, uint32_t path, int64_t index) {
    philox4x32_ctr_t block = block_for(stream, path, index);
    int64_t word = index >> 3 & 3;
    if (stream->shape == RANDOM_UNIFORM)
        return (block.v[word] + 0.5) * 0x1p-32;
    uint32_t first = block.v[word & 2], second = block.v[word | 1];
    double radius = sqrt(-2 * log((first * 256.0 + (second & 255) + 0.5) * 0x1p-40));
    double angle = (((second >> 8 & 0x3fffff) + 0.5) * 0x1p-22 - 0.5) * M_PI_2;
    bool is_cosine = (word & 1) == (second >> 30 & 1);
    return radius * (!is_cosine ? sin(angle) : second >> 31 ? -cos(angle) : cos(angle));
}

TEST(any_width_lane_count_order_and_preparation_give_the_defined_numbers) {
    uint64_t seed = 1;
    for (int trial = 0; trial < 200; trial++) {
        Arena arena = {0};
        size_t lanes = (size_t)draw_integer(&seed, 0, 4) * 8,
               width = (size_t)draw_integer(&seed, 1, 70);
        RandomStream stream = stream_of(trial % 2 ? RANDOM_NORMAL : RANDOM_UNIFORM,
                                        (uint32_t)draw_integer(&seed, 0, 1000), lanes ? lanes : 1);
        Random random = random_open(&arena, stream, width);
        random_make_room(&arena, &random, (size_t)draw_integer(&seed, 1, 40));
        int64_t k = trial % 3 ? -20 : INT64_C(1) << 36;
        for (int draw = 0; draw < 30; draw++, k += draw_integer(&seed, -1, 3)) {
            if (draw_integer(&seed, 0, 3) == 0)
                random_prepare(&random, k + draw_integer(&seed, -1, 1),
                               (size_t)draw_integer(&seed, 1, 50));
            const double *values = random_draw(&random, k);
            for (size_t j = 0; j < width; j++)
                for (uint32_t lane = 0; lane < stream.paths.lanes; lane++)
                    assert_near(*values++,
                                by_libm(&stream, stream.paths.first + lane,
                                        k * (int64_t)width + (int64_t)j),
                                trial % 2 ? 2e-8 : 0);
        }
        arena_free(&arena);
    }
}

TEST(every_vector_width_gives_the_same_bits) {
#ifdef __x86_64__
    enum { GROUPS = 50, LANES = 16, COUNT = GROUPS * SAMPLER_GROUP * LANES };
    static double expected[COUNT], found[COUNT];
    Sampler *wider[] = {__builtin_cpu_supports("avx2") ? sampler_avx2 : NULL,
                        __builtin_cpu_supports("avx512f") ? sampler_avx512f : NULL};
    if (!wider[0])
        skip();
    for (int variant = 0; variant < 8; variant++) {
        RandomStream stream =
            stream_of(variant & 1 ? RANDOM_NORMAL : RANDOM_UNIFORM, 5, variant & 2 ? LANES : 1);
        if (!wider[variant / 4])
            continue;
        sampler_baseline(&stream, -7, GROUPS, expected);
        wider[variant / 4](&stream, -7, GROUPS, found);
        assert_memory_equal(found, expected,
                            stream.paths.lanes * GROUPS * SAMPLER_GROUP * sizeof(double));
    }
#else
    skip();
#endif
}

static const double *normals(Arena *arena, RandomStream stream) {
    Random random = random_open(arena, stream, DRAWS);
    return random_draw(&random, 0);
}

TEST(normals_have_the_right_moments_and_tails) {
    static const double MOMENTS[] = {1, 0, 1, 0, 3, 0, 15, 0, 105, 0, 945, 0, 10395};
    Arena arena = {0};
    const double *z = normals(&arena, stream_of(RANDOM_NORMAL, 0, 1));
    double sums[7] = {0};
    for (size_t i = 0; i < DRAWS; i++) {
        double power = 1;
        for (int order = 1; order <= 6; order++)
            sums[order] += power *= z[i];
    }
    for (size_t order = 1; order <= 6; order++)
        assert_near(sums[order] / DRAWS, MOMENTS[order],
                    4 * sqrt((MOMENTS[2 * order] - MOMENTS[order] * MOMENTS[order]) / DRAWS));
    for (int half_deviations = -9; half_deviations <= 9; half_deviations++) {
        double edge = half_deviations / 2.0, chance = erfc(edge * M_SQRT1_2) / 2, above = 0;
        for (size_t i = 0; i < DRAWS; i++)
            above += z[i] > edge;
        assert_near(above, DRAWS * chance, 4 * sqrt(DRAWS * chance * (1 - chance)));
    }
    arena_free(&arena);
}

// Both the numbers and their squares: Box and Muller's pairs share a radius.
static void assert_independent(const double *a, const double *b, size_t count) {
    double product = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        product += a[i] * b[i];
        squares += (a[i] * a[i] - 1) * (b[i] * b[i] - 1) / 2;
    }
    assert_near(product / sqrt((double)count), 0, 4);
    assert_near(squares / sqrt((double)count), 0, 4);
}

TEST(streams_and_neighbours_are_independent) {
    Arena arena = {0};
    RandomStream base = stream_of(RANDOM_NORMAL, 0, 1), others[] = {base, base, base, base};
    others[0].paths.seed++;
    others[1].paths.first++;
    others[2].evaluator--;
    others[3].purpose = RANDOM_NOISE;
    const double *z = normals(&arena, base);
    for (size_t i = 0; i < 4; i++)
        assert_independent(z, normals(&arena, others[i]), DRAWS);
    for (size_t lag = 1; lag <= 32; lag *= 2)
        assert_independent(z, z + lag, DRAWS - lag);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(philox_gives_its_published_answer),
        cmocka_unit_test(any_width_lane_count_order_and_preparation_give_the_defined_numbers),
        cmocka_unit_test(every_vector_width_gives_the_same_bits),
        cmocka_unit_test(normals_have_the_right_moments_and_tails),
        cmocka_unit_test(streams_and_neighbours_are_independent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
