/* Choosing among thousands of arms with rows, when the committee can afford to hear a hundred.
 *
 * It hears a few drawn by lot, and those that the anchor favours by a rough optimistic score. If
 * local models have a say, it then climbs: from the best row so far, or a remembered one that suits
 * this context better, to the arms whose rows are nearest. The better half of those heard make the
 * list. All of this depends only on the context and on what has been learned. */
#ifndef PA_BANDIT_COMMITTEE_SHORTLIST_H
#define PA_BANDIT_COMMITTEE_SHORTLIST_H

#include "bandit/committee/committee.h"
#include "kernels/sieve.h"

enum { PA_MOST_HEARD = 1024 };

/* Holds nothing from one round to the next but room. Start from {0}. */
typedef struct pa_shortlist {
    size_t count;
    uint32_t places[PA_MOST_HEARD], ids[PA_MOST_HEARD];
    double means[PA_MOST_HEARD], deviations[PA_MOST_HEARD];

    /* By place in the context. */
    uint8_t *waiting;           /* eligible, and not yet heard */
    double *promise, *nearness; /* the anchor's rough score, and the climb's */
    const double *ranking;      /* whichever of those is to order the arms not listed */
    float *sums, *squares, *lengths;
    size_t capacity;

    /* By column of a row. */
    pa_sieve_column *columns;
    float *summit, *trial; /* the best row so far, and a remembered one */
} pa_shortlist;

void pa_shortlist_free(pa_shortlist *list);

bool pa_shortlist_suits(const pa_committee *committee, const pa_context *context);
/* Lists arms with their forecasts, by their means plus `optimism` deviations. */
pullarm_status pa_shortlist_make(pa_shortlist *list, pa_committee *committee,
                                 const pa_context *context, double optimism);
/* Writes the listed arms' means and deviations to their places. The other arms get certain scores
 * that no draw for a listed one falls below, about a `unit` apart and in their rough order. */
void pa_shortlist_spread(const pa_shortlist *list, size_t arms, double unit, double *values,
                         double *deviations);

#endif
