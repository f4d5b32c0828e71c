// The reader of the tokenizer in a GGUF file's "tokenizer.ggml" keys.
#ifndef TRD_TEXT_GGUF_READER_H
#define TRD_TEXT_GGUF_READER_H

#include "treadle/tokenizer.h"

// Fills in a zeroed tokenizer, which the caller closes even after a failure.
trd_status trd_read_tokenizer_gguf(const char *path, trd_tokenizer *tokenizer, trd_error *error);

#endif
