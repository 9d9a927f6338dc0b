/* The tokens that a model's turns took, and what they cost. */
#ifndef PA_LLM_BILL_H
#define PA_LLM_BILL_H

#include "llm/chat/turn.h"

/* Start from {0}. A turn costs its `cost`, if it has one, or else its tokens at the price. */
typedef struct pa_bill {
    const pullarm_value *price; /* a list: of a million tokens in, out and cached; or NULL */
    uint64_t tokens[PA_TOKEN_KINDS];
    bool tokens_known[PA_TOKEN_KINDS];
    uint64_t priced, unpriced; /* turns whose cost is known, and the others */
    double cost;
    double dearest, longest; /* of one turn: its cost, and the tokens that it wrote */
} pa_bill;

/* Checks the setting `price`. */
pullarm_status pa_price_check(const pullarm_value *price);

void pa_bill_add(pa_bill *bill, const pullarm_value *turn);
/* NaN if it is unknown. */
double pa_bill_cost(const pa_bill *bill, const pullarm_value *turn);

/* NaN without a price. */
double pa_bill_price(const pa_bill *bill, double tokens_in, double tokens_out);

/* For keeping to a cap. A turn of unknown cost counts as the dearest. */
static inline double pa_bill_spent(const pa_bill *bill) {
    return bill->cost + (double)bill->unpriced * bill->dearest;
}
static inline bool pa_bill_is_blind(const pa_bill *bill) {
    return bill->priced == 0 && bill->unpriced >= 3;
}
/* The most that a request of `bytes` should cost. `max_tokens` is 0 if its reply has no cap. */
double pa_bill_forecast(const pa_bill *bill, size_t bytes, size_t max_tokens);

/* Puts the tokens and the cost into a map. */
void pa_bill_describe(const pa_bill *bill, pullarm_value *map);

#endif
