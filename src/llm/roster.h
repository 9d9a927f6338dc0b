/* Who is in a tournament: the models that the settings name, under each combination of the sweep,
 * and those that its folder and the folders to be merged have turns of. */
#ifndef PA_LLM_ROSTER_H
#define PA_LLM_ROSTER_H

#include "llm/tournament.h"

/* Checks what needs no folder. The settings must outlive the tournament, which starts zeroed. */
pullarm_status pa_roster_read(pa_tournament *tournament, const pullarm_value *settings,
                              bool contextual);
/* Opens the folders, and lists the models. */
pullarm_status pa_roster_open(pa_tournament *tournament, const pullarm_observer *observer);

/* The most that any model in the folders was given of num_examples or rollouts_per_example, or 0.
 */
size_t pa_roster_size_so_far(const pa_tournament *tournament, const char *key);

#endif
