/* Drawing objects, from a saved sampler or at random, into a summary and a CSV file. */
#include "pullarm/flow_jobs.h"

#include "base/number.h"
#include "base/pool.h"
#include "flow/train/sampler.h"
#include "io/manifest.h"
#include "jobs/job.h"

#include <math.h>

enum { CHUNK = 256, CHUNK_NUMBERS = 1 << 16, MOST_SHOWN = 1000 };

typedef struct sampling {
    pa_job job;
    const pullarm_value *spec;
    const char *checkpoint;
    pullarm_value *settings;       /* resolved */
    pullarm_flow_sampler *sampler; /* NULL for the random policy */
    pullarm_flow_env *env;
    uint64_t seed, steps;
    double seconds;
    bool estimated;
    bool rewarded;
    double *objects, *log_rewards, *log_probs; /* a chunk; or all, to choose the best among */
    size_t *chosen;
    pa_atomic_file csv;
    pullarm_value *shown;
} sampling;

/* Into the arrays from `at` on. */
static pullarm_status draw(sampling *j, uint64_t first, size_t count, size_t at) {
    uint64_t steps = 0;
    bool exact = false;
    const pullarm_flow_samples samples = {
        sizeof samples,
        .states = j->objects + at * j->env->shape.state_dim,
        .log_rewards = j->rewarded ? j->log_rewards + at : NULL,
        .log_probs = j->log_probs + at,
        .exact = &exact,
        .steps = &steps,
        .given = pa_member(j->settings, "given"),
        .temperature = pa_get_real(j->settings, "temperature"),
    };
    const double start = pa_seconds();
    PA_TRY(j->sampler ? pullarm_flow_sampler_sample(j->sampler, j->seed, first, count, &samples)
                      : pullarm_flow_rollouts(j->env, j->seed, first, count, j->objects, &steps));
    j->seconds += pa_seconds() - start;
    j->steps += steps;
    j->estimated |= !exact;
    return PULLARM_OK;
}

static pullarm_status write_row(const sampling *j, size_t i, const char *text) {
    char number[PA_NUMBER_SIZE];
    pa_text row = {0};
    pa_csv_cell(&row, *text || j->sampler ? text : " "); /* a blank line would be no row */
    if (j->sampler) {
        if (j->rewarded && !isnan(j->log_rewards[i]))
            pa_text_printf(&row, ",%.15g,", exp(j->log_rewards[i]));
        else
            pa_text_add(&row, ",,");
        pa_text_add(&row, pa_format_real(number, j->log_probs[i]));
    }
    pa_text_add(&row, "\n");
    const pullarm_status status = pa_text_status(&row);
    if (status == PULLARM_OK)
        fwrite(row.data, 1, row.length, j->csv.stream);
    pa_text_free(&row);
    return status;
}

static pullarm_status keep(sampling *j, size_t i, bool show) {
    char *text;
    PA_TRY(pullarm_flow_write(j->env, j->objects + i * j->env->shape.state_dim, &text));
    pullarm_value *map = show ? pa_put_new(j->shown, NULL, PULLARM_MAP) : NULL;
    if (map)
        pa_put_string(map, "object", text);
    if (map && j->rewarded && isnan(j->log_rewards[i])) {
        pa_put_new(map, "reward", PULLARM_NULL);
    } else if (map && j->rewarded) {
        pa_put_real(map, "reward", exp(j->log_rewards[i]));
        pa_put_real(map, "log_reward", j->log_rewards[i]);
    }
    if (map && j->sampler)
        pa_put_real(map, "log_prob", j->log_probs[i]);
    const pullarm_status status = j->csv.stream ? write_row(j, i, text) : PULLARM_OK;
    free(text);
    return status;
}

static pullarm_status open_csv(sampling *j, uint64_t rows) {
    const char *header = j->sampler ? "object,reward,log_prob" : "object";
    char path[PA_PATH_SIZE];
    PA_TRY(pa_path_join(path, j->job.folder, j->job.own_file));
    if (!pa_could_be_csv(path, header, rows))
        PA_TRY(pa_manifest_check(pa_results_manifest(j->job.folder), j->job.own_file));
    PA_TRY(pa_atomic_open(&j->csv, path));
    fprintf(j->csv.stream, "%s\n", header);
    return PULLARM_OK;
}

static pullarm_status commit_csv(sampling *j) {
    PA_TRY(pa_manifest_enter(pa_results_manifest(j->job.folder), j->job.own_file, &j->csv, false));
    return pa_atomic_commit(&j->csv);
}

static pullarm_status allocate(sampling *j, size_t count) {
    const size_t width = j->env->shape.state_dim;
    PA_TRY(pa_memory_check((double)count * (double)(width + 5) * sizeof(double),
                           "choosing the best of so many objects"));
    PA_TRY(PA_ALLOC(j->objects, count * width));
    PA_TRY(PA_ALLOC(j->log_rewards, count));
    return PA_ALLOC(j->log_probs, count);
}

static pullarm_status keep_best(sampling *j, size_t total, pullarm_value *results) {
    const size_t best = PA_MIN(pa_get_size(j->settings, "best"), total);
    PA_TRY(PA_ALLOC(j->chosen, best));
    const pullarm_flow_selection selection = {
        sizeof selection, total, j->objects,
        j->log_rewards,   best,  pa_get_real(j->settings, "min_distance"),
        j->chosen};
    size_t found;
    PA_TRY(pullarm_flow_select(j->env, &selection, &found));
    for (size_t i = 0; i < found; i++)
        PA_TRY(keep(j, j->chosen[i], i < MOST_SHOWN));
    pa_put_integer(results, "kept", (int64_t)found);
    return PULLARM_OK;
}

