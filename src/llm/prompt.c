#include "llm/prompt.h"

#include "base/memory.h"
#include "io/lines.h"

#include <string.h>

enum { MAX_UNNAMED_FEATURES = 100, MAX_NAME_CHARACTERS = 200 };

#define GOAL                                                                                       \
    "You have {max_turns} turns, and your goal is the highest total reward. A reply without a "    \
    "valid pull uses up its turn and pays -1"

static const char multi_armed_rules[] =
    "You face {num_arms} slot machines, called arms and numbered 0 to {last_arm}. Each arm has a "
    "fixed, hidden mean between 0 and 1. Pulling it pays that mean plus random noise with a "
    "standard deviation of {sigma}.\n\n" GOAL ".\n\n";

static const char contextual_rules[] =
    "On each turn you see a case, and choose one of {num_arms} arms, numbered 0 to {last_arm}. "
    "What an arm pays depends on the case, and you learn only what your own choice paid."
    "{arm_names}\n\n" GOAL ", or as little as the worst arm if that is less.\n\n";

static const char loose_format[] =
    "On each turn, end your reply with a line of the form `pull N`, where N is an arm's number.";
static const char strict_format[] =
    "On each turn, reply with `pull N`, where N is an arm's number, and with nothing else.";

pullarm_status pa_prompt_check_dataset(const pullarm_dataset *dataset) {
    const pa_shape *shape = &dataset->shape;
    if (dataset->type->record || dataset->type->text ||
        (!shape->per_arm_width && shape->shared_width <= MAX_UNNAMED_FEATURES))
        return PULLARM_OK;
    return PA_INVALID("the rows of %s cannot be shown as text; that takes named columns, a text, "
                      "or at most %d features shared by all arms",
                      dataset->name, MAX_UNNAMED_FEATURES);
}

/* Control characters, and Unicode's separators of lines and paragraphs. */
static bool may_break_line(uint32_t code) {
    return code < ' ' || (code >= 0x7F && code < 0xA0) || code == 0x2028 || code == 0x2029;
}

/* Appends up to `limit` characters on one line, so that data cannot pose as the game's words. */
static void add_line(pa_text *out, const char *text, size_t length, size_t limit) {
    size_t at = 0;
    for (size_t shown = 0; at < length && shown < limit; shown++) {
        uint32_t code = 0xFFFD;
        const size_t size = pa_utf8_decode(text + at, length - at, &code);
        at += PA_MAX(size, 1);
        pa_text_add_utf8(out, may_break_line(code) ? ' ' : code);
    }
    pa_text_add(out, at < length ? " [...]" : "");
}

static void add_arm_names(const pullarm_text_game *game, pa_text *out) {
    for (size_t arm = 0; arm < game->arm_names->count; arm++) {
        const pullarm_value *name = game->arm_names->items[arm];
        pa_text_printf(out, "\nArm %zu: ", arm);
        add_line(out, name->text, name->length, MAX_NAME_CHARACTERS);
    }
}

static const char *const placeholders[] = {"num_arms", "last_arm", "max_turns", "sigma",
                                           "arm_names"};

/* Braces around anything else stay as they are, unless they look like a slip of the pen. */
static pullarm_status fill_in(const pullarm_text_game *game, const char *name, pa_text *out) {
    const double numbers[] = {(double)game->arms, (double)game->arms - 1, (double)game->turns,
                              game->sigma};
    pa_suggestion suggestion = {.word = name};
    for (size_t i = 0; i < PA_COUNT(placeholders); i++) {
        pa_suggestion_offer(&suggestion, placeholders[i]);
        if (strcmp(name, placeholders[i]) != 0)
            continue;
        if (i < PA_COUNT(numbers))
            pa_text_printf(out, "%g", numbers[i]);
        else
            add_arm_names(game, out);
        return PULLARM_OK;
    }
    if (suggestion.best && strlen(name) > strlen("arm"))
        return PA_INVALID("the prompt holds {%s}; did you mean {%s}?", name, suggestion.best);
    pa_text_printf(out, "{%s}", name);
    return PULLARM_OK;
}

pullarm_status pa_prompt_rules(const pullarm_text_game *game, pa_text *out) {
    const char *own = pa_get_string(game->options, "prompt");
    const char *ours = game->dataset ? contextual_rules : multi_armed_rules;
    for (const char *at = own ? own : ours; *at;) {
        char name[32];
        const size_t length = *at == '{' ? strspn(at + 1, "abcdefghijklmnopqrstuvwxyz_") : 0;
        if (length == 0 || length >= sizeof name || at[length + 1] != '}') {
            pa_text_append(out, at++, 1);
            continue;
        }
        pa_format(name, sizeof name, "%.*s", (int)length, at + 1);
        PA_TRY(fill_in(game, name, out));
        at += length + 2;
    }
    if (!own)
        pa_text_add(out, game->strict ? strict_format : loose_format);
    return pa_text_status(out);
}

void pa_prompt_feedback(const pa_board *board, const pa_move *move, pa_text *out) {
    if (move->arm == PA_NO_ARM)
        pa_text_printf(
            out, "That reply was invalid and paid %.3f. Write `pull N`, with N from 0 to %zu.",
            move->reward, board->game->arms - 1);
    else
        pa_text_printf(out, "Arm %u paid %.3f.", move->arm, move->reward);
}

