#include "offline/logs/log.h"

#include "formats/vw/json_log.h"
#include "formats/vw/text_log.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

pa_listing pa_log_arms(const pa_log *log) {
    pa_listing names = {0};
    if (log->arms.count == 0)
        pa_listing_add(&names, "0 to %zu", log->shape.arms - 1);
    for (size_t arm = 0; arm < log->arms.count; arm++)
        pa_listing_add(&names, "%.40s", log->arms.words[arm].name);
    return names;
}

pullarm_status pa_log_number_arms(pa_log *log, size_t first, size_t count) {
    pa_vocabulary_free(&log->arms);
    for (size_t number = first; number < first + count; number++) {
        char name[24];
        const size_t length = pa_format(name, sizeof name, "%zu", number);
        PA_TRY(pa_vocabulary_add(&log->arms, (pa_cell){name, length}, NULL));
    }
    return PULLARM_OK;
}

pullarm_status pa_log_adopt_arms(pa_log *log, pullarm_policy *start) {
    for (size_t arm = 0; arm < log->arms.count && !start->catalogue; arm++)
        if (pa_categories_find_text(&start->encoding->arms,
                                    pa_cell_of(log->arms.words[arm].name)) == PA_UNKNOWN)
            PA_TRY(pullarm_policy_add_named_arm(start, log->arms.words[arm].name));
    const pa_vocabulary *arms = &start->encoding->arms;
    pa_vocabulary_free(&log->arms);
    log->arms.exact = arms->exact;
    for (size_t arm = 0; arm < arms->count; arm++)
        PA_TRY(pa_vocabulary_append(&log->arms, pa_cell_of(arms->words[arm].name)));
    log->catalogue = start->catalogue;
    log->declared = true;
    return pa_categories_index(&log->arms);
}

pullarm_status pa_refuse_guessing(const char *name, const char *hint) {
    return PA_INVALID("%s has no propensities. %sIf the logger saw nothing but the log's features, "
                      "`propensity=estimate` has a model supply them",
                      name, hint);
}

pullarm_status pa_log_refuse(const pa_log *log, const char *const *settings, const char *why) {
    for (; *settings; settings++)
        if (pa_has(log->request->settings, *settings))
            return PA_INVALID("%s has no use for '%s': %s", log->name, *settings, why);
    return PULLARM_OK;
}

double pa_default_reward(const pullarm_value *settings) {
    const bool given =
        pa_has(settings, "default_reward") && !pa_get_string(settings, "default_reward");
    return given ? pa_get_real(settings, "default_reward") : NAN;
}

pullarm_status pa_check_chances(const double *chances, size_t count, bool complete,
                                const char *label) {
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        if (!(chances[i] >= 0 && chances[i] <= 1 + 1e-6))
            return PA_INVALID("%.80s has a probability of %g", label, chances[i]);
        total += chances[i];
    }
    /* Leaves room for each to be rounded to three places. */
    if (complete && fabs(total - 1) > fmin(5.01e-4 * (double)count, 0.02))
        return PA_INVALID("the probabilities of %.80s add up to %.6g, not 1", label, total);
    return PULLARM_OK;
}

pa_table_request pa_log_files(const pa_log *log) {
    return (pa_table_request){(const char *const *)log->paths.items, log->paths.count, log->name,
                              log->request->table_options, .observer = log->request->observer};
}

static pullarm_status copy_out(FILE *from, const char *name, FILE *to, const char *path) {
    char block[1 << 16];
    while (!feof(from) && !ferror(from)) {
        const size_t got = fread(block, 1, sizeof block, from);
        if (fwrite(block, 1, got, to) != got)
            return PA_SYSTEM("write", path);
    }
    if (ferror(from))
        return PA_SYSTEM("read", name);
    return fflush(to) == 0 ? PULLARM_OK : PA_SYSTEM("write", path);
}

/* A log's start is read twice, which a pipe does not allow. */
static pullarm_status spool(pa_log *log, const char *path, char found[PA_PATH_SIZE]) {
    const char *folder = getenv("TMPDIR");
    PA_TRY(pa_path_join(found, folder && *folder ? folder : "/tmp", "pullarm-log-XXXXXX"));
    const int descriptor = mkstemp(found);
    log->spooled = descriptor >= 0;
    FILE *copy = log->spooled ? fdopen(descriptor, "wb") : NULL;
    if (!copy) {
        const pullarm_status status = PA_SYSTEM("write", found);
        if (log->spooled)
            close(descriptor);
        return status;
    }
    FILE *from = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    const pullarm_status status =
        from ? copy_out(from, path, copy, found) : PA_SYSTEM("read", path);
    if (from && from != stdin)
        fclose(from);
    fclose(copy);
    return status;
}

