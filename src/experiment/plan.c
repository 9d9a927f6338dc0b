#include "experiment/plan.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/overrides.h"

#include <math.h>
#include <string.h>

enum { DEFAULT_ROUNDS = 10000, MAX_ENTRANTS = 10000 };

static const pullarm_option protocol_options[] = {
    {"feedback_delay", PULLARM_INTEGER, "1", "[1, inf)", "rounds between updates"},
    {"anticipate", PULLARM_BOOL, "false", NULL,
     "shrink an arm's uncertainty when it is chosen, before its reward arrives"},
    {"forward_batch_size", PULLARM_INTEGER, "1", "[1, inf)",
     "rounds chosen before anticipating them; it must divide feedback_delay"},
    {"data_sampler", PULLARM_STRING, "random", "random|sorted",
     "sorted plays the drawn rows in order of their best arm"},
    {"curve_points", PULLARM_INTEGER, "200", "[1, 100000000]", "points kept of each run's curve"},
    {0},
};

static const pullarm_option run_options[] = {
    {"dataset", PULLARM_STRING, "wheel", NULL, "a dataset's name, or a file"},
    {"dataset_options", PULLARM_MAP, "{}", NULL, "its options"},
    {"data", PULLARM_STRING | PULLARM_NULL, "null", NULL, "folder with the dataset's files"},
    {"policies", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "each a name, LABEL=NAME, or a map of name, label and options"},
    {"rounds", PULLARM_INTEGER | PULLARM_STRING | PULLARM_NULL, "null", "all|[1, 1e15]",
     "rounds in each run; null is 10,000, or all of a shorter dataset"},
    {"seeds", PULLARM_INTEGER, "10", "[1, 1000000]", "runs of each policy"},
    {"seed", PULLARM_INTEGER, "0", "[0, 1e18]", "the first seed"},
    {"set", PULLARM_MAP, "{}", NULL, "options for whatever has them, as KEY or SCOPE.KEY"},
    {"jobs", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 4096]",
     "threads; null is one for each processor"},
    {"out", PULLARM_STRING | PULLARM_NULL, "null", NULL, "folder for the results"},
    {0},
};

const pa_component pa_run_settings = {"run", "compare policies on a dataset over seeds",
                                      run_options, protocol_options};

static const pullarm_option entrant_options[] = {
    {"name", PULLARM_STRING, NULL, NULL, "the policy"},
    {"label", PULLARM_STRING | PULLARM_NULL, "null", NULL, "its name in the results"},
    {"options", PULLARM_MAP, "{}", NULL, "its options"},
    {0},
};

static const char default_policies[] = "[random, {name: lin_ucb, options: {scale: standard}}, "
                                       "{name: lin_ts, options: {scale: standard}}]";

/* Makes {name, label, options} of any way to give a policy. */
static pullarm_status spell_out(const pullarm_value *given, pullarm_value **entry) {
    const pa_schema schema = {"a policy", {entrant_options}};
    if (given->type == PULLARM_MAP)
        return pa_options_resolve(&schema, given, entry);
    const char *text = given->text ? given->text : "";
    const char *equals = strchr(text, '=');
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    pa_put_string(map, "name", equals ? equals + 1 : text);
    if (equals && equals > text)
        pa_put(map, "label", pa_value_new_string(text, (size_t)(equals - text)));
    pullarm_status status = pa_value_status(map);
    if (!status)
        status = pa_options_resolve(&schema, map, entry);
    pullarm_value_destroy(map);
    return status;
}

static pullarm_status list_entrants(pa_plan *plan) {
    if (!pa_has(plan->settings, "policies"))
        PA_TRY(pullarm_value_set(plan->settings, "policies", default_policies));
    pullarm_value *list = pa_member(plan->settings, "policies");
    if (list->count == 0 || list->count > MAX_ENTRANTS)
        return PA_INVALID("%zu policies are named; there must be 1 to %d", list->count,
                          MAX_ENTRANTS);
    PA_TRY(PA_ALLOC(plan->entrants, list->count));
    for (size_t i = 0; i < list->count; i++) {
        pullarm_value *entry;
        PA_TRY(spell_out(list->items[i], &entry));
        pullarm_value_destroy(list->items[i]);
        list->items[i] = entry;
        const pa_component *component;
        PA_TRY(pa_registry_find(&pa_policies, pa_get_string(entry, "name"), &component));
        const char *label =
            pa_has(entry, "label") ? pa_get_string(entry, "label") : component->name;
        for (size_t j = 0; j < i; j++)
            if (strcmp(plan->entrants[j].label, label) == 0)
                return PA_INVALID("two policies are called '%.80s'; give them labels, as in "
                                  "first=%s,second=%s",
                                  label, component->name, component->name);
        plan->entrants[plan->entrant_count++] =
            (pa_entrant){(const pa_policy_type *)component, label, pa_member(entry, "options")};
    }
    return PULLARM_OK;
}

