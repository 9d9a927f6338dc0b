/* One decision of a Vowpal Wabbit log, in the same form whether it was written as text or as JSON.
 */
#ifndef PA_FORMATS_VW_BLOCK_H
#define PA_FORMATS_VW_BLOCK_H

#include "table/cell.h"

enum { PA_VW_MAX_ACTIONS = 100000, PA_VW_MAX_SLOTS = 100 };

/* By the flag with which Vowpal Wabbit learns from it. */
typedef enum pa_vw_kind {
    PA_VW_CB,    /* numbered actions, which have no features */
    PA_VW_ADF,   /* one of the block's actions */
    PA_VW_CCB,   /* different actions in several slots, each with its cost */
    PA_VW_SLATES /* several slots, each with actions of its own, and one cost */
} pa_vw_kind;

/* A stretch of one of the block's arrays. */
typedef struct pa_vw_range {
    size_t first, end;
} pa_vw_range;

typedef struct pa_vw_feature {
    pa_vw_range name; /* in `text` */
    double value;
} pa_vw_feature;

typedef struct pa_vw_action {
    pa_vw_range features;
    pa_vw_range tag; /* in `text` */
    size_t slot;     /* of a slate */
} pa_vw_action;

/* Actions count from 0, under --cb too. */
typedef struct pa_vw_slot {
    bool observed; /* it has the next three */
    size_t action;
    double cost, probability;
    pa_vw_range allowed; /* empty if all are */
    size_t line;
} pa_vw_slot;

/* Start from {0}. Slots' own features are not kept. */
typedef struct pa_vw_block {
    pa_vw_kind kind;
    pa_vw_range shared; /* in `features` */
    double weight;
    uint64_t id; /* a hash, or 0 */
    double time; /* in days since 1970, or 0 */

    pa_vw_action *actions;
    pa_vw_slot *slots;
    pa_vw_feature *features;
    size_t *allowed;
    pa_text text;
    size_t action_count, slot_count, feature_count, allowed_count;
    size_t action_capacity, slot_capacity, feature_capacity, allowed_capacity;
} pa_vw_block;

void pa_vw_block_free(pa_vw_block *block);

static inline pa_cell pa_vw_text(const pa_vw_block *block, pa_vw_range range) {
    return (pa_cell){range.end ? block->text.data + range.first : "", range.end - range.first};
}

/* The rest are for the two parsers. */

void pa_vw_block_clear(pa_vw_block *block, pa_vw_kind kind);
/* A pa_vw_visitor, whose user is the block. */
pullarm_status pa_vw_add_feature(void *block, const char *name, size_t length, double value);
/* Its features are those from `first_feature` on. */
pullarm_status pa_vw_add_action(pa_vw_block *block, size_t first_feature, pa_cell tag, size_t slot);
pullarm_status pa_vw_add_slot(pa_vw_block *block, size_t line, pa_vw_slot **slot);
/* A slot's actions must be allowed one after the other. */
pullarm_status pa_vw_allow(pa_vw_block *block, pa_vw_slot *slot, size_t action);
pullarm_status pa_vw_observe(pa_vw_slot *slot, size_t action, double cost, double probability);
/* Checks the slots against the actions. A slate's are numbered within their slot until then. */
pullarm_status pa_vw_block_finish(pa_vw_block *block, size_t *line);

#endif
