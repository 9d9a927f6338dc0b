#include "offline/table_roles.h"

#include "base/number.h"

#include <math.h>

static const struct {
    const char *setting;
    const char *customary[8]; /* in order of preference */
    const char *open_bandit;
} roles_known[PA_ROLES] = {
    {"action", {"logged_action", "action", "arm"}, "item_id"},
    {"reward", {"logged_reward", "reward", "click"}, "click"},
    {"propensity",
     {"logged_propensity", "propensity", "propensity_score", "pscore", "action_prob", "probability",
      "prob"},
     NULL},
    {"eligible", {"eligible_arms", "eligible"}, NULL},
    {"time", {NULL}, "timestamp"},
};

static const char yes[] = "true|yes|y|t";
static const char no[] = "false|no|n|f";

static size_t column_named(const pa_table *table, const char *name) {
    return pa_find_name(table->names, table->width, name, 0);
}

static const pullarm_value *setting_of(const pullarm_value *settings, pa_role role) {
    const char *key =
        role == PA_ROLE_REWARD && pa_has(settings, "cost") ? "cost" : roles_known[role].setting;
    const bool declined = role == PA_ROLE_PROPENSITY && pa_is(settings, key, "estimate");
    return pa_has(settings, key) && !declined ? pa_member(settings, key) : NULL;
}

void pa_roles_named(const pullarm_value *settings, const char *names[PA_ROLES + 1]) {
    for (pa_role role = 0; role < PA_ROLES; role++) {
        const pullarm_value *given = setting_of(settings, role);
        const char *usual = role == PA_ROLE_ACTION ? "action" : NULL;
        const char *name = given ? pullarm_value_string(given) : usual;
        if (name && !pa_parse_integer(name, strlen(name), &(int64_t){0}))
            *names++ = name;
    }
    *names = NULL;
}

static bool is_open_bandit(const pa_table *table) {
    static const char *const marks[] = {"timestamp", "item_id", "position", "click",
                                        "user_feature_0"};
    for (size_t i = 0; i < PA_COUNT(marks); i++)
        if (column_named(table, marks[i]) == PA_UNKNOWN)
            return false;
    return true;
}

static pullarm_status find_role(const pa_table *table, const pullarm_value *settings, pa_role role,
                                pa_roles *roles) {
    size_t *column = &roles->columns[role];
    if (setting_of(settings, role))
        return pa_table_find_value(table, setting_of(settings, role), column);
    const char *own = roles->open_bandit ? roles_known[role].open_bandit : NULL;
    *column = own ? column_named(table, own) : PA_UNKNOWN;
    for (const char *const *name = roles_known[role].customary; *name && *column == PA_UNKNOWN;
         name++)
        *column = column_named(table, *name);
    if (*column == PA_UNKNOWN && role == PA_ROLE_REWARD) {
        *column = column_named(table, "cost");
        roles->costs = true;
    }
    if (*column != PA_UNKNOWN || role > PA_ROLE_REWARD)
        return PULLARM_OK;
    pa_listing names = {0};
    for (size_t i = 0; i < table->width; i++)
        pa_listing_add(&names, "%.60s", table->names[i]);
    return PA_INVALID("%s: name the column of %ss with --%s; it has %s", table->file,
                      roles_known[role].setting, roles_known[role].setting, names.text);
}

/* The column's first cell that is not missing, among the rows looked ahead at. */
static pullarm_status first_value(const pa_table *table, const pa_encoding *encoding, size_t column,
                                  pa_cell *value) {
    const pa_sheet *sheet = &table->checked.sheet;
    pa_cell *cells;
    PA_TRY(PA_ALLOC(cells, table->width));
    *value = pa_cell_of(NULL);
    for (size_t row = 0; row < sheet->count && value->length == 0; row++) {
        pa_csv_record_split(pa_sheet_at(sheet, row), cells, table->width);
        *value = pa_encoding_is_missing(encoding, cells[column]) ? *value : cells[column];
    }
    free(cells);
    return PULLARM_OK;
}

