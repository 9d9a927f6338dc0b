/* Vowpal Wabbit's logs: --cb has a line for each decision, and --cb_adf a block of lines, one for
 * each action after an optional shared one. Labels hold costs.
 *
 * A first reading tells the two apart and finds the commonest features. Those get a column each, by
 * name rather than by hash: policies with a full covariance need few columns, and with so few,
 * hashes would collide. */
#include "formats/vw/line.h"
#include "offline/logs/log.h"
#include "offline/logs/vw_features.h"

enum { MAX_NAMES = 1 << 21, MAX_BLOCK_ARMS = 100000 };

/* As a saved policy has them. */
static const char *const part_names[PA_VW_PARTS] = {"shared", "per_arm"};

typedef struct vw_log {
    pa_lines lines;
    bool adf;
    pa_text room;
    pa_vw_features *views; /* the log's, then one for each target */
    size_t view_count;
} vw_log;

/* What the first reading finds. */
typedef struct survey {
    pa_vocabulary names[PA_VW_PARTS];
    size_t part;
    size_t shared_lines, labels, first_tagged;
    int64_t top_action;
    size_t blocks, long_blocks, adf_blocks, most_lines; /* adf: many lines, and one label */
    size_t block_lines, block_labels;
} survey;

static pullarm_status count_feature(void *user, const char *name, size_t length, double value) {
    survey *found = user;
    pa_vocabulary *names = &found->names[found->part];
    const pa_cell cell = {name, length};
    if (value == 0 || (names->count >= MAX_NAMES && pa_vocabulary_find(names, cell) == PA_UNKNOWN))
        return PULLARM_OK;
    return pa_vocabulary_add(names, cell, NULL);
}

static void end_block(survey *found) {
    found->blocks += found->block_labels > 0;
    found->long_blocks += found->block_lines > 1;
    found->adf_blocks += found->block_lines > 1 && found->block_labels == 1;
    found->most_lines = PA_MAX(found->most_lines, found->block_lines);
    found->block_lines = found->block_labels = 0;
}

static pullarm_status survey_line(pa_log *log, survey *found, const char *line, size_t length) {
    pa_vw_label label;
    PA_TRY(pa_vw_read_label(line, length, &label));
    if (label.blank)
        end_block(found);
    found->shared_lines += label.shared;
    found->block_lines += !label.blank && !label.shared;
    found->block_labels += label.observed;
    found->labels += label.observed;
    found->top_action = PA_MAX(found->top_action, label.action);
    if (label.taken_for_tag && !found->first_tagged)
        found->first_tagged = log->line;
    found->part = label.shared ? PA_VW_SHARED : PA_VW_PER_ARM;
    return pa_vw_read_features(line, length, &((vw_log *)log->state)->room, count_feature, found);
}

static pullarm_status next_line(pa_log *log, const char **line, size_t *length) {
    pa_lines *lines = &((vw_log *)log->state)->lines;
    PA_TRY(pa_lines_next(lines, line, length));
    log->line = lines->number;
    return PULLARM_OK;
}

static pullarm_status take_survey(pa_log *log, survey *found) {
    const pullarm_observer *observer = log->request->observer;
    const char *line;
    size_t length;
    PA_TRY(pa_log_lines(log, &((vw_log *)log->state)->lines));
    for (;;) {
        PA_TRY(next_line(log, &line, &length));
        if (!line)
            break;
        PA_TRY(pa_log_blame(log, survey_line(log, found, line, length)));
        if (log->line % 16384 == 0)
            PA_TRY(pa_progress(observer, "reading", log->line, 0));
    }
    end_block(found);
    if (found->first_tagged)
        pa_notice(observer,
                  "%s, line %zu: a label that touches the bar is a tag, as in Vowpal Wabbit; put a "
                  "space between them",
                  log->name, found->first_tagged);
    return pa_log_lines(log, &((vw_log *)log->state)->lines);
}

static bool is_adf(const pullarm_value *settings, const survey *found) {
    if (!pa_is(settings, "log_format", "auto"))
        return pa_is(settings, "log_format", "cb_adf");
    return found->shared_lines || (found->long_blocks && found->top_action == 0) ||
           (found->blocks > 1 && 2 * found->adf_blocks >= found->blocks);
}

static int commoner(const void *left, const void *right) {
    const struct pa_word *a = *(const struct pa_word *const *)left;
    const struct pa_word *b = *(const struct pa_word *const *)right;
    return a->uses != b->uses ? (a->uses < b->uses ? 1 : -1) : (a > b) - (a < b);
}

static pullarm_status keep_commonest(const pa_vocabulary *all, size_t most, pa_vocabulary *kept) {
    const struct pa_word **words;
    PA_TRY(PA_ALLOC(words, all->count));
    for (size_t i = 0; i < all->count; i++)
        words[i] = &all->words[i];
    qsort(words, all->count, sizeof *words, commoner);
    pullarm_status status = PULLARM_OK;
    for (size_t i = 0; i < PA_MIN(all->count, most) && !status; i++)
        status = pa_vocabulary_add(kept, pa_cell_of(words[i]->name), NULL);
    free(words);
    return status;
}

