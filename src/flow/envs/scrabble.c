/* A word, spelled from the left. The state is its letters' numbers, from 1, and then zeros. */
#include "flow/envs/leaf.h"

#include <string.h>

typedef struct scrabble {
    pa_names letters;
    size_t max_length;
    const char *pad;
} scrabble;

const pa_names *pa_scrabble_letters(const void *data) { return &((const scrabble *)data)->letters; }

/* From a list, from one word, or else from A to Z. */
static pullarm_status list_letters(const pullarm_value *given, pullarm_value **list) {
    if (given->type == PULLARM_LIST)
        return pa_value_copy(given, list);
    *list = pa_value_new(PULLARM_LIST);
    const char *at = given->type == PULLARM_STRING ? given->text : "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    for (size_t left = strlen(at), length; left > 0; at += length, left -= length) {
        uint32_t code_point;
        length = pa_utf8_decode(at, left, &code_point);
        length += length == 0;
        pa_put(*list, NULL, pa_value_new_string(at, length));
    }
    return pa_value_finish(*list, list);
}

static pullarm_status keep_letters(const scrabble *s, const pullarm_value *kept, bool in_constraint,
                                   bool *excluded) {
    if (kept->type != PULLARM_STRING)
        return pa_names_keep(&s->letters, kept, in_constraint, excluded);
    pullarm_value *list;
    PA_TRY(list_letters(kept, &list));
    const pullarm_status status = pa_names_keep(&s->letters, list, in_constraint, excluded);
    pullarm_value_destroy(list);
    return status;
}

static pullarm_status init(void *data, const pullarm_value *options, pullarm_flow_shape *shape) {
    scrabble *s = data;
    s->letters.noun = "letter";
    s->max_length = pa_get_size(options, "max_length");
    s->pad = pa_get_string(options, "pad_token");
    PA_TRY(list_letters(pa_member(options, "letters"), &s->letters.list));
    PA_TRY(pa_names_index(&s->letters));
    for (size_t i = 1; i <= s->letters.count; i++) {
        const char *letter = pa_names_at(&s->letters, i);
        if (!*letter || strpbrk(letter, PA_FLOW_BLANKS ";"))
            return PA_INVALID("the letter '%.80s' is empty or holds a blank or a semicolon, so "
                              "words with it would not read back",
                              letter);
    }
    shape->state_dim = shape->proxy_dim = s->max_length;
    shape->policy_input_dim = s->max_length * (s->letters.count + 1);
    shape->max_traj_length = s->max_length + 1;
    PA_TRY(pa_names_shape(&s->letters, shape));
    if (!pa_has(options, "letters_available"))
        return PULLARM_OK;
    return keep_letters(s, pa_member(options, "letters_available"), false, shape->excluded);
}

static void release(void *data) { pa_names_free(&((scrabble *)data)->letters); }

static size_t word_length(const scrabble *s, const double *state) {
    size_t length = 0;
    while (length < s->max_length && state[length] != 0)
        length++;
    return length;
}

static pullarm_status fill_mask(void *data, const double *state, bool backward, bool *mask) {
    const scrabble *s = data;
    const size_t length = word_length(s, state);
    if (!backward)
        memset(mask, length == s->max_length, s->letters.count);
    else if (length > 0)
        mask[(size_t)state[length - 1] - 1] = false;
    mask[s->letters.count] = backward;
    return PULLARM_OK;
}

static pullarm_status step(void *data, double *state, const pullarm_flow_move *move, bool *valid) {
    const scrabble *s = data;
    const size_t length = word_length(s, state);
    *valid = move->backward ? length > 0 && state[length - 1] == move->action[0]
                            : length < s->max_length;
    if (*valid)
        state[length - move->backward] = move->backward ? 0 : move->action[0];
    return PULLARM_OK;
}

static pullarm_status validate(void *data, const double *state) {
    const scrabble *s = data;
    PA_TRY(pa_leaf_check_whole(state, s->max_length, s->letters.count));
    for (size_t i = word_length(s, state); i < s->max_length; i++)
        if (state[i] != 0)
            return PA_INVALID("the state has a letter at position %zu, after the word's end", i);
    return PULLARM_OK;
}

static pullarm_status policy_input(void *data, const double *state, double *input) {
    const scrabble *s = data;
    for (size_t i = 0; i < s->max_length; i++)
        input[i * (s->letters.count + 1) + (size_t)state[i]] = 1;
    return PULLARM_OK;
}

static pullarm_status write_text(void *data, const double *state, pullarm_flow_text *text) {
    const scrabble *s = data;
    for (size_t i = 0; i < s->max_length && state[i] != 0; i++) {
        pullarm_flow_text_add(text, i ? " " : "");
        pullarm_flow_text_add(text, pa_names_at(&s->letters, (size_t)state[i]));
    }
    return PULLARM_OK;
}

static pullarm_status read_text(void *data, const char *text, double *state) {
    const scrabble *s = data;
    memset(state, 0, s->max_length * sizeof *state);
    const char *at = text + strspn(text, PA_FLOW_BLANKS);
    for (size_t i = 0; *at; i++) {
        const size_t length = strcspn(at, PA_FLOW_BLANKS);
        if (i == s->max_length)
            return PA_INVALID("'%.80s' has more than %zu letters", text, s->max_length);
        const bool pads = length == strlen(s->pad) && memcmp(at, s->pad, length) == 0;
        const bool named = pa_names_lookup(&s->letters, at, length) != 0;
        if (!pads && !named && pa_names_lookup(&s->letters, at, 1))
            return PA_INVALID(
                "there is no letter '%.*s'; put a space after each of a word's letters",
                (int)PA_MIN(length, 80), at);
        if (!pads || named)
            PA_TRY(pa_names_find(&s->letters, at, length, &state[i]));
        at += length + strspn(at + length, PA_FLOW_BLANKS);
    }
    return PULLARM_OK;
}

static pullarm_status exclude(void *data, const char *key, const pullarm_value *value,
                              bool *excluded) {
    if (strcmp(key, "letters") != 0)
        return PA_INVALID("a constraint sets its 'letters', not '%.80s'", key);
    return keep_letters(data, value, true, excluded);
}

static const pullarm_option options[] = {
    {"letters", PULLARM_LIST | PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "The alphabet, as a list or as one word; null for A to Z."},
    {"max_length", PULLARM_INTEGER, "7", "[1, 100000]", "Most letters in a word."},
    {"pad_token", PULLARM_STRING, "\"0\"", NULL, "Read as an empty place after the word."},
    {"letters_available", PULLARM_LIST | PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "The letters that may be used, by name or by number from 1; null for all."},
    {0},
};

const pa_env_type pa_scrabble_env = {
    {"Scrabble", "A word, spelled letter by letter.", options, NULL},
    .rules = {.data_size = sizeof(scrabble),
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
