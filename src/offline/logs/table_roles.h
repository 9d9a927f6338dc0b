/* Which of a table's columns hold the action, the reward and so on. */
#ifndef PA_OFFLINE_LOGS_TABLE_ROLES_H
#define PA_OFFLINE_LOGS_TABLE_ROLES_H

#include "table/table.h"

typedef enum pa_role {
    PA_ROLE_ACTION,
    PA_ROLE_REWARD, /* or cost */
    PA_ROLE_PROPENSITY,
    PA_ROLE_ELIGIBLE,
    PA_ROLE_TIME,
    PA_ROLE_VERSION, /* of the policy that logged it */
    PA_ROLE_WEIGHT,
    PA_ROLE_PAGE, /* these three are keys: see table_keys.h */
    PA_ROLE_POSITION,
    PA_ROLE_UNIT,
    PA_ROLES
} pa_role;

typedef struct pa_roles {
    size_t columns[PA_ROLES]; /* after the first two, PA_UNKNOWN where there is none */
    bool given[PA_ROLES];     /* by the user */
    bool costs;
    bool open_bandit;
} pa_roles;

/* Where a feature has a role's usual name, `run --log` puts this before those of its own columns.
 */
#define PA_LOGGED "logged_"
bool pa_is_role_name(const char *name);

/* Lists the names that the settings give, up to a NULL, for finding the header. */
void pa_roles_named(const pullarm_value *settings, const char *names[PA_ROLES + 1]);

/* Takes each column from the settings or by its usual name, and claims all but the keys. */
pullarm_status pa_roles_find(pa_table *table, const pullarm_value *settings, pa_roles *roles);
/* Tells the table's observer of them. */
void pa_roles_report(const pa_table *table, const pa_roles *roles);
/* Refuses a table without propensities, unless the settings have them estimated. */
pullarm_status pa_roles_check(const pa_table *table, const pullarm_value *settings,
                              const pa_roles *roles);

#endif
