// A model's architecture and sizes, whatever file they came from.
#ifndef TRD_FORMATS_CONFIG_H
#define TRD_FORMATS_CONFIG_H

#include "formats/fields.h"
#include "formats/quantization.h"
#include "formats/rope.h"

typedef enum trd_family {
    TRD_FAMILY_DECODER, // norms before each block, RoPE, a gated feed-forward block
    TRD_FAMILY_ENCODER, // norms after each block, learned positions
} trd_family;

enum {
    TRD_MOST_LAYERS = 1 << 12,
    TRD_MOST_HEADS = 1 << 12,
    TRD_MOST_WIDTH = 1 << 19,
    TRD_MOST_ROWS = 1 << 24, // of the token and position tables
};

// Every size is at least 1, and the product of any three fits 63 bits.
typedef struct trd_config {
    const char *architecture; // "qwen3", "llama", "bert" and so on
    trd_family family;
    int64_t vocabulary;
    int64_t positions;
    int64_t token_types; // encoders only
    int64_t layers;
    int64_t hidden;
    int64_t feed_forward;
    int64_t heads;
    int64_t kv_heads;
    int64_t head_width;
    float epsilon;
    trd_activation activation;
    bool causal;
    bool attention_bias;           // of the query, key and value projections
    bool predicts_next_token;      // it was saved as a causal language model
    trd_type declared_type;        // what it says of its weights; a checkpoint's own types prevail
    trd_quantization quantization; // of random weights

    // Decoders only.
    trd_rope rope;
    bool head_norms; // an RMS norm on each head of queries and keys
    bool attention_out_bias;
    bool feed_forward_bias;
    bool tied_output;                     // the token table is the output matrix too
    int64_t window;                       // a query sees this many keys, its own included; 0: all
    bool without_window[TRD_MOST_LAYERS]; // the layers that see all keys even so
} trd_config;

static inline int64_t trd_layer_window(const trd_config *config, int64_t layer)
{
    return config->without_window[layer] ? 0 : config->window;
}

static inline int64_t trd_query_width(const trd_config *config)
{
    return config->heads * config->head_width;
}

// Of a token's queries, keys and values together.
static inline int64_t trd_qkv_width(const trd_config *config)
{
    return (config->heads + 2 * config->kv_heads) * config->head_width;
}

// Reads the config.json in `folder`.
trd_status trd_config_load(const char *folder, trd_config *config, trd_error *error);

// Reads the text of one, which may also have the key "quantization".
trd_status trd_config_parse(const char *text, trd_config *config, trd_error *error);

// These two are for the reader of each format.

// Scales the config's RoPE, sets its usual magnitude, and extends the positions by the factor.
void trd_config_apply_yarn(trd_config *config, trd_rope_blend blend, bool truncate);

// Refuses heads, windows, frequencies and scales that the operators cannot take.
void trd_config_check_operators(trd_fields *fields, const trd_config *config);

#endif
