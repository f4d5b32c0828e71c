// Gives the Python tests a way to a language model's passes over a paged cache:
//
//     logits MODEL DEVICE PRECISION CACHE_TYPE TOKENS:WANTED... <input >logits
//
// The input is the i32 ids of one sequence, and then as many positions. Each TOKENS:WANTED is a
// pass over the next tokens, which writes the f32 logits of the last few. The cache starts as NaN,
// its pages are used backwards, and a pass over several tokens has one of padding. A PRECISION
// of "int8" is f32, with x quantized for quantized weights.
#include <stdio.h>

#include "common/numbers.h"
#include "formats/gguf/file.h"
#include "formats/gguf/settings.h"
#include "models/language.h"

enum { MOST_TOKENS = 4096, MOST_PAGES = MOST_TOKENS / TRD_PAGE_SIZE };

// As the device reads them.
typedef struct inputs {
    int32_t ids[MOST_TOKENS + 1], positions[MOST_TOKENS + 1], slots[MOST_TOKENS + 1];
    int32_t rows[MOST_TOKENS], table[MOST_PAGES], starts[2], length;
} inputs;

typedef struct rig {
    trd_error error;
    trd_config config;
    trd_checkpoint *checkpoint;
    trd_device *device;
    trd_model *model;
    trd_cache *cache;
    trd_buffer *inputs, *logits, *areas[TRD_AREAS];
    int32_t sequence[2 * MOST_TOKENS];
    int32_t count, done;
} rig;

static trd_type type_named(const char *name)
{
    for (trd_type type = TRD_F32; type <= TRD_E4M3; type++)
        if (strcmp(name, trd_type_name(type)) == 0)
            return type;
    return TRD_NONE;
}

static trd_status read_model(rig *r, const char *path)
{
    if (!trd_is_gguf(path)) {
        TRD_TRY(trd_config_load(path, &r->config, &r->error));
        return trd_checkpoint_open_safetensors(path, &r->checkpoint, &r->error);
    }
    trd_sentence_settings unused;
    TRD_TRY(trd_checkpoint_open_gguf(path, &r->checkpoint, &r->error));
    return trd_gguf_settings_load(path, r->checkpoint, &r->config, &unused, &r->error);
}

static trd_status poison(rig *r, trd_tensor part)
{
    size_t size = (size_t)(part.shape[0] * part.strides[0]) * trd_type_size(part.type);
    void *ones = malloc(size);
    if (!ones)
        return TRD_NO_MEMORY(&r->error);
    trd_status status = trd_buffer_write(part.buffer, 0, memset(ones, 0xFF, size), size, &r->error);
    free(ones);
    return status;
}

static trd_status set_up(rig *r, char **arguments)
{
    trd_error *error = &r->error;
    trd_device_desc place;
    trd_device_desc_init(&place, sizeof place);
    place.name = arguments[2];
    TRD_TRY(trd_device_open(&place, &r->device, error));
    TRD_TRY(read_model(r, arguments[1]));
    bool int8 = strcmp(arguments[3], "int8") == 0;
    TRD_TRY(trd_language_model_create(r->device, &r->config, r->checkpoint,
                                      int8 ? TRD_F32 : type_named(arguments[3]), &r->model, error));
    r->model->quantizes_x = int8;
    TRD_TRY(trd_cache_create(r->device, &r->config, type_named(arguments[4]),
                             trd_ceil_div(r->count, TRD_PAGE_SIZE), &r->cache, error));
    for (int64_t i = 0; i < r->config.layers; i++) {
        TRD_TRY(poison(r, r->cache->layers[i].k));
        TRD_TRY(poison(r, r->cache->layers[i].v));
    }
    uint64_t rows = (uint64_t)r->count + 1;
    for (trd_area area = 0; area < TRD_AREAS; area++)
        TRD_TRY(trd_buffer_create(r->device, rows * trd_model_area_size(r->model, area),
                                  TRD_MEMORY_DEVICE, &r->areas[area], error));
    TRD_TRY(trd_buffer_create(r->device, sizeof(inputs), TRD_MEMORY_HOST, &r->inputs, error));
    return trd_buffer_create(r->device, rows * (uint64_t)r->config.vocabulary * sizeof(float),
                             TRD_MEMORY_HOST, &r->logits, error);
}

