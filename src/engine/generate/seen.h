// The tokens that each running request has seen, for the repetition penalty: a row of bits on the
// device. The host fills a row once, and each draw then adds its own token.
#ifndef TRD_ENGINE_GENERATE_SEEN_H
#define TRD_ENGINE_GENERATE_SEEN_H

#include "engine/generate/completion.h"

typedef struct trd_seen {
    trd_tensor rows;  // i32 [slots, words]
    uint64_t *owners; // [slots]: a request's number, or 0
    bool *in_step;    // [slots]: working room, as is the next
    uint32_t *bits;   // [words]
} trd_seen;

// A step has at most `slots` turns.
trd_status trd_seen_init(trd_seen *seen, trd_device *device, int64_t slots, int64_t vocabulary,
                         trd_error *error);
void trd_seen_release(trd_seen *seen);

// Gives a row, as its `settings.slot`, to each request that draws with a penalty in the step. One
// with none takes that of a request which is not in the step.
trd_status trd_seen_assign(trd_seen *seen, const trd_step *step, trd_error *error);

#endif
