// The tokens that each running request has seen, for the repetition penalty: a row of bits on the
// device. The host fills a row once, and each draw then adds its own token.
#ifndef TRD_ENGINE_GENERATE_SEEN_H
#define TRD_ENGINE_GENERATE_SEEN_H

#include "engine/generate/completion.h"

typedef struct trd_seen {
    trd_tensor rows;  // i32 [slots, words]
    uint64_t *owners; // [slots]: a request's number, or 0
    uint32_t *bits;   // [words]
} trd_seen;

// A step has at most `slots` turns.
trd_status trd_seen_init(trd_seen *seen, trd_device *device, int64_t slots, int64_t vocabulary,
                         trd_error *error);
void trd_seen_release(trd_seen *seen);

// Gives the row of one of the step's requests. A request with none takes that of a request which
// is not in the step.
trd_status trd_seen_slot(trd_seen *seen, const trd_step *step, const trd_completion *completion,
                         int32_t *slot, trd_error *error);

#endif
