#include "offline/logs/vw_features.h"

#include "base/random.h"

static uint64_t hash_action(const pa_vw_block *block, pa_vw_range features) {
    uint64_t sum = 0; /* whatever their order */
    for (size_t i = features.first; i < features.end; i++) {
        const pa_cell name = pa_vw_text(block, block->features[i].name);
        uint64_t bits;
        memcpy(&bits, &block->features[i].value, sizeof bits);
        sum += pa_hash(name.text, name.length, pa_mix(bits));
    }
    return sum;
}

static int by_hash(const void *left, const void *right) {
    const struct pa_vw_twin *a = left;
    const struct pa_vw_twin *b = right;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

pullarm_status pa_vw_twins_find(pa_vw_twins *twins, const pa_vw_block *block) {
    const size_t count = block->action_count;
    PA_TRY(PA_RESERVE(twins->is_twin, twins->flag_capacity, count));
    PA_TRY(PA_RESERVE(twins->sorted, twins->sorted_capacity, count));
    struct pa_vw_twin *sorted = twins->sorted;
    twins->tagged = true;
    for (size_t i = 0; i < count; i++) {
        sorted[i] = (struct pa_vw_twin){hash_action(block, block->actions[i].features), i};
        twins->tagged &= pa_vw_text(block, block->actions[i].tag).length > 0;
        twins->is_twin[i] = false;
    }
    qsort(sorted, count, sizeof *sorted, by_hash);
    for (size_t i = 1; i < count; i++)
        if (sorted[i].hash == sorted[i - 1].hash)
            twins->is_twin[sorted[i].action] = twins->is_twin[sorted[i - 1].action] = true;
    return PULLARM_OK;
}

pullarm_status pa_vw_twin_mark(pa_vw_twins *twins, const pa_vw_block *block, size_t action,
                               pa_cell *name) {
    *name = pa_cell_of(NULL);
    if (!twins->is_twin[action])
        return PULLARM_OK;
    twins->name.length = 0;
    pa_text_add(&twins->name, "_action=");
    if (twins->tagged)
        pa_sparse_spell(&twins->name, pa_vw_text(block, block->actions[action].tag));
    else
        pa_text_printf(&twins->name, "%zu", action);
    *name = (pa_cell){twins->name.data, twins->name.length};
    return pa_text_status(&twins->name);
}

void pa_vw_twins_free(pa_vw_twins *twins) {
    PA_FREE_ALL(twins->is_twin, twins->sorted);
    pa_text_free(&twins->name);
}

pullarm_status pa_vw_features_adopt(pa_vw_features *features, const pullarm_policy *policy) {
    static const char *const keys[PA_VW_PARTS] = {"shared", "per_arm"};
    const pa_encoding *encodings[PA_VW_PARTS] = {
        policy->encoding, policy->catalogue ? policy->catalogue->encoding : NULL};
    const size_t widths[PA_VW_PARTS] = {policy->shape.shared_width, policy->shape.per_arm_width};
    for (size_t part = 0; part < PA_VW_PARTS; part++) {
        pa_vocabulary *names = &features->names[part];
        names->exact = true;
        if (!policy->encoding)
            PA_TRY(pa_vocabulary_add_list(names, pa_member(policy->feature_names, keys[part])));
        for (size_t i = 0; encodings[part] && i < encodings[part]->sparse.names.count; i++)
            PA_TRY(pa_vocabulary_add(names, pa_cell_of(encodings[part]->sparse.names.words[i].name),
                                     NULL));
        if (names->count != widths[part])
            return PA_INVALID("it did not learn from Vowpal Wabbit's features, so its own cannot "
                              "be matched with the log's");
    }
    return PULLARM_OK;
}

void pa_vw_features_prepare(pa_vw_features *features) {
    for (size_t part = 0; part < PA_VW_PARTS; part++)
        features->constants[part] =
            pa_vocabulary_find(&features->names[part], pa_cell_of("|constant"));
}

void pa_vw_features_free(pa_vw_features *features) {
    for (size_t part = 0; part < PA_VW_PARTS; part++) {
        pa_vocabulary_free(&features->names[part]);
        pa_rows_free(&features->rows[part]);
    }
    pa_row_builder_free(&features->row);
}

static pullarm_status add(pa_vw_features *self, pa_vw_part part, pa_cell name, double value) {
    return pa_row_builder_add(&self->row, pa_vocabulary_find(&self->names[part], name), value);
}

static pullarm_status add_row(pa_vw_features *self, pa_vw_part part, const pa_vw_block *block,
                              pa_vw_range range) {
    for (const pa_vw_feature *f = block->features; range.first < range.end; range.first++)
        PA_TRY(add(self, part, pa_vw_text(block, f[range.first].name), f[range.first].value));
    PA_TRY(pa_row_builder_add(&self->row, self->constants[part], 1));
    return pa_row_builder_close(&self->row, &self->rows[part]);
}

static pullarm_status add_repeated(pa_vw_features *self, const pa_vw_block *block,
                                   const pa_vocabulary *repeated) {
    const pa_vw_range range = block->actions[0].features;
    for (size_t i = range.first; i < range.end; i++) {
        const pa_cell name = pa_vw_text(block, block->features[i].name);
        if (pa_is_listed(repeated, name) && !pa_is_listed(&self->names[PA_VW_PER_ARM], name))
            PA_TRY(add(self, PA_VW_SHARED, name, block->features[i].value));
    }
    return PULLARM_OK;
}

pullarm_status pa_vw_features_read(pa_vw_features *features, const pa_vw_block *block,
                                   pa_vw_twins *twins, const pa_vocabulary *repeated) {
    features->rows[PA_VW_SHARED].count = features->rows[PA_VW_PER_ARM].count = 0;
    if (block->action_count && repeated->count)
        PA_TRY(add_repeated(features, block, repeated));
    PA_TRY(add_row(features, PA_VW_SHARED, block, block->shared));
    for (size_t action = 0; action < block->action_count; action++) {
        pa_cell mark;
        PA_TRY(pa_vw_twin_mark(twins, block, action, &mark));
        if (mark.length)
            PA_TRY(add(features, PA_VW_PER_ARM, mark, 1));
        PA_TRY(add_row(features, PA_VW_PER_ARM, block, block->actions[action].features));
    }
    return PULLARM_OK;
}
