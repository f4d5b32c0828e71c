// A case: one call of an operator, the memory it starts from, and the results it should give.
//
//     trd_softmax_desc *desc = &c->desc.softmax;
//     trd_operand *x = trd_case_input(c, "x", &desc->x, F16 | PADDED, trd_matrix(3, 100));
//     trd_operand *out = trd_case_output(c, "out", &desc->out, F32, trd_matrix(3, 100), x);
//     if (!trd_case_allocate(c))                             // the inputs are now random
//         return false;
//     x->values[7] = -INFINITY;
//     trd_case_store(c);                                     // and now rounded and laid out
//     trd_reference_softmax(desc, x->values, out->values);
//
// A case knows no device. All its tensors view one image in host memory, of which the harness gives
// each variant a copy. Whatever in the image is not an input's element is a NaN, so a stray read
// spoils the result, and a stray or missing write shows.
#ifndef TRD_CHECK_CASE_H
#define TRD_CHECK_CASE_H

#include <float.h>

#include "common/numbers.h"
#include "common/random.h"
#include "reference/reference.h"

// A type and a layout, joined with `|`. A form of 0 leaves an optional tensor out.
typedef unsigned trd_form;
enum {
    F32 = TRD_F32,
    F16 = TRD_F16,
    BF16 = TRD_BF16,
    I32 = TRD_I32,
    I64 = TRD_I64,
    BOOL = TRD_BOOL,
    E4M3 = TRD_E4M3,
    E5M2 = TRD_E5M2,
    TYPE_BITS = 15,

    PADDED = 1 << 4,     // gaps between rows, which stay aligned to 16 bytes
    ODD = 1 << 5,        // gaps between rows, which lie an odd number of elements apart
    SHIFTED = 1 << 6,    // starts one element past an aligned address
    SPREAD = 1 << 7,     // a gap after each element
    TRANSPOSED = 1 << 8, // the axes lie in reverse order
    REPEATED = 1 << 9,   // the first axis has stride 0
    FAR = 1 << 10,       // the entries of the first axis lie gigabytes apart
    IN_PLACE = 1 << 11,  // an output that is the view of its input; needs no type
    ASKEW = ODD | SHIFTED,

    // A constant matrix is made with trd_weights_create unless it is a TENSOR.
    TENSOR = 1 << 12,
    LOOKUP = 1 << 13,
    BORROWED = 1 << 14,
    CONVERTED = 1 << 15, // handed over in another type than it is stored in

    SPLIT = 1 << 16, // a paged cache in the split layout: see cases/pages.h

    // Quantized weights: FORMAT(...), and optionally BLOCKS_OF(...) and these two.
    NESTED = 1 << 17,
    EXTREME = 1 << 18, // some scales are zeros, subnormal, or the largest there are
    QUANTIZED = 1 << 19,
    FORM_FIELD = 32,
    BLOCKS_OF_32 = QUANTIZED * FORM_FIELD,
};

#define FORMAT(format) (F32 | (trd_form)(format)*QUANTIZED)
#define BLOCKS_OF(size) ((trd_form)(size) / 32 * BLOCKS_OF_32)

typedef struct trd_shape {
    int32_t rank;
    int64_t axes[TRD_MAX_RANK];
} trd_shape;

static inline trd_shape trd_vector(int64_t count)
{
    return (trd_shape){1, {count}};
}

static inline trd_shape trd_matrix(int64_t rows, int64_t columns)
{
    return (trd_shape){2, {rows, columns}};
}

static inline trd_shape trd_heads(int64_t tokens, int64_t heads, int64_t width)
{
    return (trd_shape){3, {tokens, heads, width}};
}

// Besides numbers, these may be expected of an output's element.
#define TRD_UNTOUCHED (-DBL_MAX) // the default
#define TRD_ANYTHING DBL_MAX

typedef struct trd_operand {
    const char *name;
    trd_tensor view;  // of the image; its type is TRD_NONE if the operand is left out
    int64_t count;    // of elements
    double *values;   // row-major with no gaps: what an input holds or an output should. Or NULL
    double deviation; // of an input's random values. Default 1
    bool is_output;
    bool is_activation;         // its type bears on the tolerance
    bool is_statistic;          // of a softmax: as good as f32, relative to at least 1 an entry
    trd_tensor *field;          // where the descriptor holds the tensor, or else:
    const trd_weights **handle; // where it holds the weights that are made from:
    trd_weights_desc weights;
    unsigned char *weights_memory; // of plain weights
    trd_form form;                 // of quantized ones
} trd_operand;

enum {
    TRD_MAX_OPERANDS = 14,
    TRD_GUARD = 1024,       // bytes before and after each tensor
    TRD_PAGE = 1 << 16,     // see `pages`
    TRD_POISON = 0x7FA5,    // fills outputs and their guards; alone or doubled, a NaN in every type
    TRD_BYTE_POISON = 0xA5, // likewise for FP8. It is a number, as a result may be any of the NaNs
};

