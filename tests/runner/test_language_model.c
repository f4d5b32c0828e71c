// What a language model and its cache take of a device's memory.
#include <stdio.h>

#include "models/language.h"
#include "runner/folder.h"

enum { TABLE = 1000 * 64, LAYER = 64 * (64 + 32 + 32 + 64 + 3 * 128), NORMS = 5 * 64 };

static trd_config llama(const char *more)
{
    char text[512];
    snprintf(text, sizeof text,
             "{\"model_type\":\"llama\",\"vocab_size\":1000,\"hidden_size\":64,"
             "\"intermediate_size\":128,\"num_hidden_layers\":2,\"num_attention_heads\":4,"
             "\"num_key_value_heads\":2,%s}",
             more);
    trd_error error;
    trd_config config;
    ASSERT_OK(trd_config_parse(text, &config, &error));
    return config;
}

static uint64_t size_of(const char *more, trd_type precision)
{
    trd_error error;
    trd_config config = llama(more);
    trd_checkpoint *checkpoint;
    ASSERT_OK(trd_checkpoint_open_random(&config, 1, &checkpoint, &error));
    uint64_t size;
    ASSERT_OK(trd_language_model_size(&config, checkpoint, precision, &size, &error));
    trd_checkpoint_close(checkpoint);
    return size - NORMS * sizeof(float) - (uint64_t)config.rope.count * sizeof(uint64_t);
}

static void the_size_is_known_with_no_device(void **state)
{
    (void)state;
    assert_int_equal(size_of("\"dtype\":\"bfloat16\"", TRD_F32), 2 * (2 * TABLE + 2 * LAYER));
    assert_int_equal(size_of("\"tie_word_embeddings\":true", TRD_F32), 4 * (TABLE + 2 * LAYER));
    // Of an f32 checkpoint, only the token table stays wide.
    assert_int_equal(size_of("\"dtype\":\"float32\"", TRD_F16), 6 * TABLE + 4 * LAYER);
}

static void embedding_leaves_the_output_matrix_out(void **state)
{
    trd_error error;
    trd_config config = llama("\"dtype\":\"bfloat16\"");
    trd_checkpoint *checkpoint;
    trd_model *with, *without;
    ASSERT_OK(trd_checkpoint_open_random(&config, 1, &checkpoint, &error));
    ASSERT_OK(trd_language_model_create(*state, &config, checkpoint, TRD_F32, &with, &error));
    ASSERT_OK(trd_model_create(*state, &config, checkpoint, TRD_F32, &without, &error));
    assert_int_equal(with->size - without->size, 2 * TABLE);
    trd_model_destroy(with);
    trd_model_destroy(without);
    trd_checkpoint_close(checkpoint);
}

static void a_cache_keeps_within_the_largest_buffer(void **state)
{
    enum { PART = TRD_PAGE_SIZE * 2 * 16 }; // the entries of a page's keys in one layer
    trd_config config = llama("\"head_dim\":16");
    assert_int_equal(trd_cache_page_bytes(&config, TRD_E4M3), 4 * PART);
    trd_device_info small = {.max_buffer = 7 * 2 * PART + 1}, vast = {.max_buffer = UINT64_MAX};
    assert_int_equal(trd_cache_most_pages(&config, TRD_F16, &small), 7);
    assert_true(trd_cache_most_pages(&config, TRD_F16, &vast) * TRD_PAGE_SIZE <= INT32_MAX);

    trd_error error;
    trd_cache *cache;
    ASSERT_FAILS(trd_cache_create(*state, &config, TRD_F16, INT32_MAX, &cache, &error), TRD_INVALID,
                 "not 2147483647");
    uint64_t before = trd_device_memory_used(*state);
    ASSERT_OK(trd_cache_create(*state, &config, TRD_F16, 64, &cache, &error));
    assert_int_equal(trd_device_memory_used(*state) - before,
                     64 * trd_cache_page_bytes(&config, TRD_F16));
    trd_cache_destroy(cache);
}

static int open_cpu(void **state)
{
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.name = "cpu";
    return trd_device_open(&desc, (trd_device **)state, NULL) != TRD_OK;
}

static int close_cpu(void **state)
{
    trd_device_close(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_size_is_known_with_no_device),
        cmocka_unit_test(embedding_leaves_the_output_matrix_out),
        cmocka_unit_test(a_cache_keeps_within_the_largest_buffer),
    };
    return cmocka_run_group_tests(tests, open_cpu, close_cpu);
}
