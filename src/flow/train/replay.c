#include "flow/train/replay.h"

#include <float.h>
#include <math.h>
#include <string.h>

pullarm_status pa_flow_replay_init(pa_flow_replay *replay, pa_oracle *oracle,
                                   pa_conditions *conditions, size_t room) {
    *replay = (pa_flow_replay){oracle, conditions, .room = room};
    PA_TRY(PA_ALLOC(replay->ranks, pa_times(conditions->count, room)));
    return PA_ALLOC(replay->ranked, conditions->count);
}

void pa_flow_replay_free(pa_flow_replay *replay) {
    PA_FREE_ALL(replay->places, replay->log_volumes, replay->errors, replay->ranks, replay->ranked);
}

pullarm_status pa_flow_replay_reserve(pa_flow_replay *replay, size_t count) {
    PA_TRY(PA_RESERVE(replay->places, replay->capacity, replay->count + count));
    PA_TRY(PA_RESERVE(replay->log_volumes, replay->volume_capacity, replay->count + count));
    return PA_RESERVE(replay->errors, replay->error_capacity, replay->oracle->states.count);
}

/* PA_NO_ROW for what is no object of any. */
static size_t condition_at(const pa_flow_replay *replay, size_t place) {
    const double *state = pa_set_at(&replay->oracle->states, place);
    return state[0] != 0 ? pa_conditions_find(replay->conditions, state) : PA_NO_ROW;
}

static void rank(pa_flow_replay *replay, size_t condition, size_t place) {
    const double *logs = replay->oracle->logs;
    uint32_t *ranks = replay->ranks + condition * replay->room;
    size_t *count = &replay->ranked[condition];
    size_t at = 0;
    for (size_t end = *count; at < end;) {
        const size_t middle = (at + end) / 2;
        if (logs[ranks[middle]] >= logs[place])
            at = middle + 1;
        else
            end = middle;
    }
    if (at == replay->room)
        return;
    *count += *count < replay->room;
    memmove(ranks + at + 1, ranks + at, (*count - 1 - at) * sizeof *ranks);
    ranks[at] = (uint32_t)place;
}

bool pa_flow_replay_note(pa_flow_replay *replay, size_t place, double error, double log_volume) {
    const bool is_new = !pa_flow_replay_has(replay, place);
    const size_t condition = is_new ? condition_at(replay, place) : 0;
    if (replay->oracle->logs[place] == -INFINITY || condition == PA_NO_ROW)
        return false;
    replay->errors[place] = (float)fmin(fmax(fabs(error), FLT_MIN), FLT_MAX);
    if (is_new) {
        replay->log_volumes[replay->count] = (float)log_volume;
        replay->places[replay->count++] = (uint32_t)place;
        rank(replay, condition, place);
    }
    return is_new;
}

void pa_flow_replay_rerank(pa_flow_replay *replay) {
    memset(replay->ranked, 0, replay->conditions->count * sizeof *replay->ranked);
    for (size_t i = 0; i < replay->count; i++)
        rank(replay, condition_at(replay, replay->places[i]), replay->places[i]);
}

size_t pa_flow_replay_by_reward(const pa_flow_replay *replay, size_t condition, size_t count,
                                pa_rng *rng) {
    count = PA_MIN(count, replay->ranked[condition]);
    return count ? pa_flow_replay_ranks(replay, condition)[pa_rng_below(rng, count)] : PA_NO_ROW;
}

size_t pa_flow_replay_by_rank(const pa_flow_replay *replay, size_t condition, pa_rng *rng) {
    const size_t count = replay->ranked[condition];
    const size_t drawn = (size_t)pow((double)count + 1, pa_rng_uniform(rng));
    return count ? pa_flow_replay_ranks(replay, condition)[PA_MIN(drawn, count) - 1] : PA_NO_ROW;
}

/* The log of roughly how much of the target's mass an object has too much or too little. A large
 * error is often the reward's own roughness, and counts as a moderate one. */
static double log_misplaced(const pa_flow_replay *replay, double exponent, size_t index) {
    const pa_conditions *conditions = replay->conditions;
    const size_t place = replay->places[index];
    const double best =
        conditions->targets[conditions->stages ? condition_at(replay, place) : 0].best;
    const bool dense = conditions->env->shape.continuous && !isnan(replay->log_volumes[index]);
    return exponent * (replay->oracle->logs[place] - best) +
           (dense ? fmax(replay->log_volumes[index], -1e3) : 0) +
           log(fmin(replay->errors[place], 0.2));
}

/* A tournament, which needs no order to be kept. Few of a density's points stand for much. */
size_t pa_flow_replay_by_error(const pa_flow_replay *replay, double exponent, pa_rng *rng) {
    const size_t candidates = replay->conditions->env->shape.continuous ? 16 : 3;
    size_t winner = PA_NO_ROW;
    double most = -INFINITY;
    for (size_t i = 0; replay->count && i < candidates; i++) {
        const size_t index = pa_rng_below(rng, replay->count);
        const double misplaced = log_misplaced(replay, exponent, index);
        winner = misplaced > most ? replay->places[index] : winner;
        most = fmax(most, misplaced);
    }
    return winner;
}

