/* The labels are those of cb.cc, ccb_label.cc and slates_label.cc in Vowpal Wabbit 9. */
#include "formats/vw/text_log.h"

#include "formats/vw/line.h"
#include "formats/vw/span.h"

/* Lines after which the kind of log is plain, and fewer for telling the format. */
enum { KIND_LINES = 1 << 18, FORMAT_LINES = 200 };

static span first_word(span words) { return token(&words); }
static pa_cell cell_of(span s) { return (pa_cell){s.begin, size_of(s)}; }

static bool read_index(span word, size_t *index) {
    int64_t number;
    if (!pa_parse_integer(word.begin, size_of(word), &number) || number < 0)
        return false;
    *index = (size_t)number;
    return true;
}

/* action[:cost[:probability]] */
typedef struct label_entry {
    size_t parts;
    bool numbered; /* --cb_adf ignores the action, which may then be any word */
    size_t action;
    double cost, probability;
} label_entry;

static bool read_entry(span word, label_entry *entry) {
    *entry = (label_entry){.parts = 1 + has(word, ':')};
    entry->numbered = read_index(cut(&word, ':'), &entry->action);
    if (entry->parts == 1)
        return entry->numbered;
    entry->parts += has(word, ':');
    return read_finite(cut(&word, ':'), &entry->cost) &&
           (entry->parts == 2 || read_finite(word, &entry->probability));
}

/* Gives the first entry that has a probability. */
static bool find_observation(span label, label_entry *entry) {
    for (span word = token(&label); size_of(word); word = token(&label))
        if (read_entry(word, entry) && entry->parts == 3)
            return true;
    return false;
}

static bool is_log_label(span label) {
    return pa_cell_among(cell_of(first_word(label)), "shared|ccb|slates|ca") ||
           find_observation(label, &(label_entry){0});
}

/* What stands before the first bar. */
typedef struct line_head {
    span label, tag;
    bool barred, quoted; /* the tag starts with an apostrophe */
} line_head;

static line_head split_head(pa_cell line) {
    span rest = {line.text, line.text + line.length};
    line_head head = {.barred = has(rest, '|')};
    head.label = cut(&rest, '|');
    /* Vowpal Wabbit skips all up to a tab, which here is not allowed to cost a line its label. */
    span after = head.label;
    const span before = cut(&after, '\t');
    if (before.end < after.end && (is_log_label(after) || !is_log_label(before)))
        head.label = after;
    head.tag = (span){head.label.end, head.label.end};
    span words = head.label;
    for (span word = token(&words); size_of(word); word = token(&words)) {
        head.quoted = *word.begin == '\'';
        if (head.quoted || (head.barred && word.end == words.end)) {
            head.label.end = word.begin;
            head.tag = (span){word.begin + head.quoted, word.end};
            break;
        }
    }
    return head;
}

static bool next_head(pa_lines *lines, line_head *head) {
    pa_cell line = {"", 0};
    while (pa_cell_trim(line).length == 0)
        if (pa_lines_next(lines, &line.text, &line.length) || !line.text)
            return false;
    *head = split_head(line);
    return true;
}

static bool is_numeric(span word) {
    while (word.begin < word.end && strchr("0123456789+-.,:eE", *word.begin))
        word.begin++;
    return word.begin == word.end;
}

bool pa_vw_is_text(pa_lines preview) {
    line_head head;
    if (!next_head(&preview, &head) || !head.barred)
        return false;
    const span first = first_word(head.label);
    if (size_of(first))
        return is_log_label(head.label) || (is_numeric(first) && !pa_is_letter(*first.begin));
    if (head.quoted || size_of(head.tag) == 0 || is_log_label(head.tag))
        return true;
    /* A word that touches the bar is a tag, or else the first name in a table's header. */
    for (size_t i = 0; i < FORMAT_LINES && next_head(&preview, &head); i++)
        if (head.barred && is_log_label(head.label))
            return true;
    return false;
}

/* What tells --cb from --cb_adf where no line is marked as shared. */
typedef struct block_census {
    size_t labelled, long_ones, adf_like; /* the last have many lines, and one label */
    size_t top_action;
    size_t lines, labels; /* of the block at hand */
} block_census;

static void end_block(block_census *census) {
    census->labelled += census->labels > 0;
    census->long_ones += census->lines > 1;
    census->adf_like += census->lines > 1 && census->labels == 1;
    census->lines = census->labels = 0;
}

