// Random checkpoints in a quantization: which tensor gets which format, and that the models run.
#include <math.h>
#include <stdio.h>

#include "common/numbers.h"
#include "formats/checkpoint.h"
#include "runner/folder.h"
#include "treadle/experimental_model.h"

enum { HIDDEN = 256, LAYERS = 16 };

typedef struct config_text {
    char text[512];
} config_text;

static config_text config_of(const char *type, const char *quantization, const char *more)
{
    config_text config;
    snprintf(config.text, sizeof config.text,
             "{\"model_type\": \"%s\", \"vocab_size\": 50, \"hidden_size\": %d, \"head_dim\": 32,"
             "\"intermediate_size\": 96, \"num_hidden_layers\": %d, \"num_attention_heads\": 8,"
             "\"max_position_embeddings\": 9, \"quantization\": \"%s\"%s}",
             type, HIDDEN, LAYERS, quantization, more);
    return config;
}

static trd_format format_of(config_text text, const char *name, int64_t columns)
{
    trd_error error;
    trd_config config;
    trd_checkpoint *checkpoint;
    trd_stored stored;
    ASSERT_OK(trd_config_parse(text.text, &config, &error));
    ASSERT_OK(trd_checkpoint_open_random(&config, 1, &checkpoint, &error));
    ASSERT_OK(
        checkpoint->methods->read(checkpoint, name, (trd_extent){50, columns}, &stored, &error));
    trd_checkpoint_close(checkpoint);
    return stored.format;
}

static void q4_k_m_is_the_mix_of_llama_cpp(void **state)
{
    (void)state;
    config_text mix = config_of("qwen3", "Q4_K_M", "");
    config_text tied = config_of("qwen3", "q4_k_m", ", \"tie_word_embeddings\": true");
    assert_int_equal(format_of(mix, "embed_tokens.weight", HIDDEN), TRD_FORMAT_Q4_K);
    assert_int_equal(format_of(mix, "lm_head.weight", HIDDEN), TRD_FORMAT_Q6_K);
    assert_int_equal(format_of(tied, "embed_tokens.weight", HIDDEN), TRD_FORMAT_Q6_K);
    assert_int_equal(format_of(mix, "layers.0.self_attn.k_proj.weight", HIDDEN), TRD_FORMAT_Q4_K);
    static const char finer[LAYERS + 1] = "xx..x..x..x..xxx";
    for (int layer = 0; layer < LAYERS; layer++) {
        char name[64];
        bool fine = finer[layer] == 'x';
        snprintf(name, sizeof name, "layers.%d.self_attn.v_proj.weight", layer);
        assert_int_equal(format_of(mix, name, HIDDEN), fine ? TRD_FORMAT_Q6_K : TRD_FORMAT_Q4_K);
        snprintf(name, sizeof name, "layers.%d.mlp.down_proj.weight", layer);
        assert_int_equal(format_of(mix, name, 96), fine ? TRD_FORMAT_Q8_0 : TRD_FORMAT_Q5_0);
    }
    assert_int_equal(format_of(mix, "layers.0.mlp.down_proj.weight", 100), TRD_FORMAT_PLAIN);
}

static void bitsandbytes_leaves_the_tables(void **state)
{
    (void)state;
    config_text config = config_of("qwen3", "nf4", "");
    assert_int_equal(format_of(config, "layers.3.mlp.down_proj.weight", 33), TRD_FORMAT_NF4);
    assert_int_equal(format_of(config, "embed_tokens.weight", HIDDEN), TRD_FORMAT_PLAIN);
    assert_int_equal(format_of(config, "lm_head.weight", HIDDEN), TRD_FORMAT_PLAIN);
}

static trd_status embed(trd_device *device, const char *type, const char *quantization,
                        float vector[HIDDEN], trd_error *error)
{
    config_text config = config_of(type, quantization, ", \"num_hidden_layers\": 2");
    trd_input input = trd_input_ids((int32_t[]){1, 49, 3}, 3);
    trd_embedder *embedder;
    trd_status status = trd_embedder_open_random(device, NULL, config.text, 1, &embedder, error);
    if (status == TRD_OK)
        status = trd_embed(embedder, NULL, &input, 1, vector, error);
    trd_embedder_close(embedder);
    return status;
}

static void a_model_runs_in_every_format(void **state)
{
    (void)state;
    trd_error error;
    trd_device *device;
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.name = "cpu";
    ASSERT_OK(trd_device_open(&desc, &device, &error));
    float vector[HIDDEN] = {0}, again[HIDDEN] = {0};
    for (trd_format format = TRD_FORMAT_PLAIN; trd_format_name(format); format++) {
        const char *type = format % 2 ? "qwen3" : "bert";
        ASSERT_OK(embed(device, type, trd_format_name(format), vector, &error));
        ASSERT_OK(embed(device, type, trd_format_name(format), again, &error));
        assert_memory_equal(vector, again, sizeof vector);
        float squares = 0;
        for (size_t i = 0; i < HIDDEN; i++)
            squares += vector[i] * vector[i];
        assert_true(fabsf(squares - 1) < 1e-4F);
    }
    ASSERT_FAILS(embed(device, "qwen3", "q4", vector, &error), TRD_INVALID,
                 "\"quantization\" is \"q4\"; choose one of");
    trd_device_close(device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(q4_k_m_is_the_mix_of_llama_cpp),
        cmocka_unit_test(bitsandbytes_leaves_the_tables),
        cmocka_unit_test(a_model_runs_in_every_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
