/* One way to turn Vowpal Wabbit's blocks into contexts: the log's own, or a saved policy's. Each
 * feature that it knows by name has a column, and the others are dropped. */
#ifndef PA_OFFLINE_LOGS_VW_FEATURES_H
#define PA_OFFLINE_LOGS_VW_FEATURES_H

#include "bandit/policy.h"
#include "formats/vw/block.h"

/* The context's two parts. Under --cb all features are shared. */
typedef enum pa_vw_part { PA_VW_SHARED, PA_VW_PER_ARM, PA_VW_PARTS } pa_vw_part;

/* Actions with the same features get one more to tell them apart, by their tags or else by their
 * places: `_action=2`. Start from {0}. */
typedef struct pa_vw_twins {
    bool tagged; /* every action of the block is */
    uint8_t *is_twin;
    struct pa_vw_twin {
        uint64_t hash;
        size_t action;
    } * sorted;
    size_t flag_capacity, sorted_capacity;
    pa_text name;
} pa_vw_twins;

pullarm_status pa_vw_twins_find(pa_vw_twins *twins, const pa_vw_block *block);
/* The name of the action's added feature, which lasts until the next call; empty if it has none. */
pullarm_status pa_vw_twin_mark(pa_vw_twins *twins, const pa_vw_block *block, size_t action,
                               pa_cell *name);
void pa_vw_twins_free(pa_vw_twins *twins);

/* Start from {0}. */
typedef struct pa_vw_features {
    pa_vocabulary names[PA_VW_PARTS];
    pa_rows rows[PA_VW_PARTS];     /* of the block last read: one, and one for each action */
    size_t constants[PA_VW_PARTS]; /* columns that are always 1 in some older policies */
    pa_row_builder row;
} pa_vw_features;

/* Takes a saved policy's names, or says why it has none that fit. */
pullarm_status pa_vw_features_adopt(pa_vw_features *features, const pullarm_policy *policy);
/* Call it once the names are settled. */
void pa_vw_features_prepare(pa_vw_features *features);
void pa_vw_features_free(pa_vw_features *features);

/* `repeated` names the features that the log writes on all of a block's actions alike. */
pullarm_status pa_vw_features_read(pa_vw_features *features, const pa_vw_block *block,
                                   pa_vw_twins *twins, const pa_vocabulary *repeated);

/* One part as an encoding, which borrows the names. */
static inline pa_encoding pa_vw_encoding(const pa_vw_features *features, pa_vw_part part) {
    const pa_vocabulary *names = &features->names[part];
    return (pa_encoding){.sparse = {.width = names->count, .names = *names}, .width = names->count};
}

#endif