pullarm_status pa_vw_text_kind(pa_lines *lines, pa_vw_kind *kind) {
    block_census census = {0};
    while (lines->number < KIND_LINES) {
        pa_cell line;
        PA_TRY(pa_lines_next(lines, &line.text, &line.length));
        if (!line.text)
            break;
        const span label = split_head(line).label;
        const span first = first_word(label);
        *kind = is_word(first, "ccb")      ? PA_VW_CCB
                : is_word(first, "slates") ? PA_VW_SLATES
                                           : PA_VW_ADF;
        if (*kind != PA_VW_ADF || is_word(first, "shared"))
            return PULLARM_OK;
        label_entry entry;
        if (find_observation(label, &entry)) {
            census.labels++;
            census.top_action = PA_MAX(census.top_action, entry.action);
        }
        if (pa_cell_trim(line).length)
            census.lines++;
        else
            end_block(&census);
    }
    end_block(&census);
    const bool adf = (census.long_ones && census.top_action == 0) ||
                     (census.labelled > 1 && 2 * census.adf_like >= census.labelled);
    *kind = adf ? PA_VW_ADF : PA_VW_CB;
    return PULLARM_OK;
}

/* Yahoo's lines start with a Unix time, the article shown, and its click. */
static bool is_yahoo(span label) {
    const span time = token(&label);
    const span article = token(&label);
    const span click = token(&label);
    return size_of(time) >= 9 && read_index(time, &(size_t){0}) && !has(article, ':') &&
           (is_word(click, "0") || is_word(click, "1")) && size_of(token(&label)) == 0;
}

static pullarm_status refuse_entry(span word) {
    if (is_word(word, "ca"))
        return PA_INVALID("this is Vowpal Wabbit's label for continuous actions (ca, as for "
                          "--cats), which is not read; a log's actions must be discrete");
    if (is_word(word, "ccb") || is_word(word, "slates"))
        return PA_INVALID("a %.*s line is in a log of another kind", shown(word), word.begin);
    const bool target = !has(word, ':') && is_numeric(word);
    return PA_INVALID("the label '%.*s' is not action:cost:probability%s", shown(word), word.begin,
                      target ? "; Vowpal Wabbit's examples for classification or regression are "
                               "no log of decisions"
                             : "");
}

/* Under --cb_adf the label is that of the block's next action. */
static pullarm_status read_entries(span label, pa_vw_block *block, pa_vw_slot *slot) {
    const bool numbered = block->kind == PA_VW_CB;
    size_t entries = 0;
    size_t observations = 0;
    bool impossible = false;
    if (is_yahoo(label))
        return PA_INVALID(
            "this is the layout of Yahoo's R6 click logs, which is not read; write "
            "each line as a --cb_adf block, with a propensity of 1 over its articles");
    for (span word = token(&label); size_of(word); word = token(&label), entries++) {
        label_entry entry;
        if (!read_entry(word, &entry))
            return refuse_entry(word);
        const size_t action = numbered ? entry.action - 1 : block->action_count;
        if (numbered && entries == 1 && block->allowed[slot->allowed.first] == action)
            return PA_INVALID(
                "the label has one action twice, as those for --cb_eval do, which are "
                "not read; leave out the leading action");
        if (numbered)
            PA_TRY(pa_vw_allow(block, slot, action));
        impossible |= entry.parts == 3 && entry.probability == 0;
        if (entry.probability != 0 && observations++)
            return PA_INVALID("it has two labels with a probability, where a decision has one");
        if (entry.probability != 0)
            PA_TRY(pa_vw_observe(slot, action, entry.cost, entry.probability));
    }
    if (entries == 1) /* a lone entry rules nothing out */
        slot->allowed = (pa_vw_range){0};
    return impossible && !observations
               ? PA_INVALID("the propensity is 0; it must be above 0 and at most 1")
               : PULLARM_OK;
}

pullarm_status pa_vw_read_cb_label(pa_cell label, pa_vw_block *block, pa_vw_slot *slot) {
    return read_entries((span){label.text, label.text + label.length}, block, slot);
}

/* action:cost:probability[,action:probability...] [action,action...] */
static pullarm_status read_ccb_slot(span label, pa_vw_block *block, pa_vw_slot *slot) {
    for (span word = token(&label); size_of(word); word = token(&label)) {
        const bool outcome = has(word, ':');
        do {
            const span part = cut(&word, ',');
            label_entry entry;
            if (!read_entry(part, &entry) || !entry.numbered || (outcome && entry.parts != 3))
                return PA_INVALID("the slot's '%.*s' is not %s", shown(part), part.begin,
                                  outcome ? "action:cost:probability" : "an action's number");
            PA_TRY(outcome ? pa_vw_observe(slot, entry.action, entry.cost, entry.probability)
                           : pa_vw_allow(block, slot, entry.action));
        } while (!outcome && size_of(word));
    }
    return PULLARM_OK;
}

