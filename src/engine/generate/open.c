// Opening and closing generators.
#include <time.h>
#include <unistd.h>

#include "common/sized.h"
#include "engine/generate/budget.h"
#include "engine/generate/generator.h"
#include "formats/gguf/file.h"
#include "formats/gguf/settings.h"
#include "treadle/experimental_model.h"

void trd_generator_desc_init(trd_generator_desc *desc, size_t size)
{
    trd_sized_init(desc, size, &(trd_generator_desc){0}, sizeof *desc);
}

static trd_status read_desc(const trd_generator_desc *given, trd_generator_desc *desc,
                            trd_error *error)
{
    trd_generator_desc_init(desc, sizeof *desc);
    if (given)
        TRD_TRY(trd_sized_read(desc, sizeof *desc, TRD_SIZE_THROUGH(trd_generator_desc, cache_type),
                               given, error));
    if (!trd_is_float_or_none(desc->precision))
        return TRD_FAIL(error, TRD_INVALID, "precision is type %d, not f32, f16 or bf16",
                        (int)desc->precision);
    if (!trd_is_float_or_none(desc->cache_type) && desc->cache_type != TRD_E4M3)
        return TRD_FAIL(error, TRD_INVALID, "cache_type is type %d, not f32, f16, bf16 or e4m3",
                        (int)desc->cache_type);
    return TRD_OK;
}

// The weights come last, so that a model can be refused before they are downloaded.
static trd_status read_folder(trd_generator *generator, const char *folder, trd_error *error)
{
    TRD_TRY(trd_config_load(folder, &generator->config, error));
    TRD_TRY(trd_check_generates(&generator->config, error));
    TRD_TRY(trd_generation_config_load(folder, &generator->config, &generator->generation, error));
    TRD_TRY(trd_tokenizer_open(folder, &generator->tokenizer, error));
    return trd_checkpoint_open_safetensors(folder, &generator->checkpoint, error);
}

static trd_status read_gguf(trd_generator *generator, const char *path, trd_error *error)
{
    trd_config *config = &generator->config;
    TRD_TRY(trd_checkpoint_open_gguf(path, &generator->checkpoint, error));
    trd_sentence_settings unused = {0};
    trd_status status = trd_gguf_settings_load(path, generator->checkpoint, config, &unused, error);
    trd_sentence_settings_release(&unused);
    TRD_TRY(status);
    TRD_TRY(trd_check_generates(config, error));
    TRD_TRY(trd_generation_config_load_gguf(path, config, &generator->generation, error));
    return trd_tokenizer_open(path, &generator->tokenizer, error);
}

static trd_status read_model(trd_generator *generator, const char *path, trd_error *error)
{
    if (!path || !path[0])
        return TRD_FAIL(error, TRD_INVALID, "path is not set: give a folder or a GGUF file");
    return trd_is_gguf(path) ? read_gguf(generator, path, error)
                             : read_folder(generator, path, error);
}

static trd_status invent(trd_generator *generator, const char *config, uint64_t seed,
                         trd_error *error)
{
    TRD_REQUIRE(config, error);
    TRD_TRY(trd_config_parse(config, &generator->config, error));
    TRD_TRY(trd_check_generates(&generator->config, error));
    generator->generation = trd_generation_config_default();
    return trd_checkpoint_open_random(&generator->config, seed, &generator->checkpoint, error);
}

static trd_generator_info info_of(const trd_generator *generator, const trd_generator_desc *sizes)
{
    const trd_generation_config *generation = &generator->generation;
    return (trd_generator_info){
        .architecture = generator->config.architecture,
        .tokenizer = generator->tokenizer,
        .vocabulary = (uint64_t)generator->config.vocabulary,
        .positions = (uint64_t)generator->config.positions,
        .context = sizes->context,
        .cache_tokens = sizes->cache_tokens,
        .batch_tokens = sizes->batch_tokens,
        .batch_requests = sizes->batch_requests,
        .precision = sizes->precision,
        .cache_type = sizes->cache_type,
        .max_tokens = (uint64_t)generation->max_new_tokens,
        .top_k = generation->top_k,
        .temperature = generation->temperature,
        .top_p = generation->top_p,
        .min_p = generation->min_p,
        .repetition_penalty = generation->repetition_penalty,
    };
}

