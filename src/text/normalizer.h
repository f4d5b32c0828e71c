// The normalizer: rewrites applied to the text, one after another, before it is split.
#ifndef TRD_TEXT_NORMALIZER_H
#define TRD_TEXT_NORMALIZER_H

#include "text/utf8.h"
#include "treadle/status.h"

enum { TRD_SPACE_MARK = 0x2581 }; // how SentencePiece spells a space

typedef enum trd_rewrite_kind {
    TRD_REWRITE_NFC,
    TRD_REWRITE_NFD,
    TRD_REWRITE_LOWERCASE,
    TRD_REWRITE_CLEAN,        // drops control characters, and makes all white space plain spaces
    TRD_REWRITE_PAD_CHINESE,  // puts a space on both sides of each ideograph
    TRD_REWRITE_DROP_ACCENTS, // of text that is decomposed already
    TRD_REWRITE_PREPEND,      // puts `to` first, even before another
    TRD_REWRITE_REPLACE,      // makes each `from` a `to`
} trd_rewrite_kind;

typedef struct trd_rewrite {
    trd_rewrite_kind kind;
    uint32_t from, to; // characters
} trd_rewrite;

// A zeroed one leaves text as it is. Release it with free(normalizer.items).
typedef TRD_ARRAY(trd_rewrite) trd_normalizer;

// Memory that one thread reuses from text to text. Start with a zeroed one.
typedef struct trd_normalizer_scratch {
    trd_bytes buffers[2];
} trd_normalizer_scratch;

// Points `*text` at its normal form, which lasts until the scratch is used again. With
// `continues`, the text is the rest of another, and nothing is put before it.
trd_status trd_normalize(const trd_normalizer *normalizer, trd_span *text, bool continues,
                         trd_normalizer_scratch *scratch, trd_error *error);

void trd_normalizer_scratch_free(trd_normalizer_scratch *scratch);

#endif
