/* Which of a table's columns hold the action, the reward and so on. */
#ifndef PA_OFFLINE_TABLE_ROLES_H
#define PA_OFFLINE_TABLE_ROLES_H

#include "formats/csv/columns.h"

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
    bool yes_or_no; /* the rewards are words */
    bool open_bandit;
} pa_roles;

/* Lists the names that the settings give, up to a NULL, for finding the header. */
void pa_roles_named(const pullarm_value *settings, const char *names[PA_ROLES + 1]);

/* Takes each column from the settings or by its customary name, and holds it out of the features.
 * The table must have looked ahead. */
pullarm_status pa_roles_find(const pa_table *table, const pullarm_value *settings,
                             pa_encoding *encoding, pa_roles *roles);

/* The number in the current row's column of that role, or NaN if it is missing. */
pullarm_status pa_role_value(const pa_roles *roles, pa_role role, const pa_table *table,
                             const pa_encoding *encoding, double *value);

#endif
