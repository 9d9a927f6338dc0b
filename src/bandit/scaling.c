#include "bandit/scaling.h"

#include "models/rewards.h"

pullarm_status pa_scaling_create(const pa_shape *shape, bool centres_rewards,
                                 pa_scaling **scaling) {
    PA_TRY(PA_ALLOC(*scaling, 1));
    (*scaling)->centres_rewards = centres_rewards;
    (*scaling)->next_refit = 1;
    PA_TRY(pa_scaler_init(&(*scaling)->shared, shape->shared_width));
    return pa_scaler_init(&(*scaling)->per_arm, shape->per_arm_width);
}

static void drop_kept(pa_scaling *scaling) {
    free(scaling->kept);
    scaling->kept = NULL;
    scaling->kept_count = scaling->kept_capacity = 0;
    pa_rows_free(&scaling->kept_shared);
    pa_rows_free(&scaling->kept_rows);
}

void pa_scaling_destroy(pa_scaling *scaling) {
    if (!scaling)
        return;
    drop_kept(scaling);
    pa_scaler_free(&scaling->shared);
    pa_scaler_free(&scaling->per_arm);
    free(scaling);
}

void pa_scaling_transfer(pa_scaling *scaling, size_t arms, pa_store *store) {
    PA_STORE(store, scaling->seen);
    pa_scaler_transfer(&scaling->shared, store);
    if (store->format == 1)
        PA_STORE(store, scaling->seen);
    pa_scaler_transfer(&scaling->per_arm, store);
    if (store->format > 1)
        PA_STORE(store, scaling->reward_centre);
    pa_store_size(store, &scaling->next_refit, PA_WARM_UP);
    PA_STORE(store, scaling->skipped);
    pa_store_size(store, &scaling->kept_count, PA_WARM_UP);
    const size_t count = scaling->kept_count;
    if (!pa_store_try(store, PA_RESERVE(scaling->kept, scaling->kept_capacity, count)))
        return;
    PA_STORE_ARRAY(store, scaling->kept, count);
    pa_rows_transfer(&scaling->kept_shared, scaling->shared.width, store);
    pa_rows_transfer(&scaling->kept_rows, scaling->per_arm.width, store);
    pa_store_check(store, scaling->kept_shared.count == count && scaling->kept_rows.count == count);
    for (size_t i = 0; i < count; i++)
        pa_store_check(store, scaling->kept[i].arm < arms);
}

pullarm_status pa_scale_context(pa_scaling *scaling, pa_context *context) {
    PA_TRY(pa_scale_vector(&scaling->shared, &context->shared));
    return pa_scale_rows(&scaling->per_arm, &context->per_arm, context->arms);
}

pullarm_status pa_scale_observation(pa_scaling *scaling, pa_observation *observation) {
    observation->reward -= scaling->reward_centre;
    PA_TRY(pa_scale_vector(&scaling->shared, &observation->shared));
    return pa_scale_vector(&scaling->per_arm, &observation->row);
}

void pa_scaling_restore(const pa_scaling *scaling, pa_coefficients *coefficients) {
    const pa_scaler *parts[] = {&scaling->shared, &scaling->per_arm};
    size_t feature = 0;
    for (size_t p = 0; p < PA_COUNT(parts); p++)
        for (size_t j = 0; j < parts[p]->width; j++)
            pa_coefficients_unscale(coefficients, feature++, parts[p]->centres[j],
                                    parts[p]->factors[j]);
    for (size_t row = 1; row <= coefficients->rows; row++)
        coefficients->numbers[row * pa_coefficients_length(coefficients) - 1] +=
            scaling->reward_centre;
}

/* The kept observations, followed by the new ones. */
static pa_observation any_of(const pa_scaling *scaling, const pa_observation *observations,
                             size_t i) {
    return i < scaling->kept_count ? pa_scaling_recall(scaling, i)
                                   : observations[i - scaling->kept_count];
}

static double believed_mean(const pa_scaling *scaling, const pa_observation *observations,
                            size_t all) {
    pa_rewards rewards = {0};
    for (size_t i = 0; i < all; i++) {
        const pa_observation seen = any_of(scaling, observations, i);
        pa_rewards_add(&rewards, seen.reward, seen.weight);
    }
    pa_moments believed = {0};
    for (size_t i = 0; i < all; i++) {
        const pa_observation seen = any_of(scaling, observations, i);
        pa_moments_add_weighted(&believed, pa_believed(&rewards, seen.reward), seen.weight);
    }
    return believed.mean;
}

static pullarm_status refit(pa_scaling *scaling, const pa_observation *observations, size_t count) {
    const size_t all = scaling->kept_count + count;
    pa_vector *vectors; /* the shared ones, and then the rows */
    PA_TRY(PA_ALLOC(vectors, 2 * all));
    for (size_t i = 0; i < all; i++) {
        const pa_observation seen = any_of(scaling, observations, i);
        vectors[i] = seen.shared;
        vectors[all + i] = seen.row;
    }
    if (scaling->centres_rewards)
        scaling->reward_centre = believed_mean(scaling, observations, all);
    pullarm_status status = pa_scaler_fit(&scaling->shared, vectors, all);
    if (!status)
        status = pa_scaler_fit(&scaling->per_arm, vectors + all, all);
    free(vectors);
    return status;
}

pullarm_status pa_scaling_observe(pa_scaling *scaling, const pa_observation *observations,
                                  size_t count, bool *refitted) {
    for (const pa_observation *seen = observations; seen < observations + count; seen++) {
        pa_scaler_observe(&scaling->shared, seen->shared);
        pa_scaler_observe(&scaling->per_arm, seen->row);
    }
    scaling->seen += count;
    *refitted = scaling->next_refit && scaling->seen >= scaling->next_refit;
    if (!*refitted)
        return PULLARM_OK;
    PA_TRY(refit(scaling, observations, count));
    scaling->next_refit = scaling->seen < PA_WARM_UP ? PA_MIN(4 * scaling->seen, PA_WARM_UP) : 0;
    return PULLARM_OK;
}

pa_observation pa_scaling_recall(const pa_scaling *scaling, size_t index) {
    const pa_kept_observation *kept = &scaling->kept[index];
    return (pa_observation){.shared = pa_rows_at(&scaling->kept_shared, index),
                            .row = pa_rows_at(&scaling->kept_rows, index),
                            .arm = kept->arm,
                            .reward = kept->reward,
                            .weight = kept->weight,
                            .propensity = kept->propensity};
}

pullarm_status pa_scaling_keep(pa_scaling *scaling, const pa_observation *seen) {
    if (scaling->next_refit == 0)
        return PULLARM_OK;
    PA_TRY(PA_RESERVE(scaling->kept, scaling->kept_capacity, scaling->kept_count + 1));
    PA_TRY(pa_rows_reserve(&scaling->kept_rows, seen->row.count)); /* so both or neither grow */
    PA_TRY(pa_rows_add(&scaling->kept_shared, seen->shared));
    PA_TRY(pa_rows_add(&scaling->kept_rows, seen->row));
    scaling->kept[scaling->kept_count++] =
        (pa_kept_observation){seen->arm, seen->reward, seen->weight, seen->propensity, 0};
    return PULLARM_OK;
}

void pa_scaling_end_update(pa_scaling *scaling, size_t contexts) {
    if (scaling->next_refit && scaling->kept_count)
        scaling->kept[scaling->kept_count - 1].update_contexts = contexts;
    else if (scaling->kept)
        drop_kept(scaling);
}
