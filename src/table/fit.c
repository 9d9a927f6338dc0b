#include "table/fit.h"

#include "table/encoder.h"

#include <float.h>
#include <math.h>

pullarm_status pa_fit_begin(pa_fit *fit, const pa_table *table) {
    *fit = (pa_fit){.table = table};
    PA_TRY(PA_ALLOC(fit->profiles, table->width));
    for (size_t column = 0; column < table->width; column++)
        if (table->fields[column].use == PA_USE_FEATURES)
            PA_TRY(pa_profile_init(&fit->profiles[fit->count++], table, column));
    return PULLARM_OK;
}

pullarm_status pa_fit_add(pa_fit *fit, const pa_record_batch *batch) {
    fit->rows += batch->end - batch->begin;
    for (pa_profile *p = fit->profiles; p < fit->profiles + fit->count; p++)
        if (p->column.type != PA_COLUMN_IGNORED)
            PA_TRY(pa_profile_add(p, fit->table, batch));
    return PULLARM_OK;
}

void pa_fit_free(pa_fit *fit) {
    for (size_t i = 0; i < fit->count; i++)
        pa_profile_free(&fit->profiles[i]);
    free(fit->profiles);
    *fit = (pa_fit){0};
}

static void leave_out(pa_profile *p, const char *why) {
    p->column.type = PA_COLUMN_IGNORED;
    p->remark = why;
}

static const char identifies[] = "identifies rows";

/* Numbers may be dates in a spreadsheet's own form, and whole ones may count the rows or name
 * things. */
static void reconsider_numbers(const pa_fit *fit, pa_profile *p) {
    const size_t count = p->present;
    if (p->dates == count && p->high < 2 * p->low) {
        p->column.type = PA_COLUMN_DATE;
        p->sum = p->day_sum;
        p->fractional = p->timed;
        return;
    }
    if (p->fractional || p->finite < count)
        return;
    const double span = p->high - p->low + 1;
    const bool counts = count >= 10 && 10 * p->steps >= 9 * (count - 1) && 3 * span > (double)count;
    const bool fills = count >= 20 && span >= (double)count && span <= 1.25 * (double)fit->rows;
    if (counts || (fills && !pa_profile_repeats(p)))
        leave_out(p, identifies);
    else if (p->named_as_id)
        p->column.type = PA_COLUMN_CATEGORY;
}

static void reconsider_categories(const pa_fit *fit, pa_profile *p) {
    const size_t distinct = p->values.count;
    const double rows = (double)fit->rows * (double)p->counted / (double)p->present;
    const bool varied = p->counted >= 10 && 2 * distinct > p->counted;
    const bool many = distinct > pa_get_size(fit->table->options, "max_categories");
    const bool named = p->named_as_id && !p->declared && (varied || distinct == fit->rows);
    const bool unique = varied && (double)distinct >= 0.9 * rows;
    const bool wordy = (varied || (many && 10 * distinct > p->counted)) && pa_profile_words(p) >= 3;
    if (distinct == 1 && p->missing == 0 && fit->complete)
        leave_out(p, "one value");
    else if (named || (unique && !wordy))
        leave_out(p, identifies);
    else if (wordy && (unique || !p->declared))
        p->column.type = PA_COLUMN_TEXT;
}

/* An infinity stands as far beyond the finite values as those reach among themselves. */
static void settle_measures(pa_profile *p) {
    pa_column *column = &p->column;
    const double low = p->finite ? p->low : 0;
    const double high = p->finite ? p->high : 0;
    const double span = high > low ? high - low : 1 + fabs(high);
    column->mean = p->finite ? p->sum / (double)p->finite : 0;
    if (column->type == PA_COLUMN_NUMBER && fabs(low) > 4096 * span && fabs(low) <= FLT_MAX / 2)
        column->origin = low;
    column->timed = column->type == PA_COLUMN_DATE && p->fractional;
    column->infinite = p->finite < p->present;
    if (column->infinite) {
        column->extremes[0] = fmax(low - span, -FLT_MAX);
        column->extremes[1] = fmin(high + span, FLT_MAX);
    }
}

static int by_size_descending(const void *left, const void *right) {
    return (*(const size_t *)left < *(const size_t *)right) -
           (*(const size_t *)left > *(const size_t *)right);
}

/* Keeps the most common values, in the order in which they came. Of those that tie at the limit,
 * none is kept. */
static pullarm_status list_categories(const pa_vocabulary *values, size_t most,
                                      pa_vocabulary *listed) {
    size_t too_few = 0;
    if (values->count > most) {
        size_t *uses;
        PA_TRY(PA_ALLOC(uses, values->count));
        for (size_t id = 0; id < values->count; id++)
            uses[id] = values->words[id].uses;
        qsort(uses, values->count, sizeof *uses, by_size_descending);
        too_few = uses[most] - (uses[most] == uses[0]);
        free(uses);
    }
    listed->exact = values->exact;
    for (const struct pa_word *w = values->words;
         w < values->words + values->count && listed->count < most; w++)
        if (w->uses > too_few)
            PA_TRY(pa_vocabulary_append(listed, (pa_cell){w->name, strlen(w->name)}));
    return pa_categories_index(listed);
}

