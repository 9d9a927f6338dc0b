#include "offline/ledger.h"

#include <math.h>

static inline pullarm_status open_row(pa_ledger *ledger, size_t group) {
    ledger->rows++;
    if (group < ledger->group_count)
        return PULLARM_OK;
    PA_TRY(PA_RESERVE(ledger->groups, ledger->group_capacity, group + 1));
    ledger->group_count = group + 1;
    return PULLARM_OK;
}

static inline void add_term(pa_ledger *ledger, pa_terms *sums, pa_term term, double value,
                            double mass) {
    sums->of[term] += value;
    ledger->squares.of[term] += value * value;
    ledger->with_mass.of[term] += value * mass;
}

pullarm_status pa_ledger_add_reward(pa_ledger *ledger, double reward, double mass, size_t group) {
    PA_TRY(open_row(ledger, group));
    add_term(ledger, &ledger->groups[group], PA_TERM_MASS, mass, mass);
    add_term(ledger, &ledger->groups[group], PA_TERM_REWARD, mass * (reward - ledger->origin),
             mass);
    return PULLARM_OK;
}

pullarm_status pa_ledger_add(pa_ledger *ledger, const pa_scored *row, double mass, size_t group) {
    PA_TRY(open_row(ledger, group));
    const pa_terms terms = pa_terms_of(ledger, row);
    pa_terms *sums = &ledger->groups[group];
#pragma GCC unroll 8
    for (pa_term term = 0; term < PA_TERMS; term++)
        add_term(ledger, sums, term, mass * terms.of[term], mass);
    const double weight = mass * row->weight;
    const double size = fabs(row->weight);
    const double kept = row->weight <= ledger->threshold ? weight : 0;
    ledger->snips_with_weight += mass * terms.of[PA_TERM_SNIPS] * weight;
    ledger->matches += weight != 0;
    ledger->switched += kept != weight;
    ledger->kept_sum += kept;
    ledger->kept_squares += kept * kept;
    ledger->cubes += weight * weight * size;
    ledger->largest_weight = PA_MAX(ledger->largest_weight, size);
    ledger->possible_weight = PA_MAX(ledger->possible_weight, row->possible_weight);
    return PULLARM_OK;
}

void pa_ledger_clear(pa_ledger *ledger) {
    free(ledger->groups);
    *ledger = (pa_ledger){.origin = ledger->origin, .threshold = ledger->threshold};
}

pa_terms pa_ledger_totals(const pa_ledger *ledger) {
    pa_terms totals = {0};
    for (size_t group = 0; group < ledger->group_count; group++)
        for (size_t t = 0; t < PA_TERMS; t++)
            totals.of[t] += ledger->groups[group].of[t];
    return totals;
}
