// Inspecting models, and making ones with random weights for benchmarks that need no download. Part
// of libtreadle-model.
//
//     trd_embedder *embedder;
//     trd_embedder_open_random(device, NULL, "{\"model_type\": \"qwen3\", ...}", 1, &embedder,
//                              &error);
//     trd_input input = trd_input_ids(ids, 32);
//     trd_embed(embedder, NULL, &input, 1, vector, &error);
//
// UNSTABLE: unlike the other headers, anything here may change or go in any release.
#ifndef TREADLE_EXPERIMENTAL_MODEL_H
#define TREADLE_EXPERIMENTAL_MODEL_H

#include "treadle/embedder.h"
#include "treadle/generator.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct trd_model_facts {
    bool can_generate;  // it is a causal decoder. Any model can embed
    bool made_to_embed; // it says how to pool: in a modules.json, or by a GGUF pooling type
} trd_model_facts;

// Reads the settings of the model at `path`, a folder or a GGUF file. It takes no device, and a
// folder need not have its weights yet.
TRD_API trd_status trd_model_inspect(const char *path, trd_model_facts *facts, trd_error *error);

// How an embedder, with the default options, reads a text.
typedef struct trd_text_reading {
    // Just as trd_tokenize does, so the ids give the same vector as the text. If not, it adds a
    // prompt or an end token, or lowers the case.
    bool as_tokenizer;
    int64_t added_tokens; // an estimate, since a prompt's end may join the text's start
} trd_text_reading;

// All zeros for a model with no tokenizer.
TRD_API trd_text_reading trd_embedder_get_reading(const trd_embedder *embedder);

// Opens the model that `config`, the text of a config.json, describes. Its weights are drawn from
// `seed`, in the config's "dtype" or "torch_dtype" (default "float32"). It has no tokenizer, so it
// takes no text. A decoder pools the last token, an encoder takes the mean, and both normalise.
// `desc` may be NULL, and its path is not used.
//
// With "quantization" in the config, as "q4_k_m" or a name from trd_format_name, the matrices have
// the formats that llama-quantize would give them, or transformers with those of bitsandbytes.
TRD_API trd_status trd_embedder_open_random(trd_device *device, const trd_embedder_desc *desc,
                                            const char *config, uint64_t seed,
                                            trd_embedder **embedder, trd_error *error);

// Likewise for a generator. It gives tokens and no text, is greedy by default, and has no end
// token.
TRD_API trd_status trd_generator_open_random(trd_device *device, const trd_generator_desc *desc,
                                             const char *config, uint64_t seed,
                                             trd_generator **generator, trd_error *error);

#ifdef __cplusplus
}
#endif
#endif
