#include "table/vocabulary.h"

#include "base/number.h"
#include "base/random.h"
#include "table/unicode.h"

#include <math.h>

/* A spelling is known by its 64-bit hash alone: two of a million collide once in 4e7 tables. Each
 * value has a slot for every spelling met, and one for the key that they share. */
struct pa_word_slot {
    uint64_t hash; /* 0 while free */
    size_t id;
};

static inline uint64_t load(const char *bytes, size_t count) {
    uint64_t word = 0;
    memcpy(&word, bytes, count);
    return word;
}

/* Every cell of a category is hashed. The last load overlaps the one before, so that unlike pa_hash
 * this has no loop over the odd bytes, whose end would be mispredicted. */
static inline uint64_t spelling_hash(pa_cell cell) {
    const char *at = cell.text;
    const char *end = at + cell.length;
    uint64_t hash = 0xD1B54A32D192ED03U * (cell.length + 1);
    for (; end - at > 8; at += 8)
        hash = pa_mix(hash ^ load(at, 8));
    if (cell.length >= 8)
        hash ^= load(end - 8, 8);
    else if (cell.length >= 4)
        hash ^= load(at, 4) | load(end - 4, 4) << 32;
    else if (cell.length)
        hash ^= load(at, 1) | load(at + cell.length / 2, 1) << 8 | load(end - 1, 1) << 16;
    return pa_mix(hash) | 1;
}

/* Codes such as 007, 12e3 or 1.10 are not taken for numbers. */
static bool is_whole_number(pa_cell cell, double *number) {
    if (cell.length > 1 && cell.text[0] == '0' && pa_is_digit(cell.text[1]))
        return false;
    const bool marked =
        memchr(cell.text, '.', cell.length) ||
        (!memchr(cell.text, 'e', cell.length) && !memchr(cell.text, 'E', cell.length)) ||
        memchr(cell.text, '+', cell.length);
    return marked && pa_parse_real(cell.text, cell.length, number) && *number == trunc(*number) &&
           fabs(*number) < 1e15;
}

uint64_t pa_spelling_key(pa_cell cell) {
    cell = pa_cell_unguarded(cell);
    double number;
    if (is_whole_number(cell, &number))
        return pa_mix((uint64_t)(int64_t)number + 0x9E3779B97F4A7C15U) | 1;
    if (cell.length > 3 && cell.text[cell.length - 1] == '.' && cell.text[cell.length - 2] != '.')
        cell.length--;
    if (cell.length <= 2 && !pa_cell_among(cell, "no"))
        return spelling_hash(cell);
    uint64_t hash = 1;
    uint32_t last = ' ';
    for (size_t at = 0; at < cell.length;) {
        const uint32_t code = pa_unicode_next_folded(cell.text, cell.length, &at);
        if (code != ' ' || last != ' ')
            hash = pa_mix(hash + code);
        last = code;
    }
    return hash | 1;
}

static struct pa_word_slot *slot_of(const pa_vocabulary *vocabulary, uint64_t hash) {
    const size_t mask = vocabulary->slot_count - 1;
    size_t at = hash >> 1 & mask;
    while (vocabulary->slots[at].hash && vocabulary->slots[at].hash != hash)
        at = (at + 1) & mask;
    return &vocabulary->slots[at];
}

size_t pa_vocabulary_find_key(const pa_vocabulary *vocabulary, uint64_t key) {
    const struct pa_word_slot *slot = vocabulary->slots ? slot_of(vocabulary, key) : NULL;
    return slot && slot->hash ? slot->id : PA_UNKNOWN;
}

size_t pa_vocabulary_find(const pa_vocabulary *vocabulary, pa_cell cell) {
    const size_t id = pa_vocabulary_find_key(vocabulary, spelling_hash(cell));
    return id != PA_UNKNOWN || vocabulary->exact
               ? id
               : pa_vocabulary_find_key(vocabulary, pa_spelling_key(cell));
}