/* action:probability[,action:probability...] */
static pullarm_status read_slate_slot(const pa_vw_text_log *log, span label, pa_vw_slot *slot) {
    span list = token(&label);
    const span chosen = cut(&list, ',');
    span rest = chosen;
    size_t action;
    double probability;
    if (size_of(chosen) == 0)
        return PULLARM_OK;
    if (!read_index(cut(&rest, ':'), &action) || !read_finite(rest, &probability))
        return PA_INVALID("the slot's '%.*s' is not action:probability", shown(chosen),
                          chosen.begin);
    return log->has_cost ? pa_vw_observe(slot, action, log->cost, probability) : PULLARM_OK;
}

static pullarm_status read_shared(pa_vw_text_log *log, span label, pa_vw_block *block) {
    const span cost = token(&label);
    if (log->lines || log->kind == PA_VW_CB)
        return PA_INVALID("a shared line must come first in a block, after a blank line");
    block->shared.end = block->feature_count;
    log->has_cost = size_of(cost) > 0;
    if (is_word(cost, "graph"))
        return PA_INVALID("this is Vowpal Wabbit's graph feedback, which is not read");
    if (log->has_cost && log->kind != PA_VW_SLATES)
        return PA_INVALID("a shared line cannot have a cost");
    if (log->has_cost && !read_finite(cost, &log->cost))
        return PA_INVALID("the slate's cost '%.*s' is no number", shown(cost), cost.begin);
    return PULLARM_OK;
}

static pullarm_status read_page_line(pa_vw_text_log *log, line_head head, size_t first_feature,
                                     size_t number, pa_vw_block *block) {
    const bool slate = log->kind == PA_VW_SLATES;
    const char *keyword = slate ? "slates" : "ccb";
    const bool known = is_word(token(&head.label), keyword);
    const span role = token(&head.label);
    if (known && is_word(role, "shared"))
        return read_shared(log, head.label, block);
    if (known && is_word(role, "action")) {
        size_t position = 0;
        if (block->slot_count)
            return PA_INVALID("an action follows a slot; blocks are separated by a blank line");
        if (slate ? !read_index(token(&head.label), &position) : size_of(token(&head.label)) > 0)
            return PA_INVALID("the label must be `%s action%s`", keyword, slate ? " SLOT" : "");
        return pa_vw_add_action(block, first_feature, cell_of(head.tag), position);
    }
    if (!known || !is_word(role, "slot"))
        return PA_INVALID("each line of this log must start with `%s` and then shared, action or "
                          "slot, and a space",
                          keyword);
    pa_vw_slot *slot;
    PA_TRY(pa_vw_add_slot(block, number, &slot));
    return slate ? read_slate_slot(log, head.label, slot) : read_ccb_slot(head.label, block, slot);
}

static pullarm_status read_cb_line(pa_vw_text_log *log, line_head head, size_t first_feature,
                                   size_t number, pa_vw_block *block) {
    span rest = head.label;
    if (is_word(token(&rest), "shared"))
        return read_shared(log, rest, block);
    pa_vw_slot *slot = block->slots;
    if (block->slot_count == 0)
        PA_TRY(pa_vw_add_slot(block, number, &slot));
    const bool earlier = slot->observed;
    PA_TRY(read_entries(head.label, block, slot));
    log->supervised |= !slot->observed && size_of(first_word(head.label));
    if (slot->observed && !earlier)
        slot->line = number;
    if (log->kind == PA_VW_ADF)
        return pa_vw_add_action(block, first_feature, cell_of(head.tag), 0);
    block->shared.end = block->feature_count;
    return PULLARM_OK;
}

pullarm_status pa_vw_read_text(pa_vw_text_log *log, pa_cell line, size_t number,
                               pa_vw_block *block) {
    const line_head head = split_head(line);
    const size_t first_feature = block->feature_count;
    log->has_cost &= log->lines > 0;
    log->mistagged = !head.quoted && is_log_label(head.tag) && !is_log_label(head.label);
    PA_TRY(pa_vw_read_features(line.text, line.length, &log->room, pa_vw_add_feature, block));
    PA_TRY((log->kind >= PA_VW_CCB ? read_page_line : read_cb_line)(log, head, first_feature,
                                                                    number, block));
    log->lines++;
    return PULLARM_OK;
}
