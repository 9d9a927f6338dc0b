#include "offline/logs/table_roles.h"

#include "base/number.h"
#include "offline/logs/log.h"
#include "pullarm/private.h"

#include <math.h>

static const struct {
    const char *setting;
    pa_use use;
    const char *open_bandit;
    const char *usual[20]; /* in order of preference; `run --log` writes the first */
} roles_known[PA_ROLES] = {
    {"action", PA_USE_NAMES, "item_id", {"action", "arm"}},
    {"reward", PA_USE_AMOUNTS, "click", {"reward", "click"}},
    {"propensity",
     PA_USE_AMOUNTS,
     NULL,
     {"propensity", "propensity_score", "pscore", "action_prob", "probability", "prob"}},
    {"eligible", PA_USE_NAMES, NULL, {"eligible_arms", "eligible", "candidates"}},
    {"time", PA_USE_ORDER, "timestamp", {"decision_time"}},
    {"policy_version", PA_USE_NAMES, NULL, {"policy_version"}},
    {"weight",
     PA_USE_AMOUNTS,
     NULL,
     {"sample_weight", "sampling_weight", "sample_weights", "importance_weight", "row_weight",
      "case_weight"}},
    {"page",
     PA_USE_NAMES,
     NULL,
     {"page_id", "slate_id", "list_id", "decision_id", "request_id", "impression_id", "event_id",
      "pageview_id", "page_view_id", "pageview", "query_id", "search_id", "page", "slate"}},
    {"position", PA_USE_NAMES, "position", {"position", "slot", "rank", "pos", "slot_index"}},
    {"unit",
     PA_USE_NAMES,
     NULL,
     {"decision_unit", "user_id", "customer_id", "visitor_id", "member_id", "account_id",
      "client_id", "patient_id", "person_id", "player_id", "subscriber_id", "uid", "cookie_id",
      "device_id", "user", "customer", "visitor", "session_id"}},
};

/* Beside one of these, a column called cost may as well be a product's. */
static const char outcomes[] =
    "bought|purchase|purchased|converted|conversion|clicked|clicks|revenue|"
    "sale|sales|profit|outcome|success";

static pa_role role_named(const char *name) {
    for (pa_role role = 0; role < PA_ROLES; role++)
        for (const char *const *usual = roles_known[role].usual; *usual; usual++)
            if (pa_names_alike(pa_cell_of(name), pa_cell_of(*usual)))
                return role;
    return PA_ROLES;
}

bool pa_is_role_name(const char *name) { return role_named(name) < PA_ROLE_UNIT; }

const char *pullarm_column_role(const char *name) {
    const pa_role role = role_named(name);
    return role < PA_ROLES ? roles_known[role].setting : "";
}

static size_t column_named(const pa_table *table, const char *prefix, const char *name) {
    char whole[40];
    pa_format(whole, sizeof whole, "%s%s", prefix, name);
    return pa_find_name(table->names, table->width, whole, 0);
}

static bool is_declined(const pullarm_value *settings, pa_role role) {
    return role > PA_ROLE_REWARD && pa_is(settings, roles_known[role].setting,
                                          role == PA_ROLE_PROPENSITY ? "estimate" : "none");
}

static const pullarm_value *setting_of(const pullarm_value *settings, pa_role role) {
    const char *key =
        role == PA_ROLE_REWARD && pa_has(settings, "cost") ? "cost" : roles_known[role].setting;
    return pa_has(settings, key) && !is_declined(settings, role) ? pa_member(settings, key) : NULL;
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
        if (column_named(table, "", marks[i]) == PA_UNKNOWN)
            return false;
    return true;
}

/* One that has another role, or that the user has given a type, is not looked at. */
static size_t usual_column(const pa_table *table, pa_role role, bool open_bandit) {
    const char *prefix =
        role < PA_ROLE_UNIT && column_named(table, PA_LOGGED, "action") != PA_UNKNOWN ? PA_LOGGED
                                                                                      : "";
    if (open_bandit && roles_known[role].open_bandit)
        return column_named(table, "", roles_known[role].open_bandit);
    for (const char *const *name = roles_known[role].usual; *name; name++) {
        const size_t column = column_named(table, prefix, *name);
        if (column != PA_UNKNOWN &&
            (role <= PA_ROLE_PROPENSITY ||
             (table->fields[column].use == PA_USE_FEATURES && !table->fields[column].forced)))
            return column;
    }
    return PA_UNKNOWN;
}

