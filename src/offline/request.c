#include "offline/request.h"

#include "base/file.h"
#include "base/item.h"
#include "base/memory.h"
#include "base/overrides.h"
#include "formats/open.h"
#include "offline/sweep.h"

#include <string.h>

#define TEXT_OR_NULL (PULLARM_STRING | PULLARM_NULL)
#define COLUMN (PULLARM_STRING | PULLARM_INTEGER | PULLARM_NULL)

static const pullarm_option evaluate_options[] = {
    {"log", TEXT_OR_NULL | PULLARM_LIST, "null", NULL,
     "the file, or - for standard input; or several files with the same columns"},
    {"name", TEXT_OR_NULL, "null", NULL, "its name in results and messages; null takes the file's"},
    {"policies", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "each a name, a saved policy's file, always:ARM, columns:PREFIX or choice:COLUMN, with an "
     "optional LABEL= before it; or a map of name, label and options"},
    {"table_options", PULLARM_MAP, "{}", NULL,
     "how to read a table: the options of the dataset `table`"},
    {"set", PULLARM_MAP, "{}", NULL, "options for whatever has them, as KEY or SCOPE.KEY"},
    {"sweep", PULLARM_MAP, "{}", NULL,
     "like set, with a list of values for the policies that learn"},
    {"seed", PULLARM_INTEGER, "0", "[0, 1e18]", "names the folds and every other draw"},
    {"jobs", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 4096]",
     "threads; null is one for each processor"},
    {"save", TEXT_OR_NULL, "null", NULL,
     "file for the best policy that learns, trained on the whole log; without one, a saved policy "
     "goes on learning"},
    {"force", PULLARM_BOOL, "false", NULL, "let save replace any file but an input"},
    {"out", TEXT_OR_NULL, "null", NULL, "folder for the results and their report"},
    {0},
};

/* Those that `set` reaches. */
static const pullarm_option method_options[] = {
    {"log_format", PULLARM_STRING, "auto", "auto|table|cb|cb_adf|ccb|slates|json|dsjson",
     "a table, or one of Vowpal Wabbit's formats"},
    {"action", COLUMN, "null", NULL,
     "a table's column of the arms taken; null looks for action or arm"},
    {"reward", COLUMN, "null", NULL, "its column of rewards; null looks for reward or click"},
    {"cost", COLUMN, "null", NULL, "or its column of costs"},
    {"default_reward", PULLARM_REAL | PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "what a table's empty reward or cost stands for; `unknown` leaves such rows out, as null does "
     "unless they may be zeros"},
    {"propensity", COLUMN, "null", NULL,
     "its column of propensities; null looks for one by name, and `estimate` has a model supply "
     "them"},
    {"eligible", COLUMN, "null", NULL,
     "its column of the arms that were allowed, as A|B; null looks for eligible_arms"},
    {"page", COLUMN, "null", NULL,
     "its column that names each decision, whose slots are rows; null looks for page_id or the "
     "like, and `none` does not"},
    {"position", COLUMN, "null", NULL,
     "its column of the slots on a page, from 0 or 1; null looks for position, slot or rank, and "
     "`none` does not"},
    {"paging", PULLARM_STRING, "ranked", "ranked|sequential",
     "a slot's propensity is the chance of its arm there, or that given the slots before it"},
    {"unit", COLUMN, "null", NULL,
     "its column of whom each decision was for; null looks for user_id or the like, and `none` "
     "does not"},
    {"weight", COLUMN, "null", NULL,
     "its column of sampling weights; null looks for sample_weight, and `none` does not"},
    {"time", COLUMN, "null", NULL,
     "its column to sort by; null looks for decision_time, or else keeps the file's order"},
    {"policy_version", COLUMN, "null", NULL,
     "its column that changes as the logger learns; null looks for one of this name"},
    {"arm_names", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "all the arms that a table's logger had on offer; null takes those among its actions"},
    {"n_arms", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 10000]",
     "or how many there were, if the log numbers them from 0 or 1"},
    {"confidence", PULLARM_REAL, "0.95", "[0.5, 0.9999]", "of every interval"},
    {"comparisons", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 1000000]",
     "differences from the logger that are to hold together; null is the number of policies"},
    {"anytime", PULLARM_BOOL, "false", NULL,
     "intervals that hold however often a growing log is looked at"},
    {"estimator", PULLARM_STRING, "dr", "dr|mips",
     "on which verdicts rest; mips assumes that items matter only through their features"},
    {"folds", PULLARM_INTEGER | PULLARM_NULL, "null", "[2, 100]",
     "parts into which cross-fitting splits the rows; null is 5, or 3 from 50,000 rows on"},
    {"split", PULLARM_STRING, "auto", "auto|shuffled|forward",
     "forward trains on earlier rows only; auto does so if the logger was learning"},
    {"train_rows", PULLARM_INTEGER, "100000", "[1000, 1000000000]",
     "the most rows held in memory for models to learn from"},
    {"switch_threshold", PULLARM_REAL | PULLARM_NULL, "null", "[0, inf)",
     "the weight above which `switch` trusts the model; null is the root of the rows held"},
    {"vw_features", PULLARM_INTEGER, "1024", "[1, 1000000]",
     "how many Vowpal Wabbit features models see, or pairs of a shared one and an action's"},
    {0},
};

