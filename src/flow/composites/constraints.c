/* Constraints: what finished stages allow the later ones. They are worked out from the state each
 * time and kept nowhere, so a query about one state cannot disturb another. */
#include "flow/composites/composite.h"

#include <math.h>
#include <string.h>

const pullarm_option pa_constraint_options[] = {
    {"constraints", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "Rules such as {when: {stage: 0, is: cubic}, then: {stage: 1, ignored_dims: [...]}}. `then` "
     "may set options, letters, ignored_dims or a Constant's state. Either may be a list, meaning "
     "all of them."},
    {"constrain", PULLARM_CALLBACK | PULLARM_NULL, "null", NULL,
     "For C: a pullarm_flow_constraint, asked before those rules."},
    {0},
};

static pullarm_status read_numbers(const pa_stage *leaf, const pullarm_value *list,
                                   double *numbers) {
    if (list->type != PULLARM_LIST || list->count != leaf->shape.state_dim)
        return PA_INVALID("%s: its state is a list of %zu numbers", leaf->name,
                          leaf->shape.state_dim);
    for (size_t i = 0; i < list->count; i++) {
        const bool number = list->items[i]->type & (PULLARM_INTEGER | PULLARM_REAL);
        numbers[i] = number ? pullarm_value_real(list->items[i]) : NAN;
    }
    return pa_stage_validate(leaf, numbers);
}

/* A user's leaf is not asked, since its mask may depend on constraints that are not yet in force.
 */
static pullarm_status check_ending(const pa_stage *leaf, const double *numbers) {
    if (leaf->type->registered)
        return PULLARM_OK;
    return pa_stage_check_ending(leaf, numbers,
                                 "never ends in that state, so the rule would never apply");
}

/* Leaves the canonical form of the numbers in when->ending. */
static const double *as_ending(const pa_condition *when, const double *numbers) {
    const pa_stage *leaf = when->leaf;
    memmove(when->ending, numbers, leaf->shape.state_dim * sizeof *numbers);
    if (leaf->type->rules.canonicalize)
        leaf->type->rules.canonicalize(leaf->data, when->ending);
    return when->ending;
}

/* An ending is a state's text, or the list of its numbers. */
static pullarm_status add_ending(pa_condition *when, const pullarm_value *ending) {
    if (pullarm_value_type(pullarm_value_at(ending, 0)) == PULLARM_STRING)
        return PA_INVALID("a state is one text or a list of numbers; for several, use `in`");
    PA_TRY(ending->text ? pa_stage_read(when->leaf, ending->text, when->ending)
                        : read_numbers(when->leaf, ending, when->ending));
    PA_TRY(check_ending(when->leaf, when->ending));
    size_t index;
    return pa_set_add(&when->endings, as_ending(when, when->ending), &index);
}

/* Finds the leaf that a clause names, and which of the composite's own stages holds it. */
static pullarm_status find_leaf(const pa_stage *composite, const pullarm_value *clause,
                                const pa_stage **leaf, size_t *position) {
    PA_TRY(pa_stage_find(composite, pa_member(clause, "stage"), leaf));
    if ((*leaf)->stages)
        return PA_INVALID("%s is no leaf; name one of its stages, as in [1, 0]", (*leaf)->name);
    for (pa_stage *stage = (pa_stage *)*leaf; stage != composite;
         stage = (pa_stage *)stage->parent) {
        stage->named = true; /* they are still being built */
        *position = stage->position;
    }
    return PULLARM_OK;
}

/* The member of a clause beside its stage. */
static const pullarm_value *predicate_of(const pullarm_value *clause) {
    if (pullarm_value_type(clause) != PULLARM_MAP || clause->count != 2 || !pa_has(clause, "stage"))
        return NULL;
    return clause->items[clause->items[0] == pa_member(clause, "stage")];
}

