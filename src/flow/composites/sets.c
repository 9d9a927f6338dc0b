/* Play in a Set. */
#include "flow/composites/sets.h"

#include <math.h>
#include <string.h>

const pa_stage *pa_set_element(const pa_set_rules *rules, const double *numbers, size_t slot) {
    if (!rules->flexible)
        return &rules->set->stages[slot];
    const double *kinds = numbers + pa_set_kinds_at(rules);
    size_t earlier = 0;
    for (size_t i = 0; i < slot; i++)
        earlier += kinds[i] == kinds[slot];
    return kinds[slot] < 0 ? NULL
                           : &rules->set->stages[(size_t)kinds[slot] * rules->slots + earlier];
}

/* PA_NO_ROW for a stage that no slot uses. */
static size_t slot_of(const pa_stage *element, const double *numbers) {
    const pa_set_rules *rules = pa_set_rules_of(element->parent);
    if (!rules->flexible)
        return element->position;
    size_t earlier = element->position % rules->slots;
    for (size_t slot = 0; slot < rules->slots; slot++)
        if (numbers[pa_set_kinds_at(rules) + slot] == (double)element->kind && earlier-- == 0)
            return slot;
    return PA_NO_ROW;
}

size_t pa_set_count_elements(const pa_set_rules *rules, const double *numbers) {
    size_t count = rules->flexible ? 0 : rules->slots;
    while (count < rules->slots && numbers[pa_set_kinds_at(rules) + count] >= 0)
        count++;
    return count;
}

static bool is_composing(const pa_set_rules *rules, const double *numbers) {
    return rules->composes &&
           (numbers[PA_SET_TOGGLE] >= PA_SET_COMPOSING || numbers[pa_set_kinds_at(rules)] < 0);
}

static double kind_in_turn(const double *numbers) {
    return fmax(numbers[PA_SET_TOGGLE] - PA_SET_COMPOSING, 0);
}

/* Whether the last element is of the kind whose turn it is. */
static bool has_added(const pa_set_rules *rules, const double *numbers) {
    const size_t count = pa_set_count_elements(rules, numbers);
    return count && numbers[pa_set_kinds_at(rules) + count - 1] == kind_in_turn(numbers);
}

static void give_turn(const pa_set_rules *rules, double *numbers, double kind) {
    const bool at_source = kind == 0 && pa_set_count_elements(rules, numbers) == 0;
    const bool composed = kind == (double)rules->set->kind_count;
    numbers[PA_SET_TOGGLE] = at_source || composed ? 0 : PA_SET_COMPOSING + kind;
}

static bool is_untouched(const pa_set_rules *rules, const double *numbers, size_t slot) {
    const pa_stage *element = pa_set_element(rules, numbers, slot);
    return !element || (numbers[PA_SET_DONES + slot] == 0 &&
                        pa_stage_at_source(element, numbers - rules->set->state_at));
}

static bool are_untouched(const pa_set_rules *rules, const double *numbers) {
    bool all = numbers[PA_SET_ACTIVE] < 0 && numbers[PA_SET_TOGGLE] == 0;
    for (size_t slot = 0; all && slot < rules->slots; slot++)
        all = is_untouched(rules, numbers, slot);
    return all;
}

bool pa_set_at_source(const pa_stage *set, const double *state) {
    const pa_set_rules *rules = pa_set_rules_of(set);
    const double *numbers = state + set->state_at;
    return are_untouched(rules, numbers) &&
           !(rules->composes && pa_set_count_elements(rules, numbers));
}

bool pa_set_has_finished(const pa_stage *element, const double *state) {
    const double *numbers = state + element->parent->state_at;
    const size_t slot = slot_of(element, numbers);
    return slot != PA_NO_ROW && numbers[PA_SET_DONES + slot] != 0;
}

static bool is_whole(double number, double least, double most) {
    return number >= least && number <= most && number == floor(number);
}

static pullarm_status validate_slots(const pa_set_rules *rules, const double *numbers) {
    const double *kinds = numbers + pa_set_kinds_at(rules);
    for (size_t slot = 0; slot < rules->slots; slot++) {
        const double done = numbers[PA_SET_DONES + slot];
        if (!is_whole(done, 0, 1))
            return PA_INVALID("element %zu is done by %g; it must be 0 or 1", slot, done);
        if (rules->flexible && !is_whole(kinds[slot], -1, (double)rules->set->kind_count - 1))
            return PA_INVALID("element %zu has the kind %g; it must be from 0 to %zu, or -1", slot,
                              kinds[slot], rules->set->kind_count - 1);
        if (rules->flexible && (kinds[slot] < 0 ? done == 0 : slot && kinds[slot - 1] < 0))
            return PA_INVALID("empty slots come last, and count as done");
    }
    return PULLARM_OK;
}

