// Benchmark cases. Each makes its own random inputs, so none needs a file.
#ifndef TRD_CLI_BENCH_BENCH_H
#define TRD_CLI_BENCH_BENCH_H

#include "treadle/tensor.h"

enum { TRD_BENCH_SIZES = 5, TRD_BENCH_SAMPLES = 9 };

typedef struct trd_bench_result {
    const char *variant; // NULL for a model
    trd_type type;
    double seconds;              // the median of one run
    double flops, bytes, tokens; // in one run; 0 where that is not the measure
    uint64_t memory;             // held on the device; 0 for an operator
    // Seconds to open a generator, and from its first request to the first token. Both are 0 unless
    // this case opened it.
    double load_seconds, first_token_seconds;
} trd_bench_result;

// What sets a case apart from the others of its runner.
enum {
    TRD_BENCH_RESIDUAL = 1 << 0,
    TRD_BENCH_GATED = 1 << 1,
    TRD_BENCH_CAUSAL = 1 << 2,
    TRD_BENCH_MASKED = 1 << 3, // causal, by way of a mask
    TRD_BENCH_SPLIT = 1 << 4,  // the cache's layout
    TRD_BENCH_FP8 = 1 << 5,
    TRD_BENCH_UNEVEN = 1 << 6,   // one sequence is 100 times as long as the others
    TRD_BENCH_FILTERED = 1 << 7, // by top-k and top-p
    TRD_BENCH_NUCLEUS = 1 << 8,  // by top-p alone
    TRD_BENCH_LARGE = 1 << 9,    // Qwen3-8B, not 0.6B
    TRD_BENCH_Q4 = 1 << 10,      // weights as in a Q4_K_M file
    TRD_BENCH_PROMPT = 1 << 11,  // the prompts are timed, not the decoding
    TRD_BENCH_FORMATS = 1 << 12, // the case's name is followed by that of a format of weights
    TRD_BENCH_NORMED = 1 << 13,
    TRD_BENCH_Q8 = 1 << 14, // weights as in a Q8_0 file
};

typedef struct trd_bench trd_bench;

struct trd_bench {
    trd_device *device;
    const char *name;
    int64_t sizes[TRD_BENCH_SIZES];
    unsigned options;
    trd_format format;
    trd_type precision;   // TRD_NONE: the case's own
    const char *variants; // time those whose name contains this; NULL: only the default choice
    trd_status (*report)(const trd_bench *bench, const trd_bench_result *result, trd_error *error);
    void *context;
    struct trd_bench_generator *kept; // open, for the next case of the same model; may be NULL
};

typedef trd_status trd_bench_runner(const trd_bench *bench, trd_error *error);

// Sizes: rows, outputs, inputs.
trd_bench_runner trd_bench_matmul;
// Sizes: outputs, inputs.
trd_bench_runner trd_bench_dequantize;
// Sizes: sequences, heads, KV heads, tokens, width.
trd_bench_runner trd_bench_prefill, trd_bench_decode, trd_bench_paged;
// Sizes: rows, width.
trd_bench_runner trd_bench_norm, trd_bench_sample;
// Sizes: texts, tokens in each.
trd_bench_runner trd_bench_qwen3, trd_bench_minilm;
// Sizes: streams, prompt tokens, new tokens.
trd_bench_runner trd_bench_generate;

// Makes sure that `kept` is open for a case of trd_bench_generate, and closed for any other.
trd_status trd_bench_keep(trd_bench *bench, trd_bench_runner *next, trd_error *error);

// For a case that starts to run now, the time by trd_now before which no sample counts.
double trd_bench_warm_at(const trd_bench *bench);

// Reorders the TRD_BENCH_SAMPLES times.
double trd_bench_median(double *seconds);

#endif
