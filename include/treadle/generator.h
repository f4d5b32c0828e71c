// Generating text with a language model, for many requests at once. Part of libtreadle-model.
//
//     trd_generator_desc desc;
//     trd_generator_desc_init(&desc, sizeof desc);
//     desc.path = "models/Qwen3-0.6B";
//     trd_generator *generator;
//     trd_generator_open(device, &desc, &generator, &error);
//
//     trd_input prompt = trd_input_text("Once upon", 9);
//     trd_generator_submit(generator, NULL, &prompt, NULL, &error);
//     while (trd_generator_get_report(generator)->requests > 0) {
//         const trd_generator_event *event;
//         trd_generator_step(generator, &event, &error);
//         for (; event; event = event->next)
//             fwrite(event->text, 1, event->text_length, stdout);
//     }
//     trd_generator_close(generator);
//
// Requests may be submitted and cancelled between any two steps. They are served in order of
// arrival, share the pages of a common prefix, and wait while the cache is full. For a chat, make
// the prompt's ids with treadle/chat.h.
//
// A generator is made from a device, must be closed before it, and shares its rule: one thread at a
// time. Only its info and its tokenizer may be used by any thread, also during a step.
#ifndef TREADLE_GENERATOR_H
#define TREADLE_GENERATOR_H

#include "treadle/input.h"
#include "treadle/tensor.h"
#include "treadle/tokenizer.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct trd_generator trd_generator;

typedef struct trd_generator_desc {
    uint32_t size;
    // The type of the activations: f32, f16 or bf16. Default TRD_NONE: the fastest that is accurate
    // for this model on this device. Then products with quantized weights may round them to 8 bits.
    trd_type precision;
    // The model's folder, with config.json, tokenizer.json and safetensors files; or a GGUF file,
    // the first part if it is split. They must not change while the generator is open.
    const char *path;
    // The most tokens in a request, its prompt and what is generated together. Default 0: the
    // model's limit, or what the cache holds if that is less.
    uint64_t context;
    // Tokens in the KV cache, which all requests share. Default 0: what suits the device's memory,
    // and at least a `context` that is given.
    uint64_t cache_tokens;
    // The most tokens and requests in a step. A longer prompt takes several steps, and further
    // requests wait. Default 0: what suits the device.
    uint64_t batch_tokens;
    uint64_t batch_requests;
    // Of the KV cache: f32, f16, bf16 or TRD_E4M3. Default TRD_NONE: that of the activations.
    trd_type cache_type;
} trd_generator_desc;

// Owned by the library. Later releases may add fields at the end.
typedef struct trd_generator_info {
    const char *architecture;       // config.json's model_type: "qwen3", "llama"
    const trd_tokenizer *tokenizer; // the model's, which closes with the generator
    uint64_t vocabulary;            // token ids are below this
    uint64_t positions;             // the most that trd_generator_desc.context can be
    // As in the descriptor, with the defaults resolved.
    uint64_t context, cache_tokens, batch_tokens, batch_requests;
    trd_type precision, cache_type;
    // What the model's generation config gives a request that does not set them.
    uint64_t max_tokens;
    int64_t top_k;
    float temperature, top_p, min_p, repetition_penalty;
} trd_generator_info;

TRD_API void trd_generator_desc_init(trd_generator_desc *desc, size_t size);

// A part of the model that Treadle lacks is TRD_UNSUPPORTED, by name. A model too large for the
// device is TRD_OUT_OF_MEMORY, with what it needs and what there is.
TRD_API trd_status trd_generator_open(trd_device *device, const trd_generator_desc *desc,
                                      trd_generator **generator, trd_error *error);

// Drops the requests that are left. Accepts NULL.
TRD_API void trd_generator_close(trd_generator *generator);

// Valid until the generator is closed.
TRD_API const trd_generator_info *trd_generator_get_info(const trd_generator *generator);

#define TRD_ANY_SEED UINT64_MAX

