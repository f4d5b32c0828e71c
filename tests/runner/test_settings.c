// config.json and the sentence-transformers files: what is read from them, and what is refused.
#include <stdio.h>
#include <string.h>

#include "common/numbers.h"
#include "formats/sentence.h"
#include "models/model.h"
#include "runner/folder.h"

#define BERT "'model_type':'bert',"
#define MODULE(path, type) "{'path':'" path "','type':'sentence_transformers.models." type "'}"
#define FIRST_MODULES MODULE("", "Transformer") "," MODULE("1_Pooling", "Pooling")

// A small Qwen3 config, with `changes` laid over it.
static trd_status load_config(const char *folder, const char *changes, trd_config *config,
                              trd_error *error)
{
    char text[1024];
    snprintf(text, sizeof text,
             "{'model_type':'qwen3','vocab_size':100,'hidden_size':48,'intermediate_size':80,"
             "'num_hidden_layers':2,'num_attention_heads':6,'max_position_embeddings':512,%s}",
             changes);
    write_json(folder, "config.json", text);
    return trd_config_load(folder, config, error);
}

static void configs_are_read_in_both_forms(void **state)
{
    trd_error error;
    trd_config config;
    ASSERT_OK(load_config(*state, "'rope_theta':1000000,'rope_scaling':null", &config, &error));
    assert_true(config.rope.base == 1e6);
    assert_int_equal(config.head_width, 128); // not hidden / heads
    assert_int_equal(config.kv_heads, 6);
    ASSERT_OK(load_config(*state, "'rope_parameters':{'rope_type':'default','rope_theta':5e5}",
                          &config, &error));
    assert_true(config.rope.base == 5e5);

    ASSERT_OK(load_config(*state, BERT "'hidden_act':'gelu'", &config, &error));
    assert_int_equal(config.activation, TRD_ACTIVATION_GELU);
    assert_int_equal(config.head_width, 8);
    ASSERT_OK(load_config(*state, BERT "'hidden_act':'gelu_new'", &config, &error));
    assert_int_equal(config.activation, TRD_ACTIVATION_GELU_TANH);
}

static void windows_and_contexts_have_their_defaults(void **state)
{
    static const struct {
        const char *changes;
        int64_t window, positions;
    } cases[] = {
        {"'model_type':'mistral','num_key_value_heads':2", 4096, 512},
        {"'model_type':'mistral','num_key_value_heads':2,'sliding_window':null", 0, 512},
        {"'model_type':'qwen2','sliding_window':64,'max_window_layers':0", 0, 512},
        {"'model_type':'llama','sliding_window':64", 0, 512},
        {"'rope_scaling':{'type':'yarn','factor':4}", 0, 2048},
        {"'rope_scaling':{'type':'yarn','factor':2,'original_max_position_embeddings':9}", 0, 512},
    };
    trd_error error;
    trd_config config;
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        ASSERT_OK(load_config(*state, cases[i].changes, &config, &error));
        assert_int_equal(trd_layer_window(&config, 1), cases[i].window);
        assert_int_equal(config.positions, cases[i].positions);
    }
}