static pullarm_status read_condition(const pa_stage *composite, const pullarm_value *clause,
                                     pa_condition *when) {
    const pullarm_value *test = predicate_of(clause);
    const bool several = test && strcmp(test->key, "in") == 0 && test->type == PULLARM_LIST;
    if (!test || (!several && strcmp(test->key, "is") != 0))
        return PA_INVALID("`when` must be {stage: N, is: STATE} or {stage: N, in: [STATE, ...]}, "
                          "or a list of such that must all hold");
    PA_TRY(find_leaf(composite, clause, &when->leaf, &when->stage));
    if (when->leaf->shape.continuous)
        return PA_INVALID("%s is continuous, so it never ends in a given state; constrain with a "
                          "function instead",
                          when->leaf->name);
    when->endings.width = when->leaf->shape.state_dim;
    PA_TRY(PA_ALLOC(when->ending, when->endings.width));
    for (size_t i = 0; i < (several ? test->count : 1); i++)
        PA_TRY(add_ending(when, several ? test->items[i] : test));
    return PULLARM_OK;
}

static pullarm_status read_when(const pa_stage *composite, const pullarm_value *when,
                                pa_constraint *rule) {
    const bool several = when->type == PULLARM_LIST && when->count > 0;
    const size_t count = several ? when->count : 1;
    PA_TRY(PA_ALLOC(rule->conditions, count));
    rule->condition_count = count;
    for (size_t i = 0; i < count; i++) {
        PA_TRY(read_condition(composite, several ? when->items[i] : when, &rule->conditions[i]));
        for (size_t j = 0; j < i; j++)
            if (rule->conditions[j].leaf == rule->conditions[i].leaf)
                return PA_INVALID("all of `when` must hold, and it names %s twice; for either of "
                                  "two endings, use `in`",
                                  rule->conditions[i].leaf->name);
    }
    return PULLARM_OK;
}

static pullarm_status read_then(const pa_stage *composite, const pullarm_value *clause,
                                pa_constraint *rule) {
    const pullarm_value *effect = predicate_of(clause);
    if (!effect)
        return PA_INVALID("`then` must be a stage and one of options, letters, ignored_dims or "
                          "state, as in {stage: 1, options: [a, b]}, or a list of such");
    PA_TRY(find_leaf(composite, clause, &rule->then, &rule->then_stage));
    pa_stage *leaf = (pa_stage *)rule->then; /* still being built */
    for (size_t i = 0; i < rule->condition_count; i++)
        if (rule->then_stage <= rule->conditions[i].stage)
            return PA_INVALID("stage %zu can restrict only later stages, not stage %zu",
                              rule->conditions[i].stage, rule->then_stage);
    leaf->constrained = true;
    PA_TRY(PA_ALLOC(rule->excluded, leaf->shape.exclusion_count));
    if (pa_stage_is_constant(leaf) && strcmp(effect->key, "state") == 0) {
        PA_TRY(PA_ALLOC(rule->value, leaf->shape.state_dim));
        return read_numbers(leaf, effect, rule->value);
    }
    if (!leaf->type->rules.exclude)
        return PA_INVALID("%s has no '%.80s' for a constraint to set", leaf->name, effect->key);
    return pa_stage_blame(
        leaf, leaf->type->rules.exclude(leaf->data, effect->key, effect, rule->excluded));
}

/* Adds a rule for each part of the `then`. */
static pullarm_status read_rules(pa_stage *composite, const pullarm_value *spec, size_t *capacity) {
    if (spec->count != 2 || !pa_has(spec, "when") || !pa_has(spec, "then"))
        return PA_INVALID("it must be a map of `when` and `then`");
    const pullarm_value *then = pa_member(spec, "then");
    const bool several = then->type == PULLARM_LIST && then->count > 0;
    for (size_t i = 0; i < (several ? then->count : 1); i++) {
        PA_TRY(PA_RESERVE(composite->constraints, *capacity, composite->constraint_count + 1));
        pa_constraint *rule = &composite->constraints[composite->constraint_count++];
        PA_TRY(read_when(composite, pa_member(spec, "when"), rule));
        PA_TRY(read_then(composite, several ? then->items[i] : then, rule));
    }
    return PULLARM_OK;
}

