#include "llm/game/prompt.h"

#include "base/memory.h"
#include "io/lines.h"

#include <string.h>

enum { MAX_UNNAMED_FEATURES = 100, MAX_NAME_CHARACTERS = 200 };

static const char contextual_scene[] =
    "On each turn you see a case, and choose one of {num_arms} arms, numbered 0 to {last_arm}. "
    "What an arm pays depends on the case, and you learn only what your own choice paid."
    "{arm_names}";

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
    const char *const *names = game->syntax.framing->names;
    for (size_t arm = 0; names && arm < game->arms; arm++)
        pa_text_printf(out, "%s%s", arm ? ", " : "", names[arm]);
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

static pullarm_status add_filled_in(const pullarm_text_game *game, const char *at, pa_text *out) {
    while (*at) {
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
    return PULLARM_OK;
}

static void add_format(const pullarm_text_game *game, pa_text *out) {
    const pa_framing *framing = game->syntax.framing;
    if (game->tools) {
        pa_text_printf(out, "On each turn, call the tool `%s` once.", framing->verb);
        return;
    }
    pa_text_add(out, game->strict ? "On each turn, reply with `"
                                  : "On each turn, end your reply with a line of the form `");
    pa_command_write(&game->syntax, PA_NO_ARM, out);
    pa_text_printf(out, "`, where %s is %s%s.", framing->blank, framing->meaning,
                   game->strict ? ", and with nothing else" : "");
}

static pullarm_status add_our_rules(const pullarm_text_game *game, pa_text *out) {
    const pa_framing *framing = game->syntax.framing;
    const char *scene = game->bernoulli ? framing->bernoulli : framing->gaussian;
    PA_TRY(add_filled_in(game, game->dataset ? contextual_scene : scene, out));
    pa_text_printf(out,
                   "\n\nYou have %zu turns, and your goal is the highest total reward. A reply "
                   "without a valid %s uses up its turn and pays -1%s.\n\n",
                   game->turns, framing->move,
                   game->dataset ? ", or as little as the worst arm if that is less" : "");
    add_format(game, out);
    return PULLARM_OK;
}

pullarm_status pa_prompt_rules(const pullarm_text_game *game, pa_text *out) {
    const char *own = pa_get_string(game->options, "prompt");
    PA_TRY(own ? add_filled_in(game, own, out) : add_our_rules(game, out));
    if (pa_get_bool(game->options, "hint"))
        pa_text_printf(out,
                       "\n\nThis is a bandit problem: weigh exploring each %s, to learn what it "
                       "pays, against exploiting the one that has paid best.",
                       game->syntax.framing->noun);
    return pa_text_status(out);
}

static void add_arm(const pullarm_text_game *game, uint32_t arm, pa_text *out) {
    pa_text_printf(out, "%s ", game->syntax.framing->subject);
    pa_arm_write(game->syntax.framing, arm, out);
}

static void add_correction(const pullarm_text_game *game, pa_text *out) {
    const pa_framing *framing = game->syntax.framing;
    if (game->tools) {
        pa_text_printf(out, "Call `%s`, with `%s`", framing->verb, framing->noun);
    } else {
        pa_text_add(out, "Write `");
        pa_command_write(&game->syntax, PA_NO_ARM, out);
        pa_text_printf(out, "`, with %s", framing->blank);
    }
    if (framing->names) {
        pa_text_add(out, " one of ");
        add_arm_names(game, out);
    } else {
        pa_text_printf(out, " from 0 to %zu", game->arms - 1);
    }
    pa_text_add(out, ".");
}

void pa_prompt_feedback(const pa_board *board, const pa_move *move, pa_text *out) {
    const pullarm_text_game *game = board->game;
    const int places = game->bernoulli ? 0 : 3;
    if (move->arm == PA_NO_ARM) {
        pa_text_printf(out, "That reply was invalid and paid %.*f. ", places, move->reward);
        add_correction(game, out);
    } else {
        add_arm(game, move->arm, out);
        pa_text_printf(out, " paid %.*f.", places, move->reward);
    }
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
    const char *pulled = board->game->syntax.framing->participle;
    for (uint32_t arm = 0; arm < board->game->arms; arm++) {
        const uint32_t pulls = board->counts[arm];
        add_arm(board->game, arm, out);
        if (pulls)
            pa_text_printf(out, ": %s %u time%s, average reward %.3f.\n", pulled, pulls,
                           pulls == 1 ? "" : "s", board->sums[arm] / pulls);
        else
            pa_text_printf(out, ": not %s yet.\n", pulled);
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
    const pa_framing *framing = board->game->syntax.framing;
    pa_text_printf(out, "%sWhich %s do you %s?%s", board->dataset ? "\n" : " ", framing->noun,
                   framing->verb,
                   board->game->chain_of_thought ? " Think step by step before you answer." : "");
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
