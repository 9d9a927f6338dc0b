/* A table's arms: the values of its label, or a column of rewards or of costs for each. */
#include "datasets/table.h"

static const char *const role_options[] = {"label", "rewards", "costs"};

pullarm_status pa_arms_named(const pullarm_value *options, const char ***names) {
    size_t count = 0;
    PA_TRY(PA_ALLOC(*names,
                    2 + pa_member(options, "rewards")->count + pa_member(options, "costs")->count));
    for (size_t role = 0; role < PA_COUNT(role_options); role++) {
        const pullarm_value *given = pa_member(options, role_options[role]);
        for (size_t i = 0; i < (role ? given->count : 1); i++) {
            const char *name = pullarm_value_string(role ? given->items[i] : given);
            if (name && !strchr(name, '*'))
                (*names)[count++] = name;
        }
    }
    return PULLARM_OK;
}

/* A star stands for any characters, and case does not matter. */
static bool matches(const char *pattern, const char *name) {
    const char *after_star = NULL;
    const char *resume = name;
    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            resume = name;
        } else if (pa_to_lower(*pattern) == pa_to_lower(*name)) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++resume;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

static bool is_pattern(const pa_table *table, const pullarm_value *item) {
    const char *text = pullarm_value_string(item);
    return text && strchr(text, '*') && !pa_is_listed(&table->columns, pa_cell_of(text));
}

static pullarm_status add_item(const pa_table *table, const pullarm_value *item,
                               struct pa_column_list *list) {
    const char *pattern = pullarm_value_string(item);
    const size_t before = list->count;
    if (!is_pattern(table, item))
        return pa_table_find_value(table, item, &list->items[list->count++]);
    for (size_t column = 0; column < table->width; column++)
        if (matches(pattern, table->names[column]) &&
            table->fields[column].type != PA_COLUMN_IGNORED)
            list->items[list->count++] = column;
    return list->count > before ? PULLARM_OK
                                : PA_INVALID("%s has no column that matches '%.80s'; it has %s",
                                             table->name, pattern, pa_table_columns(table).text);
}

static pullarm_status claim_list(pa_table *table, const char *option, bool needed,
                                 struct pa_column_list *list) {
    const pullarm_value *given = pa_member(table->options, option);
    PA_TRY(PA_ALLOC(list->items, 2 * table->width));
    for (size_t i = 0, claimed = 0; i < given->count; i++) {
        PA_TRY(add_item(table, given->items[i], list));
        for (; claimed < list->count; claimed++) {
            const size_t column = list->items[claimed];
            if (table->fields[column].use != PA_USE_FEATURES)
                return PA_INVALID("the rewards and costs name '%.80s' twice", table->names[column]);
            PA_TRY(pa_table_claim(table, column, PA_USE_AMOUNTS, needed));
        }
    }
    return PULLARM_OK;
}

static size_t patterns_in(const pa_table *table, const pullarm_value *list) {
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++)
        count += is_pattern(table, list->items[i]);
    return count;
}

/* What the stars of a pattern stand for in a name that it matches. */
static pa_cell stem_of(const char *pattern, const char *name) {
    const size_t before = strcspn(pattern, "*");
    return (pa_cell){name + before, strlen(name) - before - strlen(strrchr(pattern, '*') + 1)};
}

/* Lists pair up in order, and two patterns by what their stars stand for. */
static pullarm_status pair_costs(const pa_table *table, pa_arm_columns *columns) {
    size_t *costs = columns->costs.items;
    const size_t count = columns->costs.count;
    if (count != columns->rewards.count)
        return PA_INVALID(
            "there are %zu columns of rewards and %zu of costs; each arm needs one of each",
            columns->rewards.count, count);
    const pullarm_value *paid = pa_member(table->options, "rewards");
    const pullarm_value *spent = pa_member(table->options, "costs");
    const size_t patterns = patterns_in(table, paid) + patterns_in(table, spent);
    if (patterns && (patterns != 2 || paid->count != 1 || spent->count != 1))
        return PA_INVALID("to pair rewards with costs, give one pattern for each, or list both in "
                          "the arms' order");
    for (size_t arm = 0; arm < count && patterns; arm++) {
        const pa_cell stem =
            stem_of(paid->items[0]->text, table->names[columns->rewards.items[arm]]);
        size_t found = arm;
        while (found < count &&
               !pa_names_alike(stem, stem_of(spent->items[0]->text, table->names[costs[found]])))
            found++;
        if (found == count)
            return PA_INVALID("no column of costs goes with '%.80s'; list both in the arms' order",
                              table->names[columns->rewards.items[arm]]);
        const size_t displaced = costs[arm];
        costs[arm] = costs[found];
        costs[found] = displaced;
    }
    return PULLARM_OK;
}

