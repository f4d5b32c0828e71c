// One GGUF file of version 2 or 3, mapped read-only:
//
//     | "GGUF" | u32 version | u64 tensor count | u64 key count | keys | tensors | padding | data |
//
//     key    = string, u32 kind, value
//     list   = u32 kind, u64 count, values
//     tensor = string, u32 rank, u64 dimensions (the contiguous one first), u32 type, u64 offset
//
// Offsets count from the data. It and they are multiples of "general.alignment".
#ifndef TRD_FORMATS_GGUF_FILE_H
#define TRD_FORMATS_GGUF_FILE_H

#include "formats/fields.h"
#include "formats/gguf/cursor.h"
#include "formats/gguf/types.h"

enum { TRD_GGUF_MOST_AXES = 4, TRD_GGUF_LONGEST_TENSOR_NAME = 64 };

// The kinds of value that a key can have.
typedef enum trd_gguf_kind {
    TRD_GGUF_U8,
    TRD_GGUF_I8,
    TRD_GGUF_U16,
    TRD_GGUF_I16,
    TRD_GGUF_U32,
    TRD_GGUF_I32,
    TRD_GGUF_F32,
    TRD_GGUF_BOOL,
    TRD_GGUF_STRING,
    TRD_GGUF_LIST,
    TRD_GGUF_U64,
    TRD_GGUF_I64,
    TRD_GGUF_F64,
    TRD_GGUF_KINDS,
} trd_gguf_kind;

typedef struct trd_gguf_tensor {
    char name[TRD_GGUF_LONGEST_TENSOR_NAME + 1];
    const trd_ggml_type *type;
    uint32_t rank;
    uint64_t dimensions[TRD_GGUF_MOST_AXES]; // 1 past the rank
    uint64_t offset, size;                   // in bytes, within the data
} trd_gguf_tensor;

typedef struct trd_gguf {
    trd_path path;
    trd_mapping mapping;
    json_t *keys; // a list stays in the file, and this has only its kind, count and place
    trd_gguf_tensor *tensors;
    size_t tensor_count;
    size_t data_offset;
} trd_gguf;

// Whether `path` is meant as a GGUF file: it is named as one, or starts as one.
bool trd_is_gguf(const char *path);

// Checks every size, count and offset. Close the file even after a failure.
trd_status trd_gguf_open(trd_gguf *file, const char *path, trd_error *error);
void trd_gguf_close(trd_gguf *file);

// Starts a reader of the file's keys.
void trd_gguf_fields(const trd_gguf *file, trd_fields *fields, trd_error *error);

// All of its values lie within the file.
typedef struct trd_gguf_list {
    size_t count;
    trd_cursor values;
} trd_gguf_list;

// A key that is absent, or is not a list of this kind, fails the reader and reads as empty.
trd_gguf_list trd_gguf_field_list(const trd_gguf *file, trd_fields *fields, const char *key,
                                  trd_gguf_kind kind);

#endif
