// Uses of the libraries, as a careful caller makes them. A call that fails is made once more, on
// the handles that it was given. Each result is printed when it comes, as a line "name: values".
#ifndef TRD_TESTS_FAULTS_CALLS_H
#define TRD_TESTS_FAULTS_CALLS_H

#include <stdio.h>

#include "common/fail.h"
#include "common/numbers.h"
#include "treadle/chat.h"
#include "treadle/experimental.h"
#include "treadle/experimental_model.h"

// What a use has made, which is released when it returns.
typedef struct scene {
    const char *device_name;
    const char *subject; // a model's path or config, or an operator
    bool has_failed;
    trd_error error;

    trd_device *device;
    trd_buffer *buffers[4];
    trd_weights *weights;
    trd_plan *plan;
    trd_commands *commands;
    trd_tokenizer *tokenizer;
    trd_chat *chat;
    trd_tokens tokens;
    trd_text text;
    trd_embedder *embedder;
    trd_generator *generator;
} scene;

#define PERSIST(s, call)                                                                           \
    for (trd_status got_; (got_ = (call)) != TRD_OK;)                                              \
        if (!may_try_again(s, got_))                                                               \
    return got_

// Prints the failure on standard error, and lets no more calls fail.
bool may_try_again(scene *s, trd_status status);

// See memory.c.
trd_status __real_trd_tokenizer_open(const char *path, trd_tokenizer **tokenizer, trd_error *error);
trd_status __real_trd_embedder_open(trd_device *device, const trd_embedder_desc *desc,
                                    trd_embedder **embedder, trd_error *error);
trd_status __real_trd_generator_open(trd_device *device, const trd_generator_desc *desc,
                                     trd_generator **generator, trd_error *error);

trd_status open_device(scene *s);
void print_values(const char *name, size_t index, const float *values, size_t count);

trd_status use_lists(scene *s);
trd_status use_weights(scene *s);
trd_status use_check(scene *s);
trd_status use_tokenizer(scene *s);
trd_status use_chat(scene *s);
trd_status use_embedder(scene *s);
trd_status use_generator(scene *s);

// Takes the name of a use, a device and a subject. Returns an exit status.
int run_calls(char **words);

#endif