static pullarm_status hold_out(const pa_table *table, pa_role role, pa_encoding *encoding,
                               pa_roles *roles) {
    pa_column *column = &encoding->columns[roles->columns[role]];
    if (column->held_out)
        return PA_INVALID("%s: the column '%.80s' is named for two things", table->file,
                          column->name);
    pa_cell first;
    PA_TRY(first_value(table, encoding, roles->columns[role], &first));
    const bool words =
        role == PA_ROLE_REWARD && (pa_cell_among(first, yes) || pa_cell_among(first, no));
    const bool dates =
        role == PA_ROLE_TIME && !pa_parse_real(first.text, first.length, &(double){0});
    roles->yes_or_no |= words;
    if (role == PA_ROLE_ACTION || role == PA_ROLE_ELIGIBLE || words || first.length == 0)
        pa_hold_out(column, PA_COLUMN_IGNORED);
    else
        pa_hold_out(column, dates ? PA_COLUMN_DATE : PA_COLUMN_NUMBER);
    return PULLARM_OK;
}

static void report(const pa_table *table, const pullarm_value *settings, const pa_roles *roles) {
    pa_listing found = {0};
    for (pa_role role = 0; role < PA_ROLES; role++)
        if (roles->columns[role] != PA_UNKNOWN)
            pa_listing_add(&found, "%s '%.60s'",
                           role == PA_ROLE_REWARD && roles->costs ? "cost"
                                                                  : roles_known[role].setting,
                           table->names[roles->columns[role]]);
    pa_notice(table->observer, "%scolumns: %s",
              roles->open_bandit ? "the Open Bandit Dataset's " : "", found.text);
    if (roles->columns[PA_ROLE_PROPENSITY] != PA_UNKNOWN || pa_has(settings, "propensity"))
        return;
    for (size_t i = 0; i < table->width; i++) {
        const pa_cell name = pa_cell_of(table->names[i]);
        if (pa_cell_among(name, "p|pi|ps|chance") || pa_cell_starts(name, "prob") ||
            pa_cell_starts(name, "propens"))
            pa_notice(table->observer,
                      "if '%.60s' holds the propensities, name it with --propensity", name.text);
    }
}

pullarm_status pa_roles_find(const pa_table *table, const pullarm_value *settings,
                             pa_encoding *encoding, pa_roles *roles) {
    if (pa_has(settings, "reward") && pa_has(settings, "cost"))
        return PA_INVALID("give a column of rewards or one of costs, not both");
    *roles = (pa_roles){.costs = pa_has(settings, "cost"), .open_bandit = is_open_bandit(table)};
    for (pa_role role = 0; role < PA_ROLES; role++) {
        PA_TRY(find_role(table, settings, role, roles));
        if (roles->columns[role] != PA_UNKNOWN)
            PA_TRY(hold_out(table, role, encoding, roles));
    }
    if (pa_is(settings, "propensity", "estimate")) /* it stays held out, as it betrays the action */
        roles->columns[PA_ROLE_PROPENSITY] = PA_UNKNOWN;
    report(table, settings, roles);
    return PULLARM_OK;
}

pullarm_status pa_role_value(const pa_roles *roles, pa_role role, const pa_table *table,
                             const pa_encoding *encoding, double *value) {
    const size_t place = roles->columns[role];
    const pa_cell cell = table->cells[place];
    if (role != PA_ROLE_REWARD || !roles->yes_or_no)
        return pa_encoding_value(encoding, &encoding->columns[place], cell, value);
    *value = pa_cell_among(cell, yes) ? 1 : pa_cell_among(cell, no) ? 0 : NAN;
    if (isnan(*value) && !pa_encoding_is_missing(encoding, cell))
        return PA_INVALID("column '%.80s' has '%.*s', where the others say yes or no",
                          table->names[place], PA_SHOW(cell));
    return PULLARM_OK;
}
