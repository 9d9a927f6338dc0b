#include "io/yaml.h"

#include "base/file.h"
#include "base/memory.h"

#include <string.h>
#include <yaml.h>

enum { MAX_BYTES = 4 << 20, MAX_VALUES = 100000, MAX_KEYS = 10000 };

typedef struct yaml_reader {
    yaml_parser_t parser;
    const char *text;
    size_t length;
    pullarm_value *anchors;
    size_t values;
} yaml_reader;

static bool line_has_tab(const yaml_reader *in, size_t line) {
    for (size_t i = 0; i < in->length; i++) {
        if (line == 0 && in->text[i] == '\t')
            return true;
        if (in->text[i] == '\n' && line-- == 0)
            break;
    }
    return false;
}

static pullarm_status next_event(yaml_reader *in, yaml_event_t *event) {
    const yaml_parser_t *parser = &in->parser;
    if (yaml_parser_parse(&in->parser, event))
        return PULLARM_OK;
    if (parser->error == YAML_MEMORY_ERROR)
        return PA_FAIL(PULLARM_NO_MEMORY, "out of memory while reading YAML");
    if (parser->error == YAML_READER_ERROR)
        return PA_INVALID("byte %zu: %s; save the file as UTF-8", parser->problem_offset + 1,
                          parser->problem);
    const size_t line = parser->problem_mark.line;
    if (line_has_tab(in, line))
        return PA_INVALID("line %zu: a tab; YAML is indented with spaces", line + 1);
    return PA_INVALID("line %zu: %s", line + 1, parser->problem);
}

static size_t size_of(const pullarm_value *value, size_t depth, size_t *deepest) {
    size_t size = 1 + value->length / 64;
    *deepest = PA_MAX(*deepest, depth);
    for (size_t i = 0; i < value->count; i++)
        size += size_of(value->items[i], depth + 1, deepest);
    return size;
}

static pullarm_status charge(yaml_reader *in, size_t values, size_t depth, size_t line) {
    in->values += values;
    if (in->values > MAX_VALUES)
        return PA_INVALID("line %zu: more than the limit of %d values", line, MAX_VALUES);
    if (depth >= PA_VALUE_MAX_DEPTH)
        return PA_INVALID("line %zu: values nest at most %d deep", line, PA_VALUE_MAX_DEPTH);
    return PULLARM_OK;
}

/* True unless quotes or a tag make it text. */
static bool is_word(const yaml_event_t *event) {
    static const char *const tags[] = {YAML_NULL_TAG, YAML_BOOL_TAG, YAML_INT_TAG, YAML_FLOAT_TAG};
    const char *tag = (const char *)event->data.scalar.tag;
    for (size_t i = 0; tag && i < PA_COUNT(tags); i++)
        if (strcmp(tag, tags[i]) == 0)
            return true;
    return event->data.scalar.plain_implicit;
}

static pullarm_value *scalar(const yaml_event_t *event) {
    static const char *const synonyms[][2] = {
        {"", "null"},     {"~", "null"},    {"Null", "null"},
        {"NULL", "null"}, {"TRUE", "true"}, {"FALSE", "false"},
    };
    const char *text = (const char *)event->data.scalar.value;
    if (!is_word(event))
        return pa_value_new_string(text, event->data.scalar.length);
    for (size_t i = 0; i < PA_COUNT(synonyms); i++)
        text = strcmp(text, synonyms[i][0]) == 0 ? synonyms[i][1] : text;
    return pa_value_new_word(text, strlen(text));
}

static pullarm_status read_node(yaml_reader *in, size_t depth, pullarm_value **node);

/* Copies in the members that `map` lacks, from a map or a list of maps. */
static pullarm_status merge(pullarm_value *map, const pullarm_value *from) {
    if (!(from->type & (PULLARM_MAP | PULLARM_LIST)))
        return PA_INVALID("line %zu: << merges a map, or a list of maps", from->line);
    for (size_t i = 0; i < from->count; i++) {
        const pullarm_value *item = from->items[i];
        if (from->type == PULLARM_LIST)
            PA_TRY(merge(map, item));
        else if (!pa_member(map, item->key))
            PA_TRY(pullarm_value_set_value(map, item->key, item));
    }
    return PULLARM_OK;
}

static pullarm_status read_member(yaml_reader *in, size_t depth, pullarm_value *map,
                                  const pullarm_value *key) {
    if (!key->text)
        return PA_INVALID("line %zu: a key must be a word or a number", key->line);
    if (map->count == MAX_KEYS)
        return PA_INVALID("line %zu: a map has at most %d keys", key->line, MAX_KEYS);
    if (pa_member(map, key->text))
        return PA_INVALID("line %zu: '%.80s' was already given on line %zu", key->line, key->text,
                          pa_member(map, key->text)->line);
    pullarm_value *value = NULL;
    PA_TRY(read_node(in, depth, &value));
    if (!pa_put(map, key->text, value))
        return PULLARM_NO_MEMORY;
    value->line = key->line;
    return PULLARM_OK;
}

