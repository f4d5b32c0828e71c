// Using what has opened, since the worst faults are values that a reader lets through.
#ifndef TRD_TESTS_FUZZ_USE_H
#define TRD_TESTS_FUZZ_USE_H

#include <jansson.h>

#include "text/utf8.h"
#include "treadle/tokenizer.h"

// Whether a file was accepted. If not, the status must blame the file and not the caller.
bool fuzz_opened(trd_status status, const trd_error *error);

// Turns the text into ids, and those and others into text.
void fuzz_use_tokenizer(const trd_tokenizer *tokenizer, trd_span text);

// Opens the model in every way, and runs a few tokens. The recipe may have a "text" and the number
// of a "precision".
void fuzz_use_model(const char *path, const json_t *recipe);

// The same for the random model that the text of a config describes.
void fuzz_use_random_model(const char *config, const json_t *recipe);

#endif
