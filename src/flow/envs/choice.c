/* One pick among named options. The state is the option's number, or 0 before the pick. */
#include "flow/envs/leaf.h"

#include <string.h>

typedef struct choice {
    pa_names names;
    const char *source_text;
} choice;

typedef struct piece {
    const char *text;
    size_t length;
} piece;

static bool is_source_text(const choice *c, piece p) {
    return p.length == strlen(c->source_text) && memcmp(p.text, c->source_text, p.length) == 0;
}

static bool is_known(const choice *c, piece p) {
    return is_source_text(c, p) || pa_names_lookup(&c->names, p.text, p.length);
}

/* Blanks around a name are dropped, unless they are part of it. */
static piece name_in(const choice *c, const char *text, size_t length) {
    piece p = {text, length};
    if (is_known(c, p))
        return p;
    while (p.length && strchr(PA_FLOW_BLANKS, p.text[0]))
        p.text++, p.length--;
    while (p.length && strchr(PA_FLOW_BLANKS, p.text[p.length - 1]))
        p.length--;
    return p;
}

/* In a Stack's text, a stage ends at the first semicolon at which it can. */
static pullarm_status check_semicolons(const choice *c, const char *name) {
    size_t count = 0;
    for (const char *at = strchr(name, ';'); at; at = strchr(at + 1, ';'))
        if (++count > PA_FLOW_MAX_SEMICOLONS || is_known(c, name_in(c, name, (size_t)(at - name))))
            return PA_INVALID("'%.80s' would not read back from a Stack's text, where a semicolon "
                              "after an option's name ends the stage",
                              name);
    return PULLARM_OK;
}

static pullarm_status list_options(const pullarm_value *options, pullarm_value **list) {
    if (pa_has(options, "options"))
        return pa_value_copy(pa_member(options, "options"), list);
    *list = pa_value_new(PULLARM_LIST);
    for (size_t i = 1; i <= pa_get_size(options, "n_options"); i++) {
        char name[24];
        pa_format(name, sizeof name, "%zu", i);
        pa_put_string(*list, NULL, name);
    }
    return *list ? PULLARM_OK : PULLARM_NO_MEMORY;
}

static pullarm_status init(void *data, const pullarm_value *options, pullarm_flow_shape *shape) {
    choice *c = data;
    c->names.noun = "option";
    c->source_text = pa_get_string(options, "source_readable");
    PA_TRY(list_options(options, &c->names.list));
    PA_TRY(pa_names_index(&c->names));
    if (pa_names_lookup(&c->names, c->source_text, strlen(c->source_text)))
        return PA_INVALID("'%.80s' is both an option and source_readable", c->source_text);
    for (size_t i = 0; i <= c->names.count; i++)
        PA_TRY(check_semicolons(c, i ? pa_names_at(&c->names, i) : c->source_text));

    shape->state_dim = shape->proxy_dim = 1;
    shape->policy_input_dim = c->names.count + 1;
    shape->max_traj_length = 2;
    PA_TRY(pa_names_shape(&c->names, shape));
    if (!pa_has(options, "options_available"))
        return PULLARM_OK;
    return pa_names_keep(&c->names, pa_member(options, "options_available"), false,
                         shape->excluded);
}

static void release(void *data) { pa_names_free(&((choice *)data)->names); }

static pullarm_status fill_mask(void *data, const double *state, bool backward, bool *mask) {
    const size_t count = ((const choice *)data)->names.count;
    if (state[0] != 0)
        mask[backward ? (size_t)state[0] - 1 : count] = false;
    else if (!backward)
        memset(mask, false, count);
    return PULLARM_OK;
}

static pullarm_status step(void *data, double *state, const pullarm_flow_move *move, bool *valid) {
    (void)data;
    *valid = !move->backward || state[0] == move->action[0];
    if (*valid)
        state[0] = move->backward ? 0 : move->action[0];
    return PULLARM_OK;
}

static pullarm_status validate(void *data, const double *state) {
    return pa_leaf_check_whole(state, 1, ((const choice *)data)->names.count);
}

static pullarm_status policy_input(void *data, const double *state, double *input) {
    (void)data;
    input[(size_t)state[0]] = 1;
    return PULLARM_OK;
}

static pullarm_status write_text(void *data, const double *state, pullarm_flow_text *text) {
    const choice *c = data;
    const size_t number = (size_t)state[0];
    pullarm_flow_text_add(text, number ? pa_names_at(&c->names, number) : c->source_text);
    return PULLARM_OK;
}

static pullarm_status read_text(void *data, const char *text, double *state) {
    const choice *c = data;
    const piece name = name_in(c, text, strlen(text));
    state[0] = 0;
    return is_source_text(c, name) ? PULLARM_OK
                                   : pa_names_find(&c->names, name.text, name.length, state);
}

static pullarm_status exclude(void *data, const char *key, const pullarm_value *value,
                              bool *excluded) {
    if (strcmp(key, "options") != 0)
        return PA_INVALID("a constraint sets its 'options', not '%.80s'", key);
    return pa_names_keep(&((const choice *)data)->names, value, true, excluded);
}

static const pullarm_option options[] = {
    {"options", PULLARM_LIST | PULLARM_NULL, "null", NULL, "The options' names."},
    {"n_options", PULLARM_INTEGER, "3", "[1, 999999]",
     "Number of options, named from 1, when no names are given."},
    {"source_readable", PULLARM_STRING, "\"<source>\"", NULL, "The text before the pick."},
    {"options_available", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "The options that may be picked, by name or by number from 1; null for all."},
    {0},
};

const pa_env_type pa_choice_env = {
    {"Choice", "One pick among named options.", options, NULL},
    .rules = {.data_size = sizeof(choice),
              .init = init,
              .mask = fill_mask,
              .step = step,
              .release = release,
              .validate = validate,
              .policy_input = policy_input,
              .write = write_text,
              .read = read_text,
              .exclude = exclude},
};
