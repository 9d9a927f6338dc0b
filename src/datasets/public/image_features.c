/* Four classic descriptors, side by side:
 *
 *   layout    brightness and two opponent colours, in 4 × 4 cells
 *   edges     gradients by direction in the same cells (Dalal and Triggs 2005)
 *   colours   a histogram of 4 × 4 × 4 colours
 *   texture   a histogram of uniform local binary patterns (Ojala, Pietikäinen and Mäenpää 2002)
 *
 * The last two are taken of the whole and again of the middle, where the subject tends to be.
 * Histograms enter as square roots, which makes the distance between them Hellinger's. Each part is
 * weighted so that over photographs the parts vary about equally, and all together by about 1. */
#include "datasets/public/image_features.h"

#include "base/memory.h"

#include <math.h>
#include <pthread.h>

enum { SIDE = PA_IMAGE_SIDE, GRID = 4, CELL = SIDE / GRID, CELLS = GRID * GRID, MARGIN = SIDE / 4 };
enum { DIRECTIONS = 8, COLOURS = 64, PATTERNS = 59 };
_Static_assert(PA_IMAGE_FEATURES == CELLS * (3 + DIRECTIONS) + 2 * (COLOURS + PATTERNS), "");

/* Brightness is the sum of the channels, with the border repeated once all round. */
enum { WHITE = 3 * 255, NOISE = 11 };
typedef int16_t plane[SIDE + 2][SIDE + 2];

static void fill_brightness(const uint8_t *pixels, plane out) {
    for (size_t y = 0; y < SIDE + 2; y++) {
        const uint8_t *row = pixels + (PA_MIN(PA_MAX(y, 1), SIDE) - 1) * SIDE * 3;
        for (size_t x = 0; x < SIDE; x++)
            out[y][x + 1] = (int16_t)(row[3 * x] + row[3 * x + 1] + row[3 * x + 2]);
        out[y][0] = out[y][1];
        out[y][SIDE + 1] = out[y][SIDE];
    }
}

static float *add_layout(const uint8_t *pixels, float weight, float *out) {
    int sums[CELLS][3] = {0};
    for (size_t y = 0; y < SIDE; y++)
        for (size_t x = 0; x < SIDE; x++)
            for (size_t channel = 0; channel < 3; channel++)
                sums[y / CELL * GRID + x / CELL][channel] += *pixels++;
    const float unit = weight / (255 * CELL * CELL);
    for (size_t cell = 0; cell < CELLS; cell++) {
        const int *rgb = sums[cell];
        *out++ = unit * (float)(rgb[0] + rgb[1] + rgb[2]) / 3 - weight / 2;
        *out++ = unit * (float)(2 * (rgb[0] - rgb[1]));
        *out++ = unit * (float)(rgb[0] + rgb[1] - 2 * rgb[2]);
    }
    return out;
}

/* A gradient is shared between the two nearest directions. Its angle is measured along a diamond
 * rather than a circle, which is within 5 degrees and needs no arctangent. */
static float *add_edges(plane light, float weight, float *out) {
    float sums[CELLS][DIRECTIONS] = {0};
    for (size_t y = 0; y < SIDE; y++) {
        float sizes[SIDE];
        float angles[SIDE];
        for (size_t x = 0; x < SIDE; x++) {
            const int across = light[y + 1][x + 2] - light[y + 1][x];
            const int down = light[y + 2][x + 1] - light[y][x + 1];
            const int span = PA_MAX(abs(across) + abs(down), 1);
            sizes[x] = sqrtf((float)(across * across + down * down));
            angles[x] = (1 - (float)(down < 0 ? -across : across) / (float)span) * DIRECTIONS / 2;
        }
        for (size_t x = 0; x < SIDE; x++) {
            float *bins = sums[y / CELL * GRID + x / CELL];
            const unsigned below = (unsigned)angles[x];
            const float beyond = angles[x] - (float)below;
            bins[below % DIRECTIONS] += sizes[x] * (1 - beyond);
            bins[(below + 1) % DIRECTIONS] += sizes[x] * beyond;
        }
    }
    for (size_t cell = 0; cell < CELLS; cell++)
        for (size_t bin = 0; bin < DIRECTIONS; bin++)
            *out++ = weight * sqrtf(sums[cell][bin] / (2 * WHITE * CELL * CELL));
    return out;
}

/* Of the whole, then of the middle. */
static float *add_histograms(uint8_t codes[SIDE][SIDE], size_t bins, float weight, float *out) {
    for (size_t margin = 0; margin <= MARGIN; margin += MARGIN) {
        int counts[COLOURS] = {0};
        for (size_t y = margin; y < SIDE - margin; y++)
            for (size_t x = margin; x < SIDE - margin; x++)
                counts[codes[y][x]]++;
        for (size_t bin = 0; bin < bins; bin++)
            *out++ = weight * sqrtf((float)counts[bin]) / (float)(SIDE - 2 * margin);
    }
    return out;
}

static void code_colours(const uint8_t *pixels, uint8_t codes[SIDE][SIDE]) {
    for (size_t y = 0; y < SIDE; y++)
        for (size_t x = 0; x < SIDE; x++, pixels += 3)
            codes[y][x] = (uint8_t)(pixels[0] / 64 * 16 + pixels[1] / 64 * 4 + pixels[2] / 64);
}

/* A ring of eight bits that changes at most twice has a bin of its own; the rest share the last. */
static uint8_t pattern_bins[256];

static void number_patterns(void) {
    uint8_t next = 0;
    for (unsigned ring = 0; ring < 256; ring++) {
        const unsigned turned = (ring >> 1 | ring << 7) & 0xFF;
        pattern_bins[ring] = __builtin_popcount(ring ^ turned) <= 2 ? next++ : PATTERNS - 1;
    }
}

static void code_texture(plane light, uint8_t codes[SIDE][SIDE]) {
    static const size_t ring[8][2] = {{0, 0}, {0, 1}, {0, 2}, {1, 2},
                                      {2, 2}, {2, 1}, {2, 0}, {1, 0}};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, number_patterns);
    for (size_t y = 0; y < SIDE; y++) {
        uint8_t brighter[SIDE] = {0};
        for (size_t i = 0; i < 8; i++)
            for (size_t x = 0; x < SIDE; x++)
                brighter[x] |=
                    (uint8_t)((light[y + ring[i][0]][x + ring[i][1]] > light[y + 1][x + 1] + NOISE)
                              << i);
        for (size_t x = 0; x < SIDE; x++)
            codes[y][x] = pattern_bins[brighter[x]];
    }
}

void pa_image_features(const uint8_t *pixels, float features[PA_IMAGE_FEATURES]) {
    plane light;
    uint8_t codes[SIDE][SIDE];
    fill_brightness(pixels, light);
    float *out = add_layout(pixels, 0.25F, features);
    out = add_edges(light, 1, out);
    code_colours(pixels, codes);
    out = add_histograms(codes, COLOURS, 0.6F, out);
    code_texture(light, codes);
    add_histograms(codes, PATTERNS, 1.6F, out);
}