static trd_status allocate(trd_generator *generator, trd_device *device, trd_step_shape most,
                           trd_error *error)
{
    const trd_generator_info *info = &generator->info;
    const trd_config *config = &generator->config;
    int32_t pages = (int32_t)(info->cache_tokens / TRD_PAGE_SIZE);
    TRD_TRY(trd_language_model_create(device, config, generator->checkpoint, info->precision,
                                      &generator->model, error));
    TRD_TRY(trd_cache_create(device, config, info->cache_type, pages, &generator->cache, error));
    TRD_TRY(trd_runner_create(device, generator->model, generator->cache, most, &generator->runner,
                              error));
    return trd_scheduler_init(&generator->scheduler, pages, most.tokens, most.sequences, error);
}

// Differs between generators, in one process or in several. It is no secret.
static trd_random fresh_seeds(const trd_generator *generator)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    trd_random place = {(uint64_t)getpid() << 48 ^ (uintptr_t)generator};
    return (trd_random){trd_random_bits(&place) + (uint64_t)now.tv_sec * 1000000000 +
                        (uint64_t)now.tv_nsec};
}

// Puts the model that has been read on the device.
static trd_status install(trd_generator *generator, trd_device *device,
                          const trd_generator_desc *desc, trd_error *error)
{
    trd_budget budget = {.config = &generator->config,
                         .device = trd_device_get_info(device),
                         .used = trd_device_memory_used(device),
                         .sizes = *desc};
    trd_generator_desc *sizes = &budget.sizes;
    if (sizes->precision == TRD_NONE)
        sizes->precision = trd_model_default_precision(budget.config, budget.device);
    if (sizes->cache_type == TRD_NONE)
        sizes->cache_type = sizes->precision;
    TRD_TRY(trd_language_model_size(budget.config, generator->checkpoint, sizes->precision,
                                    &budget.weights, error));
    TRD_TRY(trd_budget_settle(&budget, error));

    generator->info = info_of(generator, sizes);
    generator->chains_steps = budget.device->is_gpu;
    generator->seeds = fresh_seeds(generator);
    trd_status status = allocate(generator, device, trd_budget_step(&budget), error);
    if (status == TRD_OK)
        generator->model->quantizes_x = desc->precision == TRD_NONE;
    return trd_budget_explain(&budget, status, error);
}

// `config` and `seed` are for a `random` model.
static trd_status open_with(trd_device *device, const trd_generator_desc *given, bool random,
                            const char *config, uint64_t seed, trd_generator **generator,
                            trd_error *error)
{
    if (generator)
        *generator = NULL;
    if (!device || !generator)
        return TRD_FAIL(error, TRD_INVALID, "the device or the place for the generator is NULL");
    trd_generator_desc desc;
    TRD_TRY(read_desc(given, &desc, error));
    trd_generator *made = calloc(1, sizeof *made);
    if (!made)
        return TRD_NO_MEMORY(error);
    trd_status status =
        random ? invent(made, config, seed, error) : read_model(made, desc.path, error);
    if (status == TRD_OK)
        status = install(made, device, &desc, error);
    if (status == TRD_OK)
        *generator = made;
    else
        trd_generator_close(made);
    return status;
}

trd_status trd_generator_open(trd_device *device, const trd_generator_desc *desc,
                              trd_generator **generator, trd_error *error)
{
    return open_with(device, desc, false, NULL, 0, generator, error);
}

trd_status trd_generator_open_random(trd_device *device, const trd_generator_desc *desc,
                                     const char *config, uint64_t seed, trd_generator **generator,
                                     trd_error *error)
{
    return open_with(device, desc, true, config, seed, generator, error);
}

void trd_generator_close(trd_generator *generator)
{
    if (!generator)
        return;
    trd_generator_drop_requests(generator);
    trd_scheduler_release(&generator->scheduler);
    trd_runner_destroy(generator->runner);
    trd_cache_destroy(generator->cache);
    trd_model_destroy(generator->model);
    trd_checkpoint_close(generator->checkpoint);
    trd_tokenizer_close(generator->tokenizer);
    free(generator);
}

const trd_generator_info *trd_generator_get_info(const trd_generator *generator)
{
    return &generator->info;
}
