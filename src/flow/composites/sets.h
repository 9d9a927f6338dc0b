/* Sets: elements that are built in any order, by the rules of Mila's gflownet library. A Set has
 * actions of its own, which toggle an element and end the Set. They belong to one more leaf.
 *
 * If its elements alternate, play goes toggle, one action, toggle, and a toggle names a slot. If
 * not, a toggle names a kind, and the element runs to its EOS. Twins are then exchangeable: an
 * object is the same whichever was built first.
 *
 * A SetFix has a stage for each slot. A SetFlex has as many stages of each kind as it has slots,
 * which the slots of that kind use in order; the others stay at their sources. */
#ifndef PA_FLOW_COMPOSITES_SETS_H
#define PA_FLOW_COMPOSITES_SETS_H

#include "flow/composites/composite.h"

/* A Set's numbers begin so. A SetFlex's go on with each slot's kind, which is -1 if it is empty. */
enum { PA_SET_ACTIVE, PA_SET_TOGGLE, PA_SET_DONES };

/* While a SetFlex's elements are being chosen, its toggle flag is this plus the kind whose turn it
 * is; or still 0, at the source. The first toggle then adds an element, and EOS goes on to the next
 * kind. */
enum { PA_SET_COMPOSING = 2 };

/* The `data` of a Set and of its toggles. */
typedef struct pa_set_rules {
    const pa_stage *set;
    size_t slots;
    bool alternates, flexible;
    bool composes; /* the policy chooses the elements */
} pa_set_rules;

static inline const pa_set_rules *pa_set_rules_of(const pa_stage *set) { return set->data; }

static inline size_t pa_set_kinds_at(const pa_set_rules *rules) {
    return PA_SET_DONES + rules->slots;
}

size_t pa_set_count_elements(const pa_set_rules *rules, const double *numbers);
/* NULL for an empty slot. */
const pa_stage *pa_set_element(const pa_set_rules *rules, const double *numbers, size_t slot);

static inline const double *pa_set_numbers_of(const pa_stage *element, const double *numbers) {
    return numbers + (element->state_at - element->parent->state_at);
}

/* sets.c */

pullarm_status pa_set_validate(const pa_stage *set, const double *numbers, bool finished);
bool pa_set_at_source(const pa_stage *set, const double *state);
bool pa_set_has_finished(const pa_stage *element, const double *state);
void pa_set_descend(const double *state, pa_site *site);
bool pa_set_follow(const pa_stage *stage, double *state, bool backward, bool ended);
size_t pa_set_flag_of(const pa_stage *stage, const double *state);
const pa_stage *pa_set_flagged(const pa_stage *set, size_t flag, const double *state);
void pa_set_policy_input(const pa_stage *set, const double *state, double *input);
extern const pa_env_type pa_toggles_env;

/* set_order.c */

pullarm_status pa_set_find_exchangeable(pa_stage *set, pullarm_flow_env *env);
void pa_set_sort(const pa_stage *set, double *state);

/* set_text.c */

pullarm_status pa_set_write(const pa_stage *set, const double *numbers, pullarm_flow_text *text);
pullarm_status pa_set_read(const pa_stage *set, pa_text_cursor *cursor, bool last, double *numbers);

#endif