/* `type` is NULL when the dataset is open already, and so takes no more options. */
static pullarm_status apply_overrides(pa_plan *plan, const pa_dataset_type *type) {
    pa_override_target *targets;
    size_t count = 0;
    PA_TRY(PA_ALLOC(targets, plan->entrant_count + 2));
    for (const pa_entrant *each = plan->entrants; count < plan->entrant_count; each++)
        targets[count++] =
            (pa_override_target){pa_registry_schema(&pa_policies, &each->type->component), "policy",
                                 each->label, each->options};
    if (type)
        targets[count++] =
            (pa_override_target){pa_registry_schema(&pa_datasets, &type->component), "dataset",
                                 NULL, pa_member(plan->settings, "dataset_options")};
    targets[count++] =
        (pa_override_target){{"run", {protocol_options}}, "run", NULL, plan->settings};
    const pullarm_status status =
        pa_overrides_apply(pa_member(plan->settings, "set"), targets, count);
    free(targets);
    return status;
}

/* Checks what the overrides wrote, before any time is spent on loading. */
static pullarm_status check_options(pa_plan *plan) {
    pullarm_value *resolved;
    PA_TRY(pa_options_resolve(&(pa_schema){"run", {run_options, protocol_options}}, plan->settings,
                              &resolved));
    pullarm_status status = PULLARM_OK;
    for (const pullarm_option *row = protocol_options; row->name && !status; row++)
        status = pullarm_value_set_value(plan->settings, row->name, pa_member(resolved, row->name));
    pullarm_value_destroy(resolved);
    for (size_t i = 0; i < plan->entrant_count && !status; i++) {
        pullarm_policy *policy;
        status = pullarm_policy_create(plan->entrants[i].type->component.name,
                                       plan->entrants[i].options, &policy);
        pullarm_policy_destroy(policy);
    }
    return status;
}

/* A name that is no dataset's but is a file stands for a table. */
static pullarm_status find_dataset(pa_plan *plan, const pa_dataset_type **type) {
    const char *name = pa_get_string(plan->settings, "dataset");
    const bool is_table = !pa_registry_lookup(&pa_datasets, name) &&
                          (strpbrk(name, "./") || strcmp(name, "-") == 0 || pa_is_file(name));
    if (is_table)
        PA_TRY(
            pullarm_value_set_string(pa_member(plan->settings, "dataset_options"), "path", name));
    return pa_registry_find(&pa_datasets, is_table ? "table" : name, (const pa_component **)type);
}

static pullarm_status open_dataset(pa_plan *plan, const pa_dataset_type *type,
                                   const pullarm_observer *observer) {
    pullarm_value *options = pa_member(plan->settings, "dataset_options");
    const pa_schema schema = pa_registry_schema(&pa_datasets, &type->component);
    if (pa_has(plan->settings, "data") && pa_schema_find(&schema, "data"))
        pa_put_copy(options, "data", pa_member(plan->settings, "data"));
    if (type->length_option) {
        const int64_t rounds = pa_get_integer(plan->settings, "rounds");
        if (rounds && !pa_has(options, type->length_option))
            pa_put_integer(options, type->length_option, rounds);
        plan->redraw = !pa_has(options, "seed");
        if (plan->redraw)
            pa_put_integer(options, "seed", (int64_t)plan->first_seed);
    }
    PA_TRY(pa_value_status(options));
    PA_TRY(pa_dataset_open(type, options, observer, &plan->opened));
    plan->dataset = plan->opened;
    return PULLARM_OK;
}

static pullarm_status set_protocol(pa_plan *plan, const pullarm_observer *observer) {
    const pullarm_value *settings = plan->settings;
    const size_t rows = plan->dataset->rows;
    const size_t asked = pa_get_size(settings, "rounds");
    const size_t rounds = PA_MIN(asked                        ? asked
                                 : pa_has(settings, "rounds") ? rows
                                                              : DEFAULT_ROUNDS,
                                 rows);
    char number[PA_NUMBER_SIZE];
    if (asked > rows)
        pa_notice(observer, "%s has only %s rows, so each run plays that many rounds",
                  plan->dataset->name, pa_format_grouped(number, (double)rows, 0));
    plan->protocol = (pa_protocol){
        .rounds = rounds,
        .feedback_delay = pa_get_size(settings, "feedback_delay"),
        .forward_batch_size = pa_get_size(settings, "forward_batch_size"),
        .anticipate = pa_get_bool(settings, "anticipate"),
        .sorted = pa_is(settings, "data_sampler", "sorted"),
        .points = PA_MIN(pa_get_size(settings, "curve_points"), rounds),
    };
    if (plan->protocol.feedback_delay % plan->protocol.forward_batch_size != 0)
        return PA_INVALID("forward_batch_size is %zu; it must divide feedback_delay, which is %zu",
                          plan->protocol.forward_batch_size, plan->protocol.feedback_delay);
    return PULLARM_OK;
}

