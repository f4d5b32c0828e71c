// The frame: the ids that a model expects around those of a text, such as [CLS] and [SEP].
#ifndef TRD_TEXT_FRAME_H
#define TRD_TEXT_FRAME_H

#include "text/vocabulary.h"
#include "treadle/tokenizer.h"

// A zeroed one adds nothing.
typedef struct trd_frame {
    trd_ids before, after;
} trd_frame;

// Fills in `tokens` with the framed text, which is first cut so that the whole has at most
// `max_tokens` ids. 0 is no limit.
trd_status trd_frame_apply(const trd_frame *frame, const trd_ids *text, uint64_t max_tokens,
                           trd_tokens *tokens, trd_error *error);

void trd_frame_free(trd_frame *frame);

#endif
