/* Pairs of normal draws by the transform of Box and Muller (1958), good to about 1e-5 and out to
 * 6.5 deviations. Nothing here branches or looks anything up, so the compiler turns the loop over
 * lanes into vector code. */
#include "kernels/draws.h"

#include "kernels/isa/simd.h"

PA_INLINE uint32_t rotate(uint32_t x, int by) { return x << by | x >> (32 - by); }

PA_INLINE uint32_t next_bits(pa_lane_rngs *rngs, size_t lane) {
    const uint32_t a = rngs->state[0][lane];
    const uint32_t b = rngs->state[1][lane];
    const uint32_t d = rngs->state[3][lane];
    const uint32_t mixed = rngs->state[2][lane] ^ a;
    rngs->state[0][lane] = a ^ d ^ b;
    rngs->state[1][lane] = b ^ mixed;
    rngs->state[2][lane] = mixed ^ b << 9;
    rngs->state[3][lane] = rotate(d ^ b, 11);
    return rotate(a + d, 7) + a;
}

PA_INLINE uint32_t bits_of(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

PA_INLINE float float_of(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* √(-2 ln u) for u in (0, 1]. With u = 2^e m and m in [√½, √2), ln m = 2 artanh((m - 1) / (m + 1)).
 */
PA_INLINE float radius_from(uint32_t bits) {
    const uint32_t root_half = 0x3F3504F3;
    const uint32_t shifted = bits_of((float)(int32_t)(bits >> 1 | 1)) - root_half;
    const float halvings = (float)(31 - (int32_t)(shifted >> 23));
    const float m = float_of((shifted & 0x7FFFFF) + root_half);
    const float s = (m - 1) / (m + 1);
    const float square = s * s;
    return sqrtf(1.38629436F * halvings - s * (4 + square * (4.0F / 3 + square * (4.0F / 5))));
}

static void best_draws(pa_lane_rngs *rngs, const pa_lane_beliefs *beliefs, size_t pairs,
                       uint32_t best[PA_DRAW_LANES]) {
    pa_lane_rngs own = *rngs;
    uint32_t leaders[PA_DRAW_LANES] = {0};
    float tops[PA_DRAW_LANES];
    for (size_t lane = 0; lane < PA_DRAW_LANES; lane++)
        tops[lane] = -INFINITY;
    for (uint32_t arm = 0; arm < 2 * pairs; arm += 2, beliefs += 2)
        for (size_t lane = 0; lane < PA_DRAW_LANES; lane++) {
            const float radius = radius_from(next_bits(&own, lane));
            /* Taylor's series at half of an angle in [-π/2, π/2]; one bit mirrors the half circle.
             */
            const uint32_t bits = next_bits(&own, lane);
            const float half = (float)(int32_t)bits * (0.785398163F * 0x1p-31F);
            const float h2 = half * half;
            const float sine =
                half * (1 - h2 * (1.0F / 6 - h2 * (1.0F / 120 - h2 * (1.0F / 5040))));
            const float cosine = 1 - h2 * (0.5F - h2 * (1.0F / 24 - h2 * (1.0F / 720)));
            const float x = float_of(bits_of(radius * (1 - 2 * sine * sine)) ^ bits << 31);
            const float y = radius * (2 * sine * cosine);

            const float first = beliefs[0].means[lane] + beliefs[0].deviations[lane] * x;
            const float second = beliefs[1].means[lane] + beliefs[1].deviations[lane] * y;
            const float higher = second > first ? second : first;
            const uint32_t ahead = -(uint32_t)(higher > tops[lane]);
            leaders[lane] ^= (leaders[lane] ^ (arm + (second > first))) & ahead;
            tops[lane] = higher > tops[lane] ? higher : tops[lane];
        }
    *rngs = own;
    memcpy(best, leaders, sizeof leaders);
}

PA_KERNEL_TABLE(draws) = {best_draws};
