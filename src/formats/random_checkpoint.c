// A checkpoint of random weights. Drawing billions of numbers would take longer than the benchmark
// that needs them, so each tensor is a window, at a random place, onto a repeating run of noise.
#include <stdlib.h>
#include <string.h>

#include "common/fail.h"
#include "common/numbers.h"
#include "common/random.h"
#include "formats/recipe.h"
#include "treadle/experimental.h"

// Periods are primes above any usual vocabulary, so that a matrix's rows do not repeat with them.
enum {
    PERIOD = 1048573,      // in plain weights
    GROUP_PERIOD = 262139, // in groups
    GROUP = 256,           // weights, which are whole blocks in every format
    FORMATS = 5,           // in one model: plain, the two of a mix, and their stand-ins
};

#define DEVIATION 0.02F // what transformers initialises with

// Bytes that repeat. They are written only as far as they are read, so the rest costs no memory.
typedef struct run {
    unsigned char *bytes;
    size_t period, filled;
} run;

// The noise of one format.
typedef struct noise {
    run data, scales;
    size_t step;           // bytes from one place where a window may start to the next
    trd_weights_desc made; // one period, if it is quantized
} noise;

typedef struct random_checkpoint {
    trd_checkpoint base;
    trd_config config;
    trd_random random;
    trd_extent largest; // has the most entries, and the longest axis as its rows
    run ones;           // for the weights of norms
    noise noises[FORMATS];
} random_checkpoint;

// A window of up to `longest` bytes may start anywhere in the first period.
static trd_status start_run(run *self, const void *period, size_t size, size_t longest,
                            trd_error *error)
{
    *self = (run){malloc(size + longest), size, size};
    if (!self->bytes)
        return TRD_NO_MEMORY(error);
    memcpy(self->bytes, period, size);
    return TRD_OK;
}

static trd_region window_of(run *self, size_t first, size_t size)
{
    while (self->filled < first + size) {
        size_t phase = self->filled % self->period;
        size_t more = (size_t)trd_min((int64_t)(self->period - phase),
                                      (int64_t)(first + size - self->filled));
        memcpy(self->bytes + self->filled, self->bytes + phase, more);
        self->filled += more;
    }
    return (trd_region){self->bytes + first, size};
}

static int64_t entries_of(trd_extent extent)
{
    return trd_max(extent.rows, 1) * extent.columns;
}

static trd_status start_plain(random_checkpoint *self, noise *made, trd_error *error)
{
    trd_type type = self->config.declared_type;
    made->step = trd_type_size(type);
    unsigned char *period = malloc(PERIOD * made->step);
    if (!period)
        return TRD_NO_MEMORY(error);
    for (size_t i = 0; i < PERIOD; i++) {
        float value = DEVIATION * trd_random_normal(&self->random);
        trd_convert(period + i * made->step, type, &value, TRD_F32, 1, NULL);
    }
    trd_status status = start_run(&made->data, period, PERIOD * made->step,
                                  (size_t)entries_of(self->largest) * made->step, error);
    free(period);
    return status;
}

static size_t scale_bytes(const trd_weights_desc *made, trd_extent extent)
{
    int64_t blocks = trd_ceil_div(entries_of(extent), made->block_size);
    return (size_t)(made->format == TRD_FORMAT_INT8 ? extent.rows : blocks) * sizeof(float);
}

static trd_status start_quantized(random_checkpoint *self, trd_format format, noise *made,
                                  trd_error *error)
{
    int64_t groups = trd_ceil_div(entries_of(self->largest), GROUP);
    trd_weights_desc *desc = &made->made;
    trd_weights_desc_init(desc, sizeof *desc);
    desc->format = format;
    desc->outputs = trd_min(2 * groups + 1, GROUP_PERIOD);
    desc->inputs = GROUP;
    uint64_t step;
    TRD_TRY(trd_format_size(format, 1, GROUP, &step, error));
    made->step = (size_t)step;
    TRD_TRY(trd_random_weights(desc, false, DEVIATION, trd_random_bits(&self->random), error));
    if (desc->scales)
        TRD_TRY(start_run(&made->scales, desc->scales,
                          scale_bytes(desc, (trd_extent){desc->outputs, GROUP}),
                          scale_bytes(desc, self->largest), error));
    return start_run(&made->data, desc->data, (size_t)desc->outputs * made->step,
                     (size_t)groups * made->step, error);
}