static pullarm_status make_room(pa_vocabulary *vocabulary) {
    if (2 * (vocabulary->slots_used + 1) <= vocabulary->slot_count)
        return PULLARM_OK;
    pa_vocabulary grown = *vocabulary;
    grown.slot_count = PA_MAX(4 * vocabulary->slot_count, 16);
    PA_TRY(PA_ALLOC(grown.slots, grown.slot_count));
    for (size_t i = 0; i < vocabulary->slot_count; i++)
        if (vocabulary->slots[i].hash)
            *slot_of(&grown, vocabulary->slots[i].hash) = vocabulary->slots[i];
    free(vocabulary->slots);
    vocabulary->slots = grown.slots;
    vocabulary->slot_count = grown.slot_count;
    return PULLARM_OK;
}

pullarm_status pa_vocabulary_add_key(pa_vocabulary *vocabulary, uint64_t key, size_t id) {
    PA_TRY(make_room(vocabulary));
    struct pa_word_slot *slot = slot_of(vocabulary, key);
    if (!slot->hash) {
        *slot = (struct pa_word_slot){key, id};
        vocabulary->slots_used++;
    }
    return PULLARM_OK;
}

pullarm_status pa_vocabulary_append(pa_vocabulary *vocabulary, pa_cell cell) {
    const size_t id = vocabulary->count;
    PA_TRY(PA_RESERVE(vocabulary->words, vocabulary->word_capacity, id + 1));
    vocabulary->words[id] = (struct pa_word){pa_copy_text(cell.text, cell.length), cell.length, 0};
    if (!vocabulary->words[id].name)
        return PULLARM_NO_MEMORY;
    vocabulary->count++;
    PA_TRY(pa_vocabulary_add_key(vocabulary, spelling_hash(cell), id));
    return vocabulary->exact ? PULLARM_OK
                             : pa_vocabulary_add_key(vocabulary, pa_spelling_key(cell), id);
}

/* Letters of both cases in no usual order, or digits among them, suggest a code. */
static bool is_code(pa_cell cell) {
    bool letters = false;
    for (size_t i = 1; i < cell.length; i++) {
        const char last = cell.text[i - 1];
        const char next = cell.text[i];
        letters |= pa_is_letter(last);
        if (pa_is_letter(next) &&
            ((letters && pa_is_digit(last)) || (next <= 'Z' && pa_is_letter(last) && last >= 'a')))
            return true;
    }
    return false;
}

static bool differ_in_case(pa_cell a, pa_cell b) {
    for (size_t i = 0; i < PA_MIN(a.length, b.length); i++)
        if (a.text[i] != b.text[i])
            return pa_to_lower(a.text[i]) == pa_to_lower(b.text[i]);
    return false;
}

static pullarm_status add_spelling(pa_vocabulary *vocabulary, pa_cell cell, size_t *id) {
    *id = pa_vocabulary_find(vocabulary, cell);
    if (*id == PA_UNKNOWN) {
        *id = vocabulary->count;
        return pa_vocabulary_append(vocabulary, cell);
    }
    const pa_cell first = pa_cell_of(vocabulary->words[*id].name);
    const bool doubtful = differ_in_case(cell, first) && (is_code(cell) || is_code(first));
    if (!vocabulary->variant || doubtful > vocabulary->doubtful) {
        free(vocabulary->variant);
        vocabulary->doubtful = doubtful;
        if (!(vocabulary->variant = pa_copy_text(cell.text, cell.length)))
            return PULLARM_NO_MEMORY;
    }
    return pa_vocabulary_add_key(vocabulary, spelling_hash(cell), *id);
}

pullarm_status pa_vocabulary_add(pa_vocabulary *vocabulary, pa_cell cell, size_t *id) {
    size_t found = pa_vocabulary_find_key(vocabulary, spelling_hash(cell));
    if (found == PA_UNKNOWN)
        PA_TRY(add_spelling(vocabulary, cell, &found));
    vocabulary->words[found].uses++;
    if (id)
        *id = found;
    return PULLARM_OK;
}

void pa_vocabulary_free(pa_vocabulary *vocabulary) {
    for (size_t i = 0; i < vocabulary->count; i++)
        free(vocabulary->words[i].name);
    free(vocabulary->words);
    free(vocabulary->variant);
    free(vocabulary->slots);
    *vocabulary = (pa_vocabulary){.exact = vocabulary->exact};
}

