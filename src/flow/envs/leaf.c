#include "flow/envs/leaf.h"

#include "base/number.h"
#include "base/random.h"

#include <math.h>
#include <string.h>
#include <strings.h>

void pullarm_flow_text_add(pullarm_flow_text *text, const char *string) {
    if (text && string)
        pa_text_add(&text->text, string);
}

pullarm_status pa_leaf_read_reach(const pullarm_value *options, size_t dims, size_t *reach) {
    const int64_t given = pa_get_integer(options, "max_dim_per_action");
    *reach = given < 0 ? dims : PA_MIN((size_t)given, dims);
    return given ? PULLARM_OK
                 : PA_INVALID("max_dim_per_action is 0; it must be at least 1, or -1 for all");
}

pullarm_status pa_leaf_check_whole(const double *state, size_t count, size_t most) {
    for (size_t i = 0; i < count; i++)
        if (!(state[i] >= 0 && state[i] <= (double)most) || state[i] != (double)(int64_t)state[i])
            return PA_INVALID("the state has %.15g at position %zu; it takes whole numbers from 0 "
                              "to %zu",
                              state[i], i, most);
    return PULLARM_OK;
}

void pa_leaf_write_number(pa_text *text, double number) {
    char spelling[PA_NUMBER_SIZE];
    if (number == trunc(number) && fabs(number) <= 0x1p53)
        pa_text_printf(text, "%lld", (long long)number);
    else
        pa_text_add(text, pa_format_real(spelling, number));
}

void pa_leaf_write_list(pa_text *text, const double *numbers, size_t count) {
    pa_text_add(text, "[");
    for (size_t i = 0; i < count; i++) {
        pa_text_add(text, i ? " " : "");
        pa_leaf_write_number(text, numbers[i]);
    }
    pa_text_add(text, "]");
}

static const char *after_blanks(const char *at) { return at + strspn(at, PA_FLOW_BLANKS); }

/* Returns what follows the list, or NULL. */
static const char *read_list(const char *at, const char *end, size_t width, double *numbers) {
    if (*at++ != '[')
        return NULL;
    for (size_t i = 0; i < width; i++) {
        const char *start = after_blanks(at);
        if (i && *start == ',')
            start = after_blanks(start + 1);
        if (i && start == at)
            return NULL;
        at = pa_scan_real(start, end, &numbers[i]);
        if (!at)
            return NULL;
    }
    at = after_blanks(at);
    return *at == ']' ? after_blanks(at + 1) : NULL;
}

pullarm_status pa_leaf_read_lists(const char *text, size_t rows, size_t width, double *numbers) {
    const char *end = text + strlen(text);
    const char *at = after_blanks(text);
    for (size_t row = 0; at && row < rows; row++)
        at = read_list(at, end, width, numbers + row * width);
    if (at == end)
        return PULLARM_OK;
    if (rows > 1)
        return PA_INVALID("'%.80s' is not %zu rows of %zu numbers in brackets", text, rows, width);
    return PA_INVALID("'%.80s' is not %zu number%s in brackets", text, width, width > 1 ? "s" : "");
}

const char *pa_names_at(const pa_names *names, size_t number) {
    return names->list->items[number - 1]->text;
}

static uint32_t *slot_of(const pa_names *names, const char *name, size_t length) {
    const size_t slot_count = 2 * names->count;
    for (size_t at = pa_hash(name, length, 0) % slot_count;; at = (at + 1) % slot_count) {
        uint32_t *slot = names->slots + at;
        const pullarm_value *held = *slot ? names->list->items[*slot - 1] : NULL;
        if (!held || (held->length == length && memcmp(held->text, name, length) == 0))
            return slot;
    }
}

size_t pa_names_lookup(const pa_names *names, const char *name, size_t length) {
    return *slot_of(names, name, length);
}

pullarm_status pa_names_index(pa_names *names) {
    PA_TRY(pa_value_status(names->list));
    names->count = names->list->count;
    if (names->count == 0)
        return PA_INVALID("it needs at least one %s", names->noun);
    PA_TRY(PA_ALLOC(names->slots, 2 * names->count));
    for (size_t i = 0; i < names->count; i++) {
        pullarm_value *name = names->list->items[i];
        if (!name->text)
            return PA_INVALID("%s %zu must be a word or a number", names->noun, i + 1);
        name->type = PULLARM_STRING;
        name->length = strlen(name->text);
        uint32_t *slot = slot_of(names, name->text, name->length);
        if (*slot)
            return PA_INVALID("the %s '%.80s' is there twice", names->noun, name->text);
        *slot = (uint32_t)i + 1;
    }
    return PULLARM_OK;
}

