/* BERT's WordPiece (Wu et al. 2016; Devlin et al. 2019), for text of a to z and spaces. */
#ifndef PA_DATASETS_PUBLIC_WORDPIECE_H
#define PA_DATASETS_PUBLIC_WORDPIECE_H

#include "io/source.h"

typedef struct pa_wordpiece pa_wordpiece;

/* Reads a vocab.txt: a token on each line, whose id is the line's number from 0. */
pullarm_status pa_wordpiece_load(pa_source *source, pa_wordpiece **vocabulary);
void pa_wordpiece_destroy(pa_wordpiece *vocabulary);

/* Writes tokens[3][length]: the ids of [CLS], the text and [SEP], cut or padded to a length of at
 * least 2; the attention mask; and the token types, which are zero. */
void pa_wordpiece_encode(const pa_wordpiece *vocabulary, const char *text, size_t length,
                         int64_t *tokens);

#endif