static pullarm_status validate_play(const pa_set_rules *rules, const double *numbers,
                                    bool finished) {
    const double active = numbers[PA_SET_ACTIVE];
    const double toggle = numbers[PA_SET_TOGGLE];
    const size_t count = pa_set_count_elements(rules, numbers);
    if (!is_whole(active, -1, (double)count - 1))
        return PA_INVALID("the active element is %g; it must be from -1 to %g", active,
                          (double)count - 1);
    const bool may_act =
        rules->alternates && active >= 0 && numbers[PA_SET_DONES + (size_t)active] == 0;
    const bool composing =
        rules->composes && active < 0 &&
        is_whole(toggle - PA_SET_COMPOSING, 0, (double)rules->set->kind_count - 1);
    if (toggle != 0 && !(toggle == 1 && may_act) && !composing)
        return PA_INVALID(
            "the toggle flag is %g; it is 1 when an alternating element is about to act, "
            "and otherwise 0",
            toggle);
    bool complete = active < 0 && toggle == 0 && count > 0;
    for (size_t slot = 0; slot < count; slot++)
        complete &= numbers[PA_SET_DONES + slot] != 0;
    if (finished && !complete)
        return PA_INVALID("it is finished, so it must have elements, all done and none active");
    return PULLARM_OK;
}

pullarm_status pa_set_validate(const pa_stage *set, const double *numbers, bool finished) {
    const pa_set_rules *rules = pa_set_rules_of(set);
    PA_TRY(pa_stage_blame(set, validate_slots(rules, numbers)));
    PA_TRY(pa_stage_blame(set, validate_play(rules, numbers, finished)));
    for (const pa_stage *stage = set->stages; stage < set->stages + set->stage_count; stage++) {
        const size_t slot = slot_of(stage, numbers);
        PA_TRY(pa_stage_validate_as(stage, pa_set_numbers_of(stage, numbers),
                                    slot != PA_NO_ROW && numbers[PA_SET_DONES + slot] != 0));
    }
    return PULLARM_OK;
}

/* Whether the only way back is to undo the EOS that ended a kind's turn. */
static bool undoes_turn(const pa_set_rules *rules, const double *numbers) {
    if (is_composing(rules, numbers))
        return kind_in_turn(numbers) > 0 && !has_added(rules, numbers);
    return rules->composes && are_untouched(rules, numbers);
}

void pa_set_descend(const double *state, pa_site *site) {
    const pa_stage *set = site->leaf;
    const pa_set_rules *rules = pa_set_rules_of(set);
    const double *numbers = state + set->state_at;
    site->leaf = set->toggles;
    if (site->done)
        return;
    if (numbers[PA_SET_ACTIVE] < 0) {
        site->done = site->backward && undoes_turn(rules, numbers);
        return;
    }
    const size_t slot = (size_t)numbers[PA_SET_ACTIVE];
    const bool done = numbers[PA_SET_DONES + slot] != 0;
    const bool acts = rules->alternates ? (numbers[PA_SET_TOGGLE] != 0) != site->backward
                      : site->backward  ? !is_untouched(rules, numbers, slot)
                                        : !done;
    if (acts)
        *site = (pa_site){pa_set_element(rules, numbers, slot), done, site->backward};
}

bool pa_set_follow(const pa_stage *stage, double *state, bool backward, bool ended) {
    const pa_stage *set = stage->parent;
    const pa_set_rules *rules = pa_set_rules_of(set);
    double *numbers = state + set->state_at;
    if (stage != set->toggles) {
        numbers[PA_SET_DONES + (size_t)numbers[PA_SET_ACTIVE]] = ended && !backward;
        numbers[PA_SET_TOGGLE] = rules->alternates && backward;
        return false;
    }
    const bool composing = is_composing(rules, numbers);
    if (!ended || !(backward ? undoes_turn(rules, numbers) : composing))
        return ended;
    const double kind = composing ? kind_in_turn(numbers) : (double)set->kind_count;
    give_turn(rules, numbers, backward ? kind - 1 : kind + 1);
    return false;
}

size_t pa_set_flag_of(const pa_stage *stage, const double *state) {
    const pa_stage *set = stage->parent;
    if (stage == set->toggles)
        return PA_NO_ROW;
    return pa_set_rules_of(set)->alternates ? slot_of(stage, state + set->state_at)
                                            : (size_t)stage->kind;
}

const pa_stage *pa_set_flagged(const pa_stage *set, size_t flag, const double *state) {
    const pa_set_rules *rules = pa_set_rules_of(set);
    const double *numbers = state ? state + set->state_at : NULL;
    if (rules->alternates && (numbers || !rules->flexible))
        return pa_set_element(rules, numbers, flag);
    if (rules->alternates)
        return set->kind_count == 1 ? &set->stages[flag] : NULL;
    const pa_stage *stage = numbers && numbers[PA_SET_ACTIVE] >= 0
                                ? pa_set_element(rules, numbers, (size_t)numbers[PA_SET_ACTIVE])
                                : set->stages;
    if (stage->kind != (ptrdiff_t)flag)
        for (stage = set->stages; stage->kind != (ptrdiff_t)flag;)
            stage++;
    return stage;
}

