// The parts of a GGUF file's header, for file.c. Each reader leaves the cursor after its part.
#ifndef TRD_FORMATS_GGUF_HEADER_H
#define TRD_FORMATS_GGUF_HEADER_H

#include "formats/gguf/file.h"

// Copies the name of the `index`th "key" or "tensor" to `name`, which has room for `size` bytes.
trd_status trd_gguf_read_name(trd_cursor *cursor, const char *what, uint64_t index, char *name,
                              size_t size, trd_error *error);

trd_status trd_gguf_read_keys(trd_gguf *file, trd_cursor *cursor, uint64_t count, trd_error *error);

// Also finds the data, and checks that each tensor has a place of its own in it.
trd_status trd_gguf_read_tensors(trd_gguf *file, trd_cursor *cursor, uint64_t count,
                                 uint64_t alignment, trd_error *error);

#endif
