#include "llm/bill.h"

#include "base/memory.h"

#include <math.h>

enum { IN, OUT, CACHED };

static bool is_price(const pullarm_value *price) {
    if (price->type != PULLARM_LIST || price->count < 2 || price->count > 3)
        return false;
    for (size_t i = 0; i < price->count; i++) {
        const double each = pullarm_value_real(price->items[i]);
        if (!(price->items[i]->type & (PULLARM_INTEGER | PULLARM_REAL)) || each < 0 || each > 1e9)
            return false;
    }
    return true;
}

pullarm_status pa_price_check(const pullarm_value *price) {
    bool sound = price->type != PULLARM_LIST || is_price(price);
    for (size_t i = 0; price->type == PULLARM_MAP && i < price->count; i++)
        sound &= is_price(price->items[i]);
    return sound ? PULLARM_OK
                 : PA_INVALID("a price is two numbers, for a million tokens in and a million out, "
                              "and perhaps a third for cached ones");
}

static double rate(const pa_bill *bill, size_t kind) {
    return pullarm_value_real(pullarm_value_at(bill->price, kind)) / 1e6;
}

double pa_bill_price(const pa_bill *bill, double tokens_in, double tokens_out) {
    return bill->price ? tokens_in * rate(bill, IN) + tokens_out * rate(bill, OUT) : NAN;
}

static double count_of(const pullarm_value *turn, pa_token_kind kind) {
    const pullarm_value *count = pa_member(turn, pa_token_kinds[kind]);
    return pa_is_count(count) ? (double)count->integer : NAN;
}

double pa_bill_cost(const pa_bill *bill, const pullarm_value *turn) {
    if (pa_has(turn, "cost"))
        return pa_find_real(turn, "cost");
    const double in = count_of(turn, PA_PROMPT);
    const double cached = pullarm_value_count(bill->price) > CACHED
                              ? fmin(fmax(count_of(turn, PA_CACHED), 0), in)
                              : 0;
    return pa_bill_price(bill, in - cached, count_of(turn, PA_COMPLETION)) +
           cached * rate(bill, CACHED);
}

void pa_bill_add(pa_bill *bill, const pullarm_value *turn) {
    for (pa_token_kind kind = 0; kind < PA_TOKEN_KINDS; kind++)
        if (!isnan(count_of(turn, kind))) {
            bill->tokens[kind] += (uint64_t)count_of(turn, kind);
            bill->tokens_known[kind] = true;
        }
    const double cost = pa_bill_cost(bill, turn);
    bill->unpriced += isnan(cost) != 0;
    bill->priced += !isnan(cost);
    bill->cost += fmax(cost, 0);
    bill->dearest = fmax(bill->dearest, cost);
    bill->longest = fmax(bill->longest, count_of(turn, PA_COMPLETION));
}

/* No token is shorter than a byte. */
double pa_bill_forecast(const pa_bill *bill, size_t bytes, size_t max_tokens) {
    return fmax(bill->dearest,
                pa_bill_price(bill, (double)bytes, fmax((double)max_tokens, bill->longest)));
}

void pa_bill_describe(const pa_bill *bill, pullarm_value *map) {
    for (size_t i = 0; i < PA_TOKEN_KINDS; i++)
        if (bill->tokens_known[i])
            pa_put_integer(map, pa_token_kinds[i], (int64_t)bill->tokens[i]);
        else
            pa_put_new(map, pa_token_kinds[i], PULLARM_NULL);
    if (bill->priced || bill->cost > 0)
        pa_put_real(map, "cost", bill->cost);
    else
        pa_put_new(map, "cost", PULLARM_NULL);
    pa_put_integer(map, "unpriced_turns", (int64_t)bill->unpriced);
}
