#include "llm/comparisons.h"

#include "base/memory.h"
#include "base/stats.h"

enum { MAX_PAIRED = 40 };

static pa_pair_test test_pair(const pullarm_llm_results *results, size_t agent, size_t rival) {
    bool leads;
    const double p = pa_card_test(&results->cards[agent], &results->cards[rival], &leads);
    return leads ? (pa_pair_test){p, agent, rival} : (pa_pair_test){p, rival, agent};
}

static void put_verdict(const pa_contest *contest, const pa_pair_test *test,
                        const pullarm_value *list, size_t index) {
    pullarm_value *map = index < pullarm_value_count(list) ? list->items[index] : NULL;
    pa_put_real(map, "p_value", test->p);
    pa_put_string(map, "better",
                  test->p <= PA_SIGNIFICANCE ? pa_agent_name(contest, test->better) : NULL);
}

pullarm_status pa_compare_models(const pullarm_llm_results *results, pullarm_value *pairs,
                                 const pullarm_value *agents) {
    const pa_contest *contest = &results->contest;
    const size_t models = contest->tournament.model_count;
    const size_t paired = PA_MIN(models, MAX_PAIRED);
    const size_t reference = contest->reference;
    pa_pair_test *family;
    size_t count = 0;
    PA_TRY(PA_ALLOC(family, paired * paired / 2 + models));
    for (size_t i = 1; i < paired; i++)
        for (size_t j = 0; j < i; j++) {
            pullarm_value *map = pa_put_new(pairs, NULL, PULLARM_MAP);
            pa_put_string(map, "name", pa_agent_name(contest, i));
            pa_put_string(map, "reference", pa_agent_name(contest, j));
            pa_card_compare(&results->cards[i], &results->cards[j], map);
            family[count++] = test_pair(results, i, j);
        }
    for (size_t i = 0; i < models; i++)
        if (i != reference && PA_MAX(i, reference) >= paired)
            family[count++] = test_pair(results, i, reference);

    pa_holm_adjust(family, count);
    for (const pa_pair_test *test = family; test < family + count; test++) {
        const size_t first = PA_MIN(test->better, test->worse);
        const size_t last = PA_MAX(test->better, test->worse);
        if (last < paired)
            put_verdict(contest, test, pairs, last * (last - 1) / 2 + first);
        if (first == reference || last == reference)
            put_verdict(contest, test, agents, first + last - reference);
    }
    free(family);
    return PULLARM_OK;
}