/* The Open Bandit Dataset keeps each campaign in a file named after its folder. */
static pullarm_status look_in_folder(const char *folder, char found[PA_PATH_SIZE]) {
    static const char *const names[] = {"all.csv",    "men.csv",    "women.csv",
                                        "all.csv.gz", "men.csv.gz", "women.csv.gz"};
    for (size_t i = 0; i < PA_COUNT(names); i++) {
        PA_TRY(pa_path_join(found, folder, names[i]));
        if (pa_is_file(found))
            return PULLARM_OK;
    }
    return PA_INVALID("%s is a folder; name a log's file, or a campaign of the Open Bandit Dataset "
                      "such as obd/random/men",
                      folder);
}

/* Puts a file that can be read twice in place of a folder or a pipe. */
static pullarm_status locate(pa_log *log, const pullarm_value *given) {
    char found[PA_PATH_SIZE];
    struct stat info;
    PA_TRY(pa_paths_expand(given, &log->paths));
    pa_paths_name(given, false, log->name, sizeof log->name);
    char **path = &log->paths.items[0];
    const bool special =
        strcmp(*path, "-") == 0 || (stat(*path, &info) == 0 && !S_ISREG(info.st_mode));
    if (log->paths.count > 1 || !special)
        return PULLARM_OK;
    const bool folder = pa_is_folder(*path);
    pullarm_status status = folder ? look_in_folder(*path, found) : spool(log, *path, found);
    if (!status && folder)
        pa_format(log->name, sizeof log->name, "%s", found);
    char *copy = status ? NULL : pa_copy_text(found, strlen(found));
    if (!copy && log->spooled)
        unlink(found);
    log->spooled &= copy != NULL;
    free(*path);
    *path = copy;
    return status || copy ? status : PULLARM_NO_MEMORY;
}

/* `rows` says that the file would otherwise be read as a table in JSON Lines. */
static pullarm_status read_first_lines(pa_log *log, bool rows, pa_lines *lines) {
    const pa_table_request files = pa_log_files(log);
    pa_lines preview;
    PA_TRY(pa_request_lines(&files, 0, lines));
    PA_TRY(pa_lines_preview(lines, &preview));
    const bool vw = pa_vw_is_json(preview) || (!rows && pa_vw_is_text(preview));
    log->type = vw ? &pa_vw_log : &pa_table_log;
    if (vw || rows)
        return PULLARM_OK;
    pa_cell line = {"", 0};
    while (line.text && line.length == 0) {
        PA_TRY(pa_lines_next(lines, &line.text, &line.length));
        line = line.text ? pa_cell_trim(line) : line;
    }
    if (!line.text)
        return PA_INVALID("%s is empty", log->name);
    if (pa_cell_starts(line, "{\""))
        return PA_INVALID(
            "%s is JSON without Vowpal Wabbit's labels; a table in JSON is read from a "
            "file of its own whose name ends in .jsonl",
            log->name);
    return PULLARM_OK;
}

static pullarm_status recognise(pa_log *log) {
    const pullarm_value *settings = log->request->settings;
    const pullarm_table *table = log->request->in.table;
    if (!table)
        PA_TRY(locate(log, pa_member(settings, "log")));
    const char *name = pa_has(settings, "name") ? pa_get_string(settings, "name")
                       : table                  ? table->name
                                                : NULL;
    if (name)
        pa_format(log->name, sizeof log->name, "%s", name);
    log->type = &pa_table_log;
    const char *foreign = table ? NULL : pa_foreign_format(log->paths.items[0]);
    if (table || (foreign && strcmp(foreign, "JSON Lines") != 0))
        return PULLARM_OK;
    if (!pa_is(settings, "log_format", "auto")) {
        log->type = pa_is(settings, "log_format", "table") ? &pa_table_log : &pa_vw_log;
        return PULLARM_OK;
    }
    pa_lines lines = {0};
    const pullarm_status status = read_first_lines(log, foreign, &lines);
    pa_lines_free(&lines);
    return status;
}

