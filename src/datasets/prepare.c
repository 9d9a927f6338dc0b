/* An untrained policy for raw rows: the encoding of a table, without its rewards. */
#include "bandit/policy.h"
#include "formats/tables.h"
#include "table/fit.h"

static const pullarm_option prepare_options[] = {
    {"like", PULLARM_STRING | PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "files of rows such as the policy will be given"},
    {"arm_names", PULLARM_LIST | PULLARM_NULL, "null", NULL, "the arms, in place of items"},
    {0},
};

typedef struct preparation {
    pullarm_value *options;
    pullarm_observer observer;
    pa_opened like;
    pa_fit fit;
    pa_encoding *encoding;
    pa_catalogue *catalogue;
} preparation;

static pullarm_status fit(preparation *self, const pullarm_table *like) {
    if (!like && !pa_has(self->options, "like")) {
        PA_TRY(pa_encoding_create(&self->encoding));
        self->encoding->blind = true;
        return PULLARM_OK;
    }
    pa_table *table = &self->like.table;
    PA_TRY(pa_opened_open(&self->like, like, pa_member(self->options, "like"), self->options,
                          &self->observer));
    PA_TRY(pa_fit_begin(&self->fit, table));
    for (const pa_record_batch *batch;;) {
        PA_TRY(pa_table_next(table, &batch));
        if (!batch)
            break;
        PA_TRY(pa_fit_add(&self->fit, batch));
    }
    if (self->fit.rows == 0)
        return PA_INVALID("%s has no rows from which to take categories and means", table->name);
    return pa_fit_finish(&self->fit, false, &self->encoding);
}

static pullarm_status name_arms(preparation *self, const pullarm_table *items) {
    const pullarm_value *listed = pa_member(self->options, "arm_names");
    pa_vocabulary *arms = &self->encoding->arms;
    if ((items || pa_has(self->options, "items")) == (listed->count > 0))
        return PA_INVALID("give either `arm_names=[A, B]` or `items=TABLE`");
    arms->exact = true;
    PA_TRY(pa_vocabulary_add_list(arms, listed));
    if (arms->count < listed->count)
        return PA_INVALID("arm_names lists an arm twice");
    PA_TRY(pa_categories_check(arms, "arm_names"));
    return pa_catalogue_open(items, pa_member(self->options, "items"), self->options,
                             &self->observer, arms, &self->catalogue);
}

static pullarm_status prepare(preparation *self, pullarm_policy *policy, const pullarm_table *like,
                              const pullarm_table *items) {
    PA_TRY(fit(self, like));
    PA_TRY(name_arms(self, items));
    return pa_policy_set_encoding(policy, self->encoding, self->catalogue);
}

pullarm_status pullarm_policy_prepare(pullarm_policy *policy, const pullarm_table *like,
                                      const pullarm_table *items, const pullarm_value *options,
                                      const pullarm_observer *observer) {
    preparation self = {0};
    PA_REQUIRE(policy);
    if (policy->state || policy->encoding)
        return PA_INVALID("this policy has its form already");
    PA_TRY(pa_observer_read(&self.observer, observer));
    PA_TRY(pa_options_resolve(&(pa_schema){"a policy's table", {prepare_options, pa_table_options}},
                              options, &self.options));
    const pullarm_status status = prepare(&self, policy, like, items);
    pa_fit_free(&self.fit);
    pa_opened_close(&self.like);
    pa_encoding_destroy(self.encoding);
    pa_catalogue_destroy(self.catalogue);
    pullarm_value_destroy(self.options);
    return status;
}
