/* Brings a tournament's matches to where its folder left off, and merges other folders into it. */
#ifndef PA_LLM_FOLDER_RESUME_H
#define PA_LLM_FOLDER_RESUME_H

#include "llm/tournament.h"

/* Refuses a folder that was played with other settings. Afterwards only named models' matches are
 * on. */
pullarm_status pa_tournament_resume(pa_tournament *tournament);

#endif
