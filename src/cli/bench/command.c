// `treadle bench`: the cases by name, and printing their results.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/bench/bench.h"
#include "cli/command.h"
#include "common/clock.h"
#include "common/fail.h"
#include "common/names.h"
#include "common/numbers.h"
#include "treadle/experimental.h"

enum { NAME_SIZE = 48 };

typedef struct bench_case {
    const char *name;
    trd_bench_runner *run;
    int64_t sizes[TRD_BENCH_SIZES];
    unsigned options;
    bool needs_gpu; // too slow on a CPU to run unless it is named
} bench_case;

// clang-format off
static const bench_case cases[] = {
    {"matmul",          trd_bench_matmul,  {4096, 4096, 4096},      0,                  true},
    {"matmul-wide",     trd_bench_matmul,  {8192, 6144, 1024},      0,                  true},
    {"matmul-small",    trd_bench_matmul,  {1024, 1024, 1024},      0,                  false},
    {"matmul-residual", trd_bench_matmul,  {16384, 1024, 3072},     TRD_BENCH_RESIDUAL, true},
    {"matmul-gated",    trd_bench_matmul,  {16384, 3072, 1024},     TRD_BENCH_GATED,    true},
    {"matvec",          trd_bench_matmul,  {1, 12288, 4096},        TRD_BENCH_FORMATS,  false},
    {"matvec-normed",   trd_bench_matmul,  {1, 6144, 4096},         TRD_BENCH_FORMATS |
                                                                    TRD_BENCH_NORMED,   false},
    {"matvec-gated",    trd_bench_matmul,  {1, 12288, 4096},        TRD_BENCH_FORMATS | TRD_BENCH_GATED |
                                                                    TRD_BENCH_NORMED,   false},
    {"matmul",          trd_bench_matmul,  {512, 12288, 4096},      TRD_BENCH_FORMATS,  true},
    {"dequantize",      trd_bench_dequantize, {12288, 4096},        TRD_BENCH_FORMATS,  false},
    {"prefill-causal",  trd_bench_prefill, {4, 32, 8, 4096, 128},   TRD_BENCH_CAUSAL,   true},
    {"prefill-masked",  trd_bench_prefill, {4, 32, 8, 4096, 128},   TRD_BENCH_MASKED,   true},
    {"prefill-full",    trd_bench_prefill, {1, 24, 24, 4608, 128},  0,                  true},
    {"decode-short",    trd_bench_decode,  {1, 32, 8, 1024, 128},   0,                  false},
    {"decode-long",     trd_bench_decode,  {1, 32, 8, 32768, 128},  0,                  false},
    {"decode-batch",    trd_bench_decode,  {32, 32, 8, 4096, 128},  0,                  true},
    {"paged",           trd_bench_paged,   {32, 32, 8, 4096, 128},  0,                  true},
    {"paged-split",     trd_bench_paged,   {32, 32, 8, 4096, 128},  TRD_BENCH_SPLIT,    true},
    {"paged-fp8",       trd_bench_paged,   {32, 32, 8, 4096, 128},  TRD_BENCH_FP8,      true},
    {"paged-split-fp8", trd_bench_paged,   {32, 32, 8, 4096, 128},  TRD_BENCH_SPLIT |
                                                                    TRD_BENCH_FP8,      true},
    {"paged-uneven",    trd_bench_paged,   {32, 32, 8, 1000, 128},  TRD_BENCH_UNEVEN,   true},
    {"norm",            trd_bench_norm,    {16384, 1024},           0,                  false},
    {"sample-greedy",   trd_bench_sample,  {1, 151936},             0,                  false},
    {"sample",          trd_bench_sample,  {1, 151936},             TRD_BENCH_FILTERED, false},
    {"sample-nucleus",  trd_bench_sample,  {1, 151936},             TRD_BENCH_NUCLEUS,  false},
    {"embed-batch",     trd_bench_qwen3,   {64, 512},               0,                  true},
    {"embed-query",     trd_bench_qwen3,   {1, 32},                 0,                  false},
    {"embed-minilm",    trd_bench_minilm,  {64, 128},               0,                  false},
    {"generate-small",    trd_bench_generate, {1, 1, 128},    0,                              true},
    {"generate-small-q4", trd_bench_generate, {1, 1, 128},    TRD_BENCH_Q4,                   true},
    {"generate-small-q8", trd_bench_generate, {1, 1, 128},    TRD_BENCH_Q8,                   true},
    {"prompt-small-q4",   trd_bench_generate, {1, 512, 1},    TRD_BENCH_Q4 | TRD_BENCH_PROMPT, true},
    {"prompt-small-q8",   trd_bench_generate, {1, 512, 1},    TRD_BENCH_Q8 | TRD_BENCH_PROMPT, true},
    {"generate",          trd_bench_generate, {1, 1, 128},    TRD_BENCH_LARGE | TRD_BENCH_Q4, true},
    {"prompt",            trd_bench_generate, {1, 512, 1},    TRD_BENCH_LARGE | TRD_BENCH_Q4 |
                                                              TRD_BENCH_PROMPT,               true},
    {"generate-batch",    trd_bench_generate, {32, 512, 128}, TRD_BENCH_LARGE | TRD_BENCH_Q4, true},
};
// clang-format on

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// A GPU that has idled while a case was set up starts at a fraction of its speed, and under a heavy
// load it then slows to its power limit. Both are over in a second.
double trd_bench_warm_at(const trd_bench *bench)
{
    return trd_now() + (trd_device_get_info(bench->device)->is_gpu ? 1 : 0);
}

