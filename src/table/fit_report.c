/* What a user is told of a table's columns. */
#include "table/fit.h"

static pa_listing notes_on(const pa_profile *p) {
    const pa_column *column = &p->column;
    char number[PA_NUMBER_SIZE];
    pa_listing notes = {0};
    if (column->categories.count && column->type != PA_COLUMN_BOOLEAN)
        pa_listing_add(&notes, "%s%s", p->counted < p->present ? "over " : "",
                       pa_format_grouped(number, (double)p->values.count, 0));
    if (column->type == PA_COLUMN_HASHED && column->categories.count)
        pa_listing_add(&notes, "all but the commonest %zu hashed", column->categories.count);
    if (column->type == PA_COLUMN_EMBEDDING)
        pa_listing_add(&notes, "%zu numbers%s%.80s", column->length, column->model ? " from " : "",
                       pa_cell_of(column->model).text);
    if (column->type == PA_COLUMN_NUMBER && column->notation.unit[0])
        pa_listing_add(&notes, "in %s", column->notation.unit);
    if (column->type == PA_COLUMN_NUMBER && column->origin != 0)
        pa_listing_add(&notes, "less %s", pa_format_real(number, column->origin));
    if (p->remark)
        pa_listing_add(&notes, "%s", p->remark);
    if (column->type == PA_COLUMN_NUMBER && column->infinite)
        pa_listing_add(&notes, "%s infinite",
                       pa_format_grouped(number, (double)(p->present - p->finite), 0));
    if (column->type != PA_COLUMN_IGNORED && p->missing)
        pa_listing_add(&notes, "%s missing", pa_format_grouped(number, (double)p->missing, 0));
    return notes;
}

/* A long run of neighbours about which there is nothing to say is named by its ends. */
static void list_columns(const pa_fit *fit, pa_column_type type, pa_listing *listing) {
    const pa_profile *const end = fit->profiles + fit->count;
    for (const pa_profile *p = fit->profiles; p < end; p++) {
        size_t run = 0;
        while (p + run < end && p[run].column.type == type && notes_on(p + run).count == 0)
            run++;
        if (run > 12) {
            pa_listing_add(listing, "%.60s to %.60s (%zu columns)", p->column.name,
                           p[run - 1].column.name, run);
            p += run - 1;
        } else if (p->column.type == type) {
            const pa_listing notes = notes_on(p);
            pa_listing_add(listing, notes.count ? "%.60s (%s)" : "%.60s%s", p->column.name,
                           notes.text);
        }
    }
}

static bool reads_as(pa_kind kind, pa_cell text) {
    return pa_read_measure(kind, &(pa_notation){0}, text, &(double){0}) ||
           (kind == PA_NUMBER &&
            pa_read_measure(kind, &(pa_notation){.unit = "%"}, text, &(double){0}));
}

/* A typed column of strings stays one. Its owner may not know that it is one. */
static void point_out_measures(const pa_fit *fit, const pa_profile *p) {
    static const pa_column_type types[] = {PA_COLUMN_NUMBER, PA_COLUMN_DATE, PA_COLUMN_DURATION};
    const size_t tried = PA_MIN(p->values.count, 100);
    if (p->kind != PA_STRING || p->column.guessed || p->forced || p->declared || p->named_as_id ||
        tried < 20)
        return;
    for (const pa_column_type *type = types; type < types + PA_COUNT(types); type++) {
        const struct pa_column_facts *facts = &pa_column_types[*type];
        size_t read = 0;
        for (size_t id = 0; id < tried; id++)
            read += reads_as(facts->kind, pa_cell_of(p->values.words[id].name));
        if (4 * read >= 3 * tried) {
            pa_notice(fit->table->observer,
                      "warning: '%.80s' holds strings that read as %s. If that is what they are, "
                      "convert them, or pass `types={\"%.80s\": %s}`",
                      p->column.name, facts->plural, p->column.name, facts->name);
            return;
        }
    }
}

void pa_fit_report(const pa_fit *fit) {
    const pullarm_observer *observer = fit->table->observer;
    if (fit->count == 0)
        return;
    for (pa_column_type type = 0; type < PA_COLUMN_TYPES; type++) {
        pa_listing listing = {0};
        list_columns(fit, type, &listing);
        if (listing.count)
            pa_notice(observer, "%s: %s", pa_column_types[type].plural, listing.text);
    }
    for (const pa_profile *p = fit->profiles; p < fit->profiles + fit->count; p++) {
        if (p->column.categories.count)
            pa_categories_report(&p->values, p->column.name, observer);
        point_out_measures(fit, p);
    }
    if (fit->table->lists_items) {
        pa_notice(observer, "change an item's column with `item_options={types: {NAME: TYPE}}`");
        return;
    }
    char number[PA_NUMBER_SIZE];
    char basis[64] = "";
    if (!fit->complete)
        pa_format(basis, sizeof basis, " from %s rows",
                  pa_format_grouped(number, (double)fit->rows, 0));
    pa_notice(observer, "these types are inferred%s; change one with `types={NAME: TYPE}`", basis);
}
