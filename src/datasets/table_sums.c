/* A row of totals that reached the rewards would be played as a decision worth all the others. It
 * is known by its sums, whatever it is called: the first one in a table adds up the rows above it,
 * or is the first row and adds up those that follow. */
#include "datasets/table.h"

typedef struct pa_addends {
    double sum, largest;
} pa_addends;

static pa_addends with(pa_addends terms, double reward) {
    return isnan(reward) ? terms
                         : (pa_addends){terms.sum + reward, PA_MAX(terms.largest, fabs(reward))};
}

/* Small counts add up by chance, so in two arms it must be far above every term. `also` is NULL, or
 * one more row of terms. */
static bool adds_up(const pa_sums *sums, const double *also, const double *row, size_t arms) {
    size_t telling = 0;
    for (size_t arm = 0; arm < arms; arm++) {
        const pa_addends terms = with(sums->terms[arm], also ? also[arm] : 0);
        if (fabs(row[arm] - terms.sum) > 1e-3 * fabs(terms.sum))
            return false;
        telling += fabs(row[arm]) > 3 * terms.largest;
    }
    return telling >= 2;
}

static pullarm_status refuse(const char *place, const char *others) {
    return PA_INVALID("%s holds the sums of the rows %s it. Remove the rows of totals, or if it is "
                      "data, pass `allow_sums=true`",
                      place, others);
}

pullarm_status pa_sums_check(pa_sums *sums, const double *rewards, size_t arms, size_t index,
                             const pa_record_batch *batch, size_t row) {
    if (index == 0) {
        sums->first = pa_batch_place(batch, row);
        return PA_ALLOC(sums->terms, arms);
    }
    const double *own = rewards + index * arms;
    if (adds_up(sums, rewards, own, arms))
        return refuse(pa_batch_place(batch, row).text, "above");
    for (size_t arm = 0; arm < arms; arm++)
        sums->terms[arm] = with(sums->terms[arm], own[arm]);
    return adds_up(sums, NULL, rewards, arms) ? refuse(sums->first.text, "below") : PULLARM_OK;
}
