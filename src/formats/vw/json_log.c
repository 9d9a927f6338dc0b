/* The members are those of parse_example_json.cc and parse_example_slates_json.cc in Vowpal Wabbit
 * 9. Features get the names that the same ones have in text. */
#include "formats/vw/json_log.h"

#include "base/random.h"
#include "base/value.h"
#include "formats/vw/text_log.h"
#include "table/sparse.h"

#include <math.h>
#include <strings.h>

enum { FORMAT_LINES = 50 };

static bool has_key(pa_cell line, const char *const *keys, size_t count) {
    for (; line.length; line.text++, line.length--)
        for (size_t i = 0; *line.text == '"' && i < count; i++)
            if (pa_cell_starts(line, keys[i]))
                return true;
    return false;
}

static bool is_json_with(pa_lines preview, const char *const *keys, size_t count) {
    bool opened = false;
    pa_cell line;
    for (size_t i = 0;
         i < FORMAT_LINES && !pa_lines_next(&preview, &line.text, &line.length) && line.text; i++) {
        line = pa_cell_trim(line);
        if (line.length && !opened && *line.text != '{' && *line.text != '[')
            return false;
        opened |= line.length > 0;
        if (has_key(line, keys, count))
            return true;
    }
    return false;
}

static const char *const marks[] = {"\"_multi\"",       "\"_outcomes\"", "\"_label\"",
                                    "\"_label_c",       "\"_label_C",    "\"_labelIndex\"",
                                    "\"_label_Action\""};

bool pa_vw_is_json(pa_lines preview) { return is_json_with(preview, marks, PA_COUNT(marks)); }
bool pa_vw_has_actions(pa_lines preview) { return is_json_with(preview, marks, 1); }
bool pa_vw_is_event(pa_cell line) { return has_key(line, marks, PA_COUNT(marks)); }

typedef struct json_reader {
    pa_vw_block *block;
    pa_text *name;
    size_t line;
} json_reader;

static bool is_map(const pullarm_value *value) { return value && value->type == PULLARM_MAP; }
static bool is_list(const pullarm_value *value) { return value && value->type == PULLARM_LIST; }
static bool is_number(const pullarm_value *value) {
    return value && (value->type == PULLARM_INTEGER || value->type == PULLARM_REAL);
}

/* Labels' keys may be in either case. One that is null counts as absent. */
static const pullarm_value *member(const pullarm_value *map, const char *key) {
    for (size_t i = 0; is_map(map) && i < map->count; i++)
        if (strcasecmp(map->items[i]->key, key) == 0 && map->items[i]->type != PULLARM_NULL)
            return map->items[i];
    return NULL;
}

static pullarm_status add_feature(const json_reader *r, const char *space, const char *key,
                                  const pa_cell *category, double value) {
    r->name->length = 0;
    pa_text_add(r->name, space);
    pa_text_add(r->name, *space ? "^" : "");
    pa_text_add(r->name, key);
    if (category) {
        pa_text_add(r->name, *key ? "=" : "");
        pa_sparse_spell(r->name, *category);
    }
    PA_TRY(pa_text_status(r->name));
    if (!(fabs(value) <= 1e30))
        return PA_INVALID("the feature '%.60s' must be finite, and at most 1e30 in size", key);
    return r->name->length ? pa_vw_add_feature(r->block, r->name->data, r->name->length, value)
                           : PULLARM_OK;
}

static pullarm_status add_words(const json_reader *r, const char *space, const char *text) {
    while (*(text += strspn(text, " \t"))) {
        const pa_cell word = {text, strcspn(text, " \t")};
        PA_TRY(add_feature(r, space, "", &word, 1));
        text += word.length;
    }
    return PULLARM_OK;
}

static pullarm_status add_members(const json_reader *r, const char *space,
                                  const pullarm_value *map);

