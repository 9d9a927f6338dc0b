/* The first line of a transcript, which says what was played, and how two of them differ. */
#ifndef PA_LLM_FOLDER_HEADER_H
#define PA_LLM_FOLDER_HEADER_H

#include "llm/game/game.h"

/* `sampling` is fit to be stored, or NULL for a run that adds no turn. Of the `settings` it keeps
 * what opens the same dataset again. */
pullarm_status pa_header_make(const pullarm_text_game *game, const pullarm_value *sampling,
                              const pullarm_value *settings, pullarm_value **header);

/* Refuses, with the differences, to go on from a `stored` header as `now` says. */
pullarm_status pa_header_check(const pullarm_value *stored, const pullarm_value *now);

/* Puts into a variant how `other` asks its models differently from `base`. Refuses one whose
 * instances differ. */
pullarm_status pa_header_departures(const pullarm_value *base, const pullarm_value *other,
                                    pullarm_value *variant);

/* Whether two variants, either of which may be NULL, ask alike once they are laid over what the
 * header has. */
bool pa_header_asks_alike(const pullarm_value *header, const pullarm_value *one,
                          const pullarm_value *other);

#endif
