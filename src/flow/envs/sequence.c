/* Strings of letters: a Sequence, and Mila's Scrabble, which is one that may be empty and grows to
 * the right. The state is the letters' numbers, from 1, and then zeros. An action adds a letter. If
 * it may do so at either end, a second number is 1 for the left. */
#include "flow/envs/leaf.h"

#include <string.h>

typedef struct sequence {
    pa_names letters;
    size_t min_length, max_length;
    bool both_ends;
    bool spaced;     /* its text has a space between letters */
    const char *pad; /* Scrabble's, or NULL */
} sequence;

const pa_names *pa_scrabble_letters(const void *data) { return &((const sequence *)data)->letters; }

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

static pullarm_status keep_letters(const sequence *s, const pullarm_value *kept, bool in_constraint,
                                   bool *excluded) {
    pullarm_value *list = NULL;
    if (kept->type == PULLARM_STRING)
        PA_TRY(list_letters(kept, &list));
    const pullarm_status status =
        pa_names_keep(&s->letters, list ? list : kept, in_constraint, excluded);
    pullarm_value_destroy(list);
    if (s->both_ends)
        memcpy(excluded + s->letters.count, excluded, s->letters.count);
    return status;
}

static pullarm_status shape_both_ends(const sequence *s, pullarm_flow_shape *shape) {
    const size_t count = s->letters.count;
    shape->action_dim = 2;
    shape->action_count = 2 * count + 1;
    PA_TRY(pullarm_flow_shape_allocate(shape));
    for (size_t a = 0; a < 2 * count; a++) {
        shape->action_space[2 * a] = (double)(a % count + 1);
        shape->action_space[2 * a + 1] = a >= count;
    }
    shape->action_space[4 * count] = shape->action_space[4 * count + 1] = -1;
    return PULLARM_OK;
}

static pullarm_status init(sequence *s, const pullarm_value *options, pullarm_flow_shape *shape) {
    s->letters.noun = "letter";
    PA_TRY(list_letters(pa_member(options, "letters"), &s->letters.list));
    PA_TRY(pa_names_index(&s->letters));
    for (size_t i = 1; i <= s->letters.count; i++) {
        const char *letter = pa_names_at(&s->letters, i);
        if (!*letter || strpbrk(letter, PA_FLOW_BLANKS ";"))
            return PA_INVALID("the letter '%.80s' is empty or holds a blank or a semicolon, so "
                              "words with it would not read back",
                              letter);
        uint32_t code_point;
        s->spaced |= pa_utf8_decode(letter, strlen(letter), &code_point) != strlen(letter);
    }
    shape->state_dim = shape->proxy_dim = s->max_length;
    shape->policy_input_dim = s->max_length * (s->letters.count + 1);
    shape->max_traj_length = s->max_length + 1;
    PA_TRY(s->both_ends ? shape_both_ends(s, shape) : pa_names_shape(&s->letters, shape));
    if (!pa_has(options, "letters_available"))
        return PULLARM_OK;
    return keep_letters(s, pa_member(options, "letters_available"), false, shape->excluded);
}

static pullarm_status init_scrabble(void *data, const pullarm_value *options,
                                    pullarm_flow_shape *shape) {
    *(sequence *)data = (sequence){.max_length = pa_get_size(options, "max_length"),
                                   .spaced = true,
                                   .pad = pa_get_string(options, "pad_token")};
    return init(data, options, shape);
}

static pullarm_status init_sequence(void *data, const pullarm_value *options,
                                    pullarm_flow_shape *shape) {
    sequence *s = data;
    const bool fixed = pa_has(options, "length");
    if (fixed == pa_has(options, "max_length") || (fixed && pa_has(options, "min_length")))
        return PA_INVALID("give either length, or max_length and perhaps min_length");
    s->max_length = pa_get_size(options, fixed ? "length" : "max_length");
    s->min_length = fixed                           ? s->max_length
                    : pa_has(options, "min_length") ? pa_get_size(options, "min_length")
                                                    : 1;
    s->both_ends = pa_is(options, "grow", "both");
    if (s->min_length > s->max_length)
        return PA_INVALID("min_length is over max_length");
    return init(s, options, shape);
}

static void release(void *data) { pa_names_free(&((sequence *)data)->letters); }

static size_t word_length(const sequence *s, const double *state) {
    size_t length = 0;
    while (length < s->max_length && state[length] != 0)
        length++;
    return length;
}