static pullarm_status work(pa_job *job) {
    sampling *j = (sampling *)job;
    const pullarm_value *settings = j->settings;
    const pullarm_observer *observer = job->observer;
    pullarm_value *results = job->results = pa_flow_results_new("flow sample");
    const uint64_t total = pa_get_size(settings, "trajectories");
    j->seed = pa_get_size(settings, "seed");
    const size_t chunk = PA_MIN(CHUNK, 1 + CHUNK_NUMBERS / j->env->shape.state_dim);
    const bool selects = pa_has(settings, "best");
    j->rewarded = j->sampler && pa_get_bool(settings, "rewards");
    PA_TRY(allocate(j, selects ? total : chunk));
    if (job->folder)
        PA_TRY(open_csv(j, total));
    if (j->sampler)
        PA_TRY(pa_sampler_measure(j->sampler, observer));
    pa_put_integer(results, "trajectories", (int64_t)total);
    j->shown = pa_put_new(results, "objects", PULLARM_LIST);
    /* A full disk ends the loop, and the commit then reports it. */
    for (uint64_t first = 0; first < total && !(j->csv.stream && ferror(j->csv.stream));
         first += chunk) {
        const size_t count = PA_MIN(chunk, total - first);
        PA_TRY(pa_progress(observer, "sampling", first, total));
        PA_TRY(draw(j, first, count, selects ? first : 0));
        for (size_t i = 0; !selects && i < count && (j->csv.stream || first + i < MOST_SHOWN); i++)
            PA_TRY(keep(j, i, first + i < MOST_SHOWN));
    }
    if (selects)
        PA_TRY(keep_best(j, total, results));
    pa_put_integer(results, "steps", (int64_t)j->steps);
    pa_put_real(results, "seconds", j->seconds);
    if (j->sampler)
        pa_put_bool(results, "exact", !j->estimated);
    else
        pa_put_new(results, "exact", PULLARM_NULL);
    PA_TRY(pa_value_status(results));
    return j->csv.stream ? commit_csv(j) : PULLARM_OK;
}

static const pullarm_option sample_options[] = {
    {"trajectories", PULLARM_INTEGER, "10", "[1, 1e15]", NULL},
    {"seed", PULLARM_INTEGER, "0", "[0, inf)", NULL},
    {"given", PULLARM_LIST | PULLARM_STRING | PULLARM_NULL, "null", NULL, NULL},
    {"temperature", PULLARM_REAL, "1", "[0.001, 1000]", NULL},
    {"rewards", PULLARM_BOOL, "true", NULL, NULL},
    {"best", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 1000000]", NULL},
    {"min_distance", PULLARM_REAL, "0", "[0, inf)", NULL},
    {"out", PULLARM_STRING | PULLARM_NULL, "null", NULL, NULL},
    {0},
};

static pullarm_status check_settings(const pullarm_value *settings, bool trained) {
    if (!trained && (pa_has(settings, "given") || pa_has(settings, "best") ||
                     pa_get_real(settings, "temperature") != 1))
        return PA_INVALID("given, temperature and best are for a trained sampler; name its folder");
    if (pa_has(settings, "best") && !pa_get_bool(settings, "rewards"))
        return PA_INVALID("best needs the rewards");
    if (!pa_has(settings, "best") && pa_get_real(settings, "min_distance") > 0)
        return PA_INVALID("min_distance is between the best objects; say how many with best");
    return PULLARM_OK;
}

static pullarm_status plan(pa_job *job) {
    sampling *j = (sampling *)job;
    const pullarm_value *spec = j->spec;
    const char *checkpoint = j->checkpoint;
    job->folder = pa_get_string(j->settings, "out");
    job->own_file = "samples.csv";
    PA_TRY(check_settings(j->settings, checkpoint != NULL));
    if (spec)
        PA_TRY(pa_flow_spec_check(spec));
    if (!checkpoint)
        return pullarm_flow_env_create(pa_member(spec, "env"), &j->env);
    /* How it was trained is the checkpoint's to say. */
    pullarm_value *problem = NULL;
    if (spec) {
        PA_TRY(pa_value_copy(spec, &problem));
        pa_remove(problem, "train");
    }
    pullarm_status status = pullarm_flow_read_files(problem, NULL);
    if (status == PULLARM_OK)
        status = pullarm_flow_sampler_load(checkpoint, problem, &j->sampler);
    pullarm_value_destroy(problem);
    j->env = pullarm_flow_sampler_env(j->sampler);
    return status;
}

pullarm_status pullarm_flow_sample(const pullarm_value *spec, const char *checkpoint,
                                   const pullarm_value *settings, const pullarm_observer *observer,
                                   pullarm_value **results) {
    PA_REQUIRE((spec || checkpoint) && results);
    sampling j = {.job = {.plan = plan, .work = work}, .spec = spec, .checkpoint = checkpoint};
    PA_TRY(
        pa_options_resolve(&(pa_schema){"flow sample", {sample_options}}, settings, &j.settings));
    const pullarm_status status = pa_job_do(&j.job, observer);
    pa_atomic_abandon(&j.csv);
    PA_FREE_ALL(j.objects, j.log_rewards, j.log_probs, j.chosen);
    pullarm_flow_env_destroy(j.sampler ? NULL : j.env);
    pullarm_flow_sampler_destroy(j.sampler);
    pullarm_value_destroy(j.settings);
    return pa_job_hand_over(&j.job, status, results);
}
