/* The sum of a word's letter values in English Scrabble. */
#include "flow/rewards/reward.h"

#include <string.h>

enum { ALPHABET = 26 };

static const double points[ALPHABET] = {1, 3, 3, 2,  1, 4, 2, 4, 1, 8, 5, 1, 3,
                                        1, 1, 3, 10, 1, 1, 1, 1, 4, 4, 8, 4, 10};

/* From 1 for A or a; 0 for anything else. */
static size_t place_in_alphabet(char c) {
    const int upper = c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c;
    return upper >= 'A' && upper <= 'Z' ? (size_t)(upper - 'A' + 1) : 0;
}

/* Words are known by their letters' places in the alphabet, then zeros. */
typedef struct scorer {
    bool has_vocabulary;
    pa_set vocabulary;
    double *word;                    /* scratch */
    uint8_t (*places)[2 * ALPHABET]; /* of each leaf's letters, which may come in both cases */
} scorer;

static pullarm_status learn_letters(const pa_stage *leaf, uint8_t *places) {
    const pa_names *letters = pa_scrabble_letters(leaf->data);
    for (size_t i = 1; i <= letters->count; i++) {
        const char *name = pa_names_at(letters, i);
        if (!place_in_alphabet(name[0]) || name[1])
            return PA_INVALID("%s has the letter '%.80s'; only A to Z have values", leaf->name,
                              name);
        places[i - 1] = (uint8_t)place_in_alphabet(name[0]);
    }
    return PULLARM_OK;
}

static pullarm_status learn_word(scorer *s, const pullarm_value *word) {
    if (!word->text)
        return PA_INVALID("words must be a list of words");
    const size_t length = strlen(word->text);
    if (length > s->vocabulary.width)
        return PULLARM_OK;
    for (size_t i = 0; i < s->vocabulary.width; i++) {
        s->word[i] = i < length ? (double)place_in_alphabet(word->text[i]) : 0;
        if (i < length && s->word[i] == 0)
            return PA_INVALID("the word '%.80s' has more than the letters A to Z", word->text);
    }
    size_t index;
    return pa_set_add(&s->vocabulary, s->word, &index);
}

static pullarm_status init(pa_reward *reward) {
    scorer *s = reward->data;
    PA_TRY(PA_ALLOC(s->places, reward->leaf_count));
    for (size_t l = 0; l < reward->leaf_count; l++) {
        s->vocabulary.width = PA_MAX(s->vocabulary.width, reward->leaves[l]->shape.state_dim);
        PA_TRY(learn_letters(reward->leaves[l], s->places[l]));
    }
    PA_TRY(PA_ALLOC(s->word, s->vocabulary.width));
    const pullarm_value *words = pa_member(reward->options, "words");
    if (words->type == PULLARM_STRING)
        return PA_INVALID("words names a file, so it needs pullarm_flow_read_files");
    s->has_vocabulary = words->type == PULLARM_LIST;
    for (size_t i = 0; i < words->count; i++)
        PA_TRY(learn_word(s, words->items[i]));
    reward->example_count = s->vocabulary.count;
    return PULLARM_OK;
}

static void release(void *data) {
    scorer *s = data;
    pa_set_free(&s->vocabulary);
    PA_FREE_ALL(s->word, s->places);
}

static double value(const pa_reward *reward, const double *state) {
    const scorer *s = reward->data;
    double total = 0;
    for (size_t l = 0; l < reward->leaf_count; l++) {
        const pa_stage *leaf = reward->leaves[l];
        const double *letters = state + leaf->state_at;
        double score = 0;
        memset(s->word, 0, s->vocabulary.width * sizeof *s->word);
        for (size_t i = 0; i < leaf->shape.state_dim && letters[i] != 0; i++) {
            const uint8_t place = s->places[l][(size_t)letters[i] - 1];
            s->word[i] = place;
            score += points[place - 1];
        }
        if (!s->has_vocabulary || pa_set_find(&s->vocabulary, s->word) != PA_NO_ROW)
            total += score;
    }
    return total;
}

static bool example(const pa_reward *reward, size_t index, double *state) {
    const scorer *s = reward->data;
    for (size_t l = 0; l < reward->leaf_count; l++) {
        const pa_stage *leaf = reward->leaves[l];
        const size_t count = pa_scrabble_letters(leaf->data)->count;
        const double *word = pa_set_at(&s->vocabulary, (index + l * 7919) % s->vocabulary.count);
        memset(state + leaf->state_at, 0, leaf->shape.state_dim * sizeof *state);
        for (size_t i = 0; i < s->vocabulary.width && word[i] != 0; i++) {
            const uint8_t *letter = memchr(s->places[l], (int)word[i], count);
            if (!letter || i == leaf->shape.state_dim)
                return false;
            state[leaf->state_at + i] = (double)(letter - s->places[l] + 1);
        }
    }
    return true;
}

static const pullarm_option options[] = {
    {"words", PULLARM_LIST | PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "A vocabulary to train on, as a list or a file of one word to a line. Other words score 0; "
     "null for any word."},
    {0},
};

const pa_reward_type pa_scrabble_reward = {
    {"scrabble", "The sum of the letters' values.", options, NULL},
    .reads = {"Scrabble"},
    .data_size = sizeof(scorer),
    .init = init,
    .release = release,
    .value = value,
    .example = example,
};
