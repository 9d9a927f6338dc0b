/* Keys and passwords, however they were given: none may reach a message or a file. The secrets of a
 * run are a list of strings. */
#ifndef PA_LLM_CHAT_SECRETS_H
#define PA_LLM_CHAT_SECRETS_H

#include "base/value.h"

/* Whether the name of a header, or of a member of a request, speaks of a credential. */
bool pa_names_a_credential(const char *name, size_t length);

void pa_secrets_add(pullarm_value *secrets, const char *secret, size_t length);
/* Adds the last word of a header's or parameter's value, if it may be a credential. */
void pa_secrets_add_named(pullarm_value *secrets, const char *name, size_t length,
                          const char *value);
/* Adds those among sampling arguments, at any depth. */
void pa_secrets_add_arguments(pullarm_value *secrets, const pullarm_value *arguments);

/* Overwrites every secret in `text` with stars. Servers quote keys back, so all that comes from
 * one goes through here. A short one stays where it may be part of what a model says. `secrets` may
 * be NULL. */
void pa_secrets_redact(const pullarm_value *secrets, char *text, size_t length);
/* The same for every string in a value, which may be NULL. */
void pa_secrets_redact_all(const pullarm_value *secrets, pullarm_value *value);
/* For words that are the server's own: a short secret goes wherever it is a whole word. */
void pa_secrets_redact_error(const pullarm_value *secrets, char *text, size_t length);

/* Makes sampling arguments fit to be stored: removes the members that may hold a credential. They
 * change no reply, so runs that differ only in them are the same. Accepts NULL. */
void pa_remove_credentials(pullarm_value *arguments);

#endif