typedef struct ranked {
    struct pa_word word;
    double number;
    size_t id;
} ranked;

static int compare_ranked(const void *left, const void *right) {
    const ranked *a = left;
    const ranked *b = right;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    const pa_cell first = pa_cell_of(a->word.name);
    const pa_cell second = pa_cell_of(b->word.name);
    size_t i = 0;
    size_t j = 0;
    while (i < first.length && j < second.length) {
        const uint32_t x = pa_unicode_next_folded(first.text, first.length, &i);
        const uint32_t y = pa_unicode_next_folded(second.text, second.length, &j);
        if (x != y)
            return x < y ? -1 : 1;
    }
    const int longer = (i < first.length) - (j < second.length);
    return longer ? longer : strcmp(first.text, second.text);
}

pullarm_status pa_vocabulary_sort(pa_vocabulary *vocabulary, size_t *renumbered) {
    const size_t count = vocabulary->count;
    ranked *order;
    PA_TRY(PA_ALLOC(order, count));
    bool numeric = true;
    for (size_t i = 0; i < count; i++) {
        order[i] = (ranked){vocabulary->words[i], 0, i};
        numeric &= pa_parse_real(order[i].word.name, strlen(order[i].word.name), &order[i].number);
    }
    for (size_t i = 0; i < count && !numeric; i++)
        order[i].number = 0;
    qsort(order, count, sizeof *order, compare_ranked);
    size_t *places;
    const pullarm_status status = PA_ALLOC(places, count);
    for (size_t i = 0; i < count && !status; i++) {
        vocabulary->words[i] = order[i].word;
        places[order[i].id] = i;
    }
    for (size_t i = 0; i < vocabulary->slot_count && !status; i++)
        vocabulary->slots[i].id = places[vocabulary->slots[i].id];
    if (renumbered && !status)
        memcpy(renumbered, places, count * sizeof *places);
    free(places);
    free(order);
    return status;
}

void pa_vocabulary_describe(const pa_vocabulary *vocabulary, pullarm_value *list) {
    for (size_t i = 0; i < vocabulary->count; i++)
        pa_put_string(list, NULL, vocabulary->words[i].name);
}

pullarm_status pa_vocabulary_add_list(pa_vocabulary *vocabulary, const pullarm_value *list) {
    for (size_t i = 0; i < pullarm_value_count(list); i++)
        PA_TRY(pa_vocabulary_add(vocabulary, pa_cell_of(list->items[i]->text), NULL));
    return PULLARM_OK;
}

bool pa_items_next(pa_items *items) {
    const char *string = pullarm_value_string(items->option);
    if (items->at >= (string ? strlen(string) : pullarm_value_count(items->option)))
        return false;
    if (string) {
        const size_t length = strcspn(string + items->at, ",");
        items->text = pa_cell_trim((pa_cell){string + items->at, length});
        items->at += length + 1;
    } else {
        items->item = items->option->items[items->at++];
        items->text = pa_cell_of(items->item->text);
    }
    return true;
}

/* The next letter, digit or sign that carries meaning in a name, or 0 at its end. */
static uint32_t next_in_name(pa_cell name, size_t *at) {
    while (*at < name.length) {
        const uint32_t code = pa_unicode_next_folded(name.text, name.length, at);
        if (code >= 0x80 || !strchr(" _-.,:;/()[]#'\"", (int)code))
            return code;
    }
    return 0;
}

bool pa_names_alike(pa_cell a, pa_cell b) {
    size_t i = 0;
    size_t j = 0;
    for (bool first = true;; first = false) {
        const uint32_t code = next_in_name(a, &i);
        if (code != next_in_name(b, &j))
            return false;
        if (code == 0)
            return !first || pa_cells_equal(a, b);
    }
}

size_t pa_find_name(const char *const *names, size_t count, const char *name, size_t hint) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[(hint + i) % count], name) == 0)
            return (hint + i) % count;
    size_t found = PA_UNKNOWN;
    size_t matches = 0;
    for (size_t i = 0; i < count; i++)
        if (pa_names_alike(pa_cell_of(names[i]), pa_cell_of(name))) {
            found = i;
            matches++;
        }
    return matches == 1 ? found : PA_UNKNOWN;
}