static pullarm_status choose_features(pa_log *log, const survey *found) {
    const vw_log *self = log->state;
    pa_vocabulary *names = self->views[0].names;
    const size_t most = pa_get_size(log->request->settings, "vw_features");
    const size_t distinct = found->names[PA_VW_SHARED].count + found->names[PA_VW_PER_ARM].count;
    const size_t for_arms = self->adf ? PA_MIN(found->names[PA_VW_PER_ARM].count, most / 2) : 0;
    PA_TRY(keep_commonest(&found->names[self->adf ? PA_VW_SHARED : PA_VW_PER_ARM], most - for_arms,
                          &names[PA_VW_SHARED]));
    if (self->adf)
        PA_TRY(keep_commonest(&found->names[PA_VW_PER_ARM], most - names[PA_VW_SHARED].count,
                              &names[PA_VW_PER_ARM]));
    if (distinct > most)
        pa_notice(log->request->observer,
                  "models see the commonest %zu of %zu features; vw_features raises that", most,
                  distinct);
    /* Without the product, a linear policy would rank the arms alike for everybody. With
     * constants, the product holds both its parts as well. */
    log->shape.product = self->adf && names[PA_VW_SHARED].count &&
                         (names[PA_VW_SHARED].count + 1) * (names[PA_VW_PER_ARM].count + 1) <= most;
    if (log->shape.product)
        PA_TRY(pa_vocabulary_add(&names[PA_VW_SHARED], pa_cell_of(PA_VW_CONSTANT), NULL));
    if (self->adf)
        PA_TRY(pa_vocabulary_add(&names[PA_VW_PER_ARM], pa_cell_of(PA_VW_CONSTANT), NULL));
    log->shape.shared_width = names[PA_VW_SHARED].count;
    log->shape.per_arm_width = names[PA_VW_PER_ARM].count;
    return PULLARM_OK;
}

static pullarm_status name_arms(pa_log *log, const survey *found) {
    const pullarm_value *settings = log->request->settings;
    log->declared = pa_has(settings, "n_arms");
    const int64_t count =
        log->declared ? pa_get_integer(settings, "n_arms") : PA_MAX(found->top_action, 1);
    log->shape.arms = (size_t)PA_MIN(count, PA_MAX_NAMED_ARMS);
    return pa_log_number_arms(log, 1, log->shape.arms);
}

static pullarm_status adopt(const pa_log *log, const pa_target *target, pa_vw_features *own) {
    if (target->kind >= PA_TARGET_COLUMNS && target->kind <= PA_TARGET_GIVEN)
        return PA_INVALID("Vowpal Wabbit's text has no columns");
    if (target->kind != PA_TARGET_SAVED)
        return PULLARM_OK;
    const pullarm_policy *policy = target->saved;
    for (size_t part = 0; part < PA_VW_PARTS; part++)
        PA_TRY(pa_vocabulary_add_list(&own->names[part],
                                      pa_member(policy->feature_names, part_names[part])));
    if (!policy->feature_names || own->names[PA_VW_SHARED].count != policy->shape.shared_width ||
        own->names[PA_VW_PER_ARM].count != policy->shape.per_arm_width ||
        !policy->shape.per_arm_width != !log->shape.per_arm_width)
        return PA_INVALID("it did not learn from Vowpal Wabbit's --%s text, so its features "
                          "cannot be matched with the log's",
                          log->format);
    return PULLARM_OK;
}

static pullarm_status settle(pa_log *log, survey *found) {
    vw_log *self = log->state;
    const pa_request *request = log->request;
    PA_TRY(take_survey(log, found));
    self->adf = is_adf(request->settings, found);
    log->format = self->adf ? "cb_adf" : "cb";
    log->shape.arms = PA_MAX(found->most_lines, 1);
    if (self->adf && found->most_lines > MAX_BLOCK_ARMS)
        return PA_INVALID(
            "%s has a block of %zu arms, and the limit is %d; blocks are separated by a blank line",
            log->name, found->most_lines, MAX_BLOCK_ARMS);
    if (!self->adf)
        PA_TRY(name_arms(log, found));
    PA_TRY(PA_ALLOC(self->views, 1 + request->target_count));
    for (; self->view_count <= request->target_count; self->view_count++)
        for (size_t part = 0; part < PA_VW_PARTS; part++)
            self->views[self->view_count].names[part].exact = true;
    PA_TRY(choose_features(log, found));
    for (size_t t = 0; t < request->target_count; t++) {
        const pullarm_status status = adopt(log, &request->targets[t], &self->views[1 + t]);
        PA_TRY(PA_WITHIN(status, "%.80s", request->targets[t].label));
    }
    for (size_t i = 0; i < self->view_count; i++)
        PA_TRY(pa_vw_features_prepare(&self->views[i]));
    return PULLARM_OK;
}