// The options of a request. Sampling has the meaning and the order of transformers: the penalty,
// the temperature, top-k, top-p, min-p. For each, the default of -1 stands for the model's value.
typedef struct trd_generate_desc {
    uint32_t size;
    float repetition_penalty; // above 0, on the tokens of the prompt too; 1 is off
    float temperature;        // from 0, which is greedy
    float top_p;              // 0 to 1; 1 is off
    float min_p;              // 0 to 1; 0 is off
    // Go on past the tokens that end the model's text. Default false.
    bool ignore_end_tokens;
    // Leave control tokens out of the text. Default true.
    bool skip_special_tokens;
    // The text continues the prompt's. Set it to false for a reply in a chat, which then lacks the
    // space that some tokenizers put before a text. Default true.
    bool continues_prompt;
    int64_t top_k; // 0 is off
    // With the same seed, a request draws the same random numbers whatever else is running. Default
    // TRD_ANY_SEED: a new one.
    uint64_t seed;
    // The most tokens to generate. Default 0: the model's limit if it has one, else the context's.
    uint64_t max_tokens;
    // UTF-8 strings, none empty. The text ends before the first that it completes. Default none.
    const char *const *stops;
    size_t stop_count;
    void *user; // comes back in the request's events
} trd_generate_desc;

TRD_API void trd_generate_desc_init(trd_generate_desc *desc, size_t size);

// Queues a request, and copies all that it needs. The prompt is text or ids, and must leave room in
// the context for one token. `desc` may be NULL for the defaults. `request`, unless it is NULL,
// gets the request's number: they count from 1. A request that is refused changes nothing.
TRD_API trd_status trd_generator_submit(trd_generator *generator, const trd_generate_desc *desc,
                                        const trd_input *prompt, uint64_t *request,
                                        trd_error *error);

// Ends a request with no further event, and frees its pages. False if it had already ended.
TRD_API bool trd_generator_cancel(trd_generator *generator, uint64_t request);

// Why a request ended. Later releases may add values.
typedef enum trd_finish {
    TRD_FINISH_NONE = 0, // it goes on
    TRD_FINISH_END_TOKEN = 1,
    TRD_FINISH_STOP_STRING = 2,
    TRD_FINISH_MAX_TOKENS = 3,
    TRD_FINISH_CONTEXT = 4, // it filled the context before its `max_tokens`
    TRD_FINISH_ERROR = 5,
} trd_finish;

// What a step did for a request. Owned by the library. Later releases may add fields at the end.
typedef struct trd_generator_event {
    const struct trd_generator_event *next; // of this step, or NULL
    uint64_t request;
    void *user;
    int32_t token; // -1 with TRD_FINISH_ERROR
    trd_finish finish;
    // The next piece of the text: whole UTF-8 characters, and then a NUL. It is empty while a
    // character or a possible stop string is incomplete, and an end token adds nothing to it.
    const char *text;
    size_t text_length;
    const trd_error *error; // NULL but with TRD_FINISH_ERROR
    uint64_t seed;          // repeats the request
    uint64_t prompt_tokens;
    uint64_t reused_tokens;    // of the prompt, that were found in the cache
    uint64_t generated_tokens; // so far, this one included
} trd_generator_event;

// Runs the model once, for the requests that fit. `*events` is the first of a list with at most one
// for each request, in order of arrival. It is NULL if the step only computed part of a prompt, or
// had nothing to do. Events stay valid until the next step, whatever is submitted or cancelled.
//
// A request that is not cancelled ends with exactly one event that has a `finish`. If the step
// fails, all requests end so, with TRD_FINISH_ERROR. Logits that are not finite end only their own.
TRD_API trd_status trd_generator_step(trd_generator *generator, const trd_generator_event **events,
                                      trd_error *error);

// A generator's load and totals. Owned by the library. Later releases may add fields at the end.
typedef struct trd_generator_report {
    uint64_t requests;    // that have not ended
    uint64_t waiting;     // those of them that hold no pages
    uint64_t held_tokens; // the part of `cache_tokens` in pages that requests hold
    // Since it was opened. A prompt counts once its request has a token.
    uint64_t prompt_tokens, reused_tokens, generated_tokens;
    uint64_t preemptions; // times that a request gave up its pages, to be computed again
} trd_generator_report;

// Valid until the generator is closed, and kept up to date by each call.
TRD_API const trd_generator_report *trd_generator_get_report(const trd_generator *generator);

#ifdef __cplusplus
}
#endif
#endif