static const struct pa_column_list *naming(const pa_arm_columns *columns) {
    return columns->rewards.count ? &columns->rewards : &columns->costs;
}

static pullarm_status find_amounts(pa_table *table, pa_arm_columns *columns) {
    PA_TRY(claim_list(table, "rewards", true, &columns->rewards));
    PA_TRY(claim_list(table, "costs", !columns->rewards.count, &columns->costs));
    if (naming(columns)->count == 0)
        return PA_INVALID(
            "%s needs `label=COLUMN`, or `rewards=[A, B]` with a column for each arm; its "
            "columns are %s",
            table->name, pa_table_columns(table).text);
    if (naming(columns)->count == 1)
        return PA_INVALID("%s names one column, but each of two or more arms needs its own",
                          columns->rewards.count ? "rewards" : "costs");
    return columns->rewards.count && columns->costs.count ? pair_costs(table, columns) : PULLARM_OK;
}

/* A format of labelled lines says itself what its columns are. */
static pullarm_status take_own(pa_table *table, pa_arm_columns *columns) {
    const pullarm_value *label = pa_member(table->options, "label");
    if (pa_has(table->options, "rewards") || pa_has(table->options, "costs") ||
        (label->type != PULLARM_NULL && !pa_cell_among(pa_cell_of(label->text), "1|label")))
        return PA_INVALID(
            "%s is in %s format, where the label comes first; pass `label=1`, or nothing",
            table->name, table->labelled_by);
    if (table->width == 1)
        return pa_table_claim(table, columns->label = 0, PA_USE_NAMES, true);
    struct pa_column_list *rewards = &columns->rewards;
    PA_TRY(PA_ALLOC(rewards->items, table->width));
    for (; rewards->count < table->width; rewards->count++) {
        rewards->items[rewards->count] = rewards->count;
        PA_TRY(pa_table_claim(table, rewards->count, PA_USE_AMOUNTS, true));
    }
    return PULLARM_OK;
}

pullarm_status pa_arms_find(pa_table *table, pa_arm_columns *columns) {
    columns->label = PA_UNKNOWN;
    if (table->labelled_by)
        return take_own(table, columns);
    if (!pa_has(table->options, "label"))
        return find_amounts(table, columns);
    PA_TRY(pa_table_find_value(table, pa_member(table->options, "label"), &columns->label));
    return pa_table_claim(table, columns->label, PA_USE_NAMES, true);
}

static pullarm_status find_item(const pa_vocabulary *items, const pa_array *labels, size_t row,
                                size_t *item) {
    pa_datum label;
    pa_array_at(labels, row, &label);
    *item = pa_categories_find(items, &label);
    return *item != PA_UNKNOWN ? PULLARM_OK
                               : PA_INVALID("the label '%.*s' is not in the table of items",
                                            PA_SHOW(pa_datum_spelling(&label)));
}

static pullarm_status add_labels(pullarm_dataset *dataset, pa_arm_columns *columns,
                                 const pa_record_batch *batch) {
    pa_table_data *self = dataset->state;
    const pa_column column = pa_table_column(&self->table, columns->label);
    const size_t most = pa_get_size(dataset->options, "max_arms");
    PA_TRY(pa_column_check(&column, batch));
    PA_TRY(PA_RESERVE(self->labels, self->label_capacity, dataset->rows + PA_BATCH_ROWS));
    if (dataset->rows == 0)
        columns->first_line = batch->lines && !self->table.skipped ? batch->lines[batch->begin] : 0;
    for (size_t row = batch->begin, arm; row < batch->end; row++) {
        const pa_array *labels = &batch->arrays[columns->label];
        PA_TRY(dataset->catalogue
                   ? pa_batch_blame(batch, row, find_item(&columns->items, labels, row, &arm))
                   : pa_table_add_name(&self->table, labels, row, &columns->arms, &arm));
        if (arm >= most && !dataset->catalogue)
            return pa_batch_blame(
                batch, row,
                PA_INVALID("the label has over %zu values by now, and each would be an arm. It "
                           "should hold classes rather than amounts or identifiers; if it does, "
                           "raise the limit with `max_arms=N`",
                           most));
        self->labels[dataset->rows++] = (uint32_t)arm;
    }
    return PULLARM_OK;
}

