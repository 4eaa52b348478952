// Random123's own Philox is scalar, and compilers do not find the vector multiply in it.
// The tests hold this one to Random123's bits.
#include "model/sampler/sampler.h"

#include "base/numbers.h"
#include "model/lanes.h"

#include <Random123/philox.h>
#include <math.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define WIDTH 8
#define MULTIPLY_LOW_HALVES(a, b) (Bits) _mm512_mul_epu32((__m512i)(a), (__m512i)(b))
#elif defined(__AVX2__)
#define WIDTH 4
#define MULTIPLY_LOW_HALVES(a, b) (Bits) _mm256_mul_epu32((__m256i)(a), (__m256i)(b))
#elif defined(__x86_64__)
#define WIDTH 2
#define MULTIPLY_LOW_HALVES(a, b) (Bits) _mm_mul_epu32((__m128i)(a), (__m128i)(b))
#else
#define WIDTH 2
#define MULTIPLY_LOW_HALVES(a, b) (((a)&LOW_HALF) * (b))
#endif

typedef double Reals VECTOR_OF(WIDTH);
typedef uint64_t Bits VECTOR_OF(WIDTH);

enum { ROUNDS = 10, WORDS = 4, BLOCKS = SAMPLER_GROUP / WORDS, VECTORS = BLOCKS / WIDTH };
enum { GROUPS_IN_CACHE = 64 }; // the passes over them stay in the nearest one
#define UNROLLED _Pragma("GCC unroll 10")
#define LOW_HALF UINT64_C(0xffffffff)
#define BITS_OF_ONE UINT64_C(0x3ff0000000000000)
#define BITS_OF_ROOT_HALF UINT64_C(0x3fe6a09e667f3bcd)
#define BITS_OF_2_TO_52 UINT64_C(0x4330000000000000)
#define MANTISSA UINT64_C(0x000fffffffffffff)

typedef struct {
    Bits first[ROUNDS], second[ROUNDS];
} RoundKeys;

// Eight blocks, which differ in their counter (one lane) or in their lane. Word j goes to
// out + j * stride, each in the low half of 64 bits whose high half is junk.
KERNEL_PART void philox(const RandomStream *stream, const RoundKeys *keys, uint64_t counter,
                        uint64_t lane, double *out, size_t stride) {
    static const uint64_t RAMP[BLOCKS] = {0, 1, 2, 3, 4, 5, 6, 7};
    const Bits zero = {0};
    Bits x[VECTORS][WORDS];
    UNROLLED for (size_t v = 0; v < VECTORS; v++) {
        Bits ramp = ((const Bits *)RAMP)[v];
        x[v][0] = (stream->paths.lanes == 1 ? ramp : zero) + counter;
        x[v][1] = zero + (counter >> 32);
        Bits lanes = (stream->paths.lanes == 1 ? zero : ramp) + lane;
        x[v][2] = (stream->paths.are_copies ? zero : lanes) + stream->paths.first;
        x[v][3] = ((stream->paths.are_copies ? lanes : zero) + stream->evaluator) << 16 |
                  (uint64_t)stream->purpose;
    }
    UNROLLED for (int round = 0; round < ROUNDS; round++) {
        UNROLLED for (size_t v = 0; v < VECTORS; v++) {
            Bits first = MULTIPLY_LOW_HALVES(x[v][0], zero + PHILOX_M4x32_0);
            Bits second = MULTIPLY_LOW_HALVES(x[v][2], zero + PHILOX_M4x32_1);
            x[v][0] = (second >> 32) ^ (x[v][1] ^ keys->first[round]);
            x[v][2] = (first >> 32) ^ (x[v][3] ^ keys->second[round]);
            x[v][1] = second;
            x[v][3] = first;
        }
    }
    UNROLLED for (size_t v = 0; v < VECTORS; v++) {
        UNROLLED for (size_t j = 0; j < WORDS; j++) {
            ((Bits *)(out + j * stride))[v] = x[v][j];
        }
    }
}

// The middle of the cell that the low `count` bits pick out of (1, 2).
KERNEL_PART Reals one_to_two(Bits bits, int count) {
    Bits cell = (bits << (52 - count)) & MANTISSA;
    return (Reals)(cell | (BITS_OF_ONE | UINT64_C(1) << (51 - count)));
}

