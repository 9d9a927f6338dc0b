/* Which of a table's columns hold the action, the reward and so on. */
#ifndef PA_OFFLINE_TABLE_ROLES_H
#define PA_OFFLINE_TABLE_ROLES_H

#include "table/table.h"

typedef enum pa_role {
    PA_ROLE_ACTION,
    PA_ROLE_REWARD, /* or cost */
    PA_ROLE_PROPENSITY,
    PA_ROLE_ELIGIBLE,
    PA_ROLE_TIME,
    PA_ROLES
} pa_role;

typedef struct pa_roles {
    size_t columns[PA_ROLES]; /* PA_UNKNOWN for the last three, where there is none */
    bool costs;
    bool open_bandit;
} pa_roles;

/* Lists the names that the settings give, up to a NULL, for finding the header. */
void pa_roles_named(const pullarm_value *settings, const char *names[PA_ROLES + 1]);

/* Takes each column from the settings or by its customary name, and claims it. */
pullarm_status pa_roles_find(pa_table *table, const pullarm_value *settings, pa_roles *roles);

#endif