static void write_inputs(const rig *r, int32_t tokens, int32_t wanted)
{
    inputs *in = trd_buffer_host(r->inputs);
    *in = (inputs){.starts = {0, tokens}, .length = r->done + tokens};
    for (int32_t page = 0; page < r->cache->pages; page++)
        in->table[page] = (int32_t)r->cache->pages - 1 - page;
    for (int32_t i = 0, token = r->done; i < tokens; i++, token++) {
        in->ids[i] = r->sequence[token];
        in->positions[i] = r->sequence[r->count + token];
        in->slots[i] = in->table[token / TRD_PAGE_SIZE] * TRD_PAGE_SIZE + token % TRD_PAGE_SIZE;
        in->rows[i] = tokens - wanted + i;
    }
    in->slots[tokens] = -1;
}

#define INPUT(field, count)                                                                        \
    trd_tensor_of(r->inputs, offsetof(inputs, field), TRD_I32, 1, (int64_t[]){count})

static trd_paged_forward describe(const rig *r, int32_t tokens, int32_t wanted)
{
    int64_t padded = tokens > 1 ? tokens + 1 : 1;
    trd_paged_forward forward = {
        .cache = r->cache,
        .tokens = padded,
        .ids = INPUT(ids, padded),
        .positions = INPUT(positions, padded),
        .slots = INPUT(slots, padded),
        .page_tables = trd_tensor_of(r->inputs, offsetof(inputs, table), TRD_I32, 2,
                                     (int64_t[]){1, r->cache->pages}),
        .kv_lengths = INPUT(length, 1),
        .max_length = r->count,
    };
    memcpy(forward.areas, r->areas, sizeof forward.areas);
    if (tokens > 1)
        forward.q_starts = INPUT(starts, 2);
    if (wanted < tokens)
        forward.rows = INPUT(rows, wanted);
    int64_t shape[] = {wanted < tokens ? wanted : padded, r->config.vocabulary};
    if (wanted > 0)
        forward.logits = trd_tensor_of(r->logits, 0, TRD_F32, 2, shape);
    return forward;
}

static trd_status run(rig *r, const trd_paged_forward *forward)
{
    trd_commands *commands;
    TRD_TRY(trd_commands_create(r->device, &commands, &r->error));
    trd_status status = trd_model_record_paged(r->model, forward, commands, &r->error);
    if (status == TRD_OK)
        status = trd_commands_submit(commands, &r->error);
    if (status == TRD_OK)
        status = trd_commands_wait(commands, &r->error);
    trd_commands_destroy(commands);
    return status;
}

static trd_status pass(rig *r, const char *sizes)
{
    char *colon;
    int32_t tokens = (int32_t)strtol(sizes, &colon, 10);
    int32_t wanted = *colon == ':' ? (int32_t)strtol(colon + 1, NULL, 10) : -1;
    if (wanted < 0 || wanted > tokens || tokens > r->count - r->done)
        return TRD_FAIL(&r->error, TRD_INVALID, "%s is no pass over the next tokens", sizes);
    write_inputs(r, tokens, wanted);
    trd_paged_forward forward = describe(r, tokens, wanted);
    TRD_TRY(run(r, &forward));
    fwrite(trd_buffer_host(r->logits), sizeof(float), (size_t)(wanted * r->config.vocabulary),
           stdout);
    r->done += tokens;
    return TRD_OK;
}

static void tear_down(rig *r)
{
    for (trd_area area = 0; area < TRD_AREAS; area++)
        trd_buffer_destroy(r->areas[area]);
    trd_buffer_destroy(r->inputs);
    trd_buffer_destroy(r->logits);
    trd_cache_destroy(r->cache);
    trd_model_destroy(r->model);
    trd_checkpoint_close(r->checkpoint);
    trd_device_close(r->device);
}

int main(int count, char **arguments)
{
    enum { FIRST_PASS = 5 };
    if (count <= FIRST_PASS)
        return 2;
    static rig r;
    r.count = (int32_t)fread(r.sequence, 2 * sizeof(int32_t), MOST_TOKENS, stdin);
    trd_status status = set_up(&r, arguments);
    for (int i = FIRST_PASS; status == TRD_OK && i < count; i++)
        status = pass(&r, arguments[i]);
    if (status != TRD_OK)
        fprintf(stderr, "%s\n", r.error.message);
    tear_down(&r);
    return status != TRD_OK;
}
