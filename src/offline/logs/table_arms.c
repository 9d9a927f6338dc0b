/* The arms of a log that is a table: which there are, and each row's action and candidates. */
#include "formats/tables.h"
#include "offline/logs/table_log.h"

/* False if it is missing. */
static bool value_in(const pa_table_state *self, const pa_array *array, size_t row,
                     pa_datum *value) {
    pa_array_at(array, row, value);
    return value->kind &&
           !(self->table.missing.also.count && pa_missing_value(&self->table.missing, value));
}

/* Steps through a row's candidates: a typed list, or text such as tea|coffee or ["tea", "coffee"].
 */
typedef struct candidates {
    const pa_array *items; /* of a typed list */
    pa_datum list;
    char separator;
} candidates;

/* False if the row lists none, and so all arms are eligible. */
static bool list_candidates(const pa_log *log, const pa_record_batch *batch, size_t row,
                            candidates *out) {
    const pa_table_state *self = log->state;
    if (!log->masked)
        return false;
    pa_array array = batch->arrays[self->roles.columns[PA_ROLE_ELIGIBLE]];
    array.kind = array.items ? PA_LIST : array.kind;
    *out = (candidates){array.items, .separator = '|'};
    pa_array_at(&array, row, &out->list);
    if (array.items)
        return out->list.kind && out->list.length;
    if (!value_in(self, &array, row, &out->list))
        return false;
    pa_cell *text = &out->list.text;
    *text = pa_cell_trim(pa_datum_spelling(&out->list));
    if (text->length > 1 && text->text[0] == '[' && text->text[text->length - 1] == ']' &&
        !memchr(text->text, '|', text->length) &&
        pa_categories_find_text(&log->arms, *text) == PA_UNKNOWN) {
        *text = (pa_cell){text->text + 1, text->length - 2};
        out->separator = ',';
    }
    return text->length > 0;
}

static pa_cell take_name(pa_cell *list, char separator) {
    const char *end = memchr(list->text, separator, list->length);
    pa_cell name = {list->text, end ? (size_t)(end - list->text) : list->length};
    const size_t taken = name.length + (end != NULL);
    *list = (pa_cell){list->text + taken, list->length - taken};
    name = pa_cell_trim(name);
    const bool quoted = separator == ',' && name.length > 1 &&
                        (name.text[0] == '"' || name.text[0] == '\'') &&
                        name.text[name.length - 1] == name.text[0];
    return quoted ? (pa_cell){name.text + 1, name.length - 2} : name;
}

static bool next_candidate(candidates *from, pa_datum *name) {
    pa_datum *list = &from->list;
    while (from->items ? list->length : list->text.length) {
        if (from->items) {
            pa_array_at(from->items, list->first++, name);
            list->length--;
        } else {
            *name = (pa_datum){.kind = PA_STRING, .text = take_name(&list->text, from->separator)};
        }
        if (name->kind && (name->kind != PA_STRING || name->text.length))
            return true;
    }
    return false;
}

pullarm_status pa_table_arms_check(const pa_log *log, const pa_record_batch *batch) {
    const pa_table_state *self = log->state;
    const pa_column actions = pa_table_column(&self->table, self->roles.columns[PA_ROLE_ACTION]);
    PA_TRY(pa_column_check(&actions, batch));
    if (!log->masked || batch->arrays[self->roles.columns[PA_ROLE_ELIGIBLE]].items)
        return PULLARM_OK;
    const pa_column lists = pa_table_column(&self->table, self->roles.columns[PA_ROLE_ELIGIBLE]);
    return pa_column_check(&lists, batch);
}