/* A list is a namespace, whose numbers go by position. */
static pullarm_status add_list(const json_reader *r, const pullarm_value *list) {
    for (size_t i = 0, numbers = 0; i < list->count; i++) {
        const pullarm_value *item = list->items[i];
        char position[24];
        if (is_list(item))
            return PA_INVALID("'%.60s' has a list within a list", list->key);
        if (is_map(item)) {
            PA_TRY(add_members(r, list->key, item));
        } else if (is_number(item)) {
            pa_format(position, sizeof position, "#%zu", ++numbers);
            PA_TRY(add_feature(r, list->key, position, NULL, pullarm_value_real(item)));
        } else if (item->type == PULLARM_STRING) {
            PA_TRY(add_feature(r, list->key, "", &(pa_cell){item->text, item->length}, 1));
        }
    }
    return PULLARM_OK;
}

/* Only the innermost object's name is the namespace. */
static pullarm_status add_members(const json_reader *r, const char *space,
                                  const pullarm_value *map) {
    for (size_t i = 0; i < map->count; i++) {
        const pullarm_value *item = map->items[i];
        const bool text = item->type == PULLARM_STRING;
        if (text && strcmp(item->key, "_text") == 0)
            PA_TRY(add_words(r, space, item->text));
        else if (item->key[0] == '_' || item->type == PULLARM_NULL)
            continue;
        else if (is_map(item))
            PA_TRY(add_members(r, item->key, item));
        else if (is_list(item))
            PA_TRY(add_list(r, item));
        else if (text)
            PA_TRY(add_feature(r, space, item->key, &(pa_cell){item->text, item->length}, 1));
        else
            PA_TRY(add_feature(r, space, item->key, NULL,
                               is_number(item) ? pullarm_value_real(item) : (double)item->integer));
    }
    return PULLARM_OK;
}

/* `what` names the value in a message. */
static pullarm_status read_number(const pullarm_value *value, const char *what, double *number) {
    *number = pullarm_value_real(value);
    return is_number(value) ? PULLARM_OK
                            : PA_INVALID("%s is %s", what, value ? "no number" : "missing");
}

/* Gives the position of what is numbered from `first`. */
static pullarm_status read_index(const pullarm_value *value, const char *what, size_t first,
                                 size_t *index) {
    double number;
    PA_TRY(read_number(value, what, &number));
    if (!(number >= (double)first && number < 1e15) || number != floor(number))
        return PA_INVALID("%s is %g; it must be a whole number from %zu", what, number, first);
    *index = (size_t)number - first;
    return PULLARM_OK;
}

/* Lists of actions and of probabilities start with the chosen one's, which may also stand alone. */
static const pullarm_value *chosen(const pullarm_value *list) {
    return is_list(list) ? pullarm_value_at(list, 0) : list;
}

static pullarm_status check_objects(const pullarm_value *list) {
    bool objects = !list || is_list(list);
    for (size_t i = 0; list && i < list->count; i++)
        objects &= is_map(list->items[i]);
    return objects ? PULLARM_OK : PA_INVALID("'%s' must be a list of objects", list->key);
}

/* Either _label_cost and its like, or the members of an object _label. */
static const pullarm_value *label_part(const pullarm_value *map, const char *key) {
    const pullarm_value *flat = member(map, key);
    return flat ? flat : member(member(map, "_label"), key + strlen("_label_"));
}

static pullarm_status find_action(const json_reader *r, const pullarm_value *map,
                                  const pullarm_value *ranking, size_t *action) {
    const pullarm_value *index = member(map, "_labelIndex");
    const pullarm_value *number = label_part(map, "_label_action");
    if (index && (r->block->kind != PA_VW_CB || !number))
        return read_index(index, "_labelIndex", 0, action);
    return read_index(number ? number : chosen(ranking), "_label_Action", 1, action);
}

/* `a` ranks the actions from 1, and `p` has their probabilities. If those of only some add up to 1,
 * the others were not on offer. */
static pullarm_status read_ranking(const json_reader *r, const pullarm_value *event,
                                   pa_vw_slot *slot) {
    const pullarm_value *ranking = pa_member(event, "a");
    const pullarm_value *chances = pa_member(event, "p");
    const size_t count = is_list(ranking) && is_list(chances) ? ranking->count : 0;
    double total = 0;
    if (count < 2 || count != chances->count ||
        (r->block->kind != PA_VW_CB && count >= r->block->action_count))
        return PULLARM_OK;
    for (size_t i = 0; i < count; i++)
        total += pullarm_value_real(chances->items[i]);
    for (size_t i = 0, action; i < count && fabs(total - 1) < 0.002; i++) {
        PA_TRY(read_index(ranking->items[i], "an action in 'a'", 1, &action));
        PA_TRY(pa_vw_allow(r->block, slot, action));
    }
    return PULLARM_OK;
}

