/* Fits a policy and the rules of play to the dataset, once that is open. */
#include "base/memory.h"
#include "base/number.h"
#include "experiment/plan.h"
#include "table/categories.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { DEFAULT_ROUNDS = 10000 };

static void set_protocol(pa_entrant *entrant, pa_loaded *loaded, const pullarm_observer *observer) {
    const pullarm_value *rules = pa_member(entrant->spec, "run");
    const size_t rows = entrant->dataset->rows;
    const size_t asked = pa_get_size(entrant->settings, "rounds");
    const size_t wanted = asked                                 ? asked
                          : pa_has(entrant->settings, "rounds") ? rows
                                                                : DEFAULT_ROUNDS;
    const size_t rounds = PA_MIN(wanted, rows);
    char number[PA_NUMBER_SIZE];
    if (asked > rows && !loaded->noted_length)
        pa_notice(observer, "%s has only %s rows, so each run plays that many rounds",
                  entrant->dataset->name, pa_format_grouped(number, (double)rows, 0));
    loaded->noted_length |= asked > rows;
    entrant->protocol = (pa_protocol){
        .rounds = rounds,
        .feedback_delay = pa_get_size(rules, "feedback_delay"),
        .forward_batch_size = pa_get_size(rules, "forward_batch_size"),
        .anticipate = pa_get_bool(rules, "anticipate"),
        .sorted = pa_is(rules, "data_sampler", "sorted"),
        .points = PA_MIN(pa_get_size(rules, "curve_points"), rounds),
    };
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

static void replace_baseline(pa_entrant *entrant, size_t limit, const pullarm_observer *observer) {
    const char *name = entrant->type->component.name;
    const char *other = strcmp(name, "lin_ucb") == 0  ? "kernel"
                        : strcmp(name, "lin_ts") == 0 ? "forest"
                                                      : NULL;
    if (!entrant->unasked || !other)
        return;
    if (entrant->loaded == 0)
        pa_notice(observer,
                  "beyond %zu features, %s takes the place of %s; `policies=%s` plays that", limit,
                  other, name, name);
    entrant->type = (const pa_policy_type *)pa_registry_lookup(&pa_policies, other);
    pa_put_string(entrant->spec, "label", other);
    const pa_schema common = {other, {pa_policies.common}};
    pullarm_value *options = pa_member(entrant->spec, "policy");
    for (size_t i = options->count; i-- > 0;)
        if (!pa_schema_find(&common, options->items[i]->key))
            pa_remove(options, options->items[i]->key);
}

/* Nobody asked for the default baselines, so they must be worth their time. On wide contexts a full
 * covariance costs more than all the others, and explores for longer than a run lasts. Ranks need
 * the same rivals on every problem, so among narrow ones a wide one is borne for longer. */
void pa_plan_choose_baselines(const pullarm_experiment *plan, const pullarm_observer *observer) {
    enum { WIDEST = 256, WIDEST_AMONG_NARROW = 1024 };
    size_t limit = WIDEST;
    size_t widest = 0;
    for (size_t i = 0; i < plan->loaded_count; i++) {
        const size_t width = pa_shape_width(&plan->loaded[i].dataset->shape);
        limit = width <= WIDEST ? WIDEST_AMONG_NARROW : limit;
        widest = PA_MAX(widest, width);
    }
    for (size_t i = 0; i < plan->entrant_count && widest > limit; i++)
        replace_baseline(&plan->entrants[i], limit, observer);
}

/* By name, or else by its number from 0, unless that could be taken for a name. */
static size_t find_arm(const pullarm_dataset *dataset, const char *name) {
    size_t found = dataset->encoding
                       ? pa_categories_find_text(&dataset->encoding->arms, pa_cell_of(name))
                       : PA_UNKNOWN;
    int64_t number;
    bool numerals = false;
    for (size_t arm = 0; arm < dataset->shape.arms && found == PA_UNKNOWN; arm++) {
        const char *own = pa_dataset_arm_name(dataset, arm);
        found = own && strcmp(own, name) == 0 ? arm : found;
        numerals |= own && pa_parse_integer(own, strlen(own), &number);
    }
    if (found == PA_UNKNOWN && !numerals && pa_parse_integer(name, strlen(name), &number) &&
        number >= 0)
        return (size_t)number;
    return found;
}

/* Gives the policy `always` its arm's number. */
static pullarm_status number_arm(const pullarm_dataset *dataset, pullarm_value *options) {
    const pullarm_value *given = pa_member(options, "arm");
    const char *name = pullarm_value_string(given);
    const size_t arm = name ? find_arm(dataset, name) : pa_find_size(options, "arm");
    if (arm < dataset->shape.arms) {
        pa_put_integer(options, "arm", (int64_t)arm);
        return pa_value_status(options);
    }
    pa_listing arms = {0};
    for (size_t each = 0; each < dataset->shape.arms && pa_dataset_arm_name(dataset, each); each++)
        pa_listing_add(&arms, "'%.80s'", pa_dataset_arm_name(dataset, each));
    if (!arms.count)
        pa_listing_add(&arms, "0 to %zu", dataset->shape.arms - 1);
    return name ? PA_INVALID("%s has no arm '%.80s'; it has %s", dataset->name, name, arms.text)
                : PA_INVALID("%s has no arm number %zu; it has %s", dataset->name, arm, arms.text);
}

static pullarm_status suggest_defaults(const pa_entrant *entrant, pullarm_value *options,
                                       const pullarm_observer *observer) {
    const pullarm_value *defaults = entrant->dataset->policy_defaults;
    const bool has_prior = pa_has(options, "prior_mean") || pa_has(options, "prior_std") ||
                           pa_has(options, "noise_std");
    for (size_t i = 0; i < pullarm_value_count(defaults); i++)
        PA_TRY(
            pa_policy_suggest(entrant->type, options, defaults->items[i]->key, defaults->items[i]));
    if (has_prior && pa_is(options, "likelihood", "bernoulli"))
        pa_notice(observer, "thompson takes these rewards as Bernoulli, and so ignores prior_mean, "
                            "prior_std and noise_std; `likelihood=gaussian` uses them");
    const pullarm_value horizon = {.type = PULLARM_INTEGER,
                                   .integer = (int64_t)entrant->protocol.rounds};
    return pa_policy_suggest(entrant->type, options, "horizon", &horizon);
}

static pullarm_status fit_policy(const pa_entrant *entrant, pa_loaded *loaded,
                                 const pullarm_observer *observer) {
    const pullarm_dataset *dataset = entrant->dataset;
    pullarm_value *options = pa_member(entrant->spec, "policy");
    PA_TRY(suggest_defaults(entrant, options, observer));
    if (pa_find_real(options, "k") > (double)dataset->shape.arms)
        return PA_INVALID("k is %g, but %s has only %zu arms", pa_find_real(options, "k"),
                          dataset->name, dataset->shape.arms);
    if (strcmp(entrant->type->component.name, "always") == 0)
        PA_TRY(number_arm(dataset, options));
    if (loaded->noted_scale || entrant->type->any_scale || pa_member(options, "scale"))
        return PULLARM_OK;
    loaded->noted_scale = true;
    const double largest = largest_feature(dataset);
    if (largest > 50 || largest < 0.02)
        pa_notice(observer,
                  "%s has features of size %.4g, far from 1; most policies do better with "
                  "`scale=standard`",
                  dataset->name, largest);
    return PULLARM_OK;
}

static void put_joined(pullarm_value *map, const char *key, const char *first, const char *second) {
    char joined[PA_MESSAGE_SIZE];
    pa_format(joined, sizeof joined, "%s%s", first, second);
    pa_put_string(map, key, joined);
}

static pullarm_status describe(pa_entrant *entrant, const pa_loaded *loaded) {
    const pullarm_value *spec = entrant->spec;
    const pa_schema schema = pa_registry_schema(&pa_policies, &entrant->type->component);
    pullarm_value *options;
    PA_TRY(pa_options_resolve(&schema, pa_member(spec, "policy"), &options));
    if (!pa_has(pa_member(spec, "policy"), "seed"))
        pa_remove(options, "seed");
    pullarm_value *about = entrant->about = pa_value_new(PULLARM_MAP);
    const char *dataset = pa_has(spec, "dataset_label") ? pa_get_string(spec, "dataset_label")
                                                        : pa_loaded_name(loaded);
    pa_put_string(about, "dataset", dataset);
    put_joined(about, "problem", dataset, pa_get_string(spec, "setting"));
    put_joined(about, "policy", pa_get_string(spec, "label"), pa_get_string(spec, "variant"));
    pa_put_string(about, "type", entrant->type->component.name);
    pa_put_copy(about, "tuned_as", entrant->tuned ? pa_member(spec, "label") : NULL);
    pa_put(about, "options", options);
    pa_put_integer(about, "rounds", (int64_t)entrant->protocol.rounds);
    pa_put_integer(about, "arms", (int64_t)entrant->dataset->shape.arms);
    pa_dataset_put_arm_names(entrant->dataset, about);
    pa_put_copy(about, "rules", pa_member(spec, "run"));
    pullarm_value *dataset_options =
        pa_put_copy(about, "dataset_options", entrant->dataset->options);
    pa_remove(dataset_options, "data"); /* where the files lie makes no difference */
    pa_remove(dataset_options, "dest_path");
    pa_remove(dataset_options, "path");
    pa_remove(dataset_options, "items");
    if (entrant->redraw)
        pa_remove(dataset_options, "seed");
    char checksum[17];
    pa_format(checksum, sizeof checksum, "%016" PRIx64, loaded->checksum);
    pa_put_string(about, "data_checksum", loaded->checksum ? checksum : NULL);
    return pa_value_status(about);
}

pullarm_status pa_entrant_fit(pa_entrant *entrant, pa_loaded *loaded,
                              const pullarm_observer *observer) {
    entrant->dataset = loaded->dataset;
    set_protocol(entrant, loaded, observer);
    PA_TRY(fit_policy(entrant, loaded, observer));
    return describe(entrant, loaded);
}

pullarm_status pa_entrant_create(const pa_entrant *entrant, const pullarm_dataset *dataset,
                                 uint64_t seed, pullarm_policy **policy) {
    pullarm_value *options = pa_value_new(PULLARM_MAP);
    pa_put_all(options, pa_member(entrant->spec, "policy"));
    if (!pa_has(options, "seed"))
        pa_put_integer(options, "seed", (int64_t)seed);
    pullarm_status status = pa_value_status(options);
    if (!status)
        status = pullarm_policy_create(entrant->type->component.name, options, policy);
    pullarm_value_destroy(options);
    return status ? status : pa_policy_bind(*policy, &dataset->shape);
}