static void a_bad_config_is_refused_by_field(void **state)
{
    static const struct {
        const char *changes;
        trd_status status;
        const char *words;
    } cases[] = {
        {"'model_type':'mamba'", TRD_UNSUPPORTED, "\"mamba\""},
        {"'model_type':null", TRD_BAD_FILE, "\"model_type\" is missing"},
        {"'model_type':7", TRD_BAD_FILE, "\"model_type\" must be a string, but is 7;"},
        {"'hidden_size':null", TRD_BAD_FILE, "\"hidden_size\""},
        {"'hidden_size':'48'", TRD_BAD_FILE, "\"hidden_size\""},
        {"'hidden_size':48.5", TRD_BAD_FILE, "48.5"},
        {"'vocab_size':18446744073709551617", TRD_BAD_FILE, "\"vocab_size\""},
        {"'num_hidden_layers':-1", TRD_BAD_FILE, "\"num_hidden_layers\""},
        {"'num_attention_heads':0", TRD_BAD_FILE, "\"num_attention_heads\""},
        {"'num_key_value_heads':0", TRD_BAD_FILE, "\"num_key_value_heads\""},
        {"'num_key_value_heads':4", TRD_BAD_FILE, "not a multiple"},
        {"'head_dim':7", TRD_BAD_FILE, "\"head_dim\""},
        {"'head_dim':512", TRD_UNSUPPORTED, "512 wide"},
        {"'rms_norm_eps':-1", TRD_BAD_FILE, "\"rms_norm_eps\""},
        {"'rms_norm_eps':1e39", TRD_BAD_FILE, "epsilon of its norms"},
        {"'rope_scaling':{'type':'yarn','attention_factor':1e39}", TRD_BAD_FILE, "scales by 1e+39"},
        {"'attention_bias':1", TRD_BAD_FILE, "\"attention_bias\""},
        {"'hidden_act':'mish'", TRD_UNSUPPORTED, "\"mish\""},
        {"'rope_scaling':{'type':'dynamic'}", TRD_UNSUPPORTED, "\"dynamic\""},
        {"'rope_parameters':{'rope_type':'longrope'}", TRD_UNSUPPORTED, "\"longrope\""},
        {"'rope_parameters':{'full_attention':{}}", TRD_UNSUPPORTED, ".full_attention\""},
        {"'rope_scaling':{'type':'linear'}", TRD_BAD_FILE, "\"rope_scaling.factor\" is missing"},
        {"'rope_scaling':{'type':'linear','factor':1e-320}", TRD_BAD_FILE, "pair 0 by inf"},
        {"'rope_scaling':{'type':'yarn','beta_fast':-1}", TRD_BAD_FILE, ".beta_fast\""},
        {"'rope_scaling':{'type':'llama3','factor':8,'low_freq_factor':4,'high_freq_factor':1}",
         TRD_BAD_FILE, "(1) is below"},
        {"'rope_scaling':'yarn'", TRD_BAD_FILE, "\"rope_scaling\" must be an object"},
        {"'partial_rotary_factor':0.5", TRD_UNSUPPORTED, "\"partial_rotary_factor\""},
        {"'use_sliding_window':true,'sliding_window':0", TRD_BAD_FILE, "\"sliding_window\""},
        {"'use_sliding_window':true,'is_causal':false", TRD_UNSUPPORTED, "not causal"},
        {"'layer_types':['full_attention']", TRD_BAD_FILE, "a list of 2"},
        {"'layer_types':['full_attention','sliding_attention']", TRD_BAD_FILE, "no window"},
        {"'layer_types':['full_attention','linear_attention']", TRD_UNSUPPORTED, "\"linear_"},
        {"'quantization_config':{}", TRD_UNSUPPORTED, "\"quantization_config\""},
        {BERT "'position_embedding_type':'relative_key'", TRD_UNSUPPORTED, "\"relative_key\""},
        {BERT "'num_attention_heads':0", TRD_BAD_FILE, "\"num_attention_heads\""},
        {BERT "'num_attention_heads':5", TRD_BAD_FILE, "not a multiple"},
        {"\n\n'cut", TRD_BAD_FILE, "line 3"},
    };
    trd_error error;
    trd_config config;
    ASSERT_FAILS(trd_config_load(*state, &config, &error), TRD_IO, "config.json");
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        ASSERT_FAILS(load_config(*state, cases[i].changes, &config, &error), cases[i].status,
                     cases[i].words);
        assert_non_null(strstr(error.message, "config.json"));
    }
    ASSERT_FAILS(trd_config_parse("[]", &config, &error), TRD_BAD_FILE, "not a JSON object");
}

// What is left in `settings` is its plain values.
static trd_status load_settings(const char *folder, trd_sentence_settings *settings,
                                trd_error *error)
{
    trd_config config = {.hidden = 48, .positions = 512};
    trd_status status = trd_sentence_settings_load(folder, &config, settings, error);
    trd_sentence_settings_release(settings);
    return status;
}

static void the_limit_comes_from_the_right_file(void **state)
{
    static const struct {
        const char *name;
        const char *text;
        int64_t limit;
    } steps[] = {
        {"tokenizer_config.json", "{'model_max_length':1000000000000000019884624838656}", 512},
        {"tokenizer_config.json", "{'max_length':64,'model_max_length':128}", 128},
        {"sentence_bert_config.json", "{'max_seq_length':null}", 128},
        {"sentence_bert_config.json", "{'max_seq_length':256}", 256},
        {"sentence_bert_config.json", "{'max_seq_length':9000}", 512},
    };
    trd_error error;
    trd_sentence_settings settings;
    for (size_t i = 0; i < TRD_COUNT(steps); i++) {
        write_json(*state, steps[i].name, steps[i].text);
        ASSERT_OK(load_settings(*state, &settings, &error));
        assert_int_equal(settings.max_tokens, steps[i].limit);
    }
}

static void flags_have_a_fixed_order_and_a_list_has_its_own(void **state)
{
    trd_error error;
    trd_sentence_settings settings;
    write_json(*state, "modules.json", "[" FIRST_MODULES "]");
    write_json(*state, "1_Pooling/config.json",
               "{'pooling_mode_lasttoken':true,'pooling_mode_max_tokens':true}");
    ASSERT_OK(load_settings(*state, &settings, &error));
    assert_int_equal(settings.dimensions, 96);
    assert_int_equal(settings.poolings.modes[0], TRD_POOL_MAX);
    assert_int_equal(settings.poolings.modes[1], TRD_POOL_LAST);
    assert_false(settings.normalize);

    write_json(*state, "1_Pooling/config.json", "{'pooling_mode':['lasttoken','max']}");
    ASSERT_OK(load_settings(*state, &settings, &error));
    assert_int_equal(settings.poolings.modes[0], TRD_POOL_LAST);
    assert_int_equal(settings.poolings.modes[1], TRD_POOL_MAX);
}