static void add_cells(const pullarm_dataset *dataset, size_t index, pa_text *row) {
    pullarm_value *cells = pa_value_new(PULLARM_MAP);
    row->failed |= !cells || dataset->type->record(dataset, index, cells) || cells->failed;
    for (size_t i = 0; cells && i < cells->count; i++) {
        const char *cell = pullarm_value_string(cells->items[i]);
        pa_text_printf(row, "%s%s: %s", i ? "; " : "", cells->items[i]->key,
                       cell ? cell : "unknown");
    }
    pullarm_value_destroy(cells);
}

static void add_features(const pullarm_dataset *dataset, pa_vector features, pa_text *row) {
    for (uint32_t column = 0; column < dataset->shape.shared_width; column++) {
        const char *name =
            dataset->type->feature_names ? dataset->type->feature_names[column] : NULL;
        const char *gap = row->length ? "; " : "";
        const double value = pa_vector_at(features, column);
        if (!name)
            pa_text_printf(row, "%sx%u: %.5g", gap, column + 1, value);
        else if (!strstr(name, ": "))
            pa_text_printf(row, "%s%s: %.5g", gap, name, value);
        else if (value != 0)
            pa_text_printf(row, "%s%s", gap, name);
    }
}

void pa_prompt_row(const pa_board *board, pa_text *out) {
    const pullarm_dataset *dataset = board->dataset;
    const size_t index = board->order[board->totals.turns];
    pa_text row = {0};
    if (dataset->type->record)
        add_cells(dataset, index, &row);
    else if (dataset->type->text)
        pa_text_add(&row, dataset->type->text(dataset, index));
    else
        add_features(dataset, board->row.context.shared, &row);
    add_line(out, row.data, row.length, pa_get_size(board->game->options, "max_characters"));
    out->failed |= row.failed;
    pa_text_free(&row);
}

static void add_tallies(const pa_board *board, pa_text *out) {
    for (size_t arm = 0; arm < board->game->arms; arm++) {
        const uint32_t pulls = board->counts[arm];
        if (pulls)
            pa_text_printf(out, "Arm %zu: pulled %u time%s, average reward %.3f.\n", arm, pulls,
                           pulls == 1 ? "" : "s", board->sums[arm] / pulls);
        else
            pa_text_printf(out, "Arm %zu: not pulled yet.\n", arm);
    }
}

void pa_prompt_summary(const pa_board *board, const pa_text *recap, pa_text *out) {
    pa_text_add(out, "So far:\n");
    if (board->dataset)
        pa_text_append(out, recap->data, recap->length);
    else
        add_tallies(board, out);
    out->failed |= recap->failed;
}

void pa_prompt_turn(const pa_board *board, pa_text *out) {
    if (pa_board_is_over(board)) {
        pa_text_printf(out, "The game is over. Your total reward is %.3f.", board->totals.reward);
        return;
    }
    pa_text_printf(out, "Turn %u of %zu.", board->totals.turns + 1, board->game->turns);
    if (board->dataset && board->dataset->shape.shared_width) {
        pa_text_add(out, "\nCase: ");
        pa_prompt_row(board, out);
    }
    pa_text_add(out, board->dataset ? "\nWhich arm do you pull?" : " Which arm do you pull?");
}

static pullarm_status join_lines(pa_lines *lines, pa_text *prompt) {
    const char *line;
    size_t length;
    for (;;) {
        PA_TRY(pa_lines_next(lines, &line, &length));
        if (!line)
            break;
        pa_text_add(prompt, lines->number > 1 ? "\n" : "");
        pa_text_append(prompt, line, length);
        if (prompt->length > PA_MAX_PROMPT_BYTES)
            return pa_lines_blame(lines, PA_INVALID("a prompt has at most 1 MiB"));
    }
    PA_TRY(pa_text_status(prompt));
    while (prompt->length && strchr(" \t\n", prompt->data[prompt->length - 1]))
        prompt->data[--prompt->length] = '\0';
    return PULLARM_OK;
}

pullarm_status pa_prompt_read(const char *path, pullarm_value *options) {
    pa_lines lines;
    pa_text prompt = {0};
    pullarm_status status = pa_lines_open(&lines, path, NULL, NULL);
    if (!status)
        status = join_lines(&lines, &prompt);
    if (!status)
        status = prompt.length ? pullarm_value_set_string(options, "prompt", prompt.data)
                               : PA_INVALID("the prompt in %s is empty", path);
    pa_lines_free(&lines);
    pa_text_free(&prompt);
    return status;
}

size_t pa_prompt_tokens(const pullarm_text_game *game, size_t row_bytes, size_t turn) {
    enum { BYTES_PER_TOKEN = 4, PER_TURN = 35, PER_TALLY = 15 };
    const size_t one_turn = PER_TURN + row_bytes / BYTES_PER_TOKEN;
    const bool tallies = game->summarise && !game->dataset;
    return game->rules.length / BYTES_PER_TOKEN +
           (tallies ? one_turn + PER_TALLY * game->arms : turn * one_turn);
}