void pa_names_free(pa_names *names) {
    pullarm_value_destroy(names->list);
    free(names->slots);
}

static pullarm_status refuse_name(const pa_names *names, const char *word) {
    enum { MOST_SHOWN = 8 };
    char list[MOST_SHOWN * 48] = "";
    size_t used = 0;
    for (size_t i = 1; i <= PA_MIN(names->count, MOST_SHOWN); i++)
        used += pa_format(list + used, sizeof list - used, "%s'%.40s'", i > 1 ? ", " : "",
                          pa_names_at(names, i));
    return PA_INVALID("there is no %s '%s'; choose from %s%s", names->noun, word, list,
                      names->count > MOST_SHOWN ? ", ..." : "");
}

/* 0 unless exactly one name matches. */
static size_t lookup_in_any_case(const pa_names *names, const char *name, size_t length) {
    size_t found = 0;
    for (size_t i = 1; i <= names->count; i++) {
        const pullarm_value *other = names->list->items[i - 1];
        if (other->length != length || strncasecmp(other->text, name, length) != 0)
            continue;
        if (found)
            return 0;
        found = i;
    }
    return found;
}

pullarm_status pa_names_find(const pa_names *names, const char *name, size_t length,
                             double *number) {
    *number = (double)pa_names_lookup(names, name, length);
    *number = *number != 0 ? *number : (double)lookup_in_any_case(names, name, length);
    if (*number != 0)
        return PULLARM_OK;
    char word[81];
    pa_format(word, sizeof word, "%.*s", (int)PA_MIN(length, 80), name);
    pa_suggestion suggestion = {.word = word};
    for (size_t i = 1; i <= PA_MIN(names->count, 1000); i++)
        pa_suggestion_offer(&suggestion, pa_names_at(names, i));
    if (suggestion.best && length > 2)
        return PA_INVALID("there is no %s '%s'; did you mean '%.80s'?", names->noun, word,
                          suggestion.best);
    return refuse_name(names, word);
}

/* In a constraint, `is: 2` means the option named 2, so a number beside it may be a name too. */
static pullarm_status number_of(const pa_names *names, const pullarm_value *item,
                                bool in_constraint, double *number) {
    if (item->type != PULLARM_INTEGER)
        return item->text ? pa_names_find(names, item->text, strlen(item->text), number)
                          : PA_INVALID("name each %s, or give its number", names->noun);
    char word[24];
    const size_t length = pa_format(word, sizeof word, "%lld", (long long)item->integer);
    const size_t named = in_constraint ? pa_names_lookup(names, word, length) : 0;
    const size_t placed = (uint64_t)item->integer <= names->count ? (size_t)item->integer : 0;
    if (named && placed && named != placed)
        return PA_INVALID("%s could be the %s of that name, or number %s, which is '%.80s'; put "
                          "names in quotes",
                          word, names->noun, word, pa_names_at(names, placed));
    if (!named && !placed)
        return PA_INVALID("there is no %s number %s; they go from 1 to %zu (put a name in quotes)",
                          names->noun, word, names->count);
    *number = (double)PA_MAX(named, placed);
    return PULLARM_OK;
}

pullarm_status pa_names_keep(const pa_names *names, const pullarm_value *kept, bool in_constraint,
                             bool *excluded) {
    if (kept->type != PULLARM_LIST)
        return PA_INVALID("the available %ss must be a list", names->noun);
    memset(excluded, true, names->count);
    for (size_t i = 0; i < kept->count; i++) {
        double number = 0;
        PA_TRY(number_of(names, kept->items[i], in_constraint, &number));
        excluded[(size_t)number - 1] = false;
    }
    return PULLARM_OK;
}

pullarm_status pa_names_shape(const pa_names *names, pullarm_flow_shape *shape) {
    shape->action_dim = 1;
    shape->action_count = names->count + 1;
    PA_TRY(pullarm_flow_shape_allocate(shape));
    for (size_t i = 0; i < names->count; i++)
        shape->action_space[i] = (double)(i + 1);
    shape->action_space[names->count] = -1;
    return PULLARM_OK;
}
