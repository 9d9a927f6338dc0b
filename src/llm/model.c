#include "llm/model.h"

#include "base/memory.h"

#include <math.h>

void pa_model_free(pa_model *model) {
    free(model->name);
    pullarm_value_destroy(model->setup);
}

void pa_model_count(pa_model *model, const pullarm_value *turn) {
    model->turns++;
    model->seconds += fmax(pa_find_real(turn, "seconds"), 0);
    for (size_t i = 0; i < PA_TOKEN_KINDS; i++) {
        const pullarm_value *count = pa_member(turn, pa_token_kinds[i]);
        if (pa_is_count(count)) {
            model->tokens[i] += (uint64_t)count->integer;
            model->tokens_known[i] = true;
        }
    }
}

void pa_model_describe(const pa_model *model, pullarm_value *map) {
    pa_put_string(map, "name", model->name);
    pa_put_bool(map, "is_model", true);
    pa_put_string(map, "model_id", model->id);
    pa_put_copy(map, "endpoint", pa_member(model->setup, "endpoint"));
    pa_put_copy(map, "earlier_endpoint", pa_member(model->setup, "earlier_endpoint"));
    pa_put_copy(map, "sampling_args", pa_member(model->setup, "sampling_args"));
    pullarm_value *usage = pa_put_new(map, "usage", PULLARM_MAP);
    pa_put_integer(usage, "turns", (int64_t)model->turns);
    pa_put_integer(usage, "requests", (int64_t)model->requests);
    pa_put_integer(usage, "retries", (int64_t)model->retries);
    for (size_t i = 0; i < PA_TOKEN_KINDS; i++)
        if (model->tokens_known[i])
            pa_put_integer(usage, pa_token_kinds[i], (int64_t)model->tokens[i]);
        else
            pa_put_new(usage, pa_token_kinds[i], PULLARM_NULL);
}
