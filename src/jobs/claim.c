#include "jobs/claim.h"

#include "bandit/policy_file.h"
#include "base/memory.h"
#include "base/random.h"
#include "io/manifest.h"

#include <dirent.h>
#include <fnmatch.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>

static bool names_file(const char *input, const char *path) {
    glob_t found = {0};
    bool same = pa_same_file(strcmp(input, "-") == 0 ? "/dev/stdin" : input, path);
    if (!same && glob(input, GLOB_NOSORT, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            same |= pa_same_file(found.gl_pathv[i], path);
    globfree(&found);
    return same;
}

static pullarm_status spare_inputs(const pa_job *job, const char *path) {
    for (size_t i = 0; i < job->inputs->count && pa_has_contents(path); i++)
        if (names_file(job->inputs->items[i]->text, path))
            return PA_INVALID("writing to %s would replace an input of this job", path);
    return PULLARM_OK;
}

static bool matches(const char *pattern, const char *name) {
    return fnmatch(pattern, name, FNM_PATHNAME) == 0;
}

/* Whether storing the results or drawing the report may write this file of the folder. */
static bool publishes(const pa_job *job, const char *name) {
    if (!job->report)
        return false;
    for (const char *const *pattern = job->report->files; *pattern; pattern++)
        if (matches(*pattern, name))
            return true;
    return matches(PA_PAGE_NAME, name) || (matches(PA_RESULTS_NAME, name) && job->work);
}

typedef pullarm_status file_visitor(const pa_job *job, const char *name, const char *path);

static pullarm_status visit_within(const pa_job *job, const char *prefix, file_visitor *visit) {
    char path[PA_PATH_SIZE];
    PA_TRY(pa_path_join(path, job->folder, prefix));
    if (!pa_is_folder(path))
        return PULLARM_OK;
    DIR *folder = opendir(path);
    if (!folder)
        return PA_SYSTEM("read", path);
    pullarm_status status = PULLARM_OK;
    for (const struct dirent *entry; !status && (entry = readdir(folder));) {
        char name[PA_PATH_SIZE];
        pa_format(name, sizeof name, "%s%s", prefix, entry->d_name);
        status = pa_path_join(path, job->folder, name);
        if (!status)
            status = visit(job, name, path);
    }
    (void)closedir(folder);
    return status;
}

static pullarm_status visit_files(const pa_job *job, file_visitor *visit) {
    PA_TRY(visit_within(job, "", visit));
    return visit_within(job, "charts/", visit);
}

static pullarm_status check_file(const pa_job *job, const char *name, const char *path) {
    if (job->report && matches("charts", name))
        return pa_make_folders(path); /* refuses a file of that name */
    if (!publishes(job, name))
        return PULLARM_OK;
    PA_TRY(spare_inputs(job, path));
    return pa_manifest_check(pa_results_manifest(job->folder), name);
}

#define EARLIER "earlier"

/* The copy is named by its contents too, so it never replaces another. */
static pullarm_status keep_copy(const pa_job *job, const char *path) {
    char folder[PA_PATH_SIZE];
    char name[PA_PATH_SIZE];
    char copy[PA_PATH_SIZE];
    pa_text bytes = {0};
    PA_TRY(pa_path_join(folder, job->folder, EARLIER));
    PA_TRY(pa_make_folders(folder));
    pullarm_status status = pa_file_read(path, SIZE_MAX, &bytes);
    pa_format(name, sizeof name, "%08" PRIx32 "-%s", (uint32_t)pa_hash(bytes.data, bytes.length, 0),
              pa_path_base(path));
    if (!status)
        status = pa_path_join(copy, folder, name);
    if (!status)
        status = pa_file_write_for(copy, bytes.data, bytes.length, PA_PRIVATE);
    pa_text_free(&bytes);
    return status;
}

/* In a folder without its manifest, our files are known by how they begin. There is no telling
 * whether they have been edited since. */
static pullarm_status adopt_file(const pa_job *job, const char *name, const char *path) {
    static const char *const beginnings[][2] = {
        {PA_PAGE_NAME, "<!doctype html>\n<html lang='en'>\n<meta charset='utf-8'>\n"},
        {"runs.csv", "problem,policy,stage,seed,rounds,reward,regret,random_regret,seconds\n"},
        {"curves.csv", "problem,policy,round,reward_mean,reward_low,reward_high,"},
        {"comparison.tex", "% Made by pullarm "},
        {"samples.csv", "object,reward,log_prob\n"},
        {"charts/*.svg", "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 "},
        {"charts/*.csv", "series,"},
    };
    char head[128];
    for (size_t i = 0; i < PA_COUNT(beginnings); i++)
        if (matches(beginnings[i][0], name) &&
            pa_file_head(path, head, strlen(beginnings[i][1]) + 1) &&
            strcmp(head, beginnings[i][1]) == 0) {
            PA_TRY(keep_copy(job, path));
            return pa_manifest_adopt(pa_results_manifest(job->folder), name);
        }
    return PULLARM_OK;
}

/* Leaves `kind` empty unless the folder has results of ours, which may be very large. */
static pullarm_status read_kind(const char *folder, char *kind, size_t size) {
    char path[PA_PATH_SIZE];
    char text[256];
    pullarm_value *head;
    PA_TRY(pa_path_join(path, folder, PA_RESULTS_NAME));
    const size_t length = pa_file_head(path, text, sizeof text);
    const pullarm_status status = pa_value_parse_head(text, length, 2, &head);
    const char *name =
        pa_has(head, "format") ? pullarm_value_string(pa_member(head, "kind")) : NULL;
    pa_format(kind, size, "%s", name ? name : "");
    pullarm_value_destroy(head);
    return status == PULLARM_INVALID ? PULLARM_OK : status;
}

static pullarm_status check_folder(const pa_job *job) {
    const pa_manifest manifest = pa_results_manifest(job->folder);
    char kind[32];
    bool listed;
    PA_TRY(read_kind(job->folder, kind, sizeof kind));
    if (job->report && kind[0] && strcmp(kind, job->report->kind) != 0)
        return PA_INVALID(
            "%s holds other results than those of `pullarm %s`; choose another folder", job->folder,
            job->report->kind);
    PA_TRY(pa_manifest_mentions(manifest, PA_RESULTS_NAME, &listed));
    if (kind[0] && !listed) {
        PA_TRY(visit_files(job, adopt_file));
        PA_TRY(pa_manifest_adopt(manifest, PA_RESULTS_NAME));
        char copies[PA_PATH_SIZE];
        PA_TRY(pa_path_join(copies, job->folder, EARLIER));
        if (pa_is_folder(copies))
            pa_notice(
                job->watcher,
                "%s has no checksums to show what was edited, so %s keeps copies of its files",
                job->folder, copies);
    }
    return visit_files(job, check_file);
}

/* Jobs with a report reserve the results, and so the whole folder; another only its own file. */
static pullarm_status claim_folder(pa_atomic_file *reservation, const pa_job *job) {
    char path[PA_PATH_SIZE];
    PA_TRY(pa_make_folders(job->folder));
    PA_TRY(pa_path_join(path, job->folder, job->report ? PA_RESULTS_NAME : job->own_file));
    PA_TRY(pa_atomic_reserve(reservation, path, job->shares));
    if (job->own_file) {
        PA_TRY(pa_path_join(path, job->folder, job->own_file));
        PA_TRY(spare_inputs(job, path));
    }
    return check_folder(job);
}

static pullarm_status claim_file(pa_atomic_file *reservation, const pa_job *job, const char *path) {
    char folder[PA_PATH_SIZE];
    pa_path_folder(folder, path);
    if (job->folder && pa_same_file(folder, job->folder) && publishes(job, pa_path_base(path)))
        return PA_INVALID("%s is one of the result folder's own files; choose another name", path);
    PA_TRY(spare_inputs(job, path));
    return pa_atomic_reserve(reservation, path, false);
}

pullarm_status pa_check_save(const pa_job *job) {
    return job->force ? PULLARM_OK : pa_offer_force(pa_policy_file_check(job->save));
}

pullarm_status pa_claim_make(pa_claim *claim, const pa_job *job) {
    if (job->save && job->log &&
        (strcmp(job->save, job->log) == 0 || pa_same_file(job->save, job->log)))
        return PA_INVALID("save and log both name %s; each needs a file of its own", job->log);
    if (job->folder)
        PA_TRY(claim_folder(&claim->folder, job));
    if (job->log)
        PA_TRY(claim_file(&claim->log, job, job->log));
    if (!job->save)
        return PULLARM_OK;
    PA_TRY(claim_file(&claim->save, job, job->save));
    return pa_check_save(job);
}

void pa_claim_release(pa_claim *claim) {
    pa_atomic_abandon(&claim->folder);
    pa_atomic_abandon(&claim->save);
    pa_atomic_abandon(&claim->log);
}