/* Adds each column, times `sign`, to its arm's rewards. */
static pullarm_status add_amounts(const pa_table *table, const struct pa_column_list *list,
                                  double sign, const pa_record_batch *batch, double *rewards) {
    double amounts[PA_BATCH_ROWS];
    for (size_t arm = 0; arm < list->count; arm++) {
        const pa_column column = pa_table_column(table, list->items[arm]);
        PA_TRY(pa_column_measures(&column, &table->missing, batch, amounts));
        for (size_t i = 0; i < batch->end - batch->begin; i++) {
            if (fabs(amounts[i]) > 1e30)
                return pa_batch_blame(
                    batch, batch->begin + i,
                    PA_INVALID("column '%.80s' has %g, where a reward of at most 1e30 is needed",
                               column.name, amounts[i]));
            rewards[i * list->count + arm] += sign * amounts[i];
        }
    }
    return PULLARM_OK;
}

static pullarm_status add_rewards(pullarm_dataset *dataset, pa_arm_columns *columns,
                                  const pa_record_batch *batch) {
    pa_table_data *self = dataset->state;
    const size_t arms = naming(columns)->count;
    const bool sums_allowed = pa_get_bool(dataset->options, "allow_sums");
    PA_TRY(PA_RESERVE(self->rewards, self->reward_capacity,
                      (dataset->rows + batch->end - batch->begin) * arms));
    double *rewards = self->rewards + dataset->rows * arms;
    PA_TRY(add_amounts(&self->table, &columns->rewards, 1, batch, rewards));
    PA_TRY(add_amounts(&self->table, &columns->costs, -1, batch, rewards));
    for (size_t row = batch->begin; row < batch->end; row++, dataset->rows++) {
        size_t offered = 0;
        for (size_t arm = 0; arm < arms; arm++)
            offered += !isnan(*rewards++);
        dataset->masked |= offered < arms;
        if (offered == 0)
            return pa_batch_blame(
                batch, row,
                PA_INVALID("no arm has %s", columns->costs.count && columns->rewards.count
                                                ? "both a reward and a cost"
                                                : "a number"));
        if (!sums_allowed)
            PA_TRY(pa_sums_check(&columns->sums, self->rewards, arms, dataset->rows, batch, row));
    }
    return PULLARM_OK;
}

pullarm_status pa_arms_add(pullarm_dataset *dataset, pa_arm_columns *columns,
                           const pa_record_batch *batch) {
    return columns->label == PA_UNKNOWN ? add_rewards(dataset, columns, batch)
                                        : add_labels(dataset, columns, batch);
}

/* The last guard against a header or a title that was taken for data: its label never recurs. */
static pullarm_status check_first_label(const pullarm_dataset *dataset,
                                        const pa_arm_columns *columns) {
    const pa_table_data *self = dataset->state;
    const struct pa_word *first = &columns->arms.words[self->labels[0]];
    size_t single = 0;
    for (size_t arm = 0; arm < columns->arms.count; arm++)
        single += columns->arms.words[arm].uses == 1;
    if (!self->table.doubt[0] || !columns->first_line || first->uses > 1 ||
        2 * single > dataset->rows)
        return PULLARM_OK;
    return PA_INVALID("%s: only line %zu has the label '%.60s'. %s", self->table.name,
                      columns->first_line, first->name, self->table.doubt);
}

static pullarm_status finish_labels(pullarm_dataset *dataset, pa_arm_columns *columns) {
    pa_table_data *self = dataset->state;
    const pullarm_observer *observer = self->table.observer;
    pa_vocabulary *arms = &columns->arms;
    size_t *renumbered;
    PA_TRY(check_first_label(dataset, columns));
    PA_TRY(PA_ALLOC(renumbered, arms->count));
    const pullarm_status status =
        pa_table_finish_names(&self->table, columns->label, arms, renumbered);
    for (size_t row = 0; row < dataset->rows; row++)
        self->labels[row] = (uint32_t)renumbered[self->labels[row]];
    free(renumbered);
    PA_TRY(status);
    if (arms->count < 2)
        return PA_INVALID("%s: every row's label is '%.60s', which leaves nothing to choose",
                          dataset->name, arms->words[0].name);
    pa_listing names = {0};
    char uses[PA_NUMBER_SIZE];
    for (size_t arm = 0; arm < arms->count; arm++)
        pa_listing_add(&names, "%.60s (%s)", arms->words[arm].name,
                       pa_format_grouped(uses, (double)arms->words[arm].uses, 0));
    pa_notice(observer, "%zu arms, from '%.80s': %s", arms->count,
              self->table.names[columns->label], names.text);
    if (dataset->rows >= 20 && 3 * arms->count > dataset->rows)
        pa_notice(observer, "warning: the label's values hardly repeat, which leaves little to "
                            "learn; it should hold classes rather than amounts or identifiers");
    return PULLARM_OK;
}