// -2 log u, for u = 2^e m with m near 1, from log m = 2 atanh((m - 1) / (m + 1)).
// libm would give other bits on other machines. The series here are good to 2e-9.
KERNEL_PART Reals radius_squared(Reals u) {
    Bits shifted = (Bits)u + (BITS_OF_ONE - BITS_OF_ROOT_HALF);
    Reals e = (Reals)(shifted >> 52 | BITS_OF_2_TO_52) - (0x1p52 + 1023);
    Reals m = (Reals)((shifted & MANTISSA) + BITS_OF_ROOT_HALF);
    Reals s = (m - 1) / (m + 1), s2 = s * s, s4 = s2 * s2;
    Reals series = (4 + 4. / 3 * s2) + s4 * ((4. / 5 + 4. / 7 * s2) + s4 * (4. / 9 + 4. / 11 * s2));
    return e * (-2 * M_LN2) - s * series;
}

// Bits 8 to 29 give an angle within 45 degrees of an axis, and bits 30 and 31 choose the axis.
KERNEL_PART void place_on_circle(Reals radius, Bits bits, Reals *first, Reals *second) {
    Reals x = (one_to_two(bits >> 8, 22) - 1.5) * M_PI_2, x2 = x * x, x4 = x2 * x2;
    Reals sine =
        x * ((1 - x2 * (1. / 6)) + x4 * ((1. / 120 - x2 * (1. / 5040)) + x4 * (1. / 362880)));
    Reals cosine = (1 - x2 * 0.5) +
                   x4 * ((1. / 24 - x2 * (1. / 720)) + x4 * (1. / 40320 - x2 * (1. / 3628800)));
    Bits along = (Bits)cosine ^ (bits >> 31 << 63);
    Bits swap = (along ^ (Bits)sine) & -(bits >> 30 & 1);
    *first = radius * (Reals)(along ^ swap);
    *second = radius * (Reals)((Bits)sine ^ swap);
}

KERNEL_PART void find_radii(Reals *restrict first, const Reals *restrict second) {
    UNROLLED for (size_t v = 0; v < VECTORS; v++) {
        Bits bits = (Bits)first[v] << 8 | ((Bits)second[v] & 0xff);
        first[v] = radius_squared(one_to_two(bits, 40) - 1);
    }
}

KERNEL_PART void find_points(Reals *restrict first, Reals *restrict second) {
    UNROLLED for (size_t v = 0; v < VECTORS; v++) {
        Reals radius = first[v];
        UNROLLED for (int j = 0; j < WIDTH; j++) {
            radius[j] = sqrt(radius[j]);
        }
        place_on_circle(radius, (Bits)second[v], &first[v], &second[v]);
    }
}

// Two short passes keep the processor fuller than one long one.
static void shape_normals(Reals *values, size_t row, size_t pairs) {
    for (Reals *pair = values; pair < values + 2 * row * pairs; pair += 2 * row)
        for (size_t i = 0; i < row; i += VECTORS)
            find_radii(pair + i, pair + row + i);
    for (Reals *pair = values; pair < values + 2 * row * pairs; pair += 2 * row)
        for (size_t i = 0; i < row; i += VECTORS)
            find_points(pair + i, pair + row + i);
}

static void sample(const RandomStream *stream, int64_t first_group, size_t groups, double *out) {
    const RandomStream copy = *stream; // stores to `out` cannot change this one
    RoundKeys keys;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        keys.first[round] = (Bits){0} + (copy.paths.seed + round * PHILOX_W32_0);
        keys.second[round] = (Bits){0} + ((copy.paths.seed >> 32) + round * PHILOX_W32_1);
    }
    size_t lanes = copy.paths.lanes, row = BLOCKS * lanes;
    for (size_t g = 0; g < groups; g++) {
        uint64_t counter = ((uint64_t)first_group + g) * BLOCKS;
        for (size_t block = 0, lane = 0, at = 0; at < row; at += BLOCKS) {
            philox(&copy, &keys, counter + block, lane, out + g * WORDS * row + at, row);
            lane = lane + BLOCKS < lanes ? lane + BLOCKS : 0;
            block += lane == 0;
        }
    }
    Reals *values = (Reals *)out;
    if (copy.shape == RANDOM_NORMAL)
        shape_normals(values, row / WIDTH, groups * WORDS / 2);
    else
        for (size_t i = 0; i < groups * WORDS * row / WIDTH; i++)
            values[i] = one_to_two((Bits)values[i], 32) - 1;
}

void SAMPLER(const RandomStream *stream, int64_t first_group, size_t groups, double *out) {
    for (size_t done = 0; done < groups; done += GROUPS_IN_CACHE)
        sample(stream, first_group + (int64_t)done, min_size(groups - done, GROUPS_IN_CACHE),
               out + done * SAMPLER_GROUP * stream->paths.lanes);
}
