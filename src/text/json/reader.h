// The reader of tokenizer.json, the format of Hugging Face's `tokenizers` package.
#ifndef TRD_TEXT_JSON_READER_H
#define TRD_TEXT_JSON_READER_H

#include "treadle/tokenizer.h"

// Fills in a zeroed tokenizer, which the caller closes even after a failure.
trd_status trd_read_tokenizer_json(const char *path, trd_tokenizer *tokenizer, trd_error *error);

#endif