/* The label is the whole decision's, or if `own` that of the block's next action. */
static pullarm_status read_label(const json_reader *r, const pullarm_value *map, bool wrapped,
                                 bool own) {
    pa_vw_block *block = r->block;
    const pullarm_value *label = member(map, "_label");
    const pullarm_value *given_cost = label_part(map, "_label_cost");
    const pullarm_value *chance = label_part(map, "_label_probability");
    size_t action = block->action_count;
    double cost;
    double probability;
    if (member(map, "_label_ca"))
        return PA_INVALID("this is Vowpal Wabbit's label for continuous actions (_label_ca, as for "
                          "--cats), which is not read; a log's actions must be discrete");
    if (is_number(label) || member(label, "label"))
        return PA_INVALID("Vowpal Wabbit's examples for classification or regression are no log of "
                          "decisions, whose labels have a cost and a probability");
    if (label && label->type == PULLARM_STRING && (own || block->kind == PA_VW_CB))
        return pa_vw_read_cb_label((pa_cell){label->text, label->length}, block, block->slots);
    if (!given_cost)
        return PULLARM_OK;
    const pullarm_value *ranking = wrapped ? pa_member(map, "a") : NULL;
    if (!own)
        PA_TRY(find_action(r, map, ranking, &action));
    for (size_t i = 0; !chance && is_list(ranking) && i < ranking->count; i++)
        if (pullarm_value_real(ranking->items[i]) == (double)action + 1)
            chance = pullarm_value_at(pa_member(map, "p"), i);
    PA_TRY(read_number(given_cost, "_label_cost", &cost));
    PA_TRY(read_number(chance, "_label_probability", &probability));
    PA_TRY(pa_vw_observe(block->slots, action, cost, probability));
    return wrapped ? read_ranking(r, map, block->slots) : PULLARM_OK;
}

static pullarm_status read_action(const json_reader *r, const pullarm_value *action) {
    const size_t first_feature = r->block->feature_count;
    const pullarm_value *tag = member(action, "_tag");
    size_t slot = 0;
    if (member(action, "__aid"))
        return PA_INVALID("the action is given by '__aid', and its features are not in the log");
    if (r->block->kind == PA_VW_SLATES)
        PA_TRY(read_index(member(action, "_slot_id"), "an action's _slot_id", 0, &slot));
    if (r->block->kind == PA_VW_ADF)
        PA_TRY(read_label(r, action, false, true));
    PA_TRY(add_members(r, "", action));
    return pa_vw_add_action(r->block, first_feature, pa_cell_of(tag ? tag->text : NULL), slot);
}

static pullarm_status read_slot(const json_reader *r, const pullarm_value *description,
                                const pullarm_value *outcome, const pullarm_value *given_cost) {
    const pullarm_value *allowed = member(description, "_inc");
    pa_vw_slot *slot;
    size_t action;
    double cost;
    double probability;
    PA_TRY(pa_vw_add_slot(r->block, r->line, &slot));
    for (size_t i = 0; allowed && i < (is_list(allowed) ? allowed->count : 1); i++) {
        PA_TRY(read_index(is_list(allowed) ? allowed->items[i] : allowed, "an action in '_inc'", 0,
                          &action));
        PA_TRY(pa_vw_allow(r->block, slot, action));
    }
    if (!given_cost || !member(outcome, "_a"))
        return PULLARM_OK;
    PA_TRY(read_number(given_cost, "_label_cost", &cost));
    PA_TRY(read_index(chosen(member(outcome, "_a")), "a slot's '_a'", 0, &action));
    PA_TRY(read_number(chosen(member(outcome, "_p")), "a slot's '_p'", &probability));
    return pa_vw_observe(slot, action, cost, probability);
}

