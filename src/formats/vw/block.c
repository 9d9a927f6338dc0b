#include "formats/vw/block.h"

#include <math.h>

void pa_vw_block_free(pa_vw_block *block) {
    PA_FREE_ALL(block->actions, block->slots, block->features, block->allowed);
    pa_text_free(&block->text);
}

void pa_vw_block_clear(pa_vw_block *block, pa_vw_kind kind) {
    block->kind = kind;
    block->shared = (pa_vw_range){0};
    block->weight = 1;
    block->id = 0;
    block->time = 0;
    block->action_count = block->slot_count = block->feature_count = block->allowed_count = 0;
    block->text.length = 0;
}

static pa_vw_range keep(pa_vw_block *block, pa_cell text) {
    const size_t first = block->text.length;
    pa_text_append(&block->text, text.text, text.length);
    return (pa_vw_range){first, block->text.length};
}

pullarm_status pa_vw_add_feature(void *block, const char *name, size_t length, double value) {
    pa_vw_block *self = block;
    if (value == 0)
        return PULLARM_OK;
    PA_TRY(PA_RESERVE(self->features, self->feature_capacity, self->feature_count + 1));
    self->features[self->feature_count++] =
        (pa_vw_feature){keep(self, (pa_cell){name, length}), value};
    return pa_text_status(&self->text);
}

pullarm_status pa_vw_add_action(pa_vw_block *block, size_t first_feature, pa_cell tag,
                                size_t slot) {
    if (block->action_count == PA_VW_MAX_ACTIONS)
        return PA_INVALID("a decision has too many actions, and the limit is %d; in text, blocks "
                          "are separated by a blank line",
                          PA_VW_MAX_ACTIONS);
    PA_TRY(PA_RESERVE(block->actions, block->action_capacity, block->action_count + 1));
    block->actions[block->action_count++] =
        (pa_vw_action){{first_feature, block->feature_count}, keep(block, tag), slot};
    return pa_text_status(&block->text);
}

pullarm_status pa_vw_add_slot(pa_vw_block *block, size_t line, pa_vw_slot **slot) {
    if (block->slot_count == PA_VW_MAX_SLOTS)
        return PA_INVALID("a decision has too many slots, and the limit is %d", PA_VW_MAX_SLOTS);
    PA_TRY(PA_RESERVE(block->slots, block->slot_capacity, block->slot_count + 1));
    *slot = &block->slots[block->slot_count++];
    **slot = (pa_vw_slot){.line = line};
    return PULLARM_OK;
}

pullarm_status pa_vw_allow(pa_vw_block *block, pa_vw_slot *slot, size_t action) {
    PA_TRY(PA_RESERVE(block->allowed, block->allowed_capacity, block->allowed_count + 1));
    if (slot->allowed.first == slot->allowed.end)
        slot->allowed.first = block->allowed_count;
    block->allowed[block->allowed_count++] = action;
    slot->allowed.end = block->allowed_count;
    return PULLARM_OK;
}

/* Vowpal Wabbit lowers any probability to 1. Only what rounding explains is lowered here. */
pullarm_status pa_vw_observe(pa_vw_slot *slot, size_t action, double cost, double probability) {
    if (slot->observed)
        return PA_INVALID("a second label in one block, after line %zu; blocks are separated by a "
                          "blank line",
                          slot->line);
    if (!(probability > 0 && probability <= 1.001))
        return PA_INVALID("the propensity is %.15g; it must be above 0 and at most 1", probability);
    if (!(fabs(cost) <= 1e30))
        return PA_INVALID("the cost is %g; it must be finite, and at most 1e30 in size", cost);
    slot->observed = true;
    slot->action = action;
    slot->cost = cost;
    slot->probability = PA_MIN(probability, 1);
    return PULLARM_OK;
}

static pullarm_status gather_slate(pa_vw_block *block, size_t position) {
    pa_vw_slot *slot = &block->slots[position];
    slot->allowed = (pa_vw_range){0};
    for (size_t action = 0; action < block->action_count; action++) {
        if (block->actions[action].slot >= block->slot_count)
            return PA_INVALID("an action is for slot %zu, but the slate has %zu, numbered from 0",
                              block->actions[action].slot, block->slot_count);
        if (block->actions[action].slot == position)
            PA_TRY(pa_vw_allow(block, slot, action));
    }
    const size_t count = slot->allowed.end - slot->allowed.first;
    if (!slot->observed)
        return PULLARM_OK;
    if (slot->action >= count)
        return PA_INVALID("slot %zu takes action %zu, but has %zu, numbered from 0", position,
                          slot->action, count);
    slot->action = block->allowed[slot->allowed.first + slot->action];
    return PULLARM_OK;
}

static pullarm_status check_action(const pa_vw_block *block, size_t action) {
    return action < block->action_count || block->kind == PA_VW_CB
               ? PULLARM_OK
               : PA_INVALID("there is no action %zu among the decision's %zu, numbered from 0",
                            action, block->action_count);
}

static pullarm_status check_slot(const pa_vw_block *block, const pa_vw_slot *slot) {
    bool allowed = slot->allowed.first == slot->allowed.end;
    for (size_t i = slot->allowed.first; i < slot->allowed.end; i++) {
        PA_TRY(check_action(block, block->allowed[i]));
        allowed |= block->allowed[i] == slot->action;
    }
    return allowed ? check_action(block, slot->action)
                   : PA_INVALID("the action that was taken is not among those allowed");
}

pullarm_status pa_vw_block_finish(pa_vw_block *block, size_t *line) {
    for (size_t position = 0; position < block->slot_count; position++) {
        const pa_vw_slot *slot = &block->slots[position];
        *line = slot->line;
        if (block->kind == PA_VW_SLATES)
            PA_TRY(gather_slate(block, position));
        if (slot->observed)
            PA_TRY(check_slot(block, slot));
    }
    return PULLARM_OK;
}
