// The decoder: how each id is spelled, and how spellings become text.
#ifndef TRD_TEXT_DECODER_H
#define TRD_TEXT_DECODER_H

#include "text/byte_spelling.h"
#include "text/vocabulary.h"

#define TRD_REPLACEMENT "\xEF\xBF\xBD" // U+FFFD

typedef enum trd_decoding {
    TRD_DECODE_SPACED,     // spellings as they are, with spaces between
    TRD_DECODE_BYTE_LEVEL, // each character stands for a byte, as in bpe.h
    TRD_DECODE_WORDPIECE,  // spaces between, except before a continuation
    TRD_DECODE_PIECES,     // SentencePiece's way, in the steps below
} trd_decoding;

// The steps of TRD_DECODE_PIECES, in the only order that they may have.
typedef enum trd_piece_step {
    TRD_PIECES_REPLACE = 1,
    TRD_PIECES_BYTES,
    TRD_PIECES_FUSE,
    TRD_PIECES_STRIP,
} trd_piece_step;

// A zeroed one knows no token.
typedef struct trd_decoder {
    trd_bytes text;
    TRD_ARRAY(struct trd_spelling) spellings; // by id
    trd_decoding kind;

    trd_bytes continuation; // WordPiece's prefix
    bool clean_up;          // WordPiece drops the space before punctuation and "n't"

    trd_piece_step last_step;
    uint32_t mark, unmarked; // the first character becomes the second, unless both are 0
    bool drop_first_marks;   // those of a text's first token
    bool byte_tokens;        // "<0x0A>" is that byte
    size_t leading_spaces;   // at most so many are dropped from the start of a text

    // A tokenizer that cannot decode can still encode, so the failure waits here.
    trd_status status;
    trd_error failure;
} trd_decoder;

// Gives `id` its spelling, in place of any that it had.
trd_status trd_decoder_spell(trd_decoder *decoder, int32_t id, trd_span text, bool special,
                             trd_error *error);

// False for an id that has no spelling, or is a control token and not `with_special`.
bool trd_decoder_find(const trd_decoder *decoder, int32_t id, bool with_special, trd_span *token);

bool trd_decoder_is_special(const trd_decoder *decoder, int32_t id);

// The byte of a token such as "<0x0A>", or TRD_NO_BYTE.
int trd_decoder_byte(const trd_decoder *decoder, trd_span token);

void trd_decoder_free(trd_decoder *decoder);

#endif