static void bad_settings_are_refused_by_name(void **state)
{
    static const struct {
        const char *name;
        const char *text;
        trd_status status;
        const char *words;
    } cases[] = {
        {"modules.json", "[" FIRST_MODULES "," MODULE("2", "Dense") "]", TRD_UNSUPPORTED, "Dense"},
        {"modules.json", "[{'path':'','type':'custom.Transformer'}]", TRD_UNSUPPORTED, "custom"},
        {"modules.json", "[" MODULE("", "Transformer") "]", TRD_UNSUPPORTED, "no Pooling"},
        {"modules.json", "[" MODULE("0_BERT", "Transformer") "]", TRD_UNSUPPORTED, "0_BERT"},
        {"modules.json", "[" FIRST_MODULES "," MODULE("..", "Normalize") "]", TRD_BAD_FILE, ".."},
        {"modules.json", "[7]", TRD_BAD_FILE, "module 0"},
        {"1_Pooling/config.json", "{'pooling_mode':'median'}", TRD_UNSUPPORTED, "\"median\""},
        {"1_Pooling/config.json", "{'pooling_mode':[1,2,3,4,5,6,7]}", TRD_BAD_FILE, "7 modes"},
        {"1_Pooling/config.json", "{'include_prompt':'no'}", TRD_BAD_FILE, "\"include_prompt\""},
        {"2/config.json", "{'module_input_name':'tokens'}", TRD_UNSUPPORTED, "\"tokens\""},
        {"sentence_bert_config.json", "{'max_seq_length':0}", TRD_BAD_FILE, "\"max_seq_length\""},
        {"sentence_bert_config.json", "{'modality_config':{'message':{}}}", TRD_UNSUPPORTED,
         "message"},
        {"config_sentence_transformers.json", "{'prompts':{'a':1}}", TRD_BAD_FILE, "\"prompts\""},
        {"config_sentence_transformers.json", "{'default_prompt_name':'a'}", TRD_BAD_FILE, "\"a\""},
        {"config_sentence_transformers.json", "{'model_type':'SparseEncoder'}", TRD_UNSUPPORTED,
         "SparseEncoder"},
    };
    trd_error error;
    trd_sentence_settings settings;
    write_json(*state, "1_Pooling/config.json", "{}");
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        write_json(*state, "modules.json", "[" FIRST_MODULES "," MODULE("2", "Normalize") "]");
        ASSERT_OK(load_settings(*state, &settings, &error));
        write_json(*state, cases[i].name, cases[i].text);
        ASSERT_FAILS(load_settings(*state, &settings, &error), cases[i].status, cases[i].words);
        assert_non_null(strstr(error.message, cases[i].name));
        write_json(*state, cases[i].name, "{}");
    }
}

static void a_module_cannot_leave_the_folder(void **state)
{
    char inner[4096], absolute[4096], modules[8192];
    snprintf(inner, sizeof inner, "%s/inner", (const char *)*state);
    snprintf(absolute, sizeof absolute, "%s/outside", (const char *)*state);
    write_json(*state, "config.json", "{}");
    write_json(*state, "outside/config.json", "{}");
    const char *paths[] = {"..", "../outside", absolute, "..\\u0000a"};
    for (size_t i = 0; i < TRD_COUNT(paths); i++) {
        snprintf(modules, sizeof modules,
                 "[" MODULE("", "Transformer") "," MODULE("%s", "Pooling") "]", paths[i]);
        write_json(inner, "modules.json", modules);
        trd_error error;
        trd_sentence_settings settings;
        ASSERT_FAILS(load_settings(inner, &settings, &error), TRD_BAD_FILE,
                     "not the name of a folder within");
    }
}

static void the_default_precision_keeps_a_decoders_range(void **state)
{
    (void)state;
    const trd_config decoder = {.family = TRD_FAMILY_DECODER};
    const trd_config encoder = {.family = TRD_FAMILY_ENCODER};
    const trd_device_info plain = {0};
    const trd_device_info half = {.f16_matrices = true};
    assert_int_equal(trd_model_default_precision(&decoder, &plain), TRD_F32);
    assert_int_equal(trd_model_default_precision(&decoder, &half), TRD_BF16);
    assert_int_equal(trd_model_default_precision(&encoder, &plain), TRD_F32);
    assert_int_equal(trd_model_default_precision(&encoder, &half), TRD_F16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(configs_are_read_in_both_forms),
        FOLDER_TEST(windows_and_contexts_have_their_defaults),
        FOLDER_TEST(a_bad_config_is_refused_by_field),
        FOLDER_TEST(the_limit_comes_from_the_right_file),
        FOLDER_TEST(flags_have_a_fixed_order_and_a_list_has_its_own),
        FOLDER_TEST(bad_settings_are_refused_by_name),
        FOLDER_TEST(a_module_cannot_leave_the_folder),
        cmocka_unit_test(the_default_precision_keeps_a_decoders_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
