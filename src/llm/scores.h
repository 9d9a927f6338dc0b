/* One agent's episodes, and the statistics over them.
 *
 * Rollouts of one instance are correlated, so every interval takes instances, not episodes, as the
 * independent draws. Episodes go missing for reasons that depend on how they went, so leaving them
 * out would bend a mean: an unfinished one counts with the least and the most that it could end at.
 */
#ifndef PA_LLM_SCORES_H
#define PA_LLM_SCORES_H

#include "llm/diagnostics.h"

typedef struct pa_card {
    const pullarm_text_game *game;
    size_t examples, rollouts;
    size_t filled;               /* episodes so far: by example, then by rollout */
    size_t complete, unfinished; /* of those; any others count for nothing */
    pa_totals *totals;           /* [episodes] */
    double
        *at_stake; /* [episodes]: regret that unplayed turns could add; NaN if it does not count */
    uint32_t *counts; /* [episodes][arms] */
    double *sums;     /* [episodes][arms] */
    pa_diagnostics diagnostics;
    double seconds_per_turn; /* for the caller to set */

    /* Cumulative reward and regret by turn, each [turns][2]. */
    double *instance;        /* summed over the complete rollouts of the current instance */
    double *means, *squares; /* Welford's, over the instances before it */
    size_t instance_rollouts, instances;
} pa_card;

/* About how much memory one takes. */
double pa_card_bytes(const pullarm_text_game *game, double episodes);

/* Call pa_card_free afterwards, whether or not this succeeded. */
pullarm_status pa_card_init(pa_card *card, const pullarm_text_game *game, size_t examples,
                            size_t rollouts);
void pa_card_free(pa_card *card);

/* Records the next episode. One that the agent was never `asked` to play counts for nothing. */
pullarm_status pa_card_add(pa_card *card, const pa_board *board, bool asked);

/* Put the statistics of full cards into a map: all of them, or only the regret over another's,
 * which is taken in pairs. */
void pa_card_describe(const pa_card *card, const pa_card *reference, pullarm_value *map);
void pa_card_compare(const pa_card *card, const pa_card *reference, pullarm_value *map);

/* The two-sided p-value of the paired t-test between two cards' regrets, with every unfinished
 * episode going against the one that leads. */
double pa_card_test(const pa_card *card, const pa_card *rival, bool *leads);

void pa_card_describe_episode(const pa_card *card, size_t episode, pullarm_value *map);

#endif
