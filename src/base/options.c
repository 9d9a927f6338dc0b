#include "base/options.h"

#include "base/memory.h"
#include "base/number.h"

#include <math.h>
#include <string.h>

const pullarm_option *pa_schema_find(const pa_schema *schema, const char *name) {
    for (size_t t = 0; t < PA_SCHEMA_TABLES; t++)
        for (const pullarm_option *row = schema->tables[t]; row && row->name; row++)
            if (strcmp(row->name, name) == 0)
                return row;
    return NULL;
}

const pullarm_option *pa_schema_at(const pa_schema *schema, size_t index) {
    for (size_t t = 0; t < PA_SCHEMA_TABLES; t++)
        for (const pullarm_option *row = schema->tables[t]; row && row->name; row++)
            if ((t == 0 || pa_schema_find(schema, row->name) == row) && index-- == 0)
                return row;
    return NULL;
}

/* A range is its words, each followed by '|' or the end, and then at most one interval. */
static const char *interval_of(const pullarm_option *option) {
    return option->range ? strpbrk(option->range, "[(") : NULL;
}

static size_t words_length(const pullarm_option *option) {
    const size_t length = option->range ? strcspn(option->range, "[(") : 0;
    return length - (length && option->range[length - 1] == '|');
}

static bool allows_word(const pullarm_option *option, const char *word) {
    const size_t length = words_length(option);
    for (size_t at = 0, size = 0; at < length; at += size + 1) {
        size = strcspn(option->range + at, "|");
        if (size == strlen(word) && memcmp(option->range + at, word, size) == 0)
            return true;
    }
    return length == 0;
}

static bool allows_number(const pullarm_option *option, double number) {
    const char *interval = interval_of(option);
    if (!interval || !isfinite(number))
        return isfinite(number);
    const char *end = interval + strlen(interval);
    const char *second = interval + strcspn(interval, ",");
    double low = -INFINITY; /* "inf" is no decimal, and leaves these as they are */
    double high = INFINITY;
    pa_scan_real(interval + 1, end, &low);
    pa_scan_real(second + strspn(second, ", "), end, &high);
    return (interval[0] == '[' ? number >= low : number > low) &&
           (end[-1] == ']' ? number <= high : number < high);
}

static bool is_number(const pullarm_value *value) {
    return (value->type & (PULLARM_INTEGER | PULLARM_REAL)) != 0;
}

static bool is_among(const pullarm_value *value, const char *const words[6]) {
    for (size_t i = 0; pullarm_value_type(value) == PULLARM_STRING && i < 6; i++)
        if (strcmp(value->text, words[i]) == 0)
            return true;
    return false;
}

static const char *const yeses[] = {"yes", "Yes", "YES", "on", "On", "ON"};
static const char *const noes[] = {"no", "No", "NO", "off", "Off", "OFF"};

bool pa_option_is_true(const pullarm_value *given) {
    return pullarm_value_integer(given) != 0 || is_among(given, yeses);
}

/* Makes a number of text such as 1_000, and leaves other text as it is. */
static void ungroup(pullarm_value *value) {
    char digits[2 * PA_NUMBER_SIZE];
    size_t length = 0;
    if (value->type != PULLARM_STRING || value->length > sizeof digits)
        return;
    for (size_t i = 0; i < value->length; i++)
        if (value->text[i] != '_' || !length || !strchr("0123456789", digits[length - 1]))
            digits[length++] = value->text[i];
    if (length == value->length)
        return;
    if (pa_parse_integer(digits, length, &value->integer))
        value->type = PULLARM_INTEGER;
    else if (pa_parse_real(digits, length, &value->real))
        value->type = PULLARM_REAL;
}

/* YAML 1.1, which Calvera reads, has more spellings of booleans and numbers than JSON. They count
 * only where the option would not take them as text, so that a column may be called `no`. */
static void respell(const pullarm_option *option, pullarm_value *value) {
    if (value->type == PULLARM_LIST && interval_of(option))
        for (size_t i = 0; i < value->count; i++)
            ungroup(value->items[i]);
    if (value->type != PULLARM_STRING ||
        ((option->types & PULLARM_STRING) && allows_word(option, value->text)))
        return;
    if ((option->types & PULLARM_BOOL) && (is_among(value, yeses) || is_among(value, noes))) {
        value->integer = is_among(value, yeses);
        value->type = PULLARM_BOOL;
    } else if (option->types & (PULLARM_INTEGER | PULLARM_REAL)) {
        ungroup(value);
    }
}

/* Gives a value the type that its option wants, where nothing is lost by that. */
static void convert(const pullarm_option *option, pullarm_value *value) {
    const double number = pullarm_value_real(value);
    if (option->types & value->type)
        return;
    if (value->type == PULLARM_INTEGER && (option->types & PULLARM_REAL)) {
        value->type = PULLARM_REAL;
        value->real = number;
    } else if (value->type == PULLARM_REAL && (option->types & PULLARM_INTEGER) &&
               number == trunc(number) && fabs(number) <= 0x1p53) {
        value->type = PULLARM_INTEGER;
        value->integer = (int64_t)number;
    } else if (value->text && value->type != PULLARM_NULL && (option->types & PULLARM_STRING)) {
        value->type = PULLARM_STRING;
    }
}

static bool allows(const pullarm_option *option, const pullarm_value *value) {
    if (!(option->types & value->type))
        return false;
    if (is_number(value))
        return allows_number(option, pullarm_value_real(value));
    if (value->type == PULLARM_STRING)
        return allows_word(option, value->text);
    if (value->type == PULLARM_LIST && interval_of(option))
        for (size_t i = 0; i < value->count; i++)
            if (!is_number(value->items[i]) ||
                !allows_number(option, pullarm_value_real(value->items[i])))
                return false;
    return true;
}

