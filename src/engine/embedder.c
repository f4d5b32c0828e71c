// Opening and closing embedders.
#include "engine/embedder.h"

#include <stdio.h>

#include "common/numbers.h"
#include "common/sized.h"
#include "formats/gguf/file.h"
#include "formats/gguf/settings.h"
#include "text/pipeline.h"

enum {
    // Enough rows to fill a large GPU in every product, in 0.3 GiB for Qwen3-Embedding-0.6B.
    GPU_BATCH_TOKENS = 16384,
    // A CPU's activations should stay in its cache, but each thread needs a few tall tiles.
    CPU_BATCH_TOKENS = 1024,
    THREAD_BATCH_TOKENS = 192,
    MOST_BATCH_TOKENS = 1 << 24,
    // Bounds the host memory for a batch's vectors.
    MOST_BATCH_SEQUENCES = 2048,
};

void trd_embedder_desc_init(trd_embedder_desc *desc, size_t size)
{
    trd_sized_init(desc, size, &(trd_embedder_desc){0}, sizeof *desc);
}

static trd_status read_desc(const trd_embedder_desc *given, trd_embedder_desc *desc,
                            trd_error *error)
{
    trd_embedder_desc_init(desc, sizeof *desc);
    if (given)
        TRD_TRY(trd_sized_read(desc, sizeof *desc,
                               TRD_SIZE_THROUGH(trd_embedder_desc, batch_tokens), given, error));
    trd_type type = desc->precision;
    if (!trd_is_float_or_none(type))
        return TRD_FAIL(error, TRD_INVALID, "the precision is type %d, not f32, f16 or bf16",
                        (int)type);
    if (desc->batch_tokens > MOST_BATCH_TOKENS)
        return TRD_FAIL(error, TRD_INVALID, "a batch holds at most %d tokens, not %llu",
                        MOST_BATCH_TOKENS, (unsigned long long)desc->batch_tokens);
    return TRD_OK;
}

// Tokenizes `text` for the count of its ids and the last of them.
static trd_status probe(const trd_tokenizer *tokenizer, const char *text, bool framed,
                        trd_specials *found, trd_error *error)
{
    trd_tokenize_desc desc;
    trd_tokenize_desc_init(&desc, sizeof desc);
    desc.add_special_tokens = framed;
    trd_tokens tokens;
    TRD_TRY(trd_tokenize(tokenizer, text, strlen(text), &desc, &tokens, error));
    *found = (trd_specials){.count = (int64_t)tokens.count,
                            .last = tokens.count ? tokens.ids[tokens.count - 1] : TRD_NO_TOKEN};
    trd_tokens_free(&tokens);
    return TRD_OK;
}

// Qwen3-Embedding pools at <|endoftext|>, whatever its metadata calls the end of a text, and its
// first tokenizer.json did not append one.
static trd_status find_specials(trd_embedder *embedder, trd_error *error)
{
    trd_specials *specials = &embedder->specials;
    TRD_TRY(probe(embedder->tokenizer, "", true, specials, error));
    if (strcmp(embedder->config.architecture, "qwen3") != 0)
        return TRD_OK;
    trd_specials end;
    TRD_TRY(probe(embedder->tokenizer, "<|endoftext|>", false, &end, error));
    if (end.count == 1 && end.last != specials->last)
        *specials = (trd_specials){specials->count + 1, end.last, true};
    return TRD_OK;
}

// A prompt's last space may join the word after it, so the prompt is counted before a word.
static trd_status count_prompt(const trd_embedder *embedder, const char *prompt, int64_t *count,
                               trd_error *error)
{
    char *joined;
    if (asprintf(&joined, "%sa", prompt) < 0)
        return TRD_NO_MEMORY(error);
    trd_specials both, word;
    trd_status status = probe(embedder->tokenizer, joined, false, &both, error);
    free(joined);
    TRD_TRY(status);
    TRD_TRY(probe(embedder->tokenizer, "a", false, &word, error));
    *count = both.count - word.count;
    return TRD_OK;
}

static trd_status find_reading(trd_embedder *embedder, trd_error *error)
{
    TRD_TRY(find_specials(embedder, error));
    const trd_sentence_settings *settings = &embedder->settings;
    bool prompted = json_string_length(settings->default_prompt) > 0;
    int64_t count = 0;
    if (prompted)
        TRD_TRY(count_prompt(embedder, json_string_value(settings->default_prompt), &count, error));
    embedder->reading = (trd_text_reading){
        .as_tokenizer = !prompted && !settings->lower_case && !embedder->specials.appended,
        .added_tokens = count + embedder->specials.appended,
    };
    return TRD_OK;
}

// The weights come last, so that a model can be refused before they are downloaded.
static trd_status read_folder(trd_embedder *embedder, const char *folder, trd_error *error)
{
    TRD_TRY(trd_config_load(folder, &embedder->config, error));
    TRD_TRY(trd_sentence_settings_load(folder, &embedder->config, &embedder->settings, error));
    TRD_TRY(trd_tokenizer_open(folder, &embedder->tokenizer, error));
    if (embedder->settings.lower_case)
        TRD_TRY(trd_tokenizer_ignore_case(embedder->tokenizer, error));
    TRD_TRY(find_reading(embedder, error));
    return trd_checkpoint_open_safetensors(folder, &embedder->checkpoint, error);
}