static pullarm_status finish_rewards(const pullarm_dataset *dataset, pa_arm_columns *columns) {
    const pa_table *table = &((const pa_table_data *)dataset->state)->table;
    const bool both = columns->rewards.count && columns->costs.count;
    pa_listing names = {0};
    for (size_t arm = 0; arm < naming(columns)->count; arm++) {
        const char *name = table->names[naming(columns)->items[arm]];
        PA_TRY(pa_vocabulary_append(&columns->arms, pa_cell_of(name)));
        pa_listing_add(&names, "%.60s%s%.60s", name, both ? " less " : "",
                       both ? table->names[columns->costs.items[arm]] : "");
    }
    pa_notice(table->observer, "%zu arms, with %s in: %s", columns->arms.count,
              columns->rewards.count ? "rewards" : "costs, which count as negative rewards,",
              names.text);
    if (dataset->masked)
        pa_notice(table->observer, "where an arm's cell is empty, it is not on offer in that row");
    return pa_categories_index(&columns->arms);
}

/* An arm's column is named as its item is, or by a pattern whose star stands for that. */
static size_t item_of(const pa_table *table, const pa_arm_columns *columns, const char *name) {
    const pullarm_value *given =
        pa_member(table->options, columns->rewards.count ? "rewards" : "costs");
    const size_t item = pa_categories_find_text(&columns->items, pa_cell_of(name));
    return item == PA_UNKNOWN && given->count == 1 && patterns_in(table, given)
               ? pa_categories_find_text(&columns->items, stem_of(given->items[0]->text, name))
               : item;
}

/* Renames the arms as their items, and writes which those are. */
static pullarm_status match_items(const pa_table *table, pa_arm_columns *columns, size_t *items) {
    pa_vocabulary_free(&columns->arms);
    columns->arms.exact = columns->items.exact;
    for (size_t arm = 0; arm < naming(columns)->count; arm++) {
        const char *name = table->names[naming(columns)->items[arm]];
        items[arm] = item_of(table, columns, name);
        if (items[arm] == PA_UNKNOWN)
            return PA_INVALID("%s: the column '%.80s' names nothing in the table of items",
                              table->name, name);
        PA_TRY(pa_vocabulary_append(&columns->arms,
                                    pa_cell_of(columns->items.words[items[arm]].name)));
    }
    return pa_categories_index(&columns->arms);
}

/* Under a label all items are arms, and otherwise those that have a column. */
static pullarm_status finish_items(pullarm_dataset *dataset, pa_arm_columns *columns) {
    if (columns->label != PA_UNKNOWN) {
        columns->arms = columns->items;
        columns->items = (pa_vocabulary){0};
        return PULLARM_OK;
    }
    PA_TRY(finish_rewards(dataset, columns));
    size_t *items;
    PA_TRY(PA_ALLOC(items, naming(columns)->count));
    pa_catalogue *all = dataset->catalogue;
    dataset->catalogue = NULL;
    pullarm_status status = match_items(&((pa_table_data *)dataset->state)->table, columns, items);
    if (!status)
        status = pa_catalogue_copy(all, items, naming(columns)->count, &dataset->catalogue);
    pa_catalogue_destroy(all);
    free(items);
    return status;
}

pullarm_status pa_arms_finish(pullarm_dataset *dataset, pa_arm_columns *columns) {
    const pa_table *table = &((const pa_table_data *)dataset->state)->table;
    const char *what = columns->label != PA_UNKNOWN ? "label"
                       : columns->rewards.count     ? "reward"
                                                    : "cost";
    char number[PA_NUMBER_SIZE];
    if (dataset->rows == 0)
        return table->skipped ? PA_INVALID("%s: every row lacks a %s", table->name, what)
                              : PA_INVALID("%s has no rows below its header", table->name);
    pa_table_report(table);
    if (table->skipped)
        pa_notice(table->observer, "%s %s left out for a missing %s; the first is %s",
                  pa_format_grouped(number, (double)table->skipped, 0),
                  table->skipped == 1 ? "row is" : "rows are", what, table->first_skipped.text);
    if (dataset->catalogue)
        return finish_items(dataset, columns);
    return columns->label == PA_UNKNOWN ? finish_rewards(dataset, columns)
                                        : finish_labels(dataset, columns);
}

void pa_arms_free(pa_arm_columns *columns) {
    PA_FREE_ALL(columns->rewards.items, columns->costs.items, columns->sums.terms);
    pa_vocabulary_free(&columns->arms);
    pa_vocabulary_free(&columns->items);
}
