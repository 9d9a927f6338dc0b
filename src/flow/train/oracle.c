#include "flow/train/oracle.h"

#include <math.h>
#include <string.h>

enum { MOST_CACHE_BYTES = 1 << 28, KEPT_WITHOUT_CACHE = 100000, MOST_RECHECKS = 64 };

/* A log-reward that moves by less than this moves the target by a few percent at most. */
static const double harmless_noise = 0.05;

pullarm_status pa_oracle_init(pa_oracle *oracle, pullarm_flow_env *env, const pullarm_value *spec,
                              const pullarm_value *train, size_t least) {
    const size_t width = env->shape.state_dim;
    const size_t size = pa_get_size(train, "cache_size");
    *oracle = (pa_oracle){
        .log_zero = pa_has(train, "reward_min") ? log(pa_get_real(train, "reward_min")) : -INFINITY,
        .states.width = width,
        .limit = PA_MAX(least, PA_MIN(size ? size : KEPT_WITHOUT_CACHE,
                                      MOST_CACHE_BYTES / width / sizeof(double))),
        .most_queries = UINT64_MAX,
        .most_rechecks = UINT64_MAX,
    };
    PA_TRY(pa_reward_init(&oracle->reward, env, spec));
    const bool costly = pa_reward_is_costly(&oracle->reward);
    oracle->reuses = size > 0 || !costly;
    oracle->counts = costly || pa_has(train, "max_queries");
    if (pa_has(train, "max_queries")) {
        const uint64_t budget = pa_get_size(train, "max_queries");
        oracle->most_rechecks = costly && size > 0 ? PA_MIN(budget / 25, MOST_RECHECKS) : 0;
        oracle->most_queries = budget - oracle->most_rechecks;
    }
    return PULLARM_OK;
}

void pa_oracle_free(pa_oracle *oracle) {
    pa_reward_free(&oracle->reward);
    pa_set_free(&oracle->states);
    PA_FREE_ALL(oracle->logs, oracle->repeats, oracle->questions, oracle->answers, oracle->asked,
                oracle->places);
}

static pullarm_status make_room(pa_oracle *oracle, size_t count) {
    PA_TRY(PA_RESERVE(oracle->questions, oracle->question_capacity, count * oracle->states.width));
    PA_TRY(PA_RESERVE(oracle->answers, oracle->answer_capacity, count));
    PA_TRY(PA_RESERVE(oracle->asked, oracle->asked_capacity, count));
    return PA_RESERVE(oracle->places, oracle->place_capacity, count);
}

static pullarm_status consult(pa_oracle *oracle, size_t count, const double *states, double *logs) {
    const pullarm_status status =
        count ? pa_reward_logs(&oracle->reward, count, states, logs) : PULLARM_OK;
    for (size_t i = 0; i < count; i++)
        if (logs[i] == -INFINITY && states[i * oracle->states.width] != 0)
            logs[i] = oracle->log_zero;
    return status;
}

static bool differ(double before, double now, double tolerance) {
    return before != now && !(fabs(now - before) <= tolerance);
}

pullarm_status pa_oracle_enter(pa_oracle *oracle, const double *state, double log_reward,
                               size_t *place) {
    const size_t count = oracle->states.count;
    PA_TRY(PA_RESERVE(oracle->logs, oracle->capacity, count + 1));
    PA_TRY(PA_RESERVE(oracle->repeats, oracle->repeat_capacity, count + 1));
    PA_TRY(pa_set_add(&oracle->states, state, place));
    if (*place == count) {
        oracle->logs[count] = log_reward;
        oracle->repeats[count] = 0;
    }
    return PULLARM_OK;
}

/* Lists the states to ask about. New ones enter the cache at once, so that a repeat finds them. */
static pullarm_status pose(pa_oracle *oracle, size_t count, const double *states,
                           uint64_t allowance, bool keep, size_t *posed) {
    const size_t width = oracle->states.width;
    for (size_t i = 0; i < count; i++) {
        double *state = oracle->questions + *posed * width;
        memcpy(state, states + i * width, width * sizeof *state);
        pa_flow_canonicalize(oracle->reward.env, state);
        size_t *place = &oracle->places[i];
        *place = pa_set_find(&oracle->states, state);
        if (*place != PA_NO_ROW && oracle->reuses)
            continue;
        if (oracle->queries + *posed >= PA_MIN(allowance, oracle->most_queries))
            continue;
        if (keep || (oracle->reuses && oracle->states.count < oracle->limit))
            PA_TRY(pa_oracle_enter(oracle, state, NAN, place));
        oracle->asked[(*posed)++] = (struct pa_question){i, *place};
    }
    return PULLARM_OK;
}

