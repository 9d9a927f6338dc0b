/* How an agent explored, by the measures of Krishnamurthy et al. (2024) and Schmied et al. (2025).
 */
#ifndef PA_LLM_DIAGNOSTICS_H
#define PA_LLM_DIAGNOSTICS_H

#include "llm/game/board.h"

enum { PA_RANKS = 5 };

/* Sums over complete episodes. */
typedef struct pa_diagnostics {
    double episodes;
    double least_pulls; /* of the least pulled arm */
    double arms_tried;
    double invalid, ambiguous, cut_off;
    double invalid_regret;

    /* Without a dataset: */
    double suffix_failures;          /* the best arm went unplayed from half-time on */
    double greedy_pulls;             /* of an arm with the best average so far */
    double rank_pulls[PA_RANKS + 1]; /* by the rank of an arm's mean; the last has all others */
    double *room;                    /* [3][arms, rounded up to four] */

    /* With one: */
    double *arm_pulls; /* [arms] */
} pa_diagnostics;

/* Call pa_diagnostics_free afterwards, whether or not this succeeded. */
pullarm_status pa_diagnostics_init(pa_diagnostics *sums, const pullarm_text_game *game);
void pa_diagnostics_free(pa_diagnostics *sums);

/* Adds an episode that is over. */
void pa_diagnostics_add(pa_diagnostics *sums, const pa_board *board);

/* Puts shares of the episodes, turns or arms into a map. */
void pa_diagnostics_describe(const pa_diagnostics *sums, const pullarm_text_game *game,
                             pullarm_value *map);

/* pa_put_real, with null for a figure that is unknown. */
void pa_put_figure(pullarm_value *parent, const char *key, double figure);

#endif