pullarm_status pa_table_arms_add(pa_log *log, const pa_record_batch *batch) {
    const pa_table_state *self = log->state;
    const size_t actions = self->roles.columns[PA_ROLE_ACTION];
    PA_TRY(pa_table_arms_check(log, batch));
    for (size_t row = batch->begin, arm; row < batch->end && !log->catalogue; row++) {
        pa_datum name;
        candidates listed;
        if (value_in(self, &batch->arrays[actions], row, &name))
            PA_TRY(pa_table_add_name(&self->table, &batch->arrays[actions], row, &log->arms, &arm));
        for (const bool any = list_candidates(log, batch, row, &listed);
             any && next_candidate(&listed, &name);)
            if (pa_categories_find(&log->arms, &name) == PA_UNKNOWN)
                PA_TRY(pa_categories_add(&log->arms, &name, &arm));
        if (log->arms.count > PA_MAX_NAMED_ARMS)
            return PA_INVALID("%s: column '%.80s' has over %d different values, too many for arms "
                              "without `items=TABLE`",
                              log->name, self->table.names[actions], PA_MAX_NAMED_ARMS);
    }
    return PULLARM_OK;
}

/* The Open Bandit Dataset keeps its items beside each campaign's log. */
static pullarm_status locate_items(const pa_log *log, pullarm_value **path) {
    static const char *const names[] = {"item_context.csv", "item_context.csv.gz"};
    const pa_table_state *self = log->state;
    char folder[PA_PATH_SIZE];
    char found[PA_PATH_SIZE];
    const bool wanted = self->roles.open_bandit && log->paths.count && !log->declared &&
                        !pa_has(log->request->table_options, "items");
    for (size_t i = 0; wanted && i < PA_COUNT(names); i++) {
        pa_path_folder(folder, log->paths.items[0]);
        PA_TRY(pa_path_join(found, folder, names[i]));
        if (pa_is_file(found))
            return pa_value_finish(pa_value_new_string(found, strlen(found)), path);
    }
    return pa_value_copy(pa_member(log->request->table_options, "items"), path);
}

static bool knows_all(const pullarm_policy *policy, const pa_vocabulary *names) {
    for (size_t arm = 0; arm < names->count; arm++)
        if (pa_categories_find_text(&policy->encoding->arms, pa_cell_of(names->words[arm].name)) ==
            PA_UNKNOWN)
            return false;
    return true;
}

/* Gives a saved policy the table's items, and leaves retired those that were. */
static pullarm_status hand_items(pullarm_policy *policy, pa_table *items) {
    uint8_t *retired = policy->retired;
    const size_t capacity = policy->retired_capacity;
    policy->retired = NULL;
    policy->retired_capacity = 0;
    const pa_record_batch *batch;
    pullarm_status status = pa_table_claim(items, pa_catalogue_key(items), PA_USE_NAMES, false);
    while (!status && !(status = pa_table_next(items, &batch)) && batch)
        status = pa_policy_add_items(policy, items->names, items->width, batch);
    policy->retired = retired;
    policy->retired_capacity = capacity;
    return status;
}

static pullarm_status update_items(const pa_log *log, const pullarm_value *path,
                                   pullarm_policy *policy) {
    if (!policy || !policy->catalogue || knows_all(policy, &log->arms))
        return PULLARM_OK;
    pa_opened items = {0};
    pullarm_status status =
        pa_items_open(&items, log->request->in.items, path, log->request->table_options, NULL);
    if (!status)
        status = hand_items(policy, &items.table);
    pa_opened_close(&items);
    return status;
}

static pullarm_status read_items(pa_log *log, const pullarm_value *path) {
    pa_table_state *self = log->state;
    const pa_request *request = log->request;
    PA_TRY(pa_catalogue_open(request->in.items, path, request->table_options, request->observer,
                             &log->arms, &self->catalogue));
    if (self->catalogue && log->declared)
        return PA_INVALID("the table of items says which arms there are, so do not list them too");
    for (const pa_target *t = request->targets;
         self->catalogue && t < request->targets + request->target_count; t++)
        PA_TRY(
            PA_WITHIN(update_items(log, path, t->saved ? t->saved : t->start), "%.80s", t->label));
    log->catalogue = self->catalogue;
    return PULLARM_OK;
}