const pa_component pa_evaluate_settings = {"evaluate", "estimate policies from a log of decisions",
                                           evaluate_options, method_options};

static pullarm_status load(pa_target *target) {
    target->kind = PA_TARGET_SAVED;
    PA_TRY(pullarm_policy_load(target->argument, &target->saved));
    if (!pa_has(target->saved->options, "seed")) /* for any that is trained in its place */
        PA_TRY(pullarm_value_set(target->saved->options, "seed", "0"));
    PA_TRY(pullarm_policy_resume(target->saved));
    if (!target->saved->state)
        return PA_INVALID("%s holds a policy that has never met a context", target->argument);
    return PULLARM_OK;
}

static const char *const prefixes[] = {[PA_TARGET_ALWAYS] = "always:",
                                       [PA_TARGET_COLUMNS] = "columns:",
                                       [PA_TARGET_CHOICE] = "choice:",
                                       [PA_TARGET_GIVEN] = "given:"};

/* Sets *kind if the name starts with its prefix. */
static bool has_prefix(const char *name, pa_target_kind *kind) {
    for (pa_target_kind each = PA_TARGET_ALWAYS; each <= PA_TARGET_GIVEN; each++)
        if (strncmp(name, prefixes[each], strlen(prefixes[each])) == 0) {
            *kind = each;
            return true;
        }
    return false;
}

static pullarm_status identify(pa_target *target, const char *name) {
    if (has_prefix(name, &target->kind)) {
        target->argument = name + strlen(prefixes[target->kind]);
        return PULLARM_OK;
    }
    target->argument = name;
    if (!pa_registry_lookup(&pa_policies, name) && (strpbrk(name, "./") || pa_is_file(name)))
        return load(target);
    const pa_component *component;
    if (pa_registry_find(&pa_policies, name, &component))
        return PA_INVALID("%s (a policy may also be a saved one's file, always:ARM, "
                          "columns:PREFIX or choice:COLUMN)",
                          pullarm_last_error());
    target->kind = strcmp(component->name, "random") == 0 ? PA_TARGET_UNIFORM : PA_TARGET_LEARNER;
    return PULLARM_OK;
}

static pullarm_status spell_out_all(pullarm_value *list) {
    for (size_t i = 0; i < list->count; i++) {
        const char *text = list->items[i]->text;
        const bool literal = text && (has_prefix(text, &(pa_target_kind){0}) || pa_is_file(text));
        PA_TRY(pa_item_spell_out(&list->items[i], "a policy", literal));
    }
    return PULLARM_OK;
}

static pullarm_status add_target(pa_request *request, const pullarm_value *entry) {
    pa_target *target = &request->targets[request->target_count++];
    const char *name = pa_get_string(entry, "name");
    target->label = pa_item_label(entry);
    target->options = pa_member(entry, "options");
    PA_TRY(identify(target, name));
    if (target->kind != PA_TARGET_LEARNER && target->options->count)
        return PA_INVALID("%.80s is fixed, and takes no options", target->label);
    for (const pa_target *other = request->targets; other < target; other++)
        if (strcmp(other->label, target->label) == 0)
            return PA_INVALID("two policies are called '%.80s'; tell them apart, as in first=%.80s",
                              target->label, name);
    return PULLARM_OK;
}

static pullarm_status list_targets(pa_request *request) {
    if (!pa_has(request->settings, "policies"))
        PA_TRY(pullarm_value_set(request->settings, "policies", "[random, auto]"));
    pullarm_value *list = pa_member(request->settings, "policies");
    PA_TRY(spell_out_all(list));
    PA_TRY(pa_sweep_policies(request->settings));
    list = pa_member(request->settings, "policies");
    if (list->count == 0 || list->count > PA_MAX_TARGETS)
        return PA_INVALID("an evaluation takes 1 to %d policies, not %zu", PA_MAX_TARGETS,
                          list->count);
    PA_TRY(PA_ALLOC(request->targets, list->count + 1)); /* one may go on learning */
    for (size_t i = 0; i < list->count; i++)
        PA_TRY(add_target(request, list->items[i]));
    return PULLARM_OK;
}

static pullarm_status apply_overrides(pa_request *request) {
    pa_override_target *scopes;
    size_t count = 0;
    PA_TRY(PA_ALLOC(scopes, request->target_count + 2));
    for (const pa_target *t = request->targets; t < request->targets + request->target_count; t++)
        if (t->kind == PA_TARGET_LEARNER)
            scopes[count++] = (pa_override_target){
                pa_registry_schema(&pa_policies, pa_registry_lookup(&pa_policies, t->argument)),
                "policy", t->label, t->options};
    scopes[count++] = (pa_override_target){{"table", {pa_table_options}},
                                           "table",
                                           NULL,
                                           pa_member(request->settings, "table_options")};
    scopes[count++] =
        (pa_override_target){{"evaluate", {method_options}}, "evaluate", NULL, request->settings};
    const pullarm_status status =
        pa_overrides_apply(pa_member(request->settings, "set"), scopes, count);
    free(scopes);
    if (status == PULLARM_INVALID && count == 2)
        return PA_INVALID(
            "%s (only a policy that is trained here takes options; a saved one keeps its own)",
            pullarm_last_error());
    return status;
}