static pullarm_status start(pa_log *log) {
    log->source = log->name;
    const pullarm_value *settings = log->request->settings;
    if (pa_has(settings, "default_reward") && !pa_is(settings, "default_reward", "unknown") &&
        (log->type != &pa_table_log || isnan(pa_default_reward(settings))))
        return PA_INVALID("default_reward must be unknown, or for a table, a number");
    log->state = pa_allocate(1, log->type->state_size);
    log->slots = 1;
    log->blank.weight = 1;
    PA_TRY(log->state ? log->type->open(log) : PULLARM_NO_MEMORY);
    const pullarm_policy *from = pa_request_start(log->request);
    if (from && (from->shape.shared_width != log->shape.shared_width ||
                 from->shape.per_arm_width != log->shape.per_arm_width ||
                 (!from->shape.per_arm_width && from->shape.arms != log->shape.arms)))
        return PA_INVALID(
            "%.80s cannot go on learning from %s, whose features or arms are not its own",
            log->request->continued->label, log->name);
    return PA_ALLOC(log->remaining, log->shape.arms);
}

static void stop(pa_log *log) {
    if (log->state && log->type->release)
        log->type->release(log->state);
    PA_FREE_ALL(log->state, log->remaining);
    log->state = NULL;
    log->remaining = NULL;
    log->catalogue = NULL;
    pa_vocabulary_free(&log->arms);
}

pullarm_status pa_log_open(const pa_request *request, pa_log *log) {
    *log = (pa_log){.type = &pa_array_log,
                    .request = request,
                    .name = "the log",
                    .in_rows = request->in.decisions != NULL};
    PA_TRY(PA_ALLOC(log->logged_only, request->target_count));
    if (!request->in.decisions)
        PA_TRY(recognise(log));
    return start(log);
}

pullarm_status pa_log_reopen(pa_log *log) {
    stop(log);
    log->ended = log->outgrown = false;
    log->thorough = true;
    log->without_reward = log->filled = log->pages = 0;
    return start(log);
}

pullarm_status pa_log_rewind(pa_log *log) {
    log->ended = false;
    log->without_reward = log->filled = log->pages = 0;
    return log->type->rewind(log);
}

pullarm_status pa_log_refuse_page(const pa_log *log, bool one_slot, size_t action) {
    char number[PA_NUMBER_SIZE];
    pa_format(number, sizeof number, "%zu", action);
    return one_slot ? PA_INVALID("its page has another arm in the same position already")
                    : PA_INVALID("the arm '%.80s' is on its page twice; a page has different arms",
                                 log->arms.count ? log->arms.words[action].name : number);
}

static pullarm_status add_to_page(pa_log *log, pa_decision *decision) {
    const pa_slot *slot = &decision->slot;
    pa_context *context = &decision->context;
    log->filled = decision->continues ? log->filled : 0;
    for (const pa_slot *other = log->page; other < log->page + log->filled; other++)
        if (other->position == slot->position ||
            (other->action == slot->action && log->paging != PA_FACTORED))
            return pa_log_refuse_page(log, other->position == slot->position, slot->action);
    if (slot->position >= log->slots)
        return PA_INVALID("its page has more than the %zu slots of any other", log->slots);
    if (log->paging == PA_SEQUENTIAL) {
        if (slot->position != log->filled)
            return PA_INVALID("this is slot %zu, and the row before it is not slot %zu of its "
                              "page, with a reward",
                              slot->position + 1, slot->position);
        for (size_t arm = 0; arm < context->arms; arm++)
            log->remaining[arm] = pa_is_eligible(context, arm);
        for (size_t i = 0; i < log->filled; i++)
            log->remaining[log->page[i].action] = false;
        context->eligible = log->remaining;
    }
    log->page[log->filled++] = *slot;
    if (!decision->continues)
        log->id = decision->id ? decision->id : pa_mix(++log->pages) | 1;
    decision->id = log->id;
    return PULLARM_OK;
}

pullarm_status pa_log_next(pa_log *log, pa_decision *decision) {
    *decision = log->blank; /* several times as fast as zeroing it */
    PA_TRY(log->type->next(log, decision));
    const bool paged = log->slots > 1 || decision->slot.position > 0 || decision->continues;
    return paged && !log->ended ? pa_log_blame(log, add_to_page(log, decision)) : PULLARM_OK;
}

void pa_log_close(pa_log *log) {
    stop(log);
    free(log->logged_only);
    if (log->spooled)
        unlink(log->paths.items[0]);
    pa_paths_free(&log->paths);
}
