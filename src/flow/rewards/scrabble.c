/* The sum of a word's letter values in English Scrabble. */
#include "flow/reward.h"

#include <string.h>

enum { ALPHABET = 26 };

static const double points[ALPHABET] = {1, 3, 3, 2,  1, 4, 2, 4, 1, 8, 5, 1, 3,
                                        1, 1, 3, 10, 1, 1, 1, 1, 4, 4, 8, 4, 10};

/* From 1 for A or a; 0 for anything else. */
static size_t place_in_alphabet(char c) {
    const int upper = c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c;
    return upper >= 'A' && upper <= 'Z' ? (size_t)(upper - 'A' + 1) : 0;
}

/* A word's key is its letters' places, then zeros. reward->numbers holds one key, and then for each
 * leaf the place of each of its letters. */
static double *places_of(const pa_reward *reward, size_t leaf) {
    return reward->numbers + reward->words.width + leaf * 2 * ALPHABET;
}

static pullarm_status learn_letters(const pa_stage *leaf, double *places) {
    const pa_names *letters = leaf->data; /* a Scrabble starts with its names */
    for (size_t i = 1; i <= letters->count; i++) {
        const char *name = pa_names_at(letters, i);
        if (!place_in_alphabet(name[0]) || name[1])
            return PA_INVALID("%s has the letter '%.80s'; only A to Z have values", leaf->name,
                              name);
        places[i - 1] = (double)place_in_alphabet(name[0]);
    }
    return PULLARM_OK;
}

static pullarm_status learn_word(pa_reward *reward, const pullarm_value *word) {
    if (!word->text)
        return PA_INVALID("words must be a list of words");
    const size_t length = strlen(word->text);
    if (length > reward->words.width)
        return PULLARM_OK;
    for (size_t i = 0; i < reward->words.width; i++) {
        reward->numbers[i] = i < length ? (double)place_in_alphabet(word->text[i]) : 0;
        if (i < length && reward->numbers[i] == 0)
            return PA_INVALID("the word '%.80s' has more than the letters A to Z", word->text);
    }
    size_t index;
    return pa_set_add(&reward->words, reward->numbers, &index);
}

static pullarm_status init(pa_reward *reward) {
    for (size_t l = 0; l < reward->leaf_count; l++)
        reward->words.width = PA_MAX(reward->words.width, reward->leaves[l]->shape.state_dim);
    PA_TRY(PA_ALLOC(reward->numbers, reward->words.width + reward->leaf_count * 2 * ALPHABET));
    for (size_t l = 0; l < reward->leaf_count; l++)
        PA_TRY(learn_letters(reward->leaves[l], places_of(reward, l)));
    const pullarm_value *words = pa_member(reward->options, "words");
    for (size_t i = 0; i < words->count; i++)
        PA_TRY(learn_word(reward, words->items[i]));
    reward->parameters[0] = words->type == PULLARM_LIST;
    return PULLARM_OK;
}

static double value(const pa_reward *reward, const double *state) {
    double *key = reward->numbers;
    double total = 0;
    for (size_t l = 0; l < reward->leaf_count; l++) {
        const pa_stage *leaf = reward->leaves[l];
        const double *word = state + leaf->state_at;
        double score = 0;
        memset(key, 0, reward->words.width * sizeof *key);
        for (size_t i = 0; i < leaf->shape.state_dim && word[i] != 0; i++) {
            key[i] = places_of(reward, l)[(size_t)word[i] - 1];
            score += points[(size_t)key[i] - 1];
        }
        if (reward->parameters[0] == 0 || pa_set_find(&reward->words, key) != PA_NO_ROW)
            total += score;
    }
    return total;
}

static const pullarm_option options[] = {
    {"words", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "A vocabulary, outside which a word scores 0; null for any word."},
    {0},
};

const pa_reward_type pa_scrabble_reward = {
    {"scrabble", "The sum of the letters' values.", options, NULL},
    .reads = {&pa_scrabble_env},
    .init = init,
    .value = value,
};
