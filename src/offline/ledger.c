#include "offline/ledger.h"

#include <math.h>

pullarm_status pa_ledger_add(pa_ledger *ledger, const pa_scored *row, double mass, size_t group) {
    PA_TRY(PA_RESERVE(ledger->groups, ledger->group_capacity, group + 1));
    ledger->group_count = PA_MAX(ledger->group_count, group + 1);
    pa_terms terms = pa_terms_of(ledger, row);
    double *restrict sums = ledger->groups[group].of;
    for (size_t t = 0; t < PA_TERMS; t++) {
        terms.of[t] *= mass;
        sums[t] += terms.of[t];
        ledger->squares.of[t] += terms.of[t] * terms.of[t];
        ledger->with_mass.of[t] += terms.of[t] * mass;
    }
    const double weight = terms.of[PA_TERM_WEIGHT];
    const double size = fabs(row->weight);
    const double kept = row->weight <= ledger->threshold ? weight : 0;
    ledger->snips_with_weight += terms.of[PA_TERM_SNIPS] * weight;
    ledger->rows++;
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
