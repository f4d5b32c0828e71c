// Writing a GGUF model from a recipe, which has:
//
//     "keys"     with a {"kind", "size", "bits"} for a value of a kind that JSON does not imply
//     "types"    ggml's numbers, for the tensors in turn. f32 stands in where blocks do not fit
//     "tensors"  by name, a "shape", "type" or "offset" to claim in place of the true one
//     "parts"    how many files the tensors are dealt out to, and "later" has keys for all but one
#ifndef TRD_TESTS_FUZZ_GGUF_FILES_H
#define TRD_TESTS_FUZZ_GGUF_FILES_H

#include "formats/files.h"
#include "formats/json.h"

#define FUZZ_GGUF "model.gguf" // a model of one part

// Returns the path of the first part. The tensors suit the keys, unless those are refused.
trd_path fuzz_write_gguf(const json_t *recipe);

#endif
