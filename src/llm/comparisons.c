#include "llm/comparisons.h"

#include "base/memory.h"

#include <math.h>

enum { MAX_PAIRED = 40 };

typedef struct contrast {
    size_t agent, rival;
    double p;
    bool agent_leads;
} contrast;

static int by_p(const void *left, const void *right) {
    const double a = ((const contrast *)left)->p;
    const double b = ((const contrast *)right)->p;
    return (a > b) - (a < b);
}

static contrast contrast_of(const pullarm_llm_results *results, size_t agent, size_t rival) {
    contrast made = {.agent = agent, .rival = rival};
    made.p = pa_card_test(&results->cards[agent], &results->cards[rival], &made.agent_leads);
    return made;
}

static void put_verdict(const pa_contest *contest, const contrast *tested, pullarm_value *map) {
    const size_t leader = tested->agent_leads ? tested->agent : tested->rival;
    pa_put_real(map, "p_value", tested->p);
    pa_put_string(map, "better", tested->p <= 0.05 ? pa_agent_name(contest, leader) : NULL);
}

pullarm_status pa_compare_models(const pullarm_llm_results *results, pullarm_value *pairs,
                                 const pullarm_value *agents) {
    const pa_contest *contest = &results->contest;
    const size_t models = contest->tournament.model_count;
    const size_t paired = PA_MIN(models, MAX_PAIRED);
    const size_t reference = contest->reference;
    contrast *family;
    size_t count = 0;
    PA_TRY(PA_ALLOC(family, paired * paired / 2 + models));
    for (size_t i = 1; i < paired; i++)
        for (size_t j = 0; j < i; j++) {
            pullarm_value *map = pa_put_new(pairs, NULL, PULLARM_MAP);
            pa_put_string(map, "name", pa_agent_name(contest, i));
            pa_put_string(map, "reference", pa_agent_name(contest, j));
            pa_card_compare(&results->cards[i], &results->cards[j], map);
            family[count++] = contrast_of(results, i, j);
        }
    for (size_t i = 0; i < models; i++)
        if (i != reference && PA_MAX(i, reference) >= paired)
            family[count++] = contrast_of(results, i, reference);

    qsort(family, count, sizeof *family, by_p);
    double highest = 0;
    for (contrast *each = family; each < family + count; each++) {
        each->p = highest = fmin(fmax(highest, each->p * (double)(family + count - each)), 1);
        if (PA_MAX(each->agent, each->rival) < paired)
            put_verdict(contest, each,
                        (pullarm_value *)pullarm_value_at(
                            pairs, each->agent * (each->agent - 1) / 2 + each->rival));
        if (each->agent == reference || each->rival == reference)
            put_verdict(
                contest, each,
                (pullarm_value *)pullarm_value_at(agents, each->agent + each->rival - reference));
    }
    free(family);
    return PULLARM_OK;
}
