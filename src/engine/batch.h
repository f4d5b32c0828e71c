// Packing sequences into batches, and rounding a batch's size so that few sizes occur. Nothing here
// touches a device.
#ifndef TRD_ENGINE_BATCH_H
#define TRD_ENGINE_BATCH_H

#include "common/array.h"
#include "treadle/status.h"

typedef struct trd_shape {
    int64_t tokens;
    int64_t sequences;
} trd_shape;

// What a batch keeps of a sequence, beside its ids.
typedef struct trd_batch_span {
    int32_t length;
    int32_t skip;   // leading tokens to leave out of the pooling
    bool truncated; // it was longer
} trd_batch_span;

// One input, as the model will see it. Release it with free(ids.items).
typedef struct trd_sequence {
    TRD_ARRAY(int32_t) ids;
    int32_t skip;
    bool truncated;
} trd_sequence;

// Sequences, one after another with no padding. A zeroed batch is empty.
typedef struct trd_batch {
    TRD_ARRAY(int32_t) ids;
    TRD_ARRAY(trd_batch_span) spans;
} trd_batch;

// An empty batch has room for any sequence, even one above the limit.
bool trd_batch_has_room(const trd_batch *batch, const trd_sequence *sequence, trd_shape limit);
trd_status trd_batch_add(trd_batch *batch, const trd_sequence *sequence, trd_error *error);
void trd_batch_clear(trd_batch *batch);
void trd_batch_release(trd_batch *batch);

// The shape to run a batch at. Its tokens are a multiple of `granule`, a power of two, and beyond
// that at most a sixteenth more than the batch has. Its sequences are a power of two.
trd_shape trd_shape_bucket(trd_shape shape, int64_t granule);
trd_shape trd_batch_bucket(const trd_batch *batch, int64_t granule);

// Where the i32 inputs of a pass lie in one array. Each part starts at a multiple of 16 bytes.
typedef struct trd_input_layout {
    int64_t ids;       // [tokens]
    int64_t positions; // [tokens]
    int64_t starts;    // [sequences + 1]
    int64_t skip;      // [sequences]
    int64_t count;
} trd_input_layout;

trd_input_layout trd_input_layout_of(trd_shape shape);

// Fills that array. Padding tokens belong to no sequence, and padding sequences are empty.
void trd_batch_write(const trd_batch *batch, trd_shape shape, int32_t *inputs);

#endif
