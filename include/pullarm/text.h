/* The text bandit: a game that a language model plays by replying `pull N`.
 *
 *     pullarm_text_game_create(NULL, NULL, &game);
 *     pullarm_text_episode_create(game, "eval", 0, 0, &episode);
 *     pullarm_text_episode_messages(episode, &messages);
 *     pullarm_text_episode_step(episode, "pull 3", 6, false, &move);
 *
 * pullarm_llm does the whole job: models at a chat endpoint, beside policies on the same games. */
#ifndef PULLARM_TEXT_H
#define PULLARM_TEXT_H

#include "pullarm/dataset.h"

/* The rules and the instances. Once made it is only read, so it may serve several threads. */
typedef struct pullarm_text_game pullarm_text_game;

/* `options` is a map or NULL; `pullarm list multi-armed-bandit` shows them. Given a `dataset`,
 * which must outlive the game, each turn shows one of its rows, and the options are those of
 * `contextual-bandit`. */
PULLARM_API pullarm_status pullarm_text_game_create(const pullarm_value *options,
                                                    const pullarm_dataset *dataset,
                                                    pullarm_text_game **game);
PULLARM_API void pullarm_text_game_destroy(pullarm_text_game *game);

/* Makes a map: name, arms, turns, prompt_version, options, with the seed that was drawn, and tools,
 * which is null or the list to offer in each request. */
PULLARM_API pullarm_status pullarm_text_game_describe(const pullarm_text_game *game,
                                                      pullarm_value **description);

typedef struct pullarm_text_episode pullarm_text_episode;

/* Starts the `index`-th instance of the split "train" or "eval". Rollouts of one instance differ in
 * their luck alone. The game must outlive the episode. */
PULLARM_API pullarm_status pullarm_text_episode_create(const pullarm_text_game *game,
                                                       const char *split, uint64_t index,
                                                       uint64_t rollout,
                                                       pullarm_text_episode **episode);
PULLARM_API void pullarm_text_episode_destroy(pullarm_text_episode *episode);

/* Makes the list of chat messages to send next, each a map of role and content. Thinking is
 * left out of earlier replies, and their broken bytes and NULs have become U+FFFD. */
PULLARM_API pullarm_status pullarm_text_episode_messages(const pullarm_text_episode *episode,
                                                         pullarm_value **messages);

/* Plays a reply, which may be any bytes; `cut_off` says that a token limit ended it. Optional
 * `move` receives a map: arm (null if the reply was invalid), reward, regret, ambiguous, done and
 * message, which is what the game says next. Fails once the episode is over. */
PULLARM_API pullarm_status pullarm_text_episode_step(pullarm_text_episode *episode,
                                                     const char *reply, size_t length, bool cut_off,
                                                     pullarm_value **move);

/* The same for a chat completion's message: a map of content and, optionally, tool_calls. */
PULLARM_API pullarm_status pullarm_text_episode_answer(pullarm_text_episode *episode,
                                                       const pullarm_value *message, bool cut_off,
                                                       pullarm_value **move);

/* Makes a map: complete, turns, reward, regret, step_count, invalid_count, ambiguous_count,
 * cut_off_count, arm_counts, arm_rewards and, without a dataset, the hidden arm_means. */
PULLARM_API pullarm_status pullarm_text_episode_describe(const pullarm_text_episode *episode,
                                                         pullarm_value **description);

/* A model that is no server: an item {name, options: {function, batch_size}} of the setting
 * `models`. `requests` lists up to batch_size (1) maps, each of messages and any tools and sampling
 * arguments. For each, append to `replies` a map of content and, optionally, tool_calls,
 * finish_reason and usage. It is called on the thread that called pullarm_llm. */
typedef pullarm_status (*pullarm_llm_function)(void *user, const pullarm_value *requests,
                                               pullarm_value *replies);

typedef struct pullarm_llm_results pullarm_llm_results;

/* Plays everything, and fills the folder `out` if the settings name one; `pullarm list llm` shows
 * them. `settings` and `observer` may be NULL. */
PULLARM_API pullarm_status pullarm_llm(const pullarm_value *settings,
                                       const pullarm_observer *observer,
                                       pullarm_llm_results **results);
PULLARM_API void pullarm_llm_results_destroy(pullarm_llm_results *results);

/* Fails if a model lacks episodes, and so has bounds in place of a score. */
PULLARM_API pullarm_status pullarm_llm_results_status(const pullarm_llm_results *results);

/* Makes the map that `pullarm llm --json` prints. */
PULLARM_API pullarm_status pullarm_llm_results_describe(const pullarm_llm_results *results,
                                                        pullarm_value **description);

/* What `pullarm llm` prints, with and without --json. pullarm_free the text. */
PULLARM_API pullarm_status pullarm_llm_results_json(const pullarm_llm_results *results,
                                                    char **json);
PULLARM_API pullarm_status pullarm_llm_results_table(const pullarm_llm_results *results,
                                                     char **text);

#endif