/* The values that are not listed get twice as many buckets, so that most have one to themselves.
 * Where only rows that were not seen can hold any, one is enough. */
static pullarm_status settle_categories(const pa_fit *fit, pa_profile *p) {
    const pullarm_value *options = fit->table->options;
    pa_column *column = &p->column;
    const bool truths = column->type == PA_COLUMN_BOOLEAN;
    PA_TRY(pa_categories_check(&p->values, column->name));
    PA_TRY(list_categories(&p->values, truths ? 2 : pa_get_size(options, "max_categories"),
                           &column->categories));
    const size_t rest = p->values.count - column->categories.count;
    if (rest)
        column->type = PA_COLUMN_HASHED;
    column->buckets =
        rest ? PA_MIN(2 * rest, pa_get_size(options, "hash_features")) : !fit->complete && !truths;
    return PULLARM_OK;
}

static pullarm_status settle_text(const pa_fit *fit, pa_column *column) {
    const pullarm_value *options = fit->table->options;
    const char *model = pa_get_string(options, "encoder");
    if (!model) {
        column->buckets = pa_get_size(options, "text_features");
        return PULLARM_OK;
    }
    column->type = PA_COLUMN_EMBEDDING;
    column->model = pa_copy_text(model, strlen(model));
    return column->model
               ? pa_embedding_length(model, pa_get_string(options, "device"), &column->length)
               : PULLARM_NO_MEMORY;
}

static pullarm_status settle(const pa_fit *fit, pa_profile *p) {
    pa_column *column = &p->column;
    if (column->type == PA_COLUMN_IGNORED)
        leave_out(p, "as asked");
    else if (p->present == 0 && p->forced && p->kind != PA_NOTHING)
        return PA_INVALID("%s: no value of column '%.80s' is a %s", fit->table->name, column->name,
                          pa_column_types[column->type].name);
    else if (p->present == 0)
        leave_out(p, fit->complete ? "empty" : "empty in the rows examined");
    if (!p->forced && column->type == PA_COLUMN_NUMBER)
        reconsider_numbers(fit, p);
    if (!p->forced && (column->type == PA_COLUMN_CATEGORY || column->type == PA_COLUMN_BOOLEAN))
        reconsider_categories(fit, p);
    column->marks_missing = p->missing > 0;
    switch (column->type) {
    case PA_COLUMN_BOOLEAN:
    case PA_COLUMN_CATEGORY:
        return settle_categories(fit, p);
    case PA_COLUMN_HASHED:
        column->buckets = pa_get_size(fit->table->options, "hash_features");
        return PULLARM_OK;
    case PA_COLUMN_TEXT:
        return settle_text(fit, column);
    case PA_COLUMN_EMBEDDING:
        if (column->length && column->length <= PA_MAX_EMBEDDING)
            return PULLARM_OK;
        return PA_INVALID("%s: column '%.80s' starts with a list of %zu numbers, and an embedding "
                          "has 1 to %d; `ignore=[\"%.80s\"]` leaves it out",
                          fit->table->name, column->name, column->length, PA_MAX_EMBEDDING,
                          column->name);
    default:
        settle_measures(p);
        return PULLARM_OK;
    }
}

static pullarm_status copy_sparse(const pa_sparse *sparse, pa_encoding *encoding) {
    encoding->sparse =
        (pa_sparse){sparse->width, {.exact = true}, .first_number = sparse->first_number};
    encoding->width = sparse->width;
    for (size_t i = 0; i < sparse->names.count; i++)
        PA_TRY(
            pa_vocabulary_append(&encoding->sparse.names, pa_cell_of(sparse->names.words[i].name)));
    return PULLARM_OK;
}

pullarm_status pa_fit_finish(pa_fit *fit, bool complete, pa_encoding **encoding) {
    const pa_table *table = fit->table;
    pa_profile *const end = fit->profiles + fit->count;
    bool embeds = false;
    fit->complete = complete;
    PA_TRY(pa_encoding_create(encoding));
    for (pa_profile *p = fit->profiles; p < end; p++) {
        PA_TRY(settle(fit, p));
        embeds |= p->column.model != NULL;
    }
    if (pa_has(table->options, "encoder") && !embeds)
        return PA_INVALID("%s has no column of free text for the encoder; name one with "
                          "`types={NAME: text}`",
                          table->name);
    pa_fit_report(fit);
    PA_TRY(copy_sparse(&table->sparse, *encoding));
    for (pa_profile *p = fit->profiles; p < end; p++)
        if (p->column.type != PA_COLUMN_IGNORED)
            PA_TRY(pa_encoding_add(*encoding, &p->column));
    return pa_missing_read(&(*encoding)->missing, table->options);
}
