// Benchmarks of generation with random weights, from token ids on the host to sampled tokens on the
// host.
#include <stdio.h>
#include <stdlib.h>

#include "cli/bench/bench.h"
#include "common/clock.h"
#include "common/fail.h"
#include "common/numbers.h"
#include "common/random.h"
#include "treadle/experimental.h"
#include "treadle/experimental_model.h"

enum {
    SAMPLES = 3, // each is an average over many steps already
    PAGE = 16,
    MODEL_OPTIONS = TRD_BENCH_LARGE | TRD_BENCH_Q4 | TRD_BENCH_Q8,
    // On a device with this much, the cache is made to serve any usual case that may follow.
    ROOMY_GIB = 32,
    ROOMY_TOKENS = 1 << 16,
    ROOMY_CONTEXT = 40960,
    ROOMY_REQUESTS = 128,
};

static const char qwen3[] =
    "{\"model_type\": \"qwen3\", \"dtype\": \"float16\", \"vocab_size\": 151936,"
    " \"num_key_value_heads\": 8, \"head_dim\": 128, \"max_position_embeddings\": 40960,"
    " \"rope_theta\": 1000000, \"rms_norm_eps\": 1e-6, %s%s}";
static const char qwen3_0_6b[] =
    "\"hidden_size\": 1024, \"intermediate_size\": 3072, \"num_hidden_layers\": 28,"
    " \"num_attention_heads\": 16, \"tie_word_embeddings\": true";
static const char qwen3_8b[] =
    "\"hidden_size\": 4096, \"intermediate_size\": 12288, \"num_hidden_layers\": 36,"
    " \"num_attention_heads\": 32, \"tie_word_embeddings\": false";

typedef struct trd_bench_generator {
    trd_generator *generator;
    unsigned model;      // of MODEL_OPTIONS
    trd_random random;   // goes on from case to case, so no prompt is found in the cache by chance
    double load_seconds; // 0 once they have been reported
} kept_model;

typedef struct load {
    int64_t streams, prompt_tokens, new_tokens;
    int32_t *ids; // [streams, prompt_tokens]
} load;

typedef struct timing {
    double first_token; // seconds
    double seconds, tokens;
} timing;

static load load_of(const trd_bench *bench)
{
    return (load){bench->sizes[0], bench->sizes[1], bench->sizes[2], NULL};
}

// What keeps all the streams running at once, and their prompts in the cache between samples.
static trd_generator_desc needs_of(const trd_bench *bench)
{
    load work = load_of(bench);
    trd_generator_desc desc;
    trd_generator_desc_init(&desc, sizeof desc);
    desc.precision = bench->precision;
    int64_t length = work.prompt_tokens + work.new_tokens + 1;
    desc.context = (uint64_t)length;
    desc.cache_tokens = (uint64_t)(work.streams * (trd_round_up(length, PAGE) + 2 * PAGE));
    desc.batch_requests = (uint64_t)work.streams;
    return desc;
}

static bool serves(const kept_model *kept, const trd_bench *bench)
{
    const trd_generator_info *info = trd_generator_get_info(kept->generator);
    trd_generator_desc needs = needs_of(bench);
    return kept->model == (bench->options & MODEL_OPTIONS) && info->context >= needs.context &&
           info->cache_tokens >= needs.cache_tokens && info->batch_requests >= needs.batch_requests;
}

static trd_status open_model(const trd_bench *bench, kept_model *kept, trd_error *error)
{
    char config[sizeof qwen3 + sizeof qwen3_8b + 32];
    snprintf(config, sizeof config, qwen3, bench->options & TRD_BENCH_LARGE ? qwen3_8b : qwen3_0_6b,
             bench->options & TRD_BENCH_Q4   ? ", \"quantization\": \"q4_k_m\""
             : bench->options & TRD_BENCH_Q8 ? ", \"quantization\": \"q8_0\""
                                             : "");
    trd_generator_desc desc = needs_of(bench);
    const trd_device_info *device = trd_device_get_info(bench->device);
    if (device->is_gpu && device->memory >> 30 >= ROOMY_GIB) {
        desc.context = (uint64_t)trd_max((int64_t)desc.context, ROOMY_CONTEXT);
        desc.cache_tokens = (uint64_t)trd_max((int64_t)desc.cache_tokens, ROOMY_TOKENS);
        desc.batch_requests = (uint64_t)trd_max((int64_t)desc.batch_requests, ROOMY_REQUESTS);
    }
    double start = trd_now();
    TRD_TRY(trd_generator_open_random(bench->device, &desc, config, 1, &kept->generator, error));
    kept->load_seconds = trd_now() - start;
    kept->model = bench->options & MODEL_OPTIONS;
    return TRD_OK;
}

