// Inspecting a folder that has no weights. The server's tests inspect GGUF files.
#include <stdio.h>

#include "runner/folder.h"
#include "treadle/experimental_model.h"

static void write_config(const char *folder, const char *type, const char *more)
{
    char text[512];
    snprintf(text, sizeof text,
             "{'model_type':'%s','vocab_size':9,'hidden_size':8,'intermediate_size':8,"
             "'num_hidden_layers':1,'num_attention_heads':2,'max_position_embeddings':9%s}",
             type, more);
    write_json(folder, "config.json", text);
}

static void assert_facts(const char *folder, bool can_generate, bool made_to_embed)
{
    trd_error error;
    trd_model_facts facts;
    ASSERT_OK(trd_model_inspect(folder, &facts, &error));
    assert_int_equal(facts.can_generate, can_generate);
    assert_int_equal(facts.made_to_embed, made_to_embed);
}

static void only_a_causal_decoder_can_generate(void **state)
{
    write_config(*state, "llama", "");
    assert_facts(*state, true, false);
    write_config(*state, "llama", ",'is_causal':false");
    assert_facts(*state, false, false);
    write_config(*state, "bert", "");
    assert_facts(*state, false, false);
}

static void faults_in_an_embedders_files_are_left_for_the_embedder(void **state)
{
    write_config(*state, "llama", "");
    write_json(*state, "sentence_bert_config.json", "damaged");
    assert_facts(*state, true, false);
    write_json(*state, "modules.json", "[{'path':'','type':'Unknown'}]");
    assert_facts(*state, true, true);
}

static void what_is_no_model_is_refused(void **state)
{
    trd_error error;
    trd_model_facts facts;
    ASSERT_FAILS(trd_model_inspect(NULL, &facts, &error), TRD_INVALID, "path is NULL");
    ASSERT_FAILS(trd_model_inspect(*state, NULL, &error), TRD_INVALID, "facts is NULL");
    ASSERT_FAILS(trd_model_inspect(*state, &facts, &error), TRD_IO, "config.json");
    write_config(*state, "t5", "");
    ASSERT_FAILS(trd_model_inspect(*state, &facts, &error), TRD_UNSUPPORTED, "t5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(only_a_causal_decoder_can_generate),
        FOLDER_TEST(faults_in_an_embedders_files_are_left_for_the_embedder),
        FOLDER_TEST(what_is_no_model_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
