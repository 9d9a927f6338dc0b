/* The files that Calvera writes for a run, under the same names. */
#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "experiment/calvera.h"
#include "io/lines.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

/* <log_dir>/<before><value><after>. The value is the user's, and must not lead out of the folder.
 */
static pullarm_status folder_of(char path[PA_PATH_SIZE], const pullarm_value *note,
                                const char *before, const char *unswept, const char *after) {
    char name[200];
    char relative[PA_PATH_SIZE];
    pa_format(name, sizeof name, "%s",
              pa_has(note, "value") ? pa_get_string(note, "value") : unswept);
    for (char *c = name; *c; c++)
        if (*c == '/' || (unsigned char)*c < ' ' || (c == name && *c == '.'))
            *c = '_';
    pa_format(relative, sizeof relative, "%s%s%s", before, name, after + (name[0] == '\0'));
    return pa_path_join(path, pa_get_string(note, "log_dir"), relative);
}

/* A compared value's seeds have fixed versions. A lone run takes the next free one. */
static pullarm_status make_version(char path[PA_PATH_SIZE], const pullarm_value *note,
                                   size_t number) {
    char logs[PA_PATH_SIZE];
    PA_TRY(folder_of(logs, note, "", "", "/lightning_logs"));
    PA_TRY(pa_make_folders(logs));
    for (;; number++) {
        char name[32];
        pa_format(name, sizeof name, "version_%zu", number);
        PA_TRY(pa_path_join(path, logs, name));
        if (mkdir(path, 0777) == 0 || (errno == EEXIST && pa_has(note, "value")))
            return PULLARM_OK;
        if (errno != EEXIST)
            return PA_SYSTEM("create", path);
    }
}

static pa_point total_at(const pa_record *record, size_t rounds) {
    return rounds ? record->curve[rounds - 1] : (pa_point){0};
}

static pullarm_status write_rounds(const char *folder, const pa_record *record) {
    pa_text csv = {0};
    pa_text_add(&csv, "step,regret,reward\n");
    for (size_t i = 0; i < record->points; i++)
        pa_text_printf(&csv, "%zu,%.7g,%.7g\n", i,
                       record->curve[i].regret - total_at(record, i).regret,
                       record->curve[i].reward - total_at(record, i).reward);
    return pa_text_save_in(&csv, folder, "env_metrics.csv");
}

static pullarm_status write_losses(const char *folder, const pa_record *record, size_t every) {
    if (record->loss_count == 0)
        return PULLARM_OK;
    pa_text csv = {0};
    pa_text_add(&csv, "epoch,loss,step,training_run\n");
    double due = 0;
    for (const pa_step_loss *at = record->losses; at < record->losses + record->loss_count; at++)
        if (at->step >= due) {
            pa_text_printf(&csv, "0,%.7g,%.0f,%.0f\n", at->loss, at->step, at->update);
            due = at->step + (double)every;
        }
    return pa_text_save_in(&csv, folder, "metrics.csv");
}

static pullarm_status write_hparams(const char *folder, const pullarm_value *options) {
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
    return pa_text_save_in(&yaml, folder, "hparams.yaml");
}

static pullarm_status write_summary(const pullarm_value *note, const pa_record *record) {
    char folder[PA_PATH_SIZE];
    PA_TRY(folder_of(folder, note, "results/", "bandit", "/"));
    PA_TRY(pa_make_folders(folder));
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
    return pa_text_save_in(&text, folder, "metrics.txt");
}

pullarm_status pa_calvera_write(const pullarm_value *note, size_t number,
                                const pullarm_policy *policy, const pa_record *record) {
    if (record->curve[record->points - 1].round != (double)record->points)
        return PA_INVALID("Calvera's logs need every round, so curve_points must not be lowered");
    char folder[PA_PATH_SIZE];
    char checkpoint[PA_PATH_SIZE];
    PA_TRY(make_version(folder, note, number));
    PA_TRY(write_rounds(folder, record));
    PA_TRY(write_losses(folder, record, pa_get_size(note, "log_every_n_steps")));
    PA_TRY(write_hparams(folder, policy->options));
    PA_TRY(pa_path_join(checkpoint, folder, "checkpoint.ckpt"));
    PA_TRY(pullarm_policy_save(policy, checkpoint));
    return number == 0 ? write_summary(note, record) : PULLARM_OK;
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

pullarm_status pa_calvera_read(const pullarm_value *note, pa_record *record) {
    if (!pa_has(note, "log_dir"))
        return PA_INVALID("load_previous_result needs the folder that holds the logs");
    char path[PA_PATH_SIZE];
    pa_source *source;
    PA_TRY(folder_of(path, note, "", "", "/lightning_logs/version_0/env_metrics.csv"));
    PA_TRY(pa_source_open(path, &source));
    pa_lines lines = {.source = source};
    const pullarm_status status = read_rounds(&lines, record);
    pa_lines_free(&lines);
    pa_source_close(source);
    return status;
}