typedef struct trd_case {
    union {
        trd_op op;
        trd_elementwise_desc elementwise;
        trd_softmax_desc softmax;
        trd_norm_desc norm;
        trd_qk_norm_rope_desc rope;
        trd_gather_desc gather;
        trd_dequantize_desc dequantize;
        trd_pool_desc pool;
        trd_gated_matmul_desc matmul;
        trd_normed_matmul_desc normed;
        trd_attention_desc attention;
        trd_paged_attention_desc paged;
        trd_merge_desc merge;
        trd_cache_write_desc cache_write;
        trd_copy_pages_desc copy_pages;
        trd_sample_desc sample;
    } desc;
    trd_random random;
    trd_operand operands[TRD_MAX_OPERANDS];
    size_t operand_count;
    trd_type precision; // bears on the tolerance like an activation's type
    bool quantizes_x;   // activations may be rounded to 8 bits
    bool exact;         // each result is the expected value rounded once, to the bit
    char options[400];  // in words

    // The image is `pages` pages of `page_size` bytes. There is one unless a tensor is FAR: that
    // has an entry in each page of TRD_PAGE bytes, and the harness moves the pages apart.
    unsigned char *image;
    int64_t pages, page_size;
} trd_case;

// These declare the operand that `field` of the descriptor holds.
trd_operand *trd_case_input(trd_case *c, const char *name, trd_tensor *field, trd_form form,
                            trd_shape shape);
// An input that is no activation, such as a bias.
trd_operand *trd_case_constant(trd_case *c, const char *name, trd_tensor *field, trd_form form,
                               trd_shape shape);
// A constant matrix, which goes to `field` if it is a TENSOR and else to `handle`.
trd_operand *trd_case_weights(trd_case *c, const char *name, const trd_weights **handle,
                              trd_tensor *field, trd_form form, trd_shape shape);
// `input` is the operand that IN_PLACE refers to.
trd_operand *trd_case_output(trd_case *c, const char *name, trd_tensor *field, trd_form form,
                             trd_shape shape, const trd_operand *input);
// An output that `is_statistic`, such as a log-sum-exp.
trd_operand *trd_case_statistic(trd_case *c, const char *name, trd_tensor *field, trd_form form,
                                trd_shape shape);
// An input that is part of a view from trd_case_place, as the keys are of a packed QKV buffer.
trd_operand *trd_case_part(trd_case *c, const char *name, trd_tensor *field, trd_tensor view);

// Adds to `options`.
void trd_case_note(trd_case *c, const char *format, ...) TRD_PRINTF(2, 3);

// Call after declaring all operands. False if memory ran out.
bool trd_case_allocate(trd_case *c);

// Lays the inputs out in the image, and replaces their values with what was stored.
void trd_case_store(trd_case *c);

// Frees what the case holds, but not `c` itself.
void trd_case_release(trd_case *c);

// One line with every operand's type, shape, strides and offset, and the options.
void trd_case_describe(const trd_case *c, char *text, size_t size);

void trd_fill(double *values, int64_t count, double value);

// From `low` to `high`, both included.
static inline int64_t trd_case_pick(trd_case *c, int64_t low, int64_t high)
{
    return trd_random_between(&c->random, low, high);
}

// A float type, with half of the time some of `layouts`.
trd_form trd_case_pick_form(trd_case *c, trd_form layouts);

// Any format of quantized weights. Rounds `inputs` up to what that takes.
trd_form trd_case_pick_quantized(trd_case *c, int64_t *inputs);

// The parts of trd_case_weights and trd_case_allocate for quantized weights. Their values follow
// from their random blocks, so a case cannot set them.
void trd_quantized_declare(trd_operand *operand, trd_form form);
bool trd_quantized_allocate(trd_case *c, trd_operand *operand);

// Integers that no table or tensor here has a row for, mixed with a few that it has.
double trd_junk(int64_t index);

// Reserves room in the image and returns a view of it.
trd_tensor trd_case_place(trd_case *c, trd_form form, trd_shape shape);

// Where a row of the view begins in the image, and the bytes from one of its elements to the next.
int64_t trd_row_offset(const trd_tensor *view, int64_t row);
int64_t trd_element_step(const trd_tensor *view);

uint64_t trd_element_load(const unsigned char *at, trd_type type);
void trd_element_store(unsigned char *at, trd_type type, uint64_t bits);

// Sequences one after another along the token axis.
typedef struct trd_packing {
    int64_t before, after; // tokens that are in no sequence
    int64_t count;
    int64_t lengths[8]; // they repeat if there are more sequences
} trd_packing;

int64_t trd_packing_length(const trd_packing *packing, int64_t sequence);
int64_t trd_packing_longest(const trd_packing *packing);
int64_t trd_packing_tokens(const trd_packing *packing);

// Writes the count + 1 starts.
void trd_packing_starts(const trd_packing *packing, double *starts);

// Fills the tokens of `operand` that are in no sequence with NaN.
void trd_packing_poison(const trd_packing *packing, trd_operand *operand);

#endif
