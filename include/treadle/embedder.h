// Turning text into vectors with an embedding model. Part of libtreadle-model.
//
//     trd_embedder_desc desc;
//     trd_embedder_desc_init(&desc, sizeof desc);
//     desc.path = "models/all-MiniLM-L6-v2";
//     trd_embedder *embedder;
//     trd_embedder_open(device, &desc, &embedder, &error);
//
//     trd_input inputs[] = {trd_input_text("A cat", 5), trd_input_text("A dog", 5)};
//     float *vectors = malloc(2 * trd_embedder_get_info(embedder)->dimensions * sizeof(float));
//     trd_embed(embedder, NULL, inputs, 2, vectors, &error);
//     trd_embedder_close(embedder);
//
// Pooling, normalisation, the length limit and prompts follow the model's sentence-transformers
// settings, or what a GGUF file keeps of them. An embedder is made from a device, must be closed
// before it, and shares its rule: one thread at a time.
#ifndef TREADLE_EMBEDDER_H
#define TREADLE_EMBEDDER_H

#include "treadle/input.h"
#include "treadle/tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct trd_embedder trd_embedder;

typedef struct trd_embedder_desc {
    uint32_t size;
    // The type of the activations: f32, f16 or bf16. Default TRD_NONE: the fastest that is accurate
    // for this model on this device.
    trd_type precision;
    // The model's folder, with config.json, tokenizer.json and safetensors files; or a GGUF file,
    // the first part if it is split. They must not change while the embedder is open.
    const char *path;
    // Tokens to compute at a time, which sets the working memory. A longer input runs alone.
    // Default 0: what suits the device.
    uint64_t batch_tokens;
} trd_embedder_desc;

// Owned by the library. Later releases may add fields at the end.
typedef struct trd_embedder_info {
    const char *architecture; // config.json's model_type: "qwen3", "bert"
    uint64_t dimensions;      // of a whole vector
    uint64_t hidden_size;     // of a token's hidden state
    uint64_t max_tokens;      // the length limit of an input, by the model's settings
    uint64_t positions;       // the most that trd_embed_desc.max_tokens can raise it to
    uint64_t vocabulary;      // token ids are below this
    uint64_t batch_tokens;
    trd_type precision;
} trd_embedder_info;

TRD_API void trd_embedder_desc_init(trd_embedder_desc *desc, size_t size);

// A part of the model that Treadle lacks is TRD_UNSUPPORTED, by name.
TRD_API trd_status trd_embedder_open(trd_device *device, const trd_embedder_desc *desc,
                                     trd_embedder **embedder, trd_error *error);

// Accepts NULL.
TRD_API void trd_embedder_close(trd_embedder *embedder);

// Valid until the embedder is closed.
TRD_API const trd_embedder_info *trd_embedder_get_info(const trd_embedder *embedder);

// What was wrong with an input. Later releases may add values.
typedef enum trd_fault {
    TRD_FAULT_NONE = 0,       // the call succeeded, or no one input made it fail
    TRD_FAULT_MALFORMED = 1,  // invalid UTF-8, an id that the model lacks, or no token at all
    TRD_FAULT_TOO_LONG = 2,   // past the limit; `truncate` would let it through
    TRD_FAULT_NOT_FINITE = 3, // its result holds a NaN or an infinity; a wider precision may help
} trd_fault;

// An account of a call. Owned by the library. Later releases may add fields at the end.
typedef struct trd_embed_report {
    uint64_t inputs;    // results given. After a fault, this is also the index of the faulty input
    uint64_t tokens;    // in those inputs
    uint64_t truncated; // how many of them were cut
    trd_fault fault;    // the message says what is wrong with the input, and not which one it is
} trd_embed_report;

// The account of the latest call below, which a sink may also read as it grows. Valid until the
// embedder is closed.
TRD_API const trd_embed_report *trd_embedder_get_report(const trd_embedder *embedder);

// The options of a call. Wherever one is taken, NULL stands for the defaults.
typedef struct trd_embed_desc {
    uint32_t size;
    // Cut an input that is past the limit. Default false: refuse it.
    bool truncate;
    // The name of one of the model's prompts, to put before each text; "" for none. Default NULL:
    // the model's default prompt, if it has one.
    const char *prompt;
    // In place of a prompt: a task, put before each text as "Instruct: {task}\nQuery:". For Qwen3
    // models only. Default NULL.
    const char *instruction;
    // Keep this many leading entries of each vector, before any normalisation. Default 0: all.
    uint64_t dimensions;
    // The limit on an input's tokens, the prompt and special tokens included. Default 0: the
    // model's.
    uint64_t max_tokens;
} trd_embed_desc;

TRD_API void trd_embed_desc_init(trd_embed_desc *desc, size_t size);

// Fills `vectors`, a row-major [count, dimensions] matrix, with the dimensions of `desc` if it sets
// them and else the model's. With a count of 0, it only checks `desc`. After a failure, the rows
// that the report counts are valid.
TRD_API trd_status trd_embed(trd_embedder *embedder, const trd_embed_desc *desc,
                             const trd_input *inputs, size_t count, float *vectors,
                             trd_error *error);

// Gives the next input, whose data stays valid until the next call, or sets `*end`. It runs on a
// thread of the library's, beside the sink, and may block. `error` is never NULL.
typedef trd_status trd_embed_source(void *context, trd_input *input, bool *end, trd_error *error);

// Takes the vectors of the next `count` inputs, a row-major [count, dimensions] matrix that is
// valid during the call. It runs on the caller's thread. `error` is never NULL.
typedef trd_status trd_embed_sink(void *context, const float *vectors, size_t count,
                                  size_t dimensions, trd_error *error);

// Embeds any number of inputs in bounded memory, tokenizing some while the device computes others.
// A result waits only a few milliseconds for later inputs to fill its batch.
//
// If the source fails or an input is faulty, the sink first gets the vectors of all earlier inputs.
// A callback's failure is returned with its message. After any failure, the call returns once the
// source does, and does not call it again. Neither callback may embed with the same embedder.
TRD_API trd_status trd_embed_stream(trd_embedder *embedder, const trd_embed_desc *desc,
                                    trd_embed_source *source, trd_embed_sink *sink, void *context,
                                    trd_error *error);

// The last layer's hidden states, one row for each token, neither pooled nor cut to `dimensions`.
// `*states` is a row-major [*tokens, hidden_size] matrix, valid until the embedder's next call.
TRD_API trd_status trd_embed_tokens(trd_embedder *embedder, const trd_embed_desc *desc,
                                    const trd_input *input, const float **states, size_t *tokens,
                                    trd_error *error);

#ifdef __cplusplus
}
#endif
#endif
