/* The saved form of a policy: its description as JSON, then its items' features, what it knows of
 * slots, its scaling and its model. */
#include "bandit/policy_file.h"

#include "bandit/policy.h"
#include "base/file.h"
#include "base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { FORMAT = 2 };

static void transfer_items(pullarm_policy *policy, pa_store *store) {
    pa_catalogue *catalogue = policy->catalogue;
    const size_t width = catalogue->encoding->width;
    pa_rows_transfer(&catalogue->rows, width, store);
    pa_store_check(store, catalogue->rows.count == policy->shape.arms);
    for (size_t i = 0; store->loading && !store->status && i < pa_rows_end(&catalogue->rows); i++)
        pa_store_check(store, isfinite(catalogue->rows.values[i]));
}

static void transfer_model(pullarm_policy *policy, const pullarm_value *description,
                           pa_store *store) {
    if (policy->catalogue && !store->status)
        transfer_items(policy, store);
    if (pa_find_bool(description, "paged") && !store->status)
        pa_positions_transfer(&policy->positions, store);
    if (store->status || !policy->state)
        return;
    if (policy->scaling && store->format == 1 && pa_is_featureless(&policy->shape))
        policy->scaling->next_refit = 0; /* it had none, and its rewards stay as they were */
    else if (policy->scaling)
        pa_scaling_transfer(policy->scaling,
                            policy->shape.per_arm_width ? PA_MAX_ARMS : policy->shape.arms, store);
    if (policy->type->transfer && !store->status)
        policy->type->transfer(policy->state, store);
}

pullarm_status pullarm_policy_serialize(const pullarm_policy *policy, char **bytes,
                                        size_t *length) {
    PA_REQUIRE(bytes);
    PA_REQUIRE(length);
    pullarm_value *description;
    PA_TRY(pullarm_policy_describe(policy, &description));
    pa_put_integer(description, "served", (int64_t)policy->served);
    pa_trail_describe(&policy->trail, pa_put_new(description, "trail", PULLARM_LIST));
    if (policy->sketch)
        pa_sketch_describe(policy->sketch, pa_put_new(description, "sketch", PULLARM_LIST));
    pa_put_bool(description, "paged", policy->positions.slots > 0);
    pa_store store;
    pa_store_begin_save(&store, "policy", FORMAT);
    pa_store_try(&store, pa_value_status(description));
    pa_store_value(&store, &description);
    transfer_model((pullarm_policy *)policy, description, &store); /* saving only reads */
    pullarm_value_destroy(description);
    return pa_store_end_save(&store, bytes, length);
}

static pullarm_status restore_encoding(const pullarm_value *description, pullarm_policy *policy) {
    pa_encoding *encoding;
    pa_catalogue *catalogue = NULL; /* its rows come later */
    PA_TRY(pa_encoding_restore(pa_member(description, "encoding"), &encoding));
    pullarm_status status = PULLARM_OK;
    if (pa_has(description, "items"))
        status = pa_catalogue_restore(pa_member(description, "items"), &catalogue);
    if (!status)
        status = pa_policy_set_encoding(policy, encoding, catalogue);
    pa_encoding_destroy(encoding);
    pa_catalogue_destroy(catalogue);
    return status;
}

static pullarm_status rebuild(const pullarm_value *description, pullarm_policy **policy) {
    const char *name = pa_find_string(description, "name");
    PA_TRY(pullarm_policy_create(name ? name : "", pa_member(description, "options"), policy));
    const pa_shape shape = {
        pa_find_size(description, "shared_width"), pa_find_size(description, "per_arm_width"),
        pa_find_bool(description, "product"), pa_find_size(description, "arms")};
    (*policy)->shape.arms = PA_MIN(shape.arms, PA_MAX_ARMS);
    (*policy)->choices = pa_find_integer(description, "choices");
    (*policy)->observations = pa_find_integer(description, "observations");
    (*policy)->served = pa_find_integer(description, "served");
    pa_trail_restore(&(*policy)->trail, pa_member(description, "trail"));
    if (pa_has(description, "sketch")) {
        PA_TRY(pa_policy_keep_sketch(*policy));
        pa_sketch_restore((*policy)->sketch, pa_member(description, "sketch"));
    }
    if (pa_has(description, "reseeded"))
        PA_TRY(pullarm_policy_reseed(*policy, pa_find_integer(description, "reseeded")));
    pa_draws_move(&(*policy)->draws, 1 + pa_fresh_seed());
    if (pa_has(description, "feature_names"))
        PA_TRY(pa_value_copy(pa_member(description, "feature_names"), &(*policy)->feature_names));
    if (pa_has(description, "notes"))
        PA_TRY(pa_value_copy(pa_member(description, "notes"), &(*policy)->notes));
    if (pa_find_bool(description, "bound"))
        PA_TRY(pa_policy_bind(*policy, &shape));
    const pullarm_value *retired = pa_member(description, "retired");
    for (size_t i = 0; i < pullarm_value_count(retired); i++)
        PA_TRY(pullarm_policy_retire_arm(*policy, pullarm_value_integer(retired->items[i])));
    return pa_has(description, "encoding") ? restore_encoding(description, *policy) : PULLARM_OK;
}

