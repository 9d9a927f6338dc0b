#include "bandit/trail.h"

#include "base/memory.h"
#include "base/random.h"

#include <string.h>

enum { FEWEST_STRETCHES = 24, TREAD_FIELDS = 4 };

bool pa_tread_advance(pa_tread *tread, uint64_t number, size_t arm, double reward) {
    const float rounded = (float)reward + 0.0F; /* the same for -0, and as a log would write it */
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    const uint64_t step = (uint64_t)(arm + 1) << 32 | bits;
    if (step == tread->step)
        return false;
    const uint64_t length = number - tread->began;
    tread->digest = (tread->digest << 2) + pa_mix(step + length * 0x9E3779B97F4A7C15U);
    tread->step = step;
    tread->began = number;
    return ++tread->stretches >= FEWEST_STRETCHES;
}

static bool could_be_kept(const pa_trail *trail, uint64_t digest) {
    return trail->count < PA_FOOTPRINTS || digest <= trail->prints[PA_FOOTPRINTS - 1].digest;
}

void pa_trail_extend(pa_trail *trail, uint64_t number, size_t arm, double reward) {
    if (!pa_tread_advance(&trail->tread, number, arm, reward) ||
        !could_be_kept(trail, trail->tread.digest))
        return;
    trail->count += trail->count < PA_FOOTPRINTS;
    size_t at = trail->count - 1;
    for (; at > 0 && trail->prints[at - 1].digest > trail->tread.digest; at--)
        trail->prints[at] = trail->prints[at - 1];
    trail->prints[at] = (struct pa_footprint){trail->tread.digest, number};
}

bool pa_trail_find(const pa_trail *trail, uint64_t digest, uint64_t *began) {
    *began = trail->tread.began;
    if (trail->count && digest == trail->tread.digest)
        return true;
    for (size_t i = 0; could_be_kept(trail, digest) && i < trail->count; i++)
        if (trail->prints[i].digest == digest) {
            *began = trail->prints[i].began;
            return true;
        }
    return false;
}

static void put(pullarm_value *list, uint64_t bits) { pa_put_integer(list, NULL, (int64_t)bits); }

static uint64_t get(const pullarm_value *list, size_t index) {
    return (uint64_t)pullarm_value_integer(pullarm_value_at(list, index));
}

void pa_trail_describe(const pa_trail *trail, pullarm_value *list) {
    put(list, trail->tread.digest);
    put(list, trail->tread.step);
    put(list, trail->tread.began);
    put(list, trail->tread.stretches);
    for (size_t i = 0; i < trail->count; i++) {
        put(list, trail->prints[i].digest);
        put(list, trail->prints[i].began);
    }
}

void pa_trail_restore(pa_trail *trail, const pullarm_value *list) {
    *trail = (pa_trail){.tread = {get(list, 0), get(list, 1), get(list, 2), get(list, 3)}};
    for (size_t at = TREAD_FIELDS;
         at + 1 < pullarm_value_count(list) && trail->count < PA_FOOTPRINTS; at += 2)
        trail->prints[trail->count++] = (struct pa_footprint){get(list, at), get(list, at + 1)};
}
