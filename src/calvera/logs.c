/* The files that Calvera writes for a run, under the same names. */
#include "bandit/policy_file.h"
#include "base/memory.h"
#include "base/number.h"
#include "calvera/calvera.h"
#include "io/lines.h"
#include "io/manifest.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

enum { NAME_SIZE = 300 };

/* A version's files, in the order of writing. */
enum { ROUNDS, LOSSES, HPARAMS, CHECKPOINT, FILES };
static const char *const file_names[FILES] = {"env_metrics.csv", "metrics.csv", "hparams.yaml",
                                              "checkpoint.ckpt"};

/* Where a block's logs lie. Names are relative to the manifest's folder. */
typedef struct log_layout {
    pa_manifest manifest;
    bool compared;
    char logs[NAME_SIZE], summary[NAME_SIZE];
} log_layout;

static log_layout layout_of(const pullarm_value *note) {
    log_layout at = {.manifest = pa_logs_manifest(pa_get_string(note, "log_dir")),
                     .compared = pa_has(note, "value")};
    char value[200];
    pa_format(value, sizeof value, "%s", at.compared ? pa_get_string(note, "value") : "bandit");
    for (char *c = value; *c; c++) /* it is the user's, and must not lead out of the folder */
        if (*c == '/' || (unsigned char)*c < ' ' || (c == value && *c == '.'))
            *c = '_';
    const char *slash = value[0] ? "/" : "";
    pa_format(at.logs, sizeof at.logs, "%s%slightning_logs", at.compared ? value : "",
              at.compared ? slash : "");
    pa_format(at.summary, sizeof at.summary, "results/%s%smetrics.txt", value, slash);
    return at;
}

/* A file of one version, or with "" its folder. */
typedef struct version_file {
    char name[2 * NAME_SIZE], path[PA_PATH_SIZE];
} version_file;

static pullarm_status locate(version_file *file, const log_layout *at, size_t version,
                             const char *name) {
    pa_format(file->name, sizeof file->name, "%s/version_%zu/%s", at->logs, version, name);
    return pa_path_join(file->path, at->manifest.folder, file->name);
}

static pullarm_status make_folder_of(const log_layout *at, const char *name) {
    char path[PA_PATH_SIZE];
    char folder[PA_PATH_SIZE];
    PA_TRY(pa_path_join(path, at->manifest.folder, name));
    pa_path_folder(folder, path);
    return pa_make_folders(folder);
}

/* A compared value's seeds have fixed versions. A lone run takes the next free one. */
static pullarm_status make_version(const log_layout *at, size_t *version) {
    version_file folder;
    PA_TRY(pa_path_join(folder.path, at->manifest.folder, at->logs));
    PA_TRY(pa_make_folders(folder.path));
    for (;; ++*version) {
        PA_TRY(locate(&folder, at, *version, ""));
        if (mkdir(folder.path, 0777) == 0 || (errno == EEXIST && at->compared))
            return PULLARM_OK;
        if (errno != EEXIST)
            return PA_SYSTEM("create", folder.path);
    }
}

/* Logs from before manifests are told from Calvera's own by their checkpoint. */
static pullarm_status adopt_version(const log_layout *at, size_t version) {
    version_file file;
    bool mentioned;
    PA_TRY(locate(&file, at, version, file_names[CHECKPOINT]));
    PA_TRY(pa_manifest_mentions(at->manifest, file.name, &mentioned));
    if (mentioned || !pa_has_contents(file.path) || pa_policy_file_check(file.path))
        return PULLARM_OK;
    PA_TRY(pa_manifest_adopt(at->manifest, at->summary));
    for (size_t i = 0; i < FILES; i++) {
        PA_TRY(locate(&file, at, version, file_names[i]));
        PA_TRY(pa_manifest_adopt(at->manifest, file.name));
    }
    return PULLARM_OK;
}

static bool holds(const pullarm_value *block) {
    return pa_get_bool(pa_member(block, "calvera"), "previous");
}