static pullarm_status open_text(pa_log *log) {
    static const char *const unused[] = {"action",   "reward", "cost",      "propensity",
                                         "eligible", "time",   "arm_names", "page",
                                         "position", "unit",   "weight",    NULL};
    PA_TRY(pa_log_refuse(log, unused,
                         "it reads as Vowpal Wabbit's text, which has no columns and numbers its "
                         "arms; for a table, pass `log_format=table`"));
    log->has_propensities = log->costs = true;
    survey found = {.names = {{.exact = true}, {.exact = true}}};
    const pullarm_status status = settle(log, &found);
    for (size_t part = 0; part < PA_VW_PARTS; part++)
        pa_vocabulary_free(&found.names[part]);
    return status;
}

static void release(void *state) {
    vw_log *self = state;
    for (size_t i = 0; i < self->view_count; i++)
        pa_vw_features_free(&self->views[i]);
    free(self->views);
    pa_lines_free(&self->lines);
    pa_text_free(&self->room);
}

static pullarm_status rewind_text(pa_log *log) {
    return pa_log_lines(log, &((vw_log *)log->state)->lines);
}

static pullarm_status add_rows(vw_log *self, pa_vw_part part, pa_cell line) {
    for (size_t i = 0; i < self->view_count; i++)
        PA_TRY(pa_vw_features_add(&self->views[i], part, line, &self->room));
    return PULLARM_OK;
}

/* A decision while its lines are read. */
typedef struct block {
    size_t lines, arms, label_line;
    pa_decision *decision;
} block;

static pullarm_status take_label(pa_log *log, block *b, const pa_vw_label *label) {
    const bool adf = ((vw_log *)log->state)->adf;
    if (b->label_line)
        return PA_INVALID("a second label in one block, after line %zu; blocks are separated by a "
                          "blank line",
                          b->label_line);
    if (!adf && (label->action < 1 || (size_t)label->action > log->shape.arms))
        return PA_INVALID("the action is outside the arms, which --cb numbers from 1 to %zu",
                          log->shape.arms);
    b->label_line = log->line;
    b->decision->slot.action = adf ? b->arms : (size_t)label->action - 1;
    b->decision->slot.reward = 0 - label->cost;
    b->decision->slot.propensity = label->probability;
    return pa_check_propensity(label->probability);
}

static pullarm_status take_line(pa_log *log, block *b, const pa_vw_label *label, pa_cell line) {
    vw_log *self = log->state;
    if (label->shared && (b->lines || !self->adf))
        return PA_INVALID("a shared line must come first in a --cb_adf block, after a blank line");
    if (label->observed)
        PA_TRY(take_label(log, b, label));
    const bool is_shared = label->shared || !self->adf;
    if (b->lines++ == 0)
        PA_TRY(add_rows(self, PA_VW_SHARED, is_shared ? line : pa_cell_of("")));
    b->arms += !is_shared;
    if (b->arms > log->shape.arms)
        return PA_INVALID("the file has changed while it was being read");
    return is_shared ? PULLARM_OK : add_rows(self, PA_VW_PER_ARM, line);
}

static pullarm_status read_block(pa_log *log, block *b) {
    vw_log *self = log->state;
    for (size_t i = 0; i < self->view_count; i++)
        self->views[i].rows[PA_VW_SHARED].count = self->views[i].rows[PA_VW_PER_ARM].count = 0;
    while (self->adf || b->lines == 0) {
        pa_cell line;
        pa_vw_label label;
        PA_TRY(next_line(log, &line.text, &line.length));
        if (!line.text)
            break;
        PA_TRY(pa_log_blame(log, pa_vw_read_label(line.text, line.length, &label)));
        if (label.blank && b->lines)
            break;
        if (!label.blank)
            PA_TRY(pa_log_blame(log, take_line(log, b, &label, line)));
    }
    return PULLARM_OK;
}

static pullarm_status next(pa_log *log, pa_decision *decision) {
    for (;; log->without_reward++) {
        block b = {.decision = decision};
        PA_TRY(read_block(log, &b));
        log->ended = b.lines == 0;
        if (log->ended)
            return PULLARM_OK;
        if (b.label_line) {
            log->line = b.label_line;
            decision->context =
                pa_vw_features_context(((vw_log *)log->state)->views, log->shape.arms);
            return PULLARM_OK;
        }
    }
}

static pullarm_status view(pa_log *log, size_t target, pa_context *context) {
    *context = pa_vw_features_context(&((vw_log *)log->state)->views[1 + target], log->shape.arms);
    return PULLARM_OK;
}

static pullarm_status name_features(const pa_log *log, pullarm_policy *policy) {
    const vw_log *self = log->state;
    pullarm_value *names = pa_value_new(PULLARM_MAP);
    for (size_t part = 0; part < PA_VW_PARTS; part++)
        pa_vocabulary_describe(&self->views[0].names[part],
                               pa_put_new(names, part_names[part], PULLARM_LIST));
    return pa_value_finish(names, &policy->feature_names);
}

const pa_log_type pa_vw_log = {sizeof(vw_log), open_text, release,       rewind_text, next,
                               NULL,           view,      name_features, NULL};
