// The normalizer: rewrites applied to the text, one after another, before it is split.
#ifndef TRD_TEXT_NORMALIZER_H
#define TRD_TEXT_NORMALIZER_H

#include "text/utf8.h"
#include "treadle/status.h"

typedef enum trd_rewrite {
    TRD_REWRITE_NFC,
    TRD_REWRITE_NFD,
    TRD_REWRITE_LOWERCASE,
    TRD_REWRITE_CLEAN,        // drops control characters, and makes all white space plain spaces
    TRD_REWRITE_PAD_CHINESE,  // puts a space on both sides of each ideograph
    TRD_REWRITE_DROP_ACCENTS, // of text that is decomposed already
    TRD_REWRITE_PREFIX_SPACE, // puts a space first, even before another
    TRD_REWRITE_MARK_SPACES,  // makes each plain space U+2581, as SentencePiece spells it
} trd_rewrite;

// A zeroed one leaves text as it is. Release it with free(normalizer.items).
typedef TRD_ARRAY(trd_rewrite) trd_normalizer;

// Memory that one thread reuses from text to text. Start with a zeroed one.
typedef struct trd_normalizer_scratch {
    trd_bytes buffers[2];
} trd_normalizer_scratch;

// Points `*text` at its normal form, which lasts until the scratch is used again.
trd_status trd_normalize(const trd_normalizer *normalizer, trd_span *text,
                         trd_normalizer_scratch *scratch, trd_error *error);

void trd_normalizer_scratch_free(trd_normalizer_scratch *scratch);

#endif