static trd_bnb_state state_of(noise *from, trd_extent extent)
{
    const trd_weights_desc *made = &from->made;
    size_t entries = made->format == TRD_FORMAT_BLOCKWISE8 ? 256 : 16;
    return (trd_bnb_state){
        .scales = window_of(&from->scales, 0, scale_bytes(made, extent)),
        .code_book = {made->code_book, made->code_book ? entries * sizeof(float) : 0},
        .block_size = made->block_size,
    };
}

static trd_status draw(random_checkpoint *self, trd_format format, trd_extent extent,
                       trd_stored *stored, trd_error *error)
{
    noise *from = self->noises;
    while (from->data.bytes && from->made.format != format)
        from++;
    bool plain = format == TRD_FORMAT_PLAIN;
    if (!from->data.bytes)
        TRD_TRY(plain ? start_plain(self, from, error)
                      : start_quantized(self, format, from, error));
    uint64_t size = (uint64_t)entries_of(extent) * from->step;
    if (!plain)
        TRD_TRY(trd_format_size(format, extent.rows, extent.columns, &size, error));
    size_t place = (size_t)(trd_random_bits(&self->random) % (from->data.period / from->step));
    trd_region window = window_of(&from->data, place * from->step, (size_t)size);
    *stored = (trd_stored){
        .data = window.data,
        .size = window.size,
        .type = plain ? self->config.declared_type : TRD_NONE,
        .format = format,
    };
    if (trd_is_bnb_format(format))
        stored->state = state_of(from, extent);
    return TRD_OK;
}

static trd_status read_random(trd_checkpoint *base, const char *name, trd_extent extent,
                              trd_stored *stored, trd_error *error)
{
    random_checkpoint *self = (random_checkpoint *)base;
    if (entries_of(extent) > entries_of(self->largest) ||
        trd_max(extent.rows, extent.columns) > self->largest.rows)
        return TRD_FAIL(error, TRD_INVALID, "\"%s\" is larger than the config allows", name);
    if (extent.rows > 0 || !strstr(name, ".weight"))
        return draw(self, trd_recipe_format(&self->config, name, extent), extent, stored, error);
    trd_region ones = window_of(&self->ones, 0, (size_t)extent.columns * sizeof(float));
    *stored = (trd_stored){.data = ones.data, .size = ones.size, .type = TRD_F32};
    return TRD_OK;
}

// Its names have no prefix.
static bool has_tensor(const trd_checkpoint *checkpoint, const char *name)
{
    (void)checkpoint;
    return !strstr(name, "model.") && !strstr(name, "bert.");
}

static void close_random(trd_checkpoint *base)
{
    random_checkpoint *self = (random_checkpoint *)base;
    for (size_t i = 0; i < FORMATS; i++) {
        free(self->noises[i].data.bytes);
        free(self->noises[i].scales.bytes);
        trd_random_weights_release(&self->noises[i].made);
    }
    free(self->ones.bytes);
    free(self);
}

trd_status trd_checkpoint_open_random(const trd_config *config, uint64_t seed,
                                      trd_checkpoint **checkpoint, trd_error *error)
{
    static const trd_checkpoint_methods methods = {has_tensor, read_random, NULL, close_random};
    *checkpoint = NULL;
    random_checkpoint *made = malloc(sizeof *made);
    if (!made)
        return TRD_NO_MEMORY(error);

    // Every matrix has the hidden size as one of its axes.
    int64_t other = trd_max(config->vocabulary, trd_query_width(config));
    other = trd_max(other, trd_max(config->feed_forward, config->hidden));
    if (config->family == TRD_FAMILY_ENCODER)
        other = trd_max(other, trd_max(config->positions, config->token_types));
    *made = (random_checkpoint){
        .base = {&methods},
        .config = *config,
        .random = {seed},
        .largest = {other, config->hidden},
    };
    trd_status status =
        start_run(&made->ones, &(float){1}, sizeof(float), (size_t)other * sizeof(float), error);
    if (status == TRD_OK)
        *checkpoint = &made->base;
    else
        close_random(&made->base);
    return status;
}