static pullarm_status read_children(yaml_reader *in, size_t depth, pullarm_value *parent) {
    for (;;) {
        pullarm_value *child = NULL;
        PA_TRY(read_node(in, depth, &child));
        if (!child)
            break;
        if (parent->type == PULLARM_LIST) {
            PA_TRY(pa_put(parent, NULL, child) ? PULLARM_OK : PULLARM_NO_MEMORY);
            continue;
        }
        const pullarm_status status = read_member(in, depth, parent, child);
        pullarm_value_destroy(child);
        PA_TRY(status);
    }
    if (pa_member(parent, "<<"))
        PA_TRY(merge(parent, pa_member(parent, "<<")));
    pa_remove(parent, "<<");
    return PULLARM_OK;
}

static pullarm_status copy_alias(yaml_reader *in, const char *name, size_t depth, size_t line,
                                 pullarm_value **node) {
    const pullarm_value *original = pa_member(in->anchors, name);
    if (!original)
        return PA_INVALID("line %zu: there is no anchor &%.80s above", line, name);
    size_t deepest = 0;
    const size_t size = size_of(original, depth, &deepest);
    PA_TRY(charge(in, size, deepest, line));
    return pa_value_copy(original, node);
}

static pullarm_status build_node(yaml_reader *in, const yaml_event_t *event, size_t depth,
                                 pullarm_value **node) {
    const size_t line = event->start_mark.line + 1;
    const yaml_char_t *anchor = NULL;
    PA_TRY(charge(in, 1, depth, line));
    switch (event->type) {
    case YAML_ALIAS_EVENT:
        return copy_alias(in, (const char *)event->data.alias.anchor, depth, line, node);
    case YAML_SCALAR_EVENT:
        *node = scalar(event);
        anchor = event->data.scalar.anchor;
        break;
    case YAML_SEQUENCE_START_EVENT:
        *node = pa_value_new(PULLARM_LIST);
        anchor = event->data.sequence_start.anchor;
        break;
    case YAML_MAPPING_START_EVENT:
        *node = pa_value_new(PULLARM_MAP);
        anchor = event->data.mapping_start.anchor;
        break;
    default:
        return PULLARM_OK;
    }
    if (!*node)
        return PULLARM_NO_MEMORY;
    (*node)->line = line;
    if (event->type != YAML_SCALAR_EVENT)
        PA_TRY(read_children(in, depth + 1, *node));
    if (!anchor)
        return PULLARM_OK;
    PA_TRY(charge(in, 100, depth, line)); /* anchors are searched in order, so there are few */
    return pullarm_value_set_value(in->anchors, (const char *)anchor, *node);
}

/* Leaves *node NULL at the end of a list, a map, a document or the text. */
static pullarm_status read_node(yaml_reader *in, size_t depth, pullarm_value **node) {
    yaml_event_t event;
    PA_TRY(next_event(in, &event));
    const bool opening =
        event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT;
    const pullarm_status status =
        opening ? read_node(in, depth, node) : build_node(in, &event, depth, node);
    yaml_event_delete(&event);
    if (status) {
        pullarm_value_destroy(*node);
        *node = NULL;
    }
    return status;
}

static pullarm_status read_document(yaml_reader *in, pullarm_value **value) {
    PA_TRY(read_node(in, 0, value));
    if (!*value)
        return pa_value_finish(pa_value_new(PULLARM_NULL), value);
    pullarm_value *second = NULL;
    PA_TRY(read_node(in, 0, &second)); /* the document's end */
    PA_TRY(read_node(in, 0, &second));
    const size_t line = second && second->type != PULLARM_NULL ? second->line : 0;
    pullarm_value_destroy(second);
    return line ? PA_INVALID("line %zu: a second document; a file holds one", line) : PULLARM_OK;
}

pullarm_status pa_yaml_parse(const char *text, size_t length, pullarm_value **value) {
    yaml_reader in = {.text = text, .length = length, .anchors = pa_value_new(PULLARM_MAP)};
    *value = NULL;
    pullarm_status status = PULLARM_NO_MEMORY;
    if (in.anchors && yaml_parser_initialize(&in.parser)) {
        yaml_parser_set_input_string(&in.parser, (const unsigned char *)text, length);
        status = read_document(&in, value);
        yaml_parser_delete(&in.parser);
    }
    pullarm_value_destroy(in.anchors);
    if (status) {
        pullarm_value_destroy(*value);
        *value = NULL;
    }
    return status;
}

pullarm_status pa_yaml_load(const char *path, pullarm_value **value) {
    pa_text text = {0};
    pullarm_status status = pa_file_read(path, MAX_BYTES, &text);
    if (!status) {
        status = pa_yaml_parse(text.data, text.length, value);
        status = PA_WITHIN(status, "%s", path);
    }
    pa_text_free(&text);
    return status;
}