pullarm_status pa_constraints_read(pa_stage *composite) {
    const pullarm_value *list = pa_member(composite->options, "constraints");
    size_t capacity = 0;
    for (size_t i = 0; i < pullarm_value_count(list); i++) {
        const pullarm_value *spec = list->items[i];
        const pullarm_status status = read_rules(composite, spec, &capacity);
        PA_TRY(spec->line ? PA_WITHIN(status, "the constraint on line %zu", spec->line)
                          : PA_WITHIN(status, "constraint %zu", i));
    }
    return PULLARM_OK;
}

void pa_constraints_free(pa_stage *composite) {
    for (size_t i = 0; i < composite->constraint_count; i++) {
        pa_constraint *rule = &composite->constraints[i];
        for (size_t c = 0; c < rule->condition_count; c++) {
            pa_set_free(&rule->conditions[c].endings);
            free(rule->conditions[c].ending);
        }
        PA_FREE_ALL(rule->conditions, rule->excluded, rule->value);
    }
    free(composite->constraints);
}

static bool applies(const pa_stage *composite, const pa_constraint *rule, const double *state) {
    for (size_t i = 0; i < rule->condition_count; i++) {
        const pa_condition *when = &rule->conditions[i];
        if (!composite->type->composite->has_finished(&composite->stages[when->stage], state) ||
            pa_set_find(&when->endings, as_ending(when, state + when->leaf->state_at)) == PA_NO_ROW)
            return false;
    }
    return true;
}

/* Asks the composites above `stage` about a leaf in it, from the outermost in. */
static pullarm_status consult(const pa_stage *stage, const pa_stage *leaf, const double *state,
                              bool *excluded, double *value) {
    const pa_stage *composite = stage->parent;
    if (!composite)
        return PULLARM_OK;
    PA_TRY(consult(composite, leaf, state, excluded, value));
    if (composite->constrain) {
        size_t finished = 0;
        for (size_t i = 0; i < composite->stage_count; i++) {
            composite->views[i] = state + composite->stages[i].state_at;
            finished += i < stage->position &&
                        composite->type->composite->has_finished(&composite->stages[i], state);
        }
        const pullarm_flow_restriction question = {state + composite->state_at,
                                                   composite->views,
                                                   finished,
                                                   leaf->first_leaf - composite->first_leaf,
                                                   excluded,
                                                   value};
        const pullarm_flow_constraint ask = (pullarm_flow_constraint)composite->constrain->function;
        const pullarm_status status = ask(composite->constrain->user, &question);
        PA_TRY(PA_WITHIN(status, "constraining %s", leaf->name));
    }
    for (size_t i = 0; i < composite->constraint_count; i++) {
        const pa_constraint *rule = &composite->constraints[i];
        if (rule->then != leaf || !applies(composite, rule, state))
            continue;
        for (size_t e = 0; e < leaf->shape.exclusion_count; e++)
            excluded[e] |= rule->excluded[e];
        if (rule->value && value)
            memcpy(value, rule->value, leaf->shape.state_dim * sizeof *value);
    }
    return PULLARM_OK;
}

pullarm_status pa_flow_restrict(pullarm_flow_env *env, const pa_stage *leaf, const double *state) {
    double *value = pa_stage_is_constant(leaf) ? env->value : NULL;
    memcpy(env->excluded, leaf->shape.excluded, leaf->shape.exclusion_count);
    if (value)
        memcpy(value, leaf->shape.source, leaf->shape.state_dim * sizeof *value);
    return leaf->constrained ? consult(leaf, leaf, state, env->excluded, value) : PULLARM_OK;
}

pullarm_status pa_flow_settle(pullarm_flow_env *env, double *state) {
    for (size_t i = 0; env->settles && i < env->root.leaf_count; i++) {
        const pa_stage *leaf = env->leaves[i];
        if (!leaf->constrained || !pa_stage_is_constant(leaf))
            continue;
        PA_TRY(pa_flow_restrict(env, leaf, state));
        PA_TRY(pa_stage_validate(leaf, env->value));
        memcpy(state + leaf->state_at, env->value, leaf->shape.state_dim * sizeof *state);
    }
    return PULLARM_OK;
}