pullarm_status pullarm_policy_deserialize(const char *bytes, size_t length,
                                          pullarm_policy **policy) {
    PA_REQUIRE(bytes);
    PA_REQUIRE(policy);
    *policy = NULL;
    pa_store store;
    PA_TRY(pa_store_begin_load(&store, "policy", FORMAT, bytes, length));
    pullarm_value *description = NULL;
    const char *text = store.at + sizeof(uint64_t); /* after its length */
    pa_store_value(&store, &description);
    if (!store.status && pa_store_check(&store, pa_is_utf8((pa_cell){text, store.at - text})) &&
        pa_store_try(&store, rebuild(description, policy)))
        transfer_model(*policy, description, &store);
    pullarm_value_destroy(description);
    if (pa_store_end_load(&store)) {
        pullarm_policy_destroy(*policy);
        *policy = NULL;
    }
    return store.status;
}

pullarm_status pullarm_policy_save(const pullarm_policy *policy, const char *path) {
    PA_REQUIRE(path);
    char *bytes;
    size_t length;
    PA_TRY(pullarm_policy_serialize(policy, &bytes, &length));
    const pullarm_status status =
        pa_file_write_for(path, bytes, length, PA_PRIVATE); /* it holds rows */
    free(bytes);
    return status;
}

pullarm_status pullarm_policy_load(const char *path, pullarm_policy **policy) {
    PA_REQUIRE(path);
    PA_REQUIRE(policy);
    *policy = NULL;
    pa_text bytes = {0};
    pullarm_status status = pa_file_read(path, SIZE_MAX, &bytes);
    if (!status) {
        status = pullarm_policy_deserialize(bytes.data, bytes.length, policy);
        status = PA_WITHIN(status, "%s", path);
    }
    pa_text_free(&bytes);
    return status;
}

/* The policy's type need not be registered, so only its description is read. */
static pullarm_status read_served(const char *path, int64_t *served) {
    char magic[sizeof "pullarm\n"];
    pa_file_head(path, magic, sizeof magic);
    if (strcmp(magic, "pullarm\n") != 0) /* spares reading a large file of another kind */
        return PULLARM_INVALID;
    pa_text bytes = {0};
    pa_store store = {0};
    pullarm_value *description = NULL;
    pullarm_status status = pa_file_read(path, SIZE_MAX, &bytes);
    if (!status)
        status = pa_store_begin_load(&store, "policy", FORMAT, bytes.data, bytes.length);
    if (!status)
        pa_store_value(&store, &description);
    *served = pullarm_value_integer(pa_member(description, "served"));
    pullarm_value_destroy(description);
    pa_text_free(&bytes);
    return status ? status : store.status;
}

pullarm_status pa_policy_file_check(const char *path) {
    int64_t served = 0;
    const pullarm_status status = pa_has_contents(path) ? read_served(path, &served) : PULLARM_OK;
    if (status == PULLARM_INVALID)
        return PA_INVALID(
            "%s would be replaced, but it is not a policy that pullarm can read; move "
            "it or choose another place",
            path);
    if (served)
        return PA_INVALID("%s would be replaced, but its policy has learned from %" PRId64
                          " observations in a service; move it or choose another place",
                          path, served);
    return status;
}
