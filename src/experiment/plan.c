#include "experiment/plan.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "experiment/encoders.h"
#include "experiment/results.h"
#include "experiment/settings.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { DEFAULT_ROUNDS = 10000, MAX_RUNS = 10000000, MAX_SHARDS = 1000000 };

/* A dataset, opened once for all the entrants that ask for the same. */
struct pa_loaded {
    uint64_t key;
    const pullarm_dataset *dataset;
    pullarm_dataset *opened; /* the same, unless it is the caller's */
    uint64_t checksum;       /* 0 unless results are stored */
    bool noted_length, noted_scale;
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
    PA_TRY(resolve_in_place(&(pa_schema){"run", {pa_run_settings.family}}, entrant->spec, "run"));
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

static pullarm_status check_settings(pullarm_experiment *plan, bool dataset_is_open) {
    PA_TRY(pa_plan_sweep(plan, dataset_is_open));
    PA_TRY(read_shard(plan));
    if (plan->entrant_count * pa_get_size(plan->settings, "seeds") > MAX_RUNS)
        return PA_INVALID("these settings make over %d runs, which is the limit", MAX_RUNS);
    for (size_t i = 0; i < plan->entrant_count; i++)
        PA_TRY(check_options(&plan->entrants[i]));
    return PULLARM_OK;
}

static uint64_t hash_vector(pa_vector x, uint64_t hash) {
    hash = pa_hash(x.values, x.count * sizeof *x.values, hash);
    return x.columns ? pa_hash(x.columns, x.count * sizeof *x.columns, hash) : hash;
}

/* Of the rows as policies meet them, so that it does not matter how or where they were stored. */
static pullarm_status checksum_rows(const pullarm_dataset *dataset, uint64_t *checksum) {
    pa_row row;
    pullarm_status status = pa_row_init(&row, &dataset->shape);
    for (size_t index = 0; index < dataset->rows && !status; index++) {
        dataset->type->read(dataset, index, &row);
        status = row.status;
        *checksum = hash_vector(row.context.shared, *checksum);
        *checksum = pa_hash(row.rewards, row.context.arms * sizeof *row.rewards, *checksum);
        /* Rows that every context has in common are read once in a while, not in each. */
        const bool own = row.context.per_arm.values == row.per_arm_room || index % 64 == 0 ||
                         !dataset->shape.shared_width;
        for (size_t arm = 0; own && dataset->shape.per_arm_width && arm < row.context.arms; arm++)
            *checksum = hash_vector(pa_matrix_row(&row.context.per_arm, arm), *checksum);
    }
    pa_row_free(&row);
    return status;
}

/* Gives the dataset what the run's settings say of it. */
static pullarm_status complete_dataset_options(pa_entrant *entrant) {
    const pa_dataset_type *type = entrant->dataset_type;
    const pullarm_value *settings = entrant->settings;
    pullarm_value *options = pa_member(entrant->spec, "dataset");
    const pa_schema schema = pa_registry_schema(&pa_datasets, &type->component);
    if (pa_has(settings, "data") && pa_schema_find(&schema, "data"))
        pa_put_copy(options, "data", pa_member(settings, "data"));
    if (type->length_option) {
        if (pa_get_integer(settings, "rounds") && !pa_has(options, type->length_option))
            pa_put_copy(options, type->length_option, pa_member(settings, "rounds"));
        entrant->redraw = !pa_has(options, "seed");
        if (entrant->redraw)
            pa_put_integer(options, "seed", 0);
    }
    return pa_value_status(options);
}

static pullarm_status load(pullarm_experiment *plan, pa_entrant *entrant,
                           const pullarm_dataset *given, const pullarm_observer *observer,
                           pa_loaded **loaded) {
    const pullarm_value *options = pa_member(entrant->spec, "dataset");
    uint64_t key = 0;
    if (!given) {
        PA_TRY(complete_dataset_options(entrant));
        key = pa_value_hash(options, (uintptr_t)entrant->dataset_type);
    }
    for (size_t i = 0; i < plan->loaded_count; i++)
        if (plan->loaded[i].key == key) {
            *loaded = &plan->loaded[i];
            return PULLARM_OK;
        }
    PA_TRY(PA_RESERVE(plan->loaded, plan->loaded_capacity, plan->loaded_count + 1));
    pa_loaded *fresh = *loaded = &plan->loaded[plan->loaded_count++];
    fresh->key = key;
    if (!given)
        PA_TRY(pa_dataset_open(entrant->dataset_type, options, observer, &fresh->opened));
    fresh->dataset = given ? given : fresh->opened;
    PA_TRY(pa_dataset_check_playable(fresh->dataset));
    if (pa_has(plan->settings, "out") && !fresh->dataset->type->length_option)
        PA_TRY(checksum_rows(fresh->dataset, &fresh->checksum));
    return PULLARM_OK;
}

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

/* Nobody asked for the default baselines, so they must not take hours or all the memory. */
static void lighten_baseline(pa_entrant *entrant) {
    char name[64];
    pa_format(name, sizeof name, "approx_%s", entrant->type->component.name);
    const pa_component *lighter = pa_registry_lookup(&pa_policies, name);
    if (!entrant->unasked || !lighter || pa_shape_width(&entrant->dataset->shape) <= 1024)
        return;
    entrant->type = (const pa_policy_type *)lighter;
    pa_put_string(entrant->spec, "label", name);
}

static pullarm_status fit_policy(const pa_entrant *entrant, pa_loaded *loaded,
                                 const pullarm_observer *observer) {
    const pullarm_dataset *dataset = entrant->dataset;
    const pullarm_value *defaults = dataset->policy_defaults;
    pullarm_value *options = pa_member(entrant->spec, "policy");
    for (size_t i = 0; i < pullarm_value_count(defaults); i++)
        PA_TRY(
            pa_policy_suggest(entrant->type, options, defaults->items[i]->key, defaults->items[i]));
    const pullarm_value horizon = {.type = PULLARM_INTEGER,
                                   .integer = (int64_t)entrant->protocol.rounds};
    PA_TRY(pa_policy_suggest(entrant->type, options, "horizon", &horizon));
    if (pa_get_real(options, "k") > (double)dataset->shape.arms)
        return PA_INVALID("k is %g, but %s has only %zu arms", pa_get_real(options, "k"),
                          dataset->name, dataset->shape.arms);
    if (loaded->noted_scale || entrant->type->any_scale || pa_member(options, "scale"))
        return PULLARM_OK;
    loaded->noted_scale = true;
    const double largest = largest_feature(dataset);
    if (largest > 50 || largest < 0.02)
        pa_notice(observer,
                  "%s has features of size %.4g, far from 1; most policies do better with "
                  "--set scale=standard",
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
    if (!pa_member(pa_member(spec, "policy"), "seed"))
        pa_remove(options, "seed");
    pullarm_value *about = entrant->about = pa_value_new(PULLARM_MAP);
    const char *dataset = pa_has(spec, "dataset_label") ? pa_get_string(spec, "dataset_label")
                                                        : entrant->dataset->name;
    pa_put_string(about, "dataset", dataset);
    put_joined(about, "problem", dataset, pa_get_string(spec, "setting"));
    put_joined(about, "policy", pa_get_string(spec, "label"), pa_get_string(spec, "variant"));
    pa_put_string(about, "type", entrant->type->component.name);
    pa_put_copy(about, "tuned_as", entrant->tuned ? pa_member(spec, "label") : NULL);
    pa_put(about, "options", options);
    pa_put_integer(about, "rounds", (int64_t)entrant->protocol.rounds);
    pa_put_integer(about, "arms", (int64_t)entrant->dataset->shape.arms);
    if (entrant->dataset->encoding)
        pa_vocabulary_describe(&entrant->dataset->encoding->arms,
                               pa_put_new(about, "arm_names", PULLARM_LIST));
    pa_put_copy(about, "rules", pa_member(spec, "run"));
    pullarm_value *dataset_options =
        pa_put_copy(about, "dataset_options", entrant->dataset->options);
    pa_remove(dataset_options, "data"); /* where the files lie makes no difference */
    pa_remove(dataset_options, "dest_path");
    pa_remove(dataset_options, "path");
    if (entrant->redraw)
        pa_remove(dataset_options, "seed");
    char checksum[17];
    pa_format(checksum, sizeof checksum, "%016" PRIx64, loaded->checksum);
    pa_put_string(about, "data_checksum", loaded->checksum ? checksum : NULL);
    return pa_value_status(about);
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

/* A place that cannot be written is found now, not after the runs. */
/* For "save" and "log", which both keep something of the best policy. */
static pullarm_status check_output(const pullarm_experiment *plan, const char *key) {
    const char *path = pa_get_string(plan->settings, key);
    if (!path)
        return PULLARM_OK;
    const uint64_t problem = pa_entry_of(plan->entrants->about).problem;
    for (size_t i = 0; i < plan->entrant_count; i++)
        if (plan->shards > 1 || pa_entry_of(plan->entrants[i].about).problem != problem)
            return PA_INVALID("%s keeps the best policy for one dataset, so it goes with neither "
                              "several datasets nor shards",
                              key);
    const char *table = pa_get_string(plan->entrants->dataset->options, "path");
    if (table && pa_same_file(path, table))
        return PA_INVALID("%s: writing to %s would replace the table", key, path);
    pa_atomic_file trial;
    PA_TRY(pa_atomic_open(&trial, path));
    pa_atomic_abandon(&trial);
    return PULLARM_OK;
}

static pullarm_status make(pullarm_experiment *plan, const pullarm_value *settings,
                           const pullarm_dataset *dataset, const pullarm_observer *observer) {
    PA_TRY(pa_settings_read(settings, observer, &plan->blocks));
    plan->settings = plan->blocks->items[0];
    const char *file = pa_settings_file(settings);
    const pullarm_status status = check_settings(plan, dataset != NULL);
    PA_TRY(file ? PA_WITHIN(status, "%s", file) : status);
    if (pa_has(plan->settings, "out"))
        PA_TRY(pa_make_folders(pa_get_string(plan->settings, "out")));
    for (pa_entrant *each = plan->entrants; each < plan->entrants + plan->entrant_count; each++) {
        pa_loaded *loaded;
        PA_TRY(load(plan, each, dataset, observer, &loaded));
        each->dataset = loaded->dataset;
        set_protocol(each, loaded, observer);
        lighten_baseline(each);
        PA_TRY(fit_policy(each, loaded, observer));
        PA_TRY(describe(each, loaded));
        PA_TRY(pa_entrant_encode(plan, each, observer));
    }
    PA_TRY(check_labels(plan));
    PA_TRY(check_output(plan, "log"));
    return check_output(plan, "save");
}

pullarm_status pullarm_experiment_create(const pullarm_value *settings,
                                         const pullarm_dataset *dataset,
                                         const pullarm_observer *observer,
                                         pullarm_experiment **experiment) {
    pullarm_observer watcher;
    PA_REQUIRE(experiment);
    *experiment = NULL;
    PA_TRY(pa_observer_read(&watcher, observer));
    PA_TRY(PA_ALLOC(*experiment, 1));
    const pullarm_status status = make(*experiment, settings, dataset, &watcher);
    if (status) {
        pullarm_experiment_destroy(*experiment);
        *experiment = NULL;
    }
    return status;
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
    free(experiment->entrants);
    free(experiment->loaded);
    free(experiment);
}

pullarm_status pa_entrant_create(const pa_entrant *entrant, const pullarm_dataset *dataset,
                                 uint64_t seed, pullarm_policy **policy) {
    pullarm_value *options = pa_value_new(PULLARM_MAP);
    pa_put_integer(options, "seed", (int64_t)seed);
    pa_put_all(options, pa_member(entrant->spec, "policy"));
    pullarm_status status = pa_value_status(options);
    if (!status)
        status = pullarm_policy_create(entrant->type->component.name, options, policy);
    pullarm_value_destroy(options);
    return status ? status : pa_policy_bind(*policy, &dataset->shape);
}
