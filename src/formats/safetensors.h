// One safetensors file, mapped read-only:
//
//     | u64 length | JSON header of that length | data |
//
// The header maps each name to its "dtype", "shape" and "data_offsets" [begin, end) in the data.
#ifndef TRD_FORMATS_SAFETENSORS_H
#define TRD_FORMATS_SAFETENSORS_H

#include "formats/checkpoint.h"
#include "formats/files.h"
#include "formats/json.h"

typedef struct trd_safetensors {
    trd_path path;
    trd_mapping mapping;
    json_t *header;
    size_t data_offset;
} trd_safetensors;

// Checks every size and offset in the header. Close the file even after a failure.
trd_status trd_safetensors_open(trd_safetensors *file, const trd_path *path, trd_error *error);
void trd_safetensors_close(trd_safetensors *file);

// A tensor of floats.
trd_status trd_safetensors_read(const trd_safetensors *file, const char *name, trd_extent extent,
                                trd_stored *stored, trd_error *error);

// Any tensor. It must have the "dtype" `type` and the extent, unless they are NULL.
trd_status trd_safetensors_bytes(const trd_safetensors *file, const char *name, const char *type,
                                 const trd_extent *extent, trd_region *bytes, trd_error *error);

#endif
