// A model's weights on a device, and its forward pass as operators in a command list.
#ifndef TRD_MODELS_MODEL_H
#define TRD_MODELS_MODEL_H

#include "common/array.h"
#include "formats/checkpoint.h"
#include "formats/sentence.h"

enum { TRD_MOST_PARTS = 3 };

typedef struct trd_part {
    const trd_weights *weights;
    trd_tensor bias; // optional
    int64_t outputs;
} trd_part;

// Each part gives the next of the outputs. There is one, unless projections that are stacked were
// quantized in different ways.
typedef struct trd_linear {
    size_t count;
    trd_part parts[TRD_MOST_PARTS];
} trd_linear;

typedef struct trd_scale {
    trd_tensor weight;
    trd_tensor bias; // optional
} trd_scale;

typedef struct trd_layer {
    trd_scale attention_norm;
    trd_linear qkv;           // the three projections, stacked
    trd_scale q_norm, k_norm; // only with the config's `head_norms`
    trd_linear attention_out;
    trd_scale feed_forward_norm;
    trd_linear gate; // decoders only
    trd_linear up, down;
    // Only if gate and up cannot share a product: [some rows, feed_forward], for the result of up.
    trd_tensor spare;
} trd_layer;

typedef struct trd_model {
    trd_config config;
    trd_type precision; // of the activations, but for the residual stream, which is f32
    bool allows_f16;    // products of f32 activations may have the accuracy of f16
    bool quantizes_x;   // products with quantized weights may round theirs to 8 bits

    const trd_weights *token_table;
    const trd_weights *position_table; // encoders only
    trd_tensor token_type;             // encoders only: the row of type 0, which all tokens have
    trd_scale outer_norm;              // an encoder's first norm, a decoder's last
    trd_tensor frequencies;            // decoders only: RoPE's, i64 [head_width / 2]
    trd_layer *layers;
    bool has_output; // it is a language model
    trd_linear output;
    uint64_t size; // about the bytes of all that, on the device

    // What the fields above point into.
    TRD_ARRAY(trd_weights *) matrices;
    TRD_ARRAY(trd_buffer *) vectors;
} trd_model;

// What a caller may give as a precision, where TRD_NONE asks for the default.
static inline bool trd_is_float_or_none(trd_type type)
{
    return type == TRD_NONE || type == TRD_F32 || type == TRD_F16 || type == TRD_BF16;
}

// The fastest type for activations that keeps an embedding within cosine 0.999 of f32.
trd_type trd_model_default_precision(const trd_config *config, const trd_device_info *device);

// The checkpoint must outlive the model. A decoder's output matrix is left out.
trd_status trd_model_create(trd_device *device, const trd_config *config,
                            trd_checkpoint *checkpoint, trd_type precision, trd_model **model,
                            trd_error *error);
void trd_model_destroy(trd_model *model);

// The working memory of a forward pass, which every layer uses again.
typedef enum trd_area {
    TRD_AREA_HIDDEN, // the residual stream: f32 [tokens, hidden]
    TRD_AREA_NARROW, // in turn, the input of a block and the result of attention
    TRD_AREA_WIDE,   // in turn, queries, keys and values, and the feed-forward activations
    TRD_AREAS
} trd_area;

// Bytes that each token needs in an area.
uint64_t trd_model_area_size(const trd_model *model, trd_area area);

// A forward pass over packed sequences. Tokens after the last sequence are padding: they are
// computed, from whatever their rows hold, and reach no other row.
typedef struct trd_forward {
    int64_t tokens;
    trd_tensor ids;       // i32 [tokens]; left out if the hidden area holds the input embeddings
    trd_tensor positions; // i32 [tokens]
    trd_tensor starts;    // i32 [sequences + 1]
    trd_buffer *areas[TRD_AREAS];

    // Optional: where to pool the last hidden states, which stay in the hidden area.
    trd_tensor pooled; // f32 [sequences, poolings.count * hidden]
    trd_tensor skip;   // i32 [sequences]: leading tokens to leave out of the pooling
    trd_poolings poolings;
} trd_forward;

trd_status trd_model_record(const trd_model *model, const trd_forward *forward,
                            trd_commands *commands, trd_error *error);

#endif