void pa_flow_replay_sum(const pa_flow_replay *replay, bool all, double *log_sums) {
    for (size_t c = 0; c < replay->conditions->count; c++)
        log_sums[c] = -INFINITY;
    for (size_t i = 0; i < (all ? replay->oracle->states.count : replay->count); i++) {
        const size_t place = all ? i : replay->places[i];
        const size_t condition = condition_at(replay, place);
        if (condition != PA_NO_ROW)
            log_sums[condition] = pa_log_add(log_sums[condition], replay->oracle->logs[place]);
    }
}

typedef struct contender {
    double merit;
    size_t place;
} contender;

static int by_merit(const void *left, const void *right) {
    const contender *a = left;
    const contender *b = right;
    if (a->merit != b->merit)
        return a->merit > b->merit ? -1 : 1;
    return a->place > b->place ? -1 : 1;
}

/* Marks all but the ranked objects, and after them those nearest to their condition's best. */
static void choose_forgotten(const pa_flow_replay *replay, contender *all, size_t *moves) {
    const pa_oracle *oracle = replay->oracle;
    for (size_t place = 0; place < oracle->states.count; place++) {
        const size_t condition = condition_at(replay, place);
        const double best =
            condition == PA_NO_ROW ? -INFINITY : replay->conditions->targets[condition].best;
        all[place] = (contender){best > -INFINITY ? oracle->logs[place] - best : -INFINITY, place};
    }
    for (size_t c = 0; c < replay->conditions->count; c++)
        for (size_t r = 0; r < replay->ranked[c]; r++)
            all[pa_flow_replay_ranks(replay, c)[r]].merit = INFINITY;
    qsort(all, oracle->states.count, sizeof *all, by_merit);
    for (size_t i = oracle->limit / 2; i < oracle->states.count; i++)
        moves[all[i].place] = PA_NO_ROW;
}

static void follow_moves(pa_flow_replay *replay, const size_t *moves, size_t before) {
    for (size_t place = 0; place < before; place++) {
        const float error = replay->errors[place];
        replay->errors[place] = 0;
        if (moves[place] != PA_NO_ROW)
            replay->errors[moves[place]] = error;
    }
    size_t kept = 0;
    for (size_t i = 0; i < replay->count; i++)
        if (moves[replay->places[i]] != PA_NO_ROW) {
            replay->log_volumes[kept] = replay->log_volumes[i];
            replay->places[kept++] = (uint32_t)moves[replay->places[i]];
        }
    replay->count = kept;
    for (size_t c = 0; c < replay->conditions->count; c++)
        for (size_t r = c * replay->room; r < c * replay->room + replay->ranked[c]; r++)
            replay->ranks[r] = (uint32_t)moves[replay->ranks[r]];
}

static pullarm_status trim(pa_flow_replay *replay, contender *all, size_t *moves, double *sums) {
    const size_t before = replay->oracle->states.count;
    pa_flow_replay_sum(replay, true, sums);
    for (size_t c = 0; c < replay->conditions->count; c++) {
        pa_flow_target *target = &replay->conditions->targets[c];
        target->log_seen = fmax(target->log_seen, sums[c]);
    }
    choose_forgotten(replay, all, moves);
    PA_TRY(pa_oracle_forget(replay->oracle, moves));
    follow_moves(replay, moves, before);
    return PULLARM_OK;
}

pullarm_status pa_flow_replay_trim(pa_flow_replay *replay) {
    const size_t count = replay->oracle->states.count;
    if (count <= replay->oracle->limit)
        return PULLARM_OK;
    PA_TRY(pa_flow_replay_reserve(replay, 0));
    contender *all = pa_allocate(count, sizeof *all);
    size_t *moves = pa_allocate(count, sizeof *moves);
    double *sums = pa_allocate(replay->conditions->count, sizeof *sums);
    const pullarm_status status =
        all && moves && sums ? trim(replay, all, moves, sums) : PULLARM_NO_MEMORY;
    PA_FREE_ALL(all, moves, sums);
    return status;
}

void pa_flow_replay_transfer(pa_flow_replay *replay, pa_store *store) {
    const size_t stored = pa_oracle_transfer(replay->oracle, store);
    size_t count = replay->count;
    pa_store_size(store, &count, stored);
    if (store->loading && store->status == PULLARM_OK)
        pa_store_try(store, pa_flow_replay_reserve(replay, count));
    for (size_t i = 0; i < count && store->status == PULLARM_OK; i++) {
        uint32_t place = store->loading ? 0 : replay->places[i];
        float error = store->loading ? 0 : replay->errors[place];
        float log_volume = store->loading ? 0 : replay->log_volumes[i];
        PA_STORE(store, place);
        PA_STORE(store, log_volume);
        PA_STORE(store, error);
        if (store->loading && pa_store_check(store, place < stored))
            pa_flow_replay_note(replay, replay->oracle->places[place], error, log_volume);
    }
}
