// The sizes that a generator takes on devices of several sizes, with no such device.
#include "engine/generate/budget.h"
#include "runner/folder.h"

#define GIB ((uint64_t)1 << 30)

// A token takes 144 KiB in a 16-bit cache.
static const char qwen3_8b[] =
    "{\"model_type\": \"qwen3\", \"vocab_size\": 151936, \"hidden_size\": 4096,"
    " \"intermediate_size\": 12288, \"num_hidden_layers\": 36, \"num_attention_heads\": 32,"
    " \"num_key_value_heads\": 8, \"head_dim\": 128, \"max_position_embeddings\": 40960}";

// Resolves `sizes` for 5 GiB of weights.
static trd_status settle(bool is_gpu, uint64_t memory, trd_generator_desc *sizes, trd_error *error)
{
    trd_config config;
    assert_int_equal(trd_config_parse(qwen3_8b, &config, NULL), TRD_OK);
    trd_device_info device = {
        .name = "it", .memory = memory, .max_buffer = 4 * GIB, .is_gpu = is_gpu};
    trd_budget budget = {&config, &device, .weights = 5 * GIB, .sizes = *sizes};
    budget.sizes.precision = budget.sizes.cache_type = TRD_BF16;
    trd_status status = trd_budget_settle(&budget, error);
    *sizes = budget.sizes;
    return status;
}

static void defaults_suit_the_device(void **state)
{
    (void)state;
    trd_error error;
    trd_generator_desc server = {0}, laptop = {0}, tight = {0}, cpu = {0};
    ASSERT_OK(settle(true, 80 * GIB, &server, &error));
    assert_true(server.cache_tokens == 65536 && server.context == 40960);
    ASSERT_OK(settle(true, 8 * GIB, &laptop, &error));
    assert_in_range(laptop.cache_tokens, 4096, 6000);
    assert_int_equal(laptop.context, laptop.cache_tokens);
    ASSERT_OK(settle(true, 6 * GIB, &tight, &error));
    assert_int_equal(tight.cache_tokens, 2048);
    ASSERT_OK(settle(false, 512 * GIB, &cpu, &error));
    assert_int_equal(cpu.cache_tokens, 4 * GIB / (144 << 10) / 16 * 16);
}

static void sizes_that_are_given_are_met(void **state)
{
    (void)state;
    trd_error error;
    trd_generator_desc large = {.context = 16001}, lone = {.context = 1000, .batch_requests = 1};
    ASSERT_OK(settle(true, 8 * GIB, &large, &error));
    assert_true(large.context == 16001 && large.cache_tokens == 16016);
    ASSERT_OK(settle(true, 80 * GIB, &lone, &error));
    assert_int_equal(lone.cache_tokens, 1008);
    trd_generator_desc small = {.context = 500, .batch_tokens = 64};
    ASSERT_OK(settle(true, 5 * GIB + GIB / 5, &small, &error)); // the default cache would not fit
    assert_true(small.cache_tokens == 512 && small.batch_requests == 64);
}

static void what_does_not_fit_is_refused_with_both_amounts(void **state)
{
    (void)state;
    trd_error error;
    ASSERT_FAILS(settle(true, 4 * GIB, &(trd_generator_desc){0}, &error), TRD_OUT_OF_MEMORY,
                 "needs 5.4 GiB (5.0 GiB of weights, 288.0 MiB for a KV cache of 2048 tokens");
    assert_non_null(strstr(error.message, "it has 4.0 GiB"));
    ASSERT_FAILS(settle(true, 8 * GIB, &(trd_generator_desc){.context = 32768}, &error),
                 TRD_OUT_OF_MEMORY, "4.5 GiB for a KV cache of 32768 tokens");
    ASSERT_FAILS(settle(true, 8 * GIB, &(trd_generator_desc){.cache_tokens = UINT64_MAX}, &error),
                 TRD_OUT_OF_MEMORY, "the buffers of it allow");
    ASSERT_FAILS(settle(true, 80 * GIB, &(trd_generator_desc){.context = 40961}, &error),
                 TRD_INVALID, "40961 tokens is past the model's limit of 40960");
    ASSERT_FAILS(
        settle(true, 80 * GIB, &(trd_generator_desc){.context = 99, .cache_tokens = 64}, &error),
        TRD_INVALID, "64 tokens cannot hold a context of 99");
    ASSERT_FAILS(settle(true, 80 * GIB, &(trd_generator_desc){.batch_requests = 5000}, &error),
                 TRD_INVALID, "at most 4096 requests, not 5000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_suit_the_device),
        cmocka_unit_test(sizes_that_are_given_are_met),
        cmocka_unit_test(what_does_not_fit_is_refused_with_both_amounts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
