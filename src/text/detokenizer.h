// Turning ids into text as they are generated. What comes out is always valid UTF-8: the start of a
// character is held until its end arrives, and bytes that can make none become U+FFFD.
#ifndef TRD_TEXT_DETOKENIZER_H
#define TRD_TEXT_DETOKENIZER_H

#include "text/utf8.h"
#include "treadle/tokenizer.h"

// It owns no memory, and may be copied.
typedef struct trd_detokenizer {
    const trd_tokenizer *tokenizer;
    bool keep_special; // control tokens give their text; false at first
    bool started;      // a token has come
    size_t strippable; // spaces that may yet be dropped from the start of the text
    unsigned char held[TRD_LONGEST_CHARACTER];
    int held_count;
} trd_detokenizer;

// Starts the text that continues `prompt`. With a `count` of 0 it is a text of its own, as a reply
// in a chat is, and loses the space that some tokenizers put before a text. Fails if the
// tokenizer's decoder is one that Treadle lacks.
trd_status trd_detokenizer_begin(trd_detokenizer *stream, const trd_tokenizer *tokenizer,
                                 const int32_t *prompt, size_t count, trd_error *error);

// Appends what the token completes, which is nothing for an id that the vocabulary lacks. False if
// memory ran out.
bool trd_detokenizer_feed(trd_detokenizer *stream, int32_t id, trd_bytes *text);

// Appends U+FFFD for a character that the end cuts short. False if memory ran out.
bool trd_detokenizer_finish(trd_detokenizer *stream, trd_bytes *text);

#endif
