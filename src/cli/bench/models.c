// Benchmarks of whole models with random weights, from token ids on the host to vectors on the
// host.
#include <stdlib.h>

#include "cli/bench/bench.h"
#include "common/clock.h"
#include "common/fail.h"
#include "common/random.h"
#include "treadle/experimental_model.h"

static const char qwen3_embedding_0_6b[] =
    "{\"model_type\": \"qwen3\", \"dtype\": \"bfloat16\", \"vocab_size\": 151669,"
    " \"hidden_size\": 1024, \"intermediate_size\": 3072, \"num_hidden_layers\": 28,"
    " \"num_attention_heads\": 16, \"num_key_value_heads\": 8, \"head_dim\": 128,"
    " \"max_position_embeddings\": 32768, \"rope_theta\": 1000000, \"rms_norm_eps\": 1e-6}";

static const char minilm_l6[] =
    "{\"model_type\": \"bert\", \"dtype\": \"float32\", \"vocab_size\": 30522,"
    " \"hidden_size\": 384, \"intermediate_size\": 1536, \"num_hidden_layers\": 6,"
    " \"num_attention_heads\": 12, \"max_position_embeddings\": 512, \"type_vocab_size\": 2,"
    " \"hidden_act\": \"gelu\", \"layer_norm_eps\": 1e-12}";

typedef struct batch {
    size_t texts, tokens;
    int32_t *ids;
    trd_input *inputs;
    float *vectors;
} batch;

static trd_status time_batch(const trd_bench *bench, trd_embedder *embedder, const batch *work,
                             trd_error *error)
{
    const trd_embedder_info *info = trd_embedder_get_info(embedder);
    trd_random random = {1};
    for (size_t i = 0; i < work->texts * work->tokens; i++)
        work->ids[i] = (int32_t)trd_random_between(&random, 0, (int64_t)info->vocabulary - 1);
    for (size_t i = 0; i < work->texts; i++)
        work->inputs[i] = trd_input_ids(work->ids + i * work->tokens, work->tokens);

    TRD_TRY(trd_embed(embedder, NULL, work->inputs, work->texts, work->vectors, error));
    double seconds[TRD_BENCH_SAMPLES], warm = trd_bench_warm_at(bench);
    for (size_t sample = 0; sample < TRD_BENCH_SAMPLES;) {
        double start = trd_now();
        TRD_TRY(trd_embed(embedder, NULL, work->inputs, work->texts, work->vectors, error));
        seconds[sample] = trd_now() - start;
        sample += start >= warm;
    }
    trd_bench_result result = {
        .type = info->precision,
        .seconds = trd_bench_median(seconds),
        .tokens = (double)(work->texts * work->tokens),
        .memory = trd_device_memory_used(bench->device),
    };
    return bench->report(bench, &result, error);
}

static trd_status time_model(const trd_bench *bench, const char *config, trd_error *error)
{
    if (bench->variants)
        return TRD_FAIL(error, TRD_INVALID, "a model takes no --variant: name an operator's case");
    trd_embedder_desc desc;
    trd_embedder_desc_init(&desc, sizeof desc);
    desc.precision = bench->precision;
    trd_embedder *embedder;
    TRD_TRY(trd_embedder_open_random(bench->device, &desc, config, 1, &embedder, error));

    batch work = {.texts = (size_t)bench->sizes[0], .tokens = (size_t)bench->sizes[1]};
    work.ids = calloc(work.texts * work.tokens, sizeof *work.ids);
    work.inputs = calloc(work.texts, sizeof *work.inputs);
    work.vectors = calloc(work.texts * trd_embedder_get_info(embedder)->dimensions, sizeof(float));
    trd_status status = work.ids && work.inputs && work.vectors
                            ? time_batch(bench, embedder, &work, error)
                            : TRD_NO_MEMORY(error);
    free(work.ids);
    free(work.inputs);
    free(work.vectors);
    trd_embedder_close(embedder);
    return status;
}

trd_status trd_bench_qwen3(const trd_bench *bench, trd_error *error)
{
    return time_model(bench, qwen3_embedding_0_6b, error);
}

trd_status trd_bench_minilm(const trd_bench *bench, trd_error *error)
{
    return time_model(bench, minilm_l6, error);
}