/* The size of the largest feature in the first rows, or 1 if there is none. */
static double largest_feature(const pullarm_dataset *dataset) {
    pa_row row;
    double largest = 0;
    const size_t rows = pa_row_init(&row, &dataset->shape) ? 0 : PA_MIN(dataset->rows, 64);
    for (size_t index = 0; index < rows; index++) {
        dataset->type->read(dataset, index, &row);
        const pa_vector parts[] = {row.context.shared, pa_matrix_row(&row.context.per_arm, 0)};
        for (size_t p = 0; p < PA_COUNT(parts); p++)
            for (size_t i = 0; i < parts[p].count; i++)
                largest = fmax(largest, fabsf(parts[p].values[i]));
    }
    pa_row_free(&row);
    return largest > 0 ? largest : 1;
}

static pullarm_status fit_to_dataset(pa_plan *plan, const pullarm_observer *observer) {
    const pullarm_dataset *dataset = plan->dataset;
    const pullarm_value *defaults = dataset->policy_defaults;
    const pullarm_value horizon = {.type = PULLARM_INTEGER,
                                   .integer = (int64_t)plan->protocol.rounds};
    bool unscaled = false;
    for (pa_entrant *each = plan->entrants; each < plan->entrants + plan->entrant_count; each++) {
        for (size_t i = 0; i < pullarm_value_count(defaults); i++)
            PA_TRY(pa_policy_suggest(each->type, each->options, defaults->items[i]->key,
                                     defaults->items[i]));
        PA_TRY(pa_policy_suggest(each->type, each->options, "horizon", &horizon));
        unscaled |= !each->type->any_scale && !pa_member(each->options, "scale");
        if (pa_get_real(each->options, "k") > (double)dataset->shape.arms)
            return PA_INVALID("%s: k is %g, but %s has only %zu arms", each->label,
                              pa_get_real(each->options, "k"), dataset->name, dataset->shape.arms);
    }
    const double largest = unscaled ? largest_feature(dataset) : 1;
    if (largest > 50 || largest < 0.02)
        pa_notice(observer,
                  "features reach %.4g, far from unit size; most policies do better "
                  "with --set scale=standard",
                  largest);
    return PULLARM_OK;
}

pullarm_status pa_plan_make(const pullarm_value *settings, const pullarm_dataset *dataset,
                            const pullarm_observer *observer, pa_plan *plan) {
    *plan = (pa_plan){.dataset = dataset};
    PA_TRY(pa_options_resolve(&(pa_schema){"run", {run_options, protocol_options}}, settings,
                              &plan->settings));
    plan->first_seed = pa_get_integer(plan->settings, "seed");
    plan->seeds = pa_get_size(plan->settings, "seeds");
    const pa_dataset_type *type = NULL;
    if (!dataset)
        PA_TRY(find_dataset(plan, &type));
    PA_TRY(list_entrants(plan));
    PA_TRY(apply_overrides(plan, type));
    PA_TRY(check_options(plan));
    if (type)
        PA_TRY(open_dataset(plan, type, observer));
    PA_TRY(pa_dataset_check_playable(plan->dataset));
    PA_TRY(set_protocol(plan, observer));
    return fit_to_dataset(plan, observer);
}

void pa_plan_free(pa_plan *plan) {
    pullarm_value_destroy(plan->settings);
    pullarm_dataset_destroy(plan->opened);
    free(plan->entrants);
}

pullarm_status pa_entrant_create(const pa_entrant *entrant, const pullarm_dataset *dataset,
                                 uint64_t seed, pullarm_policy **policy) {
    pullarm_value *options;
    PA_TRY(pa_value_copy(entrant->options, &options));
    if (!pa_member(options, "seed"))
        pa_put_integer(options, "seed", (int64_t)seed);
    pullarm_status status = pa_value_status(options);
    if (!status)
        status = pullarm_policy_create(entrant->type->component.name, options, policy);
    pullarm_value_destroy(options);
    return status ? status : pa_policy_bind(*policy, &dataset->shape);
}
