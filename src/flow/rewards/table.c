/* A value for each of a list of objects. jobs/flow_table.c makes the list of a user's table. */
#include "flow/rewards/reward.h"

#include <math.h>
#include <string.h>

typedef struct lookup_table {
    pa_set objects; /* the stage's numbers, canonical */
    double *values;
    double *state;    /* scratch */
    double otherwise; /* NaN if every object must be listed */
} lookup_table;

static const double *canonical(const pa_reward *reward, double *state) {
    pa_stage_canonicalize(reward->stage, state);
    return state + reward->stage->state_at;
}

static pullarm_status add_row(const pa_reward *reward, const pullarm_value *object, double value) {
    lookup_table *t = reward->data;
    const size_t count = t->objects.count;
    size_t index;
    PA_TRY(pa_stage_read_object(reward->stage, object, t->state + reward->stage->state_at));
    PA_TRY(pa_set_add(&t->objects, canonical(reward, t->state), &index));
    if (index < count && t->values[index] != value)
        return PA_INVALID("this object has the value %.15g, and earlier had %.15g", value,
                          t->values[index]);
    t->values[index] = value;
    return PULLARM_OK;
}

/* Makes the values max(factor · y^exponent, least), with y as `scale` says. */
static pullarm_status rescale(lookup_table *t, const pullarm_value *options) {
    double lowest = INFINITY;
    double highest = -INFINITY;
    for (size_t i = 0; i < t->objects.count; i++) {
        lowest = fmin(lowest, t->values[i]);
        highest = fmax(highest, t->values[i]);
    }
    const double origin = pa_is(options, "scale", "range") ? lowest : 0;
    const double unit = pa_is(options, "scale", "none") ? 1 : highest - origin;
    const double exponent = pa_get_real(options, "exponent");
    const double factor = pa_get_real(options, "factor");
    const double least = pa_has(options, "least") ? pa_get_real(options, "least") : -INFINITY;
    if (!(unit > 0))
        return PA_INVALID("the values cannot be scaled, since none is above %g", origin);
    for (size_t i = 0; i < t->objects.count; i++) {
        const double y = (t->values[i] - origin) / unit;
        t->values[i] = fmax(factor * copysign(pow(fabs(y), exponent), y), least);
    }
    return PULLARM_OK;
}

static pullarm_status init(pa_reward *reward) {
    lookup_table *t = reward->data;
    const pullarm_value *options = reward->options;
    const pullarm_value *objects = pa_member(options, "objects");
    const pullarm_value *values = pa_member(options, "values");
    if (objects->count == 0 || objects->count != values->count)
        return PA_INVALID(
            "it needs the path of a table, as in --set path=FILE; or else objects, and "
            "as many values");
    if (reward->stage->shape.continuous)
        return PA_INVALID("%s is continuous, so no table can list its objects",
                          reward->stage->name);
    t->objects.width = reward->stage->shape.state_dim;
    t->otherwise = pa_has(options, "otherwise") ? pa_get_real(options, "otherwise") : NAN;
    PA_TRY(PA_ALLOC(t->values, objects->count));
    PA_TRY(PA_ALLOC(t->state, reward->env->shape.state_dim));
    for (size_t i = 0; i < objects->count; i++) {
        const pullarm_value *object = objects->items[i];
        const pullarm_status status = add_row(reward, object, pullarm_value_real(values->items[i]));
        PA_TRY(object->line ? pa_at_line(status, object) : PA_WITHIN(status, "object %zu", i));
    }
    reward->example_count = isnan(t->otherwise) ? 0 : t->objects.count;
    return rescale(t, options);
}

static void release(void *data) {
    lookup_table *t = data;
    pa_set_free(&t->objects);
    PA_FREE_ALL(t->values, t->state);
}

static pullarm_status look_up(pa_reward *reward, size_t count, const double *states,
                              double *values) {
    const lookup_table *t = reward->data;
    const size_t width = reward->env->shape.state_dim;
    for (size_t i = 0; i < count; i++, states += width) {
        memcpy(t->state, states, width * sizeof *states);
        const size_t index = pa_set_find(&t->objects, canonical(reward, t->state));
        values[i] = index != PA_NO_ROW ? t->values[index] : states[0] != 0 ? t->otherwise : 0;
        if (isnan(values[i]))
            return pa_flow_blame(
                reward->env, states,
                PA_INVALID("the table does not list this object; give the value of "
                           "such as `otherwise=0`"));
    }
    return PULLARM_OK;
}

static bool example(const pa_reward *reward, size_t index, double *state) {
    const pa_set *objects = &((const lookup_table *)reward->data)->objects;
    memcpy(state + reward->stage->state_at, pa_set_at(objects, index),
           objects->width * sizeof *state);
    return true;
}

#define COLUMNS (PULLARM_STRING | PULLARM_INTEGER | PULLARM_LIST | PULLARM_NULL)

static const pullarm_option options[] = {
    {"path", PULLARM_STRING | PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "A table with a row for each object, in any format that `run` reads."},
    {"value", PULLARM_STRING | PULLARM_INTEGER | PULLARM_NULL, "null", NULL,
     "The column of values, by name or by number from 1; null for the last."},
    {"object", COLUMNS, "null", NULL,
     "The column of the objects' text, or one for each stage, element or letter; null for all the "
     "others."},
    {"twins", COLUMNS, "null", NULL, "Columns that each hold one more object of the same value."},
    {"file_options", PULLARM_MAP, "{}", NULL,
     "How to read it, as in {separator: tab, header: false}."},
    {"objects", PULLARM_LIST | PULLARM_NULL, "null", NULL, "In place of a table: the objects."},
    {"values", PULLARM_LIST | PULLARM_NULL, "null", "(-inf, inf)", "And their values."},
    {"otherwise", PULLARM_REAL | PULLARM_NULL, "null", NULL,
     "The value of an object that is not listed, which is not rescaled; null to stop at one. Those "
     "listed are then trained on."},
    {"scale", PULLARM_STRING, "none", "none|max|range",
     "Divides the values by the largest, or spreads them from 0 to 1."},
    {"exponent", PULLARM_REAL, "1", "(0, inf)", "Then raises them to this, keeping their signs,"},
    {"factor", PULLARM_REAL, "1", NULL, "multiplies them by this,"},
    {"least", PULLARM_REAL | PULLARM_NULL, "null", NULL, "and makes them no less than this."},
    {0},
};

const pa_reward_type pa_table_reward = {
    {"table", "A value for each object, from a table.", options, NULL},
    .data_size = sizeof(lookup_table),
    .init = init,
    .release = release,
    .values = look_up,
    .example = example,
};
