// One request to a generator: its settings, and turning its tokens into events.
#ifndef TRD_ENGINE_GENERATE_COMPLETION_H
#define TRD_ENGINE_GENERATE_COMPLETION_H

#include "engine/generate/scheduler.h"
#include "formats/generation.h"
#include "text/detokenizer.h"
#include "text/stops.h"
#include "treadle/experimental.h"
#include "treadle/generator.h"

typedef struct trd_completion {
    trd_stream stream;
    trd_sample_settings settings; // but for `random`. `slot` is its latest row in seen.h, or -1
    trd_finish at_limit;
    const trd_generation_config *ends; // NULL if end tokens are ignored

    trd_detokenizer detokenizer; // has no tokenizer with a random model
    trd_stops stops;
    trd_bytes decoded, text; // of the latest token, before and after the stop strings

    trd_generator_event event;
    trd_error error;
    struct trd_completion *next_ended;
} trd_completion;

static inline trd_completion *trd_completion_of(trd_stream *stream)
{
    return (trd_completion *)stream;
}

// Checks a request. `generation` must outlive it, and `any_seed` serves if it has no seed.
trd_status trd_completion_create(const trd_generator_info *info,
                                 const trd_generation_config *generation,
                                 const trd_generate_desc *desc, const trd_input *prompt,
                                 uint64_t any_seed, trd_completion **completion, trd_error *error);
void trd_completion_destroy(trd_completion *completion);

// The settings that draw the token at `position`. They depend on nothing else, so a request draws
// the same in any batch, and after it is preempted.
trd_sample_settings trd_completion_draw(const trd_completion *completion, int64_t position);

// Sets the event for the token that has just been appended to the stream.
void trd_completion_advance(trd_completion *completion);

// Sets the event that ends the request with `error`.
void trd_completion_fail(trd_completion *completion, const trd_error *error);

#endif