static trd_status read_gguf(trd_embedder *embedder, const char *path, trd_error *error)
{
    TRD_TRY(trd_checkpoint_open_gguf(path, &embedder->checkpoint, error));
    TRD_TRY(trd_gguf_settings_load(path, embedder->checkpoint, &embedder->config,
                                   &embedder->settings, error));
    TRD_TRY(trd_tokenizer_open(path, &embedder->tokenizer, error));
    return find_reading(embedder, error);
}

static trd_status read_model(trd_embedder *embedder, const char *path, trd_error *error)
{
    if (!path || !path[0])
        return TRD_FAIL(error, TRD_INVALID,
                        "the descriptor has no path: set the model's folder or GGUF file");
    return trd_is_gguf(path) ? read_gguf(embedder, path, error)
                             : read_folder(embedder, path, error);
}

static trd_status invent(trd_embedder *embedder, const char *text, uint64_t seed, trd_error *error)
{
    if (!text)
        return TRD_FAIL(error, TRD_INVALID, "the config is NULL");
    const trd_config *config = &embedder->config;
    TRD_TRY(trd_config_parse(text, &embedder->config, error));
    embedder->settings = trd_sentence_settings_of(
        config, config->family == TRD_FAMILY_DECODER ? TRD_POOL_LAST : TRD_POOL_MEAN);
    embedder->settings.normalize = true;
    return trd_checkpoint_open_random(config, seed, &embedder->checkpoint, error);
}

// Puts the model that has been read on the device.
static trd_status install(trd_embedder *embedder, trd_device *device, const trd_embedder_desc *desc,
                          trd_error *error)
{
    const trd_config *config = &embedder->config;
    const trd_device_info *about = trd_device_get_info(device);
    uint64_t suitable = about->is_gpu ? GPU_BATCH_TOKENS
                                      : trd_clamp((int64_t)about->threads * THREAD_BATCH_TOKENS,
                                                  CPU_BATCH_TOKENS, GPU_BATCH_TOKENS);
    trd_embedder_info *info = &embedder->info;
    *info = (trd_embedder_info){
        .architecture = config->architecture,
        .dimensions = (uint64_t)embedder->settings.dimensions,
        .hidden_size = (uint64_t)config->hidden,
        .max_tokens = (uint64_t)embedder->settings.max_tokens,
        .positions = (uint64_t)config->positions,
        .vocabulary = (uint64_t)config->vocabulary,
        .batch_tokens = desc->batch_tokens ? desc->batch_tokens : suitable,
        .precision = desc->precision != TRD_NONE ? desc->precision
                                                 : trd_model_default_precision(config, about),
    };
    embedder->batch_limit = (trd_shape){(int64_t)info->batch_tokens, MOST_BATCH_SEQUENCES};
    TRD_TRY(trd_model_create(device, config, embedder->checkpoint, info->precision,
                             &embedder->model, error));
    // A CPU uses that only where it has AMX, and then keeps about 16 bits.
    embedder->model->allows_f16 = desc->precision == TRD_NONE && about->threads > 0;
    return trd_passes_create(device, embedder->model, embedder->settings.poolings,
                             &embedder->passes, error);
}

static trd_status begin_opening(const trd_device *device, const trd_embedder_desc *given,
                                trd_embedder_desc *desc, trd_embedder **embedder, trd_error *error)
{
    if (embedder)
        *embedder = NULL;
    if (!device || !embedder)
        return TRD_FAIL(error, TRD_INVALID, "the device or the place for the embedder is NULL");
    TRD_TRY(read_desc(given, desc, error));
    *embedder = calloc(1, sizeof **embedder);
    return *embedder ? TRD_OK : TRD_NO_MEMORY(error);
}

// `status` is that of reading the model.
static trd_status finish_opening(trd_status status, trd_device *device,
                                 const trd_embedder_desc *desc, trd_embedder **embedder,
                                 trd_error *error)
{
    if (status == TRD_OK)
        status = install(*embedder, device, desc, error);
    if (status != TRD_OK) {
        trd_embedder_close(*embedder);
        *embedder = NULL;
    }
    return status;
}

trd_status trd_embedder_open(trd_device *device, const trd_embedder_desc *desc,
                             trd_embedder **embedder, trd_error *error)
{
    trd_embedder_desc ours;
    TRD_TRY(begin_opening(device, desc, &ours, embedder, error));
    return finish_opening(read_model(*embedder, ours.path, error), device, &ours, embedder, error);
}

trd_status trd_embedder_open_random(trd_device *device, const trd_embedder_desc *desc,
                                    const char *config, uint64_t seed, trd_embedder **embedder,
                                    trd_error *error)
{
    trd_embedder_desc ours;
    TRD_TRY(begin_opening(device, desc, &ours, embedder, error));
    return finish_opening(invent(*embedder, config, seed, error), device, &ours, embedder, error);
}

void trd_embedder_close(trd_embedder *embedder)
{
    if (!embedder)
        return;
    trd_passes_destroy(embedder->passes);
    trd_model_destroy(embedder->model);
    trd_checkpoint_close(embedder->checkpoint);
    trd_tokenizer_close(embedder->tokenizer);
    trd_sentence_settings_release(&embedder->settings);
    free(embedder->results.items);
    free(embedder);
}

const trd_embedder_info *trd_embedder_get_info(const trd_embedder *embedder)
{
    return &embedder->info;
}

const trd_embed_report *trd_embedder_get_report(const trd_embedder *embedder)
{
    return &embedder->report;
}

trd_text_reading trd_embedder_get_reading(const trd_embedder *embedder)
{
    return embedder->reading;
}