trd_status trd_bench_keep(trd_bench *bench, trd_bench_runner *next, trd_error *error)
{
    bool wanted = next == trd_bench_generate;
    if (bench->kept && !(wanted && serves(bench->kept, bench))) {
        trd_generator_close(bench->kept->generator);
        free(bench->kept);
        bench->kept = NULL;
    }
    if (!wanted || bench->kept)
        return TRD_OK;
    if (bench->variants)
        return TRD_FAIL(error, TRD_INVALID, "a model takes no --variant: name an operator's case");
    if (!(bench->kept = calloc(1, sizeof *bench->kept)))
        return TRD_NO_MEMORY(error);
    return open_model(bench, bench->kept, error);
}

static void draw_prompts(kept_model *kept, const load *work)
{
    int64_t vocabulary = (int64_t)trd_generator_get_info(kept->generator)->vocabulary;
    for (int64_t i = 0; i < work->streams * work->prompt_tokens; i++)
        work->ids[i] = (int32_t)trd_random_between(&kept->random, 0, vocabulary - 1);
}

static trd_status submit(trd_generator *generator, const load *work, int64_t max_tokens,
                         trd_error *error)
{
    trd_generate_desc desc;
    trd_generate_desc_init(&desc, sizeof desc);
    desc.temperature = 0.6F;
    desc.top_k = 20;
    desc.top_p = 0.95F;
    desc.max_tokens = (uint64_t)max_tokens;
    for (int64_t i = 0; i < work->streams; i++) {
        trd_input prompt =
            trd_input_ids(work->ids + i * work->prompt_tokens, (size_t)work->prompt_tokens);
        desc.seed = (uint64_t)i;
        TRD_TRY(trd_generator_submit(generator, &desc, &prompt, NULL, error));
    }
    return TRD_OK;
}

// Runs the streams to their ends. With `decoding`, the clock starts once each has its first token.
static trd_status run_streams(const trd_bench *bench, const load *work, int64_t max_tokens,
                              bool decoding, timing *took, trd_error *error)
{
    trd_generator *generator = bench->kept->generator;
    const trd_generator_report *report = trd_generator_get_report(generator);
    trd_profile_visit(bench->device, NULL, NULL);
    double start = trd_now();
    *took = (timing){.tokens = (double)(work->streams * (work->prompt_tokens - 1))};
    TRD_TRY(submit(generator, work, max_tokens, error));
    for (int64_t begun = 0; report->requests > 0;) {
        const trd_generator_event *event;
        TRD_TRY(trd_generator_step(generator, &event, error));
        if (event && took->first_token == 0)
            took->first_token = trd_now() - start;
        bool restart = decoding && begun < work->streams;
        for (; event; event = event->next) {
            if (event->error)
                return TRD_FAIL(error, event->error->status, "%s", event->error->message);
            begun += event->generated_tokens == 1;
            took->tokens++;
        }
        if (restart) {
            trd_profile_visit(bench->device, NULL, NULL);
            took->tokens = 0;
            start = trd_now();
        }
    }
    took->seconds = trd_now() - start;
    return TRD_OK;
}

// Decoding samples find their prompts in the cache, so a long one is computed only once.
static trd_status sample(const trd_bench *bench, const load *work, timing *took, trd_error *error)
{
    if (!(bench->options & TRD_BENCH_PROMPT))
        return run_streams(bench, work, work->new_tokens + 1, true, took, error);
    draw_prompts(bench->kept, work);
    return run_streams(bench, work, work->new_tokens, false, took, error);
}

static int compare_speeds(const void *a, const void *b)
{
    const timing *x = a, *y = b;
    double difference = x->tokens * y->seconds - y->tokens * x->seconds;
    return (difference > 0) - (difference < 0);
}

static trd_status measure(const trd_bench *bench, const load *work, trd_error *error)
{
    kept_model *kept = bench->kept;
    timing first, samples[SAMPLES];
    draw_prompts(kept, work);
    TRD_TRY(run_streams(bench, work, 1, false, &first, error));
    double warm = trd_bench_warm_at(bench);
    do
        TRD_TRY(sample(bench, work, &samples[0], error));
    while (trd_now() < warm);
    for (size_t i = 0; i < SAMPLES; i++)
        TRD_TRY(sample(bench, work, &samples[i], error));
    qsort(samples, SAMPLES, sizeof *samples, compare_speeds);

    trd_bench_result result = {
        .type = trd_generator_get_info(kept->generator)->precision,
        .seconds = samples[SAMPLES / 2].seconds,
        .tokens = samples[SAMPLES / 2].tokens,
        .memory = trd_device_memory_used(bench->device),
        .load_seconds = kept->load_seconds,
        .first_token_seconds = kept->load_seconds ? first.first_token : 0,
    };
    kept->load_seconds = 0;
    return bench->report(bench, &result, error);
}

trd_status trd_bench_generate(const trd_bench *bench, trd_error *error)
{
    load work = load_of(bench);
    work.ids = calloc((size_t)(work.streams * work.prompt_tokens), sizeof *work.ids);
    trd_status status = work.ids ? measure(bench, &work, error) : TRD_NO_MEMORY(error);
    free(work.ids);
    return status;
}