double trd_bench_median(double *seconds)
{
    qsort(seconds, TRD_BENCH_SAMPLES, sizeof *seconds, compare_times);
    return seconds[TRD_BENCH_SAMPLES / 2];
}

static trd_status print_text(const trd_bench *bench, const trd_bench_result *result,
                             trd_error *error)
{
    printf("%-18s %-4s %-26s %11.1f us", bench->name, trd_type_name(result->type),
           result->variant ? result->variant : "", result->seconds * 1e6);
    if (result->flops)
        printf(" %8.3f TFLOP/s", result->flops / result->seconds / 1e12);
    if (result->bytes)
        printf(" %7.1f GB/s", result->bytes / result->seconds / 1e9);
    if (result->tokens)
        printf(" %8.0f tokens/s, %.0f MiB", result->tokens / result->seconds,
               (double)result->memory / (1 << 20));
    if (result->load_seconds)
        printf(", loaded in %.2f s, first token in %.3f s", result->load_seconds,
               result->first_token_seconds);
    putchar('\n');
    return trd_flush_printed(error);
}

static json_t *rate(double amount, double seconds)
{
    return amount ? json_real(amount / seconds) : NULL;
}

static trd_status keep_json(const trd_bench *bench, const trd_bench_result *result,
                            trd_error *error)
{
    json_t *row = json_pack(
        "{ss ss ss* sf so* so* so* so* so* so*}", "case", bench->name, "type",
        trd_type_name(result->type), "variant", result->variant, "seconds", result->seconds,
        "flops_per_second", rate(result->flops, result->seconds), "bytes_per_second",
        rate(result->bytes, result->seconds), "tokens_per_second",
        rate(result->tokens, result->seconds), "device_memory",
        result->memory ? json_integer((json_int_t)result->memory) : NULL, "load_seconds",
        rate(result->load_seconds, 1), "first_token_seconds", rate(result->first_token_seconds, 1));
    return json_array_append_new(bench->context, row) == 0 ? TRD_OK : TRD_NO_MEMORY(error);
}

static void print_profile(const char *label, uint64_t calls, double seconds, void *context)
{
    (void)context;
    fprintf(stderr, "    %-60s %6llu calls of %9.1f us\n", label, (unsigned long long)calls,
            seconds / (double)calls * 1e6);
}

// Reads ":AxBxC" in place of a case's own sizes, of which it must give as many.
static bool read_sizes(const char *text, int64_t *sizes)
{
    for (size_t i = 0; i < TRD_BENCH_SIZES && sizes[i]; i++) {
        char *end;
        if (*text != (i ? 'x' : ':') || (sizes[i] = strtoll(text + 1, &end, 10)) < 1 ||
            sizes[i] > 1 << 20)
            return false;
        text = end;
    }
    return *text == '\0';
}

// The word for plain weights. They have the case's type, which is f16 without --precision.
static const char *format_word(trd_format format)
{
    return format == TRD_FORMAT_PLAIN ? "f16" : trd_format_name(format);
}

static const char *name_of(const bench_case *known, trd_format format, char name[NAME_SIZE])
{
    if (!(known->options & TRD_BENCH_FORMATS))
        return format == TRD_FORMAT_PLAIN ? known->name : NULL;
    if (!format_word(format))
        return NULL;
    snprintf(name, NAME_SIZE, "%s-%s", known->name, format_word(format));
    return name;
}

static bench_case case_named(const trd_call *call, const char *word, trd_format *format)
{
    size_t length = strcspn(word, ":");
    trd_names known = {0};
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        bench_case found = cases[i];
        char room[NAME_SIZE];
        const char *name;
        for (*format = TRD_FORMAT_PLAIN; (name = name_of(&found, *format, room)); ++*format) {
            if (strlen(name) != length || strncmp(name, word, length) != 0)
                continue;
            if (word[length] && !read_sizes(word + length, found.sizes))
                trd_usage_error(
                    call, "'%s' has wrong sizes: give each of the case's, from 1 to 2^20", word);
            return found;
        }
        snprintf(room, sizeof room, "%s-FORMAT", found.name);
        trd_names_add(&known, found.options & TRD_BENCH_FORMATS ? room : found.name);
    }
    trd_usage_error(call, "unknown case '%s'; the cases are %s", word, known.text);
}

