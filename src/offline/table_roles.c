#include "offline/table_roles.h"

#include "base/number.h"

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
    return PA_INVALID("%s: name the column of %ss with `%s=COLUMN`; it has %s", table->name,
                      roles_known[role].setting, roles_known[role].setting,
                      pa_table_columns(table).text);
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
            pa_notice(table->observer, "if '%.60s' holds the propensities, pass `propensity=%.60s`",
                      name.text, name.text);
    }
}

pullarm_status pa_roles_find(pa_table *table, const pullarm_value *settings, pa_roles *roles) {
    static const pa_use uses[PA_ROLES] = {PA_USE_NAMES, PA_USE_AMOUNTS, PA_USE_AMOUNTS,
                                          PA_USE_NAMES, PA_USE_ORDER};
    if (pa_has(settings, "reward") && pa_has(settings, "cost"))
        return PA_INVALID("give a column of rewards or one of costs, not both");
    *roles = (pa_roles){.costs = pa_has(settings, "cost"), .open_bandit = is_open_bandit(table)};
    for (pa_role role = 0; role < PA_ROLES; role++) {
        PA_TRY(find_role(table, settings, role, roles));
        if (roles->columns[role] != PA_UNKNOWN)
            PA_TRY(pa_table_claim(table, roles->columns[role], uses[role], role == PA_ROLE_REWARD));
    }
    if (pa_is(settings, "propensity", "estimate")) /* it stays claimed, as it betrays the action */
        roles->columns[PA_ROLE_PROPENSITY] = PA_UNKNOWN;
    report(table, settings, roles);
    return PULLARM_OK;
}
