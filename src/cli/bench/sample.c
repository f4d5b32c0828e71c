// Benchmarks of sampling.
#include <stdlib.h>

#include "cli/bench/rig.h"
#include "common/fail.h"
#include "treadle/experimental.h"

// With logits of deviation 1, the filter's settings are Qwen3's, and the nucleus' temperature is so
// low that a few tokens hold most of the probability, as in a trained model.
static trd_sample_settings settings_of(unsigned options)
{
    if (options & TRD_BENCH_FILTERED)
        return (trd_sample_settings){.temperature = 0.6F, .top_k = 20, .top_p = 0.95F};
    if (options & TRD_BENCH_NUCLEUS)
        return (trd_sample_settings){.temperature = 0.1F, .top_p = 0.9F};
    return (trd_sample_settings){0};
}

trd_status trd_bench_sample(const trd_bench *bench, trd_error *error)
{
    int64_t rows = bench->sizes[0];
    trd_sample_settings *settings = calloc((size_t)rows, sizeof *settings);
    if (!settings)
        return TRD_NO_MEMORY(error);
    trd_bench in_f32 = *bench;
    in_f32.precision = TRD_F32;
    trd_rig rig = {.bench = &in_f32, .error = error};
    for (int64_t i = 0; i < rows; i++) {
        settings[i] = settings_of(bench->options);
        settings[i].random = (uint32_t)trd_random_bits(&rig.random);
    }

    trd_sample_desc desc;
    trd_op_init(&desc.op, TRD_OP_SAMPLE, sizeof desc);
    int64_t words = sizeof *settings / sizeof(int32_t);
    desc.logits = trd_rig_tensor(&rig, TRD_F32, 2, bench->sizes, NULL);
    desc.settings = trd_rig_tensor(&rig, TRD_I32, 2, (int64_t[]){rows, words}, settings);
    desc.tokens = trd_rig_tensor(&rig, TRD_I32, 1, &rows, settings); // any content will do
    free(settings);
    trd_bench_result result = {.bytes = (double)(rows * bench->sizes[1]) * sizeof(float)};
    return trd_rig_finish(&rig, &desc.op, NULL, 1, result);
}
