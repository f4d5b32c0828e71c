// A decoder as a language model: with its output matrix, and its forward pass over a paged cache.
#ifndef TRD_MODELS_LANGUAGE_H
#define TRD_MODELS_LANGUAGE_H

#include "models/cache.h"
#include "models/model.h"

// Anything but a causal decoder is TRD_UNSUPPORTED, here and in the functions below.
trd_status trd_check_generates(const trd_config *config, trd_error *error);

// About the bytes that trd_language_model_create will take on a device. It reads no weight.
trd_status trd_language_model_size(const trd_config *config, trd_checkpoint *checkpoint,
                                   trd_type precision, uint64_t *size, trd_error *error);

// Like trd_model_create, which leaves the output matrix out.
trd_status trd_language_model_create(trd_device *device, const trd_config *config,
                                     trd_checkpoint *checkpoint, trd_type precision,
                                     trd_model **model, trd_error *error);

// A pass over the next tokens of some sequences, packed one after another. It stores their keys and
// values, and attends to all that their pages hold. No i32 tensor has gaps.
//
// A padding token has slot -1. It lies after the last start or, with no starts, is a sequence of
// length 0. Its logits are of no use, and it reaches no other row.
typedef struct trd_paged_forward {
    const trd_cache *cache;
    int64_t tokens;
    trd_tensor ids;         // i32 [tokens]
    trd_tensor positions;   // i32 [tokens]
    trd_tensor slots;       // i32 [tokens]
    trd_tensor page_tables; // i32 [sequences, most pages]
    trd_tensor kv_lengths;  // i32 [sequences], counting this pass's tokens
    trd_tensor q_starts;    // i32 [sequences + 1]; left out if each has one token, which is faster
    int64_t max_length;     // no length is above it; attention is divided for it
    trd_buffer *areas[TRD_AREAS]; // tokens * trd_model_area_size() bytes each

    trd_tensor rows;   // i32 [at most tokens]: the tokens whose logits are wanted; left out: all
    trd_tensor logits; // f32 [rows or tokens, vocabulary]; left out if none is wanted
} trd_paged_forward;

trd_status trd_model_record_paged(const trd_model *model, const trd_paged_forward *forward,
                                  trd_commands *commands, trd_error *error);

#endif