/* "a number in (0, 1] or null" */
static void write_accepted(pa_text *text, const pullarm_option *option) {
    static const struct {
        unsigned type;
        const char *plain, *ranged;
    } phrases[] = {
        {PULLARM_BOOL, "true or false", NULL},
        {PULLARM_INTEGER, "a whole number", "a whole number in "},
        {PULLARM_REAL, "a number", "a number in "},
        {PULLARM_STRING, "text", NULL},
        {PULLARM_LIST, "a list", "a list of numbers in "},
        {PULLARM_MAP, "a map", NULL},
        {PULLARM_CALLBACK, "a function", NULL},
        {PULLARM_NULL, "null", NULL},
    };
    const char *interval = interval_of(option);
    for (size_t p = 0; p < PA_COUNT(phrases); p++) {
        if (!(option->types & phrases[p].type))
            continue;
        pa_text_add(text, text->length ? ", or " : "");
        if (phrases[p].type == PULLARM_STRING && words_length(option)) {
            pa_text_add(text, "one of ");
            for (size_t i = 0; i < words_length(option); i++)
                pa_text_append(text, option->range[i] == '|' ? ", " : option->range + i,
                               option->range[i] == '|' ? 2 : 1);
        } else if (interval && phrases[p].ranged) {
            pa_text_printf(text, "%s%s", phrases[p].ranged, interval);
        } else {
            pa_text_add(text, phrases[p].plain);
        }
    }
}

static pullarm_status refuse(const pa_schema *schema, const pullarm_option *option,
                             const pullarm_value *value) {
    pa_text accepted = {0};
    pa_text found = {0};
    write_accepted(&accepted, option);
    if (!value)
        pa_text_add(&found, "missing");
    else if (value->type == PULLARM_REAL && !isfinite(value->real))
        pa_text_printf(&found, "%g", value->real);
    else
        pa_value_write(&found, value);
    const pullarm_status status = accepted.failed || found.failed
                                      ? PULLARM_NO_MEMORY
                                      : PA_INVALID("%s: %s is %.80s; it must be %s", schema->owner,
                                                   option->name, found.data, accepted.data);
    pa_text_free(&accepted);
    pa_text_free(&found);
    return pa_at_line(status, value);
}

static pullarm_status refuse_unknown(const pa_schema *schema, const pullarm_value *value) {
    pa_suggestion suggestion = {.word = value->key};
    pa_listing names = {0};
    for (size_t i = 0; pa_schema_at(schema, i); i++) {
        pa_suggestion_offer(&suggestion, pa_schema_at(schema, i)->name);
        pa_listing_add(&names, "%s", pa_schema_at(schema, i)->name);
    }
    if (suggestion.best)
        pa_error_set("%s has no option '%.80s'; did you mean '%s'?", schema->owner, value->key,
                     suggestion.best);
    else
        pa_error_set("%s has no option '%.80s'; it has %s", schema->owner, value->key,
                     names.count ? names.text : "none");
    return pa_at_line(PULLARM_INVALID, value);
}

static pullarm_status fill(const pa_schema *schema, const pullarm_value *given,
                           pullarm_value *resolved) {
    if (pullarm_value_type(given) != PULLARM_NULL && given->type != PULLARM_MAP)
        return pa_at_line(PA_INVALID("%s: options must be a map of names to values", schema->owner),
                          given);
    for (size_t i = 0; i < pullarm_value_count(given); i++)
        if (!pa_schema_find(schema, given->items[i]->key))
            return refuse_unknown(schema, given->items[i]);
    const pullarm_option *option;
    for (size_t i = 0; (option = pa_schema_at(schema, i)); i++) {
        const pullarm_value *chosen = pa_member(given, option->name);
        if (!chosen && !option->fallback)
            return refuse(schema, option, NULL);
        PA_TRY(chosen ? pullarm_value_set_value(resolved, option->name, chosen)
                      : pullarm_value_set(resolved, option->name, option->fallback));
        pullarm_value *value = resolved->items[resolved->count - 1];
        respell(option, value);
        convert(option, value);
        if (!allows(option, value))
            return refuse(schema, option, chosen ? chosen : value);
    }
    return PULLARM_OK;
}

pullarm_status pa_options_resolve(const pa_schema *schema, const pullarm_value *given,
                                  pullarm_value **resolved) {
    *resolved = pa_value_new(PULLARM_MAP);
    const pullarm_status status = *resolved ? fill(schema, given, *resolved) : PULLARM_NO_MEMORY;
    if (status) {
        pullarm_value_destroy(*resolved);
        *resolved = NULL;
    }
    return status;
}

void pa_schema_describe(const pa_schema *schema, pullarm_value *list) {
    const pullarm_option *option;
    for (size_t i = 0; (option = pa_schema_at(schema, i)); i++) {
        pullarm_value *row = pa_put_new(list, NULL, PULLARM_MAP);
        if (!row)
            return;
        pa_text accepted = {0};
        write_accepted(&accepted, option);
        pa_put_string(row, "name", option->name);
        pa_put_string(row, "accepts", accepted.data);
        if (accepted.failed ||
            (option->fallback && pullarm_value_set(row, "default", option->fallback)))
            row->failed = true;
        pa_put_string(row, "help", option->help);
        pa_text_free(&accepted);
    }
}
