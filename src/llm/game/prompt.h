/* Every word that the game says to a model. */
#ifndef PA_LLM_GAME_PROMPT_H
#define PA_LLM_GAME_PROMPT_H

#include "llm/game/board.h"

/* Scores compare only within one version, so any change of wording raises it. */
enum { PA_PROMPT_VERSION = 1 };

/* Stands in the conversation for a reply without words, which strict servers refuse. */
#define PA_EMPTY_REPLY "(no reply)"

/* Refuses a dataset whose rows cannot be put into words. */
pullarm_status pa_prompt_check_dataset(const pullarm_dataset *dataset);

/* Puts a text file into the game's `options`, as its prompt. */
pullarm_status pa_prompt_read(const char *path, pullarm_value *options);

/* A rough count of the tokens in the request for a turn, from 1, if replies are a few words. */
size_t pa_prompt_tokens(const pullarm_text_game *game, size_t row_bytes, size_t turn);

/* Each of these appends to `out`. */

/* The rules: ours, or the option `prompt`, with the placeholders filled in. */
pullarm_status pa_prompt_rules(const pullarm_text_game *game, pa_text *out);
/* What a move paid. */
void pa_prompt_feedback(const pa_board *board, const pa_move *move, pa_text *out);
/* This turn's row, on one line. */
void pa_prompt_row(const pa_board *board, pa_text *out);
/* The past in brief: each arm's tally, or with a dataset `recap`, a line for each turn. */
void pa_prompt_summary(const pa_board *board, const pa_text *recap, pa_text *out);
/* Asks for the next move, or says that the game is over. */
void pa_prompt_turn(const pa_board *board, pa_text *out);

#endif
