// A tiny BERT model, written to a folder, and running tests with it on each device.
#ifndef TRD_TESTS_RUNNER_TINY_MODEL_H
#define TRD_TESTS_RUNNER_TINY_MODEL_H

#include "common/random.h"
#include "runner/folder.h"
#include "treadle/embedder.h"

// Its words are the letters a to z, and it frames a text with two tokens. It takes the mean,
// normalises, and has a prompt "query" of "q ". The word z has a NaN in its embedding.
enum {
    TINY_WIDTH = 24,
    TINY_LIMIT = 48,
    TINY_POSITIONS = 400,
    TINY_CLS = 1,
    TINY_SEP = 2,
    TINY_A = 3,
    TINY_VOCABULARY = TINY_A + 26,
};

// The `*state` of a test.
typedef struct tiny_setting {
    void *folder;
    trd_device *device;
} tiny_setting;

// Runs the tests once on each device that there is, and returns the number of failures.
int tiny_run_tests(const struct CMUnitTest *tests, size_t count);

// Opens the model in f32.
trd_embedder *tiny_open(void **state, uint64_t batch_tokens);

typedef struct tiny_text {
    char letters[2 * TINY_LIMIT];
} tiny_text;

// From none to the most words that the limit allows, and never a z.
trd_input tiny_random_text(trd_random *random, tiny_text *text);

// Two rows of `count` entries agree as f32 results of different batches should.
void assert_rows_agree(const float *a, const float *b, size_t count);

#endif