pullarm_status pa_calvera_check_logs(const pullarm_value *block) {
    const pullarm_value *note = pa_member(block, "calvera");
    if (!pa_has(note, "log_dir") || holds(block))
        return PULLARM_OK;
    const log_layout at = layout_of(note);
    const size_t replaced = at.compared ? pa_get_size(block, "seeds") : 0;
    for (size_t version = 0;; version++) {
        version_file file;
        PA_TRY(locate(&file, &at, version, ""));
        if (pa_is_folder(file.path))
            PA_TRY(adopt_version(&at, version));
        else if (version >= replaced)
            return pa_manifest_check(at.manifest, at.summary);
        for (size_t i = 0; version < replaced && i < FILES; i++) {
            PA_TRY(locate(&file, &at, version, file_names[i]));
            PA_TRY(pa_manifest_check(at.manifest, file.name));
        }
    }
}

static pa_point total_at(const pa_record *record, size_t rounds) {
    return rounds ? record->curve[rounds - 1] : (pa_point){0};
}

static pa_text rounds_of(const pa_record *record) {
    pa_text csv = {0};
    pa_text_add(&csv, "step,regret,reward\n");
    for (size_t i = 0; i < record->points; i++)
        pa_text_printf(&csv, "%zu,%.7g,%.7g\n", i,
                       record->curve[i].regret - total_at(record, i).regret,
                       record->curve[i].reward - total_at(record, i).reward);
    return csv;
}

static pa_text losses_of(const pa_record *record, size_t every) {
    pa_text csv = {0};
    pa_text_add(&csv, "epoch,loss,step,training_run\n");
    double due = 0;
    for (const pa_step_loss *at = record->losses; at < record->losses + record->loss_count; at++)
        if (at->step >= due) {
            pa_text_printf(&csv, "0,%.7g,%.0f,%.0f\n", at->loss, at->step, at->update);
            due = at->step + (double)every;
        }
    return csv;
}

static pa_text hparams_of(const pullarm_value *options) {
    pa_text yaml = {0};
    for (size_t i = 0; i < options->count; i++) {
        const pullarm_value *option = options->items[i];
        char number[PA_NUMBER_SIZE];
        const bool real = option->type == PULLARM_REAL;
        const char *exponent = real ? strchr(pa_format_real(number, option->real), 'e') : NULL;
        pa_text_printf(&yaml, "%s: ", option->key);
        if (exponent && !strchr(number, '.')) /* PyYAML reads 1e-05 as a word, but not 1.0e-05 */
            pa_text_printf(&yaml, "%.*s.0%s", (int)(exponent - number), number, exponent);
        else
            pa_value_write(&yaml, option);
        pa_text_add(&yaml, "\n");
    }
    return yaml;
}

static pullarm_status write_summary(const log_layout *at, const pullarm_value *note,
                                    const pa_record *record) {
    PA_TRY(make_folder_of(at, at->summary));
    const size_t rounds = record->points;
    const pa_point total = total_at(record, rounds);
    pa_text text = {0};
    pa_text_printf(&text, "Metrics of %s:\n",
                   pa_has(note, "value") ? pa_get_string(note, "value") : "bandit");
    pa_text_printf(&text, "Avg Regret: %.10g\nAvg Reward: %.10g\n", total.regret / (double)rounds,
                   total.reward / (double)rounds);
    pa_text_printf(&text, "Accumulated Regret: %.10g\nAccumulated Reward: %.10g\n", total.regret,
                   total.reward);
    for (size_t n = 10; n + 1 < rounds; n *= 10)
        pa_text_printf(&text, "Avg Regret (first %zu steps): %.10g\n", n,
                       total_at(record, n).regret / (double)n);
    for (size_t n = 10; n + 1 < rounds; n *= 10)
        pa_text_printf(&text, "Avg Regret (last %zu steps): %.10g\n", n,
                       (total.regret - total_at(record, rounds - n).regret) / (double)n);
    return pa_manifest_save(at->manifest, at->summary, &text, PA_PUBLIC);
}

