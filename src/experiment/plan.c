#include "experiment/plan.h"

#include "base/memory.h"
#include "base/number.h"
#include "experiment/encoders.h"
#include "experiment/results.h"
#include "experiment/revisions.h"

#include <string.h>

enum { MAX_RUNS = 10000000, MAX_SHARDS = 1000000 };

const pullarm_option pa_protocol_options[] = {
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

static pullarm_status resolve_in_place(const pa_schema *schema, pullarm_value *spec,
                                       const char *key) {
    pullarm_value *resolved;
    PA_TRY(pa_options_resolve(schema, pa_member(spec, key), &resolved));
    return pa_put(spec, key, resolved) ? PULLARM_OK : PULLARM_NO_MEMORY;
}

/* All that needs no dataset, so that a slip is named before any time goes on loading. */
static pullarm_status check_options(pa_entrant *entrant) {
    PA_TRY(pa_entrant_name_encoder(entrant));
    PA_TRY(resolve_in_place(&(pa_schema){"run", {pa_protocol_options}}, entrant->spec, "run"));
    const pullarm_value *rules = pa_member(entrant->spec, "run");
    if (pa_get_size(rules, "feedback_delay") % pa_get_size(rules, "forward_batch_size") != 0)
        return PA_INVALID("forward_batch_size is %zu; it must divide feedback_delay, which is %zu",
                          pa_get_size(rules, "forward_batch_size"),
                          pa_get_size(rules, "feedback_delay"));
    pullarm_policy *policy;
    PA_TRY(pullarm_policy_create(entrant->type->component.name, pa_member(entrant->spec, "policy"),
                                 &policy));
    pullarm_policy_destroy(policy);
    if (!entrant->dataset_type)
        return PULLARM_OK;
    const pa_schema schema = pa_registry_schema(&pa_datasets, &entrant->dataset_type->component);
    pullarm_value *resolved;
    PA_TRY(pa_options_resolve(&schema, pa_member(entrant->spec, "dataset"), &resolved));
    pullarm_value_destroy(resolved);
    return PULLARM_OK;
}

static pullarm_status read_shard(pullarm_experiment *plan) {
    const char *text =
        pa_has(plan->settings, "shard") ? pa_get_string(plan->settings, "shard") : "1/1";
    const char *slash = strchr(text, '/');
    int64_t shard = 0;
    int64_t shards = 0;
    if (!slash || !pa_parse_integer(text, (size_t)(slash - text), &shard) ||
        !pa_parse_integer(slash + 1, strlen(slash + 1), &shards) || shard < 1 || shard > shards ||
        shards > MAX_SHARDS)
        return PA_INVALID("shard is '%.40s'; it must be I/N with I from 1 to N, as in 2/8", text);
    plan->shard = (size_t)shard - 1;
    plan->shards = (size_t)shards;
    return PULLARM_OK;
}

static bool lists_open_datasets(const pullarm_value *settings) {
    const pullarm_value *datasets = pa_member(settings, "dataset");
    for (size_t i = 0; i < datasets->count; i++)
        if (pa_has(datasets->items[i], "open"))
            return true;
    return false;
}

pullarm_status pa_plan_make(pullarm_experiment *plan) {
    plan->settings = plan->blocks->items[0];
    for (size_t i = 0; i < plan->blocks->count; i++)
        PA_TRY(pa_spell_out_shorthand(plan->blocks->items[i]));
    PA_TRY(pa_plan_sweep(plan, plan->open_count && !lists_open_datasets(plan->settings)));
    PA_TRY(read_shard(plan));
    if (plan->entrant_count * pa_get_size(plan->settings, "seeds") > MAX_RUNS)
        return PA_INVALID("these settings make over %d runs, which is the limit", MAX_RUNS);
    for (size_t i = 0; i < plan->entrant_count; i++)
        PA_TRY(check_options(&plan->entrants[i]));
    return PULLARM_OK;
}

/* Regret is against the best k arms, so policies that differ in k play different problems. */
static pullarm_status split_by_k(pullarm_experiment *plan) {
    bool mixed = false;
    for (const pa_entrant *e = plan->entrants + 1; e < plan->entrants + plan->entrant_count; e++) {
        if (mixed || pa_entrant_k(e) == pa_entrant_k(plan->entrants))
            continue;
        for (const pa_entrant *o = plan->entrants; o < plan->entrants + plan->entrant_count; o++)
            mixed |= pa_entrant_k(o) != pa_entrant_k(e) &&
                     pa_is(o->about, "problem", pa_get_string(e->about, "problem"));
    }
    for (pa_entrant *e = plan->entrants; mixed && e < plan->entrants + plan->entrant_count; e++) {
        char problem[PA_MESSAGE_SIZE];
        pa_format(problem, sizeof problem, "%s k=%zu", pa_get_string(e->about, "problem"),
                  pa_entrant_k(e));
        pa_put_string(e->about, "problem", problem);
        PA_TRY(pa_value_status(e->about));
    }
    return PULLARM_OK;
}

static pullarm_status check_labels(const pullarm_experiment *plan) {
    uint64_t *names;
    PA_TRY(PA_ALLOC(names, plan->entrant_count));
    const pullarm_value *twice = NULL;
    for (size_t i = 0; i < plan->entrant_count && !twice; i++) {
        names[i] = pa_entry_of(plan->entrants[i].about).name;
        for (size_t j = 0; j < i; j++)
            twice = names[j] == names[i] ? plan->entrants[i].about : twice;
    }
    free(names);
    if (twice)
        return PA_INVALID(
            "%s on %s is listed twice; labels tell two apart, as in first=%s,second=%s",
            pa_get_string(twice, "policy"), pa_get_string(twice, "problem"),
            pa_get_string(twice, "type"), pa_get_string(twice, "type"));
    return PULLARM_OK;
}

/* The results are held until the end, so a sweep that would outgrow the memory must not start. */
static pullarm_status check_room(const pullarm_experiment *plan) {
    enum { BESIDES_THE_CURVE = 2000 }; /* the run's record, and its line of JSON */
    double bytes = 0;
    for (const pa_entrant *e = plan->entrants; e < plan->entrants + plan->entrant_count; e++)
        bytes += pa_get_real(e->settings, "seeds") *
                 (double)(e->protocol.points * sizeof(pa_point) +
                          e->dataset->shape.arms * sizeof(uint64_t) + BESIDES_THE_CURVE);
    const pullarm_status status = pa_memory_check(bytes / (double)plan->shards, "holding them");
    return PA_WITHIN(status, "too many seeds or curve_points for one shard");
}

/* For "save" and "log", which both keep something of the best policy. */
static pullarm_status check_one_problem(const pullarm_experiment *plan, const char *key) {
    const uint64_t problem = pa_entry_of(plan->entrants->about).problem;
    for (size_t i = 0; pa_has(plan->settings, key) && i < plan->entrant_count; i++)
        if (plan->shards > 1 || pa_entry_of(plan->entrants[i].about).problem != problem)
            return PA_INVALID("%s keeps the best policy for one dataset, so it goes with neither "
                              "several datasets nor shards",
                              key);
    return PULLARM_OK;
}

/* They tell stored results of changed data, and the summary of copies among several datasets. */
static pullarm_status take_checksums(pullarm_experiment *plan) {
    if (!pa_has(plan->settings, "out") && plan->loaded_count < 2)
        return PULLARM_OK;
    for (pa_loaded *each = plan->loaded; each < plan->loaded + plan->loaded_count; each++)
        if (!each->dataset->type->length_option)
            PA_TRY(pa_dataset_checksum(each->dataset, &each->checksum));
    return PULLARM_OK;
}

pullarm_status pa_plan_open(pullarm_experiment *plan, const pullarm_observer *observer) {
    for (size_t i = 0; i < plan->entrant_count; i++)
        PA_TRY(pa_plan_load(plan, &plan->entrants[i], observer));
    PA_TRY(take_checksums(plan));
    pa_plan_choose_baselines(plan, observer);
    for (pa_entrant *each = plan->entrants; each < plan->entrants + plan->entrant_count; each++) {
        PA_TRY(pa_entrant_fit(each, &plan->loaded[each->loaded], observer));
        PA_TRY(pa_entrant_encode(plan, each, observer));
    }
    PA_TRY(split_by_k(plan));
    PA_TRY(check_labels(plan));
    PA_TRY(check_room(plan));
    PA_TRY(check_one_problem(plan, "log"));
    PA_TRY(check_one_problem(plan, "save"));
    PA_TRY(pa_plan_revise(plan, observer));
    return pa_value_status(plan->notes);
}

void pullarm_experiment_destroy(pullarm_experiment *experiment) {
    if (!experiment)
        return;
    for (size_t i = 0; i < experiment->entrant_count; i++) {
        pullarm_value_destroy(experiment->entrants[i].spec);
        pullarm_value_destroy(experiment->entrants[i].about);
        pullarm_dataset_destroy(experiment->entrants[i].embeddings);
    }
    for (size_t i = 0; i < experiment->loaded_count; i++)
        pullarm_dataset_destroy(experiment->loaded[i].opened);
    pullarm_value_destroy(experiment->blocks);
    pullarm_value_destroy(experiment->notes);
    free(experiment->entrants);
    free(experiment->loaded);
    free(experiment);
}
