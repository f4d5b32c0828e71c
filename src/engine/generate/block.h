// The inputs of a step, as one block of i32, and rounding its sizes so that few occur. Nothing here
// touches a device.
#ifndef TRD_ENGINE_GENERATE_BLOCK_H
#define TRD_ENGINE_GENERATE_BLOCK_H

#include "engine/generate/scheduler.h"
#include "treadle/experimental.h"

enum { TRD_SETTINGS_INTS = sizeof(trd_sample_settings) / sizeof(int32_t) };

typedef struct trd_step_shape {
    int64_t tokens, sequences;
    int64_t max_length; // whole pages
    bool decodes;       // each sequence has one token
} trd_step_shape;

// The shape to run a step at: no less than it needs, and no more than `most`.
trd_step_shape trd_step_shape_of(const trd_step *step, int64_t granule, trd_step_shape most);

// Where the parts lie. The ids, [tokens], come first whatever the shape.
typedef struct trd_block_layout {
    int64_t positions; // [tokens]
    int64_t slots;     // [tokens]
    int64_t lengths;   // [sequences]
    int64_t starts;    // [sequences + 1]
    int64_t rows;      // [sequences]: the last token of each
    int64_t settings;  // [sequences, TRD_SETTINGS_INTS]
    int64_t tables;    // [sequences, max_length / TRD_PAGE_SIZE]
    int64_t count;
} trd_block_layout;

trd_block_layout trd_block_layout_of(trd_step_shape shape);

// Fills all but the settings, and but the ids of a chained step, which the device writes. Table
// entries past a sequence's length are left as they are.
void trd_block_write(const trd_step *step, trd_step_shape shape, int32_t *block);

#endif