pullarm_status pa_table_arms_begin(pa_log *log) {
    pullarm_value *path;
    PA_TRY(locate_items(log, &path));
    const pullarm_status status = read_items(log, path);
    pullarm_value_destroy(path);
    return status;
}

/* A number of arms stands for 0 to n - 1, or 1 to n if the log counts that way. */
static pullarm_status number_arms(pa_log *log, size_t count) {
    char name[24];
    pa_format(name, sizeof name, "%zu", count);
    const size_t first = pa_categories_find_text(&log->arms, pa_cell_of("0")) == PA_UNKNOWN &&
                         pa_categories_find_text(&log->arms, pa_cell_of(name)) != PA_UNKNOWN;
    return pa_log_number_arms(log, first, count);
}

pullarm_status pa_table_arms_settle(pa_log *log) {
    const pa_table_state *self = log->state;
    const pullarm_value *settings = log->request->settings;
    if (log->catalogue) {
        log->declared = true;
    } else if (pa_has(settings, "arm_names")) {
        pa_vocabulary_free(&log->arms);
        PA_TRY(pa_vocabulary_add_list(&log->arms, pa_member(settings, "arm_names")));
    } else if (log->declared || self->grid.arms) {
        PA_TRY(
            number_arms(log, self->grid.arms ? self->grid.arms : pa_get_size(settings, "n_arms")));
        log->declared = true;
    } else if (log->arms.count) {
        PA_TRY(pa_table_finish_names(&self->table, self->roles.columns[PA_ROLE_ACTION], &log->arms,
                                     NULL));
        pa_notice(log->request->observer,
                  "arms: %s; if others were on offer, list all with `arm_names=[A, B]`",
                  pa_log_arms(log).text);
    } else if (self->table.rows) {
        return PA_INVALID("%s has no actions in it", log->name);
    }
    return pa_categories_index(&log->arms);
}

/* A name that is no arm's is an error, or ends this reading so that a thorough one can find it. */
static pullarm_status meet_stranger(pa_log *log, const char *what, pa_datum *name) {
    const pa_cell text = pa_datum_spelling(name);
    if (log->catalogue)
        return PA_INVALID(
            "the %s '%.*s' is not in the table of items, whose first column, '%.80s', "
            "must name it",
            what, PA_SHOW(text), log->catalogue->key);
    if ((log->declared && !log->request->continued) || log->thorough)
        return PA_INVALID("the %s '%.*s' is not among the %zu arms: %s", what, PA_SHOW(text),
                          log->shape.arms, pa_log_arms(log).text);
    log->ended = log->outgrown = true;
    return PULLARM_OK;
}

static pullarm_status read_eligible(pa_log *log, size_t row, size_t action) {
    const pa_table_state *self = log->state;
    candidates listed;
    const bool any = list_candidates(log, self->batch, row, &listed);
    memset(self->eligible, !any, log->shape.arms);
    for (pa_datum name; any && next_candidate(&listed, &name);) {
        const size_t arm = pa_categories_find(&log->arms, &name);
        if (arm == PA_UNKNOWN)
            return meet_stranger(log, "eligible arm", &name);
        self->eligible[arm] = true;
    }
    if (self->eligible[action])
        return PULLARM_OK;
    return PA_INVALID(
        "the action '%.60s' is not among the eligible arms, which are listed as in A|B|C",
        log->arms.words[action].name);
}

pullarm_status pa_table_arms_read(pa_log *log, size_t *action) {
    const pa_table_state *self = log->state;
    const size_t row = self->batch->begin + self->at;
    pa_datum name;
    if (!value_in(self, &self->batch->arrays[self->roles.columns[PA_ROLE_ACTION]], row, &name))
        return PA_INVALID("there is a reward, but no action%s",
                          self->batch->lines
                              ? "; if a mark such as NA is an arm's name, pass `not_missing=NA`"
                              : "");
    *action = pa_categories_find(&log->arms, &name);
    if (*action == PA_UNKNOWN)
        return meet_stranger(log, "action", &name);
    return log->masked ? read_eligible(log, row, *action) : PULLARM_OK;
}