/* The first letter is added on the right. */
static pullarm_status fill_mask(void *data, const double *state, bool backward, bool *mask) {
    const sequence *s = data;
    const size_t length = word_length(s, state);
    const size_t count = s->letters.count;
    if (!backward)
        memset(mask, length == s->max_length, s->both_ends && length > 0 ? 2 * count : count);
    else if (length > 0)
        mask[(size_t)state[length - 1] - 1] = false;
    if (backward && s->both_ends && length > 1)
        mask[count + (size_t)state[0] - 1] = false;
    mask[s->both_ends ? 2 * count : count] = backward || length < s->min_length;
    return PULLARM_OK;
}

static pullarm_status step(void *data, double *state, const pullarm_flow_move *move, bool *valid) {
    const sequence *s = data;
    const size_t length = word_length(s, state);
    const bool left = move->index >= s->letters.count;
    *valid = move->backward ? length > 0 && state[left ? 0 : length - 1] == move->action[0]
                            : length < s->max_length;
    if (!*valid)
        return PULLARM_OK;
    if (left)
        memmove(state + !move->backward, state + move->backward,
                (length - move->backward) * sizeof *state);
    if (move->backward)
        state[length - 1] = 0;
    else
        state[left ? 0 : length] = move->action[0];
    return PULLARM_OK;
}

static pullarm_status validate(void *data, const double *state) {
    const sequence *s = data;
    PA_TRY(pa_leaf_check_whole(state, s->max_length, s->letters.count));
    for (size_t i = word_length(s, state); i < s->max_length; i++)
        if (state[i] != 0)
            return PA_INVALID("the state has a letter at position %zu, after the word's end", i);
    return PULLARM_OK;
}

static pullarm_status policy_input(void *data, const double *state, double *input) {
    const sequence *s = data;
    for (size_t i = 0; i < s->max_length; i++)
        input[i * (s->letters.count + 1) + (size_t)state[i]] = 1;
    return PULLARM_OK;
}

static pullarm_status write_text(void *data, const double *state, pullarm_flow_text *text) {
    const sequence *s = data;
    for (size_t i = 0; i < s->max_length && state[i] != 0; i++) {
        pullarm_flow_text_add(text, i && s->spaced ? " " : "");
        pullarm_flow_text_add(text, pa_names_at(&s->letters, (size_t)state[i]));
    }
    return PULLARM_OK;
}

static pullarm_status read_text(void *data, const char *text, double *state) {
    const sequence *s = data;
    memset(state, 0, s->max_length * sizeof *state);
    const char *at = text + strspn(text, PA_FLOW_BLANKS);
    for (size_t i = 0; *at; i++) {
        uint32_t code_point;
        const size_t length = s->spaced
                                  ? strcspn(at, PA_FLOW_BLANKS)
                                  : PA_MAX(pa_utf8_decode(at, strnlen(at, 4), &code_point), 1);
        if (i == s->max_length)
            return PA_INVALID("'%.80s' has more than %zu letters", text, s->max_length);
        const bool pads = s->pad && length == strlen(s->pad) && memcmp(at, s->pad, length) == 0;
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

static const pullarm_option scrabble_options[] = {
    {"letters", PULLARM_LIST | PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "The alphabet, as a list or as one word; null for A to Z."},
    {"max_length", PULLARM_INTEGER, "7", "[1, 100000]", "Most letters in a word."},
    {"pad_token", PULLARM_STRING, "\"0\"", NULL, "Read as an empty place after the word."},
    {"letters_available", PULLARM_LIST | PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "The letters that may be used, by name or by number from 1; null for all."},
    {0},
};

static const pullarm_option sequence_options[] = {
    {"letters", PULLARM_LIST | PULLARM_STRING, NULL, NULL,
     "The alphabet, as a list or as one word."},
    {"length", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 100000]", "Letters in every sequence."},
    {"min_length", PULLARM_INTEGER | PULLARM_NULL, "null", "[0, 100000]",
     "Or else the fewest; null for 1."},
    {"max_length", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 100000]", "And the most."},
    {"grow", PULLARM_STRING, "right", "right|both", "The ends at which a letter may be added."},
    {"letters_available", PULLARM_LIST | PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "The letters that may be used, by name or by number from 1; null for all."},
    {0},
};

#define SEQUENCE_RULES                                                                             \
    .data_size = sizeof(sequence), .mask = fill_mask, .step = step, .release = release,            \
    .validate = validate, .policy_input = policy_input, .write = write_text, .read = read_text,    \
    .exclude = exclude

const pa_env_type pa_scrabble_env = {
    {"Scrabble", "A word, spelled letter by letter.", scrabble_options, NULL},
    .rules = {.init = init_scrabble, SEQUENCE_RULES},
};

const pa_env_type pa_sequence_env = {
    {"Sequence", "A string of letters, grown to the right or at both ends.", sequence_options,
     NULL},
    .rules = {.init = init_sequence, SEQUENCE_RULES},
};
