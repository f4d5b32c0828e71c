// Mutations that leave JSON well-formed, where nearly all of libFuzzer's own would break it.
#ifndef TRD_TESTS_FUZZ_JSON_MUTATOR_H
#define TRD_TESTS_FUZZ_JSON_MUTATOR_H

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

// libFuzzer's own, and the one that a fuzzer may define in its place.
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

// Parses JSON in which ' stands for ". Its keys and values become parts that mutations graft in.
json_t *fuzz_json(const char *text);

// Makes the tree a seed, and releases it.
void fuzz_seed_json(json_t *tree);

// A body for LLVMFuzzerCustomMutator. Now and then, and if the data is not JSON, it mutates bytes.
size_t fuzz_mutate_json(uint8_t *data, size_t size, size_t most, unsigned seed);

#endif