/* Frees the text. */
static pullarm_status save(const log_layout *at, size_t version, size_t which, pa_text text) {
    version_file file;
    pullarm_status status = locate(&file, at, version, file_names[which]);
    if (!status)
        status = pa_manifest_save(at->manifest, file.name, &text,
                                  which == CHECKPOINT ? PA_PRIVATE : PA_PUBLIC);
    pa_text_free(&text);
    return status;
}

static pullarm_status write_logs(const pullarm_value *block, size_t number,
                                 const pullarm_policy *policy, const pa_record *record) {
    const pullarm_value *note = pa_member(block, "calvera");
    if (!pa_has(note, "log_dir"))
        return PULLARM_OK;
    if (record->curve[record->points - 1].round != (double)record->points)
        return PA_INVALID("Calvera's logs need every round, so curve_points must not be lowered");
    const log_layout at = layout_of(note);
    size_t version = number;
    PA_TRY(make_version(&at, &version));
    PA_TRY(save(&at, version, ROUNDS, rounds_of(record)));
    if (record->loss_count)
        PA_TRY(
            save(&at, version, LOSSES, losses_of(record, pa_get_size(note, "log_every_n_steps"))));
    PA_TRY(save(&at, version, HPARAMS, hparams_of(policy->options)));
    pa_text checkpoint = {0};
    PA_TRY(pullarm_policy_serialize(policy, &checkpoint.data, &checkpoint.length));
    PA_TRY(save(&at, version, CHECKPOINT, checkpoint));
    return number == 0 ? write_summary(&at, note, record) : PULLARM_OK;
}

static pullarm_status parse_round(const char *line, size_t length, double numbers[3]) {
    const char *at = line;
    const char *end = line + length;
    for (size_t i = 0; i < 3; i++) {
        at = pa_scan_real(at, end, &numbers[i]);
        if (!at || (i < 2 ? at == end || *at++ != ',' : at != end))
            return PA_INVALID("expected three numbers: step, regret and reward");
    }
    return PULLARM_OK;
}

static pullarm_status read_rounds(pa_lines *lines, pa_record *record) {
    static const char header[] = "step,regret,reward";
    const char *line;
    size_t length;
    size_t capacity = 0;
    PA_TRY(pa_source_next(lines->source, &line));
    if (line)
        PA_TRY(pa_lines_next(lines, &line, &length));
    if (!line || length != strlen(header) || memcmp(line, header, length) != 0)
        return PA_INVALID("%s does not start with %s", pa_source_name(lines->source), header);
    for (;;) {
        PA_TRY(pa_lines_next(lines, &line, &length));
        if (!line)
            return record->points ? PULLARM_OK
                                  : PA_INVALID("%s has no rows", pa_source_name(lines->source));
        if (length == 0)
            continue;
        double numbers[3];
        PA_TRY(pa_lines_blame(lines, parse_round(line, length, numbers)));
        PA_TRY(PA_RESERVE(record->curve, capacity, record->points + 1));
        const pa_point last = total_at(record, record->points);
        record->curve[record->points++] =
            (pa_point){last.round + 1, last.reward + numbers[2], last.regret + numbers[1]};
    }
}

static pullarm_status read_logs(const pullarm_value *block, pa_record *record) {
    const pullarm_value *note = pa_member(block, "calvera");
    if (!pa_has(note, "log_dir"))
        return PA_INVALID("load_previous_result needs the folder that holds the logs");
    const log_layout at = layout_of(note);
    version_file file;
    pa_source *source;
    PA_TRY(locate(&file, &at, 0, file_names[ROUNDS]));
    PA_TRY(pa_source_open(file.path, &source));
    pa_lines lines = {.source = source};
    record->best_arm = (pa_best_arm){.reward = NAN, .regret = NAN};
    const pullarm_status status = read_rounds(&lines, record);
    pa_lines_free(&lines);
    pa_source_close(source);
    return status;
}

const pa_run_logs pa_calvera_logs = {holds, read_logs, write_logs};
