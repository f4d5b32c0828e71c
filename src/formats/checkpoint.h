// Where a model's tensors come from. Models ask for them by the names that transformers uses, and a
// file format is a table of methods that finds them.
#ifndef TRD_FORMATS_CHECKPOINT_H
#define TRD_FORMATS_CHECKPOINT_H

#include "formats/config.h"

// A vector [columns] if `rows` is 0, and else a matrix [rows, columns].
typedef struct trd_extent {
    int64_t rows;
    int64_t columns;
} trd_extent;

// Bytes in host memory, valid until their checkpoint is closed. They may be unaligned.
typedef struct trd_region {
    const void *data;
    size_t size;
} trd_region;

// What bitsandbytes keeps apart from a matrix's codes, as trd_weights_desc has it. Other formats
// leave it zeroed.
typedef struct trd_bnb_state {
    trd_region scales, code_book;
    int64_t block_size;
    trd_region nested_scales, nested_code_book;
    int64_t nested_block_size;
    float nested_offset;
} trd_bnb_state;

// A row-major tensor, which lives as long as a region does.
typedef struct trd_stored {
    const void *data;
    size_t size;   // in bytes
    trd_type type; // f32, f16 or bf16, or TRD_NONE if it is quantized
    trd_format format;
    trd_bnb_state state;
} trd_stored;

typedef struct trd_checkpoint trd_checkpoint;

typedef struct trd_checkpoint_methods {
    bool (*has)(const trd_checkpoint *checkpoint, const char *name);
    // A tensor that is missing, or has another shape, is an error.
    trd_status (*read)(trd_checkpoint *checkpoint, const char *name, trd_extent extent,
                       trd_stored *stored, trd_error *error);
    // Optional: a hint that the tensor has been copied and need not stay in memory.
    void (*release)(const trd_stored *stored);
    void (*close)(trd_checkpoint *checkpoint);
} trd_checkpoint_methods;

// The first member of each format's own struct.
struct trd_checkpoint {
    const trd_checkpoint_methods *methods;
};

// The folder's model.safetensors, or else the shards in its model.safetensors.index.json.
trd_status trd_checkpoint_open_safetensors(const char *folder, trd_checkpoint **checkpoint,
                                           trd_error *error);

// A GGUF file, or the first part of a split one.
trd_status trd_checkpoint_open_gguf(const char *path, trd_checkpoint **checkpoint,
                                    trd_error *error);

// Seeded random tensors, under any name, for a model of these sizes and this quantization.
trd_status trd_checkpoint_open_random(const trd_config *config, uint64_t seed,
                                      trd_checkpoint **checkpoint, trd_error *error);

static inline void trd_checkpoint_close(trd_checkpoint *checkpoint)
{
    if (checkpoint)
        checkpoint->methods->close(checkpoint);
}

#endif