/* Without a list of outcomes, each slot holds its own. */
static pullarm_status read_slots(const json_reader *r, const pullarm_value *event,
                                 const pullarm_value *slots) {
    const pullarm_value *outcomes = member(event, "_outcomes");
    PA_TRY(check_objects(slots));
    PA_TRY(check_objects(outcomes));
    if (slots && outcomes && outcomes->count > slots->count)
        return PA_INVALID("there are %zu outcomes for %zu slots", outcomes->count, slots->count);
    for (size_t i = 0; i < pullarm_value_count(slots ? slots : outcomes); i++) {
        const pullarm_value *outcome = pullarm_value_at(outcomes ? outcomes : slots, i);
        PA_TRY(read_slot(r, pullarm_value_at(slots, i), outcome,
                         member(r->block->kind == PA_VW_SLATES ? event : outcome, "_label_cost")));
    }
    return PULLARM_OK;
}

/* An event that was kept with the chance 1 - pdrop stands for those that were not. */
static pullarm_status read_wrapping(pa_vw_block *block, const pullarm_value *event) {
    const pullarm_value *id = member(event, "EventId");
    double dropped = 0;
    if (member(event, "pdrop"))
        PA_TRY(read_number(member(event, "pdrop"), "pdrop", &dropped));
    if (!(dropped >= 0 && dropped <= 1))
        return PA_INVALID("pdrop is %g; it must be from 0 to 1", dropped);
    block->weight = dropped < 1 ? 1 / (1 - dropped) : 1;
    for (size_t i = 0; i < block->slot_count; i++)
        block->slots[i].observed &= dropped < 1 && !pa_find_bool(event, "_skipLearn");
    if (id && id->length)
        block->id = pa_hash(id->text, id->length, 0) | 1;
    if (!pa_cell_date(pa_cell_of(pa_find_string(event, "Timestamp")), PA_ORDER_UNKNOWN,
                      &block->time))
        block->time = 0;
    return PULLARM_OK;
}

/* In plain JSON, "c" is a namespace like any other. */
static bool is_wrapped(const pullarm_value *event) {
    const pullarm_value *context = pa_member(event, "c");
    return is_map(context) && !pa_has(event, "_multi") &&
           (pa_has(context, "_multi") || is_list(pa_member(event, "a")) ||
            pa_has(event, "EventId"));
}

static pullarm_status read_event(const json_reader *r, const pullarm_value *event, bool wrapped) {
    pa_vw_block *block = r->block;
    const pullarm_value *context = wrapped ? pa_member(event, "c") : event;
    const pullarm_value *actions = member(context, "_multi");
    const pullarm_value *slots = member(context, "_slots");
    PA_TRY(check_objects(actions));
    const bool paged =
        pullarm_value_count(slots) || pullarm_value_count(member(event, "_outcomes"));
    const bool slate = member(pullarm_value_at(actions, 0), "_slot_id");
    block->kind = paged ? (slate ? PA_VW_SLATES : PA_VW_CCB) : actions ? PA_VW_ADF : PA_VW_CB;
    if (!paged)
        PA_TRY(pa_vw_add_slot(block, r->line, &(pa_vw_slot *){NULL}));
    PA_TRY(add_members(r, "", context));
    block->shared.end = block->feature_count;
    for (size_t i = 0; actions && i < actions->count; i++)
        PA_TRY(read_action(r, actions->items[i]));
    PA_TRY(paged ? read_slots(r, event, slots) : read_label(r, event, wrapped, false));
    return wrapped ? read_wrapping(block, event) : PULLARM_OK;
}

pullarm_status pa_vw_read_json(pa_vw_json_log *log, pa_cell line, size_t number,
                               pa_vw_block *block) {
    pullarm_value *event = NULL;
    pullarm_status status = pa_cell_starts(line, "{")
                                ? pa_value_parse_repeats(line.text, line.length, &event)
                                : PA_INVALID("expected '{', found '%.*s'", PA_SHOW(line));
    if (status == PULLARM_INVALID)
        return PA_INVALID("%s; Vowpal Wabbit's JSON has one whole object on each line",
                          pullarm_last_error());
    PA_TRY(status);
    const bool wrapped = is_wrapped(event);
    log->wrapped |= wrapped;
    status = read_event(&(json_reader){block, &log->room, number}, event, wrapped);
    pullarm_value_destroy(event);
    return status;
}