static pullarm_status resolve(const pullarm_value *given, pullarm_value **settings) {
    return pa_options_resolve(&(pa_schema){"evaluate", {evaluate_options, method_options}}, given,
                              settings);
}

/* Checks what the overrides wrote. The settings are kept, since the targets point into them. */
static pullarm_status check_method(pa_request *request) {
    pullarm_value *checked;
    PA_TRY(resolve(request->settings, &checked));
    for (const pullarm_option *row = method_options; row->name; row++)
        pa_put_copy(request->settings, row->name, pa_member(checked, row->name));
    pullarm_value_destroy(checked);
    PA_TRY(pa_value_status(request->settings));
    const size_t named = pullarm_value_count(pa_member(request->settings, "arm_names"));
    if (pa_has(request->settings, "arm_names") && (named < 1 || named > PA_MAX_NAMED_ARMS))
        return PA_INVALID("arm_names must list 1 to %d arms, not %zu", PA_MAX_NAMED_ARMS, named);
    if (named && pa_has(request->settings, "n_arms"))
        return PA_INVALID("give arm_names or n_arms, not both");
    return pa_options_resolve(&(pa_schema){"table", {pa_table_options}},
                              pa_member(request->settings, "table_options"),
                              &request->table_options);
}

static pullarm_status settle_learner(pa_request *request, pa_target *target) {
    if (!pa_member(target->options, "scale"))
        pa_put_string(target->options, "scale", "standard");
    if (!pa_has(target->options, "seed"))
        pa_put_copy(target->options, "seed", pa_member(request->settings, "seed"));
    PA_TRY(pa_value_status(target->options));
    pullarm_policy *policy;
    PA_TRY(pullarm_policy_create(target->argument, target->options, &policy));
    target->k = policy->selector.k;
    pullarm_policy_destroy(policy);
    return PULLARM_OK;
}

/* Adds a learner that starts as the one saved policy does. */
static pullarm_status continue_saved(pa_request *request) {
    size_t count = 0;
    for (const pa_target *t = request->targets; t < request->targets + request->target_count; t++)
        if (t->saved) {
            request->continued = t;
            count++;
        }
    if (count != 1)
        return PA_INVALID(
            "save needs a policy that learns, such as auto, or one saved policy to go on learning");
    pa_target *target = &request->targets[request->target_count++];
    pa_format(request->continued_label, sizeof request->continued_label, "%.200s + this log",
              request->continued->label);
    *target = (pa_target){PA_TARGET_LEARNER, request->continued_label, .start = NULL};
    PA_TRY(pullarm_policy_load(request->continued->argument, &target->start));
    return pullarm_policy_resume(target->start);
}

pullarm_status pa_request_make(const pullarm_value *settings, pa_inputs in,
                               const pullarm_observer *observer, pa_request *request) {
    *request = (pa_request){.in = in, .observer = observer};
    PA_TRY(resolve(settings, &request->settings));
    if (!in.decisions && !in.table && !pa_has(request->settings, "log"))
        return PA_INVALID("evaluate needs a log");
    PA_TRY(list_targets(request));
    PA_TRY(apply_overrides(request));
    PA_TRY(check_method(request));
    bool learns = false;
    for (pa_target *t = request->targets; t < request->targets + request->target_count; t++)
        if (t->kind == PA_TARGET_LEARNER) {
            PA_TRY(settle_learner(request, t));
            learns = true;
        }
    return pa_has(request->settings, "save") && !learns ? continue_saved(request) : PULLARM_OK;
}

void pa_request_free(pa_request *request) {
    for (size_t i = 0; i < request->target_count; i++) {
        pullarm_policy_destroy(request->targets[i].saved);
        pullarm_policy_destroy(request->targets[i].start);
    }
    free(request->targets);
    pullarm_value_destroy(request->settings);
    pullarm_value_destroy(request->table_options);
}

static pullarm_status copy(const pullarm_policy *original, pullarm_policy **policy) {
    char *bytes;
    size_t length;
    PA_TRY(pullarm_policy_serialize(original, &bytes, &length));
    const pullarm_status status = pullarm_policy_deserialize(bytes, length, policy);
    free(bytes);
    return status ? status : pullarm_policy_resume(*policy);
}

pullarm_status pa_target_create(const pa_target *target, const pa_shape *shape,
                                pullarm_policy **policy) {
    const pullarm_policy *saved = target->saved;
    if (target->start)
        return copy(target->start, policy);
    PA_TRY(pullarm_policy_create(saved ? saved->type->component.name : target->argument,
                                 saved ? saved->options : target->options, policy));
    const pullarm_status status = pa_policy_bind(*policy, shape);
    if (status) {
        pullarm_policy_destroy(*policy);
        *policy = NULL;
    }
    return status;
}
