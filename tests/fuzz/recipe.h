// A model's files must agree in many sizes, which mutations of their bytes hardly ever keep. So an
// input may also be a recipe in JSON, from whose settings the tensors follow.
#ifndef TRD_TESTS_FUZZ_RECIPE_H
#define TRD_TESTS_FUZZ_RECIPE_H

#include "formats/checkpoint.h"
#include "text/utf8.h"

// NULL if the input is no JSON object.
json_t *fuzz_recipe_of(const uint8_t *data, size_t size);

// A checkpoint that notes what is asked of it. It has every tensor but those with a string of the
// recipe's "lacks" in their names, and their data is good for RoPE's divisors only.
typedef struct fuzz_listing {
    trd_checkpoint base;
    const json_t *lacks;
    json_t *shapes; // by name, with the outermost axis first; the caller releases it
    int64_t entries;
} fuzz_listing;

fuzz_listing fuzz_listing_of(const json_t *recipe);

// Notes the model's tensors. False if they are too large to run quickly, and so are not all there.
bool fuzz_list_model(fuzz_listing *listing, const trd_config *config);

// For a tensor of `size` bytes, in any type: the recipe's "byte", or else small finite numbers.
void fuzz_put_weights(trd_bytes *file, size_t size, const json_t *recipe);

void fuzz_put(trd_bytes *file, const void *bytes, size_t size);
void fuzz_put_number(trd_bytes *file, uint64_t number, size_t size);

// The integer at a key, and the item that falls to `index` when a list's items take turns.
int64_t fuzz_integer(const json_t *object, const char *key, int64_t fallback);
json_t *fuzz_in_turn(const json_t *list, size_t index);

// Writes the files of `names` that the recipe has. A string is a file's text, and all else is JSON.
void fuzz_write_files(const json_t *recipe, const char *const *names, size_t count);

// Makes a seed of a file that was written.
void fuzz_seed_file(const char *name);

#endif