/* The active slot as a one-hot, the toggle flag, the dones, and for a SetFlex each kind's count. */
void pa_set_policy_input(const pa_stage *set, const double *state, double *input) {
    const pa_set_rules *rules = pa_set_rules_of(set);
    const double *numbers = state + set->state_at;
    if (numbers[PA_SET_ACTIVE] >= 0)
        input[(size_t)numbers[PA_SET_ACTIVE]] = 1;
    memcpy(input + rules->slots, numbers + PA_SET_TOGGLE, (1 + rules->slots) * sizeof *input);
    for (size_t slot = 0; rules->flexible && slot < pa_set_count_elements(rules, numbers); slot++)
        input[2 * rules->slots + 1 + (size_t)numbers[pa_set_kinds_at(rules) + slot]] += 1;
}

/* A declared constraint holds in whatever order the elements are taken, since one that it restricts
 * waits until those that it reads are done. Going back, they in turn wait for it. */
static bool must_wait(const pa_set_rules *rules, const double *numbers, size_t slot,
                      bool backward) {
    const pa_stage *set = rules->set;
    for (size_t r = 0; r < set->constraint_count; r++)
        for (size_t c = 0; c < set->constraints[r].condition_count; c++) {
            const pa_constraint *rule = &set->constraints[r];
            const size_t read = rule->conditions[c].stage;
            if (backward ? read == slot && !is_untouched(rules, numbers, rule->then_stage)
                         : rule->then_stage == slot && numbers[PA_SET_DONES + read] == 0)
                return true;
        }
    return false;
}

/* The slot that a toggle would make active, or PA_NO_ROW. Of a kind, that is the first which is not
 * done; and going back, the last which is. */
static size_t toggled_slot(const pa_set_rules *rules, const double *numbers, size_t toggle,
                           bool backward) {
    const size_t count = pa_set_count_elements(rules, numbers);
    if (rules->alternates)
        return toggle < count && (backward ? !is_untouched(rules, numbers, toggle)
                                           : numbers[PA_SET_DONES + toggle] == 0)
                   ? toggle
                   : PA_NO_ROW;
    for (size_t i = 0; i < count; i++) {
        const size_t slot = backward ? count - 1 - i : i;
        if (pa_set_element(rules, numbers, slot)->kind == (ptrdiff_t)toggle &&
            (numbers[PA_SET_DONES + slot] != 0) == backward)
            return slot;
    }
    return PA_NO_ROW;
}

static size_t toggle_of_active(const pa_set_rules *rules, const double *numbers) {
    const size_t slot = (size_t)numbers[PA_SET_ACTIVE];
    return rules->alternates ? slot : (size_t)pa_set_element(rules, numbers, slot)->kind;
}

static pullarm_status mask_toggles(void *data, const double *numbers, bool backward, bool *mask) {
    const pa_set_rules *rules = data;
    const size_t eos = rules->set->flag_count;
    const size_t count = pa_set_count_elements(rules, numbers);
    if (is_composing(rules, numbers)) {
        const bool last_turn = kind_in_turn(numbers) + 1 == (double)rules->set->kind_count;
        mask[0] = backward ? !has_added(rules, numbers) : count == rules->slots;
        mask[eos] = backward || (last_turn && count == 0);
    } else if (numbers[PA_SET_ACTIVE] >= 0) {
        mask[toggle_of_active(rules, numbers)] = false;
    } else {
        mask[eos] = backward || count == 0;
        for (size_t toggle = 0; toggle < eos; toggle++) {
            const size_t slot = toggled_slot(rules, numbers, toggle, backward);
            mask[toggle] = slot == PA_NO_ROW || must_wait(rules, numbers, slot, backward);
            mask[eos] |= slot != PA_NO_ROW;
        }
    }
    return PULLARM_OK;
}

static bool add_element(const pa_set_rules *rules, double *numbers, bool backward) {
    const size_t count = pa_set_count_elements(rules, numbers);
    const double kind = kind_in_turn(numbers);
    if (backward ? !has_added(rules, numbers) : count == rules->slots)
        return false;
    numbers[pa_set_kinds_at(rules) + count - backward] = backward ? -1 : kind;
    numbers[PA_SET_DONES + count - backward] = backward;
    give_turn(rules, numbers, kind);
    return true;
}

static pullarm_status toggle(void *data, double *numbers, const pullarm_flow_move *move,
                             bool *valid) {
    const pa_set_rules *rules = data;
    if (is_composing(rules, numbers)) {
        *valid = move->index == 0 && add_element(rules, numbers, move->backward);
        return PULLARM_OK;
    }
    const bool activates = numbers[PA_SET_ACTIVE] < 0;
    const size_t slot = activates ? toggled_slot(rules, numbers, move->index, move->backward) : 0;
    *valid = activates ? slot != PA_NO_ROW : move->index == toggle_of_active(rules, numbers);
    if (*valid) {
        numbers[PA_SET_ACTIVE] = activates ? (double)slot : -1;
        numbers[PA_SET_TOGGLE] = rules->alternates && activates && !move->backward;
    }
    return PULLARM_OK;
}

const pa_env_type pa_toggles_env = {.rules = {.mask = mask_toggles, .step = toggle}};
