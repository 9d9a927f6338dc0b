#include "bandit/scaling.h"

#include "base/memory.h"

pullarm_status pa_scaling_create(const pa_shape *shape, pa_scaling **scaling) {
    PA_TRY(PA_ALLOC(*scaling, 1));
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
    pa_scaler_transfer(&scaling->shared, store);
    pa_scaler_transfer(&scaling->per_arm, store);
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
    PA_TRY(pa_scale_vector(&scaling->shared, &observation->shared));
    return pa_scale_vector(&scaling->per_arm, &observation->row);
}

bool pa_scaling_observe(pa_scaling *scaling, const pa_observation *observations, size_t count) {
    for (size_t i = 0; i < count; i++) {
        pa_scaler_observe(&scaling->shared, observations[i].shared);
        pa_scaler_observe(&scaling->per_arm, observations[i].row);
    }
    const size_t seen = scaling->shared.seen;
    if (scaling->next_refit == 0 || seen < scaling->next_refit)
        return false;
    scaling->next_refit = seen < PA_WARM_UP ? PA_MIN(4 * seen, PA_WARM_UP) : 0;
    pa_scaler_refit(&scaling->shared);
    pa_scaler_refit(&scaling->per_arm);
    return true;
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

pullarm_status pa_scaling_keep(pa_scaling *scaling, const pa_observation *observations,
                               size_t count, size_t contexts) {
    if (scaling->next_refit == 0) {
        if (scaling->kept)
            drop_kept(scaling);
        return PULLARM_OK;
    }
    PA_TRY(PA_RESERVE(scaling->kept, scaling->kept_capacity, scaling->kept_count + count));
    for (size_t i = 0; i < count; i++) {
        const pa_observation *seen = &observations[i];
        PA_TRY(pa_rows_reserve(&scaling->kept_rows, seen->row.count)); /* so both or neither grow */
        PA_TRY(pa_rows_add(&scaling->kept_shared, seen->shared));
        PA_TRY(pa_rows_add(&scaling->kept_rows, seen->row));
        scaling->kept[scaling->kept_count++] = (pa_kept_observation){
            seen->arm, seen->reward, seen->weight, seen->propensity, i + 1 == count ? contexts : 0};
    }
    return PULLARM_OK;
}
