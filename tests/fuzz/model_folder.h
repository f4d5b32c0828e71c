// Writing a model's folder from a recipe, which has these keys beside those of the settings files:
//
//     "types"    for the tensors in turn: a dtype, "int8", or bitsandbytes' state of a 4-bit matrix
//     "shards"   how many files the tensors are dealt out to, with an index
//     "header"   by tensor, what to put over its entry; null takes the entry away
//     "map"      the same for the index
#ifndef TRD_TESTS_FUZZ_MODEL_FOLDER_H
#define TRD_TESTS_FUZZ_MODEL_FOLDER_H

#include <jansson.h>
#include <stdbool.h>

// The tensors suit the folder's config.json. False if that is refused, or the model is too large.
bool fuzz_write_safetensors(const json_t *recipe);

// One of 8 tokens.
void fuzz_write_tokenizer(void);

#endif