/* Where a state is asked about again, its reward is the mean of the answers. */
static void take_answer(pa_oracle *oracle, size_t place, double answer) {
    double *known = &oracle->logs[place];
    if (isnan(*known)) {
        *known = answer;
        return;
    }
    const double before = ++oracle->repeats[place];
    oracle->noisy |= differ(*known, answer, harmless_noise);
    if (answer != *known)
        *known = pa_log_add(*known + log(before), answer) - log(before + 1);
}

/* After a failure, keeps the answers that were paid for and are sound. */
static pullarm_status salvage(pa_oracle *oracle, size_t known, size_t posed,
                              pullarm_status status) {
    pa_set_truncate(&oracle->states, known);
    for (size_t q = 0, place; q < posed && oracle->reuses; q++)
        if (oracle->asked[q].place != PA_NO_ROW && !isnan(oracle->answers[q]))
            PA_TRY(pa_oracle_enter(oracle, oracle->questions + q * oracle->states.width,
                                   oracle->answers[q], &place));
    return status;
}

pullarm_status pa_oracle_ask(pa_oracle *oracle, size_t count, const double *states,
                             uint64_t allowance, bool keep, double *logs) {
    if (!keep && !oracle->counts)
        return consult(oracle, count, states, logs);
    PA_TRY(make_room(oracle, count));
    const size_t known = oracle->states.count;
    size_t posed = 0;
    pullarm_status status = pose(oracle, count, states, allowance, keep, &posed);
    if (status)
        return salvage(oracle, known, 0, status);
    oracle->queries += posed;
    status = consult(oracle, posed, oracle->questions, oracle->answers);
    if (status)
        return salvage(oracle, known, posed, status);
    for (size_t q = 0; q < posed; q++)
        if (oracle->asked[q].place != PA_NO_ROW)
            take_answer(oracle, oracle->asked[q].place, oracle->answers[q]);
    for (size_t i = 0; i < count; i++)
        logs[i] = oracle->places[i] == PA_NO_ROW ? NAN : oracle->logs[oracle->places[i]];
    for (size_t q = 0; q < posed; q++)
        if (oracle->asked[q].place == PA_NO_ROW)
            logs[oracle->asked[q].index] = oracle->answers[q];
    return PULLARM_OK;
}

/* Rewards beyond what a double holds are told by their logarithms. */
static pullarm_status refuse_change(double before, double now, bool stored) {
    const bool plain = fmax(before, now) > -600 && fmax(before, now) < 600;
    return PA_INVALID(
        "the %sreward was %.6g and is now %.6g; %sif it is meant to be noisy, set "
        "cache_size to 0",
        plain ? "" : "log-", plain ? exp(before) : before, plain ? exp(now) : now,
        stored ? "for a new reward, train in another folder from this one as init, and " : "");
}

pullarm_status pa_oracle_recheck(pa_oracle *oracle, size_t count, const size_t *places,
                                 bool stored) {
    const size_t width = oracle->states.width;
    PA_TRY(make_room(oracle, count));
    for (size_t i = 0; i < count; i++)
        memcpy(oracle->questions + i * width, pa_set_at(&oracle->states, places[i]),
               width * sizeof(double));
    oracle->rechecks += count;
    PA_TRY(consult(oracle, count, oracle->questions, oracle->answers));
    for (size_t i = 0; i < count; i++) {
        /* A reward in float32 may round differently in another batch. */
        const double before = oracle->logs[places[i]];
        const double rounding = stored ? 1e-3 * fmax(1, fabs(before)) : INFINITY;
        if (differ(before, oracle->answers[i], fmin(rounding, harmless_noise)))
            return pa_flow_blame(oracle->reward.env, oracle->questions + i * width,
                                 refuse_change(before, oracle->answers[i], stored));
    }
    return PULLARM_OK;
}

pullarm_status pa_oracle_forget(pa_oracle *oracle, size_t *moves) {
    pa_set kept = {.width = oracle->states.width};
    for (size_t i = 0; i < oracle->states.count; i++)
        if (moves[i] != PA_NO_ROW && pa_set_add(&kept, pa_set_at(&oracle->states, i), &moves[i])) {
            pa_set_free(&kept);
            return PULLARM_NO_MEMORY;
        }
    for (size_t i = 0; i < oracle->states.count; i++)
        if (moves[i] != PA_NO_ROW) {
            oracle->logs[moves[i]] = oracle->logs[i];
            oracle->repeats[moves[i]] = oracle->repeats[i];
        }
    pa_set_free(&oracle->states);
    oracle->states = kept;
    return PULLARM_OK;
}