static trd_status run_case(trd_bench *bench, const bench_case *next, trd_error *error)
{
    bench->options = next->options;
    memcpy(bench->sizes, next->sizes, sizeof next->sizes);
    TRD_TRY(trd_within(bench->name, trd_bench_keep(bench, next->run, error), error));
    TRD_TRY(trd_within(bench->name, next->run(bench, error), error));
    trd_profile_visit(bench->device, print_profile, NULL);
    return TRD_OK;
}

// Of the formats, this takes plain weights and Q4_K.
static trd_status run_all(trd_bench *bench, trd_error *error)
{
    static const trd_format formats[] = {TRD_FORMAT_PLAIN, TRD_FORMAT_Q4_K};
    int skipped = 0;
    for (size_t i = 0; i < TRD_COUNT(cases) * TRD_COUNT(formats); i++) {
        const bench_case *next = &cases[i / TRD_COUNT(formats)];
        char room[NAME_SIZE];
        bench->format = formats[i % TRD_COUNT(formats)];
        if (!(bench->name = name_of(next, bench->format, room)))
            continue;
        if (next->needs_gpu && !trd_device_get_info(bench->device)->is_gpu)
            skipped++;
        else
            TRD_TRY(run_case(bench, next, error));
    }
    if (skipped)
        trd_say("%d cases are sized for a GPU, and run here only if named: --help lists them",
                skipped);
    return TRD_OK;
}

static trd_status run_cases(const trd_call *call, trd_bench *bench, trd_error *error)
{
    if (call->word_count == 0)
        TRD_TRY(run_all(bench, error));
    for (int i = 0; i < call->word_count; i++) {
        bench->name = call->words[i];
        bench_case next = case_named(call, bench->name, &bench->format);
        TRD_TRY(run_case(bench, &next, error));
    }
    if (bench->report != keep_json)
        return TRD_OK;
    const trd_device_info *info = trd_device_get_info(bench->device);
    return trd_print_json(json_pack("{ss ss ss sO}", "device", info->name, "description",
                                    info->description, "driver", info->driver, "results",
                                    bench->context),
                          error);
}

static int run(trd_call *call)
{
    bool json = false, profile = false;
    trd_bench bench = {0};
    const trd_option options[] = {
        {"variant", .value = "TEXT", .text = &bench.variants,
         .help = "time each kernel variant whose name contains TEXT"},
        {"profile", .flag = &profile,
         .help = "also time each kernel, on standard error;\nthis slows the cases"},
        {"json", .flag = &json, .help = "print one JSON object"},
        {0},
    };
    trd_parse(call, options);
    for (int i = 0; i < call->word_count; i++) // stops at a misspelt one now, not after the others
        case_named(call, call->words[i], &bench.format);

    bench.precision = call->precision;
    bench.report = json ? keep_json : print_text;
    bench.context = json_array();
    trd_error error;
    trd_status status = trd_open_device(call, &bench.device, &error);
    if (status == TRD_OK && profile)
        trd_profile_start(bench.device);
    if (status == TRD_OK)
        status = run_cases(call, &bench, &error);
    trd_bench_keep(&bench, NULL, NULL);
    trd_device_close(bench.device);
    json_decref(bench.context);
    return trd_exit_status(status, &error);
}

const trd_command trd_bench_command = {
    .name = "bench",
    .usage = "[CASE[:SIZES]...] [OPTION...]",
    .summary = "Time kernels and whole models, on random data",
    .details = "The cases, and the sizes that may follow a name, as in matmul:512x4096x1024:\n"
               "  matmul, matmul-wide, matmul-small, matmul-residual, matmul-gated,\n"
               "  matmul-FORMAT, matvec-FORMAT, matvec-normed-FORMAT, matvec-gated-FORMAT\n"
               "      rows x outputs x inputs; FORMAT is f16, q4_k, nf4 and so on\n"
               "  dequantize-FORMAT\n"
               "      outputs x inputs\n"
               "  prefill-causal, prefill-masked, prefill-full, decode-short, decode-long,\n"
               "  decode-batch, paged, paged-split, paged-fp8, paged-split-fp8, paged-uneven\n"
               "      sequences x heads x KV heads x tokens x width\n"
               "  norm, sample-greedy, sample, sample-nucleus\n"
               "      rows x width\n"
               "  embed-batch, embed-query, embed-minilm\n"
               "      texts x tokens\n"
               "  generate-small, generate-small-q4, generate-small-q8, generate,\n"
               "  generate-batch, prompt-small-q4, prompt-small-q8, prompt\n"
               "      streams x prompt tokens x new tokens\n"
               "Each figure is the median of nine after a warm-up, or of three for generation.\n"
               "Operators are timed by the device, in f16 unless --precision is given; models by\n"
               "the host, from ids to vectors or sampled tokens.",
    .run = run,
};
