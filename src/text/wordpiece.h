// WordPiece: a word becomes the longest token that starts it, then the longest continuation of
// that, and so on. A word that cannot be spelled so becomes one unknown token.
#ifndef TRD_TEXT_WORDPIECE_H
#define TRD_TEXT_WORDPIECE_H

#include "text/vocabulary.h"

typedef struct trd_wordpiece {
    int32_t unknown;
    size_t longest_word; // in characters; a longer one is unknown
    const trd_vocabulary *vocabulary;
    trd_vocabulary continuations; // without their prefix
} trd_wordpiece;

// Sets the last two fields. Tokens that start with `prefix`, commonly "##", are continuations.
trd_status trd_wordpiece_init(trd_wordpiece *model, const trd_vocabulary *vocabulary,
                              trd_span prefix, trd_error *error);

void trd_wordpiece_free(trd_wordpiece *model);

// Appends the word's ids. False if memory ran out.
bool trd_wordpiece_encode(const trd_wordpiece *model, trd_span word, trd_ids *ids);

#endif
