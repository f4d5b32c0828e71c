// A checkpoint of random weights. Drawing billions of numbers would take longer than the benchmark
// that needs them, so each tensor is a window, at a random place, onto one repeating run of noise.
#include <stdlib.h>
#include <string.h>

#include "common/fail.h"
#include "common/numbers.h"
#include "common/random.h"
#include "formats/checkpoint.h"

enum { PERIOD = 1048573 }; // a prime, so that a matrix's rows do not repeat with it

#define DEVIATION 0.02F // what transformers initialises with

typedef struct random_checkpoint {
    trd_checkpoint base;
    trd_random random;
    trd_type type;
    int64_t largest;      // the entries of the largest tensor
    unsigned char *noise; // [largest + PERIOD]
    float *ones;          // for the weights of norms
    int64_t ones_count;
} random_checkpoint;

static bool has_any(const trd_checkpoint *checkpoint, const char *name)
{
    (void)checkpoint;
    (void)name;
    return true;
}

static trd_status read_random(trd_checkpoint *base, const char *name, trd_extent extent,
                              trd_stored *stored, trd_error *error)
{
    random_checkpoint *checkpoint = (random_checkpoint *)base;
    bool is_norm = extent.rows == 0 && strstr(name, ".weight");
    int64_t count = trd_max(extent.rows, 1) * extent.columns;
    if (count > (is_norm ? checkpoint->ones_count : checkpoint->largest))
        return TRD_FAIL(error, TRD_INVALID, "\"%s\" is larger than the config allows", name);
    if (is_norm) {
        *stored = (trd_stored){
            .data = checkpoint->ones, .size = (size_t)count * sizeof(float), .type = TRD_F32};
        return TRD_OK;
    }
    size_t size = trd_type_size(checkpoint->type);
    size_t first = (size_t)trd_random_between(&checkpoint->random, 0, PERIOD - 1);
    *stored = (trd_stored){.data = checkpoint->noise + first * size,
                           .size = (size_t)count * size,
                           .type = checkpoint->type};
    return TRD_OK;
}

static void close_random(trd_checkpoint *base)
{
    random_checkpoint *checkpoint = (random_checkpoint *)base;
    free(checkpoint->noise);
    free(checkpoint->ones);
    free(checkpoint);
}

static trd_status fill(random_checkpoint *checkpoint, trd_error *error)
{
    size_t size = trd_type_size(checkpoint->type);
    int64_t count = checkpoint->largest + PERIOD;
    checkpoint->noise = malloc((size_t)count * size);
    checkpoint->ones = malloc((size_t)checkpoint->ones_count * sizeof(float));
    float *period = malloc(PERIOD * sizeof *period);
    if (!checkpoint->noise || !checkpoint->ones || !period) {
        free(period);
        return TRD_NO_MEMORY(error);
    }
    for (int64_t i = 0; i < checkpoint->ones_count; i++)
        checkpoint->ones[i] = 1;
    for (int64_t i = 0; i < PERIOD; i++)
        period[i] = DEVIATION * trd_random_normal(&checkpoint->random);
    trd_status status =
        trd_convert(checkpoint->noise, checkpoint->type, period, TRD_F32, PERIOD, error);
    free(period);
    for (int64_t at = PERIOD; at < count; at += PERIOD)
        memcpy(checkpoint->noise + (size_t)at * size, checkpoint->noise,
               (size_t)trd_min(PERIOD, count - at) * size);
    return status;
}

trd_status trd_checkpoint_open_random(const trd_config *config, uint64_t seed,
                                      trd_checkpoint **checkpoint, trd_error *error)
{
    static const trd_checkpoint_methods methods = {has_any, read_random, NULL, close_random};
    *checkpoint = NULL;
    random_checkpoint *made = malloc(sizeof *made);
    if (!made)
        return TRD_NO_MEMORY(error);

    // Every matrix has the hidden size as one of its axes.
    int64_t other = trd_max(config->vocabulary, trd_query_width(config));
    other = trd_max(other, config->feed_forward);
    if (config->family == TRD_FAMILY_ENCODER)
        other = trd_max(other, trd_max(config->positions, config->token_types));
    *made = (random_checkpoint){
        .base = {&methods},
        .random = {seed},
        .type = config->declared_type,
        .largest = other * config->hidden,
        .ones_count = trd_max(config->hidden, config->head_width),
    };
    trd_status status = fill(made, error);
    if (status == TRD_OK)
        *checkpoint = &made->base;
    else
        close_random(&made->base);
    return status;
}