static pullarm_status find_role(const pa_table *table, const pullarm_value *settings, pa_role role,
                                pa_roles *roles) {
    size_t *column = &roles->columns[role];
    if (roles->given[role])
        return pa_table_find_value(table, setting_of(settings, role), column);
    /* A column of propensities is claimed even where they are estimated, as it betrays the action.
     */
    *column = is_declined(settings, role) && role != PA_ROLE_PROPENSITY
                  ? PA_UNKNOWN
                  : usual_column(table, role, roles->open_bandit);
    if (*column == PA_UNKNOWN && role == PA_ROLE_REWARD) {
        *column = column_named(table, "", "cost");
        roles->costs = true;
        for (size_t i = 0; i < table->width && *column != PA_UNKNOWN; i++)
            if (pa_cell_among(pa_cell_of(table->names[i]), outcomes))
                return PA_INVALID("%s: is '%.60s' the reward, or is 'cost' to be kept low? Pass "
                                  "`reward=COLUMN` or `cost=COLUMN`",
                                  table->name, table->names[i]);
    }
    if (*column != PA_UNKNOWN || role > PA_ROLE_REWARD)
        return PULLARM_OK;
    return PA_INVALID("%s: name the column of %ss with `%s=COLUMN`; it has %s", table->name,
                      roles_known[role].setting, roles_known[role].setting,
                      pa_table_columns(table).text);
}

/* Those that the user names come first, so that no usual name takes a column from them. */
pullarm_status pa_roles_find(pa_table *table, const pullarm_value *settings, pa_roles *roles) {
    if (pa_has(settings, "reward") && pa_has(settings, "cost"))
        return PA_INVALID("give a column of rewards or one of costs, not both");
    *roles = (pa_roles){.costs = pa_has(settings, "cost"), .open_bandit = is_open_bandit(table)};
    for (size_t turn = 0; turn < 2 * (size_t)PA_ROLES; turn++) {
        const pa_role role = turn % PA_ROLES;
        roles->given[role] = setting_of(settings, role) != NULL;
        if (roles->given[role] != (turn < PA_ROLES))
            continue;
        PA_TRY(find_role(table, settings, role, roles));
        if (roles->columns[role] != PA_UNKNOWN && (role < PA_ROLE_PAGE || roles->given[role]))
            PA_TRY(pa_table_claim(table, roles->columns[role], roles_known[role].use,
                                  role == PA_ROLE_REWARD && isnan(pa_default_reward(settings))));
    }
    if (is_declined(settings, PA_ROLE_PROPENSITY))
        roles->columns[PA_ROLE_PROPENSITY] = PA_UNKNOWN;
    return PULLARM_OK;
}

void pa_roles_report(const pa_table *table, const pa_roles *roles) {
    pa_listing found = {0};
    for (pa_role role = 0; role < PA_ROLES; role++)
        if (roles->columns[role] != PA_UNKNOWN)
            pa_listing_add(&found, "%s '%.60s'",
                           role == PA_ROLE_REWARD && roles->costs ? "cost"
                                                                  : roles_known[role].setting,
                           table->names[roles->columns[role]]);
    pa_notice(table->observer, "%scolumns: %s",
              roles->open_bandit ? "the Open Bandit Dataset's " : "", found.text);
}

pullarm_status pa_roles_check(const pa_table *table, const pullarm_value *settings,
                              const pa_roles *roles) {
    if (roles->columns[PA_ROLE_PROPENSITY] != PA_UNKNOWN || pa_has(settings, "propensity"))
        return PULLARM_OK;
    char hint[200] = "Name their column with `propensity=COLUMN`. ";
    for (size_t i = 0; i < table->width; i++) {
        const pa_cell name = pa_cell_of(table->names[i]);
        if (pa_cell_among(name, "p|pi|ps|chance") || pa_cell_starts(name, "prob") ||
            pa_cell_starts(name, "propens"))
            pa_format(hint, sizeof hint, "If '%.60s' holds them, pass `propensity=%.60s`. ",
                      name.text, name.text);
    }
    return pa_refuse_guessing(table->name, hint);
}
