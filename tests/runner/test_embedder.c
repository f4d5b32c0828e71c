// The embedder's C API, but for streams. That its numbers are right is for the Python tests.
#include <math.h>
#include <string.h>

#include "common/numbers.h"
#include "runner/tiny_model.h"
#include "treadle/experimental_model.h"

typedef float vector[TINY_WIDTH];

static trd_input text_of(const char *text)
{
    return trd_input_text(text, strlen(text));
}

static trd_embed_desc default_options(void)
{
    trd_embed_desc desc;
    trd_embed_desc_init(&desc, sizeof desc);
    return desc;
}

static void assert_embeds_as(trd_embedder *embedder, const trd_embed_desc *desc, trd_input input,
                             const float *expected)
{
    trd_error error;
    vector alone;
    ASSERT_OK(trd_embed(embedder, desc, &input, 1, alone, &error));
    assert_rows_agree(alone, expected, TINY_WIDTH);
}

static void the_info_describes_the_model(void **state)
{
    trd_embedder *embedder = tiny_open(state, 100);
    const trd_embedder_info *info = trd_embedder_get_info(embedder);
    assert_string_equal(info->architecture, "bert");
    assert_int_equal(info->dimensions, TINY_WIDTH);
    assert_int_equal(info->hidden_size, TINY_WIDTH);
    assert_int_equal(info->max_tokens, TINY_LIMIT);
    assert_int_equal(info->positions, TINY_POSITIONS);
    assert_int_equal(info->vocabulary, TINY_VOCABULARY);
    assert_int_equal(info->batch_tokens, 100);
    assert_int_equal(info->precision, TRD_F32);
    trd_embedder_close(embedder);
}

// The budgets give texts above the budget, more shapes than the cache holds, and buffers that grow
// while a batch is running.
static void a_vector_does_not_depend_on_its_batch(void **state)
{
    enum { COUNT = 200 };
    static const uint64_t budgets[] = {1, 60, 150, 0};
    static tiny_text texts[COUNT];
    static vector alone[COUNT];
    static vector together[COUNT];
    trd_input inputs[COUNT];
    trd_random random = {3};
    trd_error error;
    for (size_t i = 0; i < COUNT; i++)
        inputs[i] = tiny_random_text(&random, &texts[i]);
    for (size_t round = 0; round < TRD_COUNT(budgets); round++) {
        trd_embedder *embedder = tiny_open(state, budgets[round]);
        for (size_t i = 0; round == 0 && i < COUNT; i++)
            ASSERT_OK(trd_embed(embedder, NULL, &inputs[i], 1, alone[i], &error));
        memset(together, 0, sizeof together);
        ASSERT_OK(trd_embed(embedder, NULL, inputs, COUNT, together[0], &error));
        assert_int_equal(trd_embedder_get_report(embedder)->inputs, COUNT);
        for (size_t i = 0; i < COUNT; i++)
            assert_rows_agree(together[i], alone[i], TINY_WIDTH);
        trd_embedder_close(embedder);
    }
}

static void many_one_letter_inputs_each_get_their_own_vector(void **state)
{
    enum { COUNT = 2500, LETTERS = 25 }; // more sequences than a batch may have
    static trd_input inputs[COUNT];
    static vector vectors[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        inputs[i] = trd_input_text(&"abcdefghijklmnopqrstuvwxy"[i % LETTERS], 1);
    trd_error error;
    trd_embedder *embedder = tiny_open(state, 3 * COUNT);
    ASSERT_OK(trd_embed(embedder, NULL, inputs, COUNT, vectors[0], &error));
    for (size_t i = 0; i < LETTERS; i++)
        assert_embeds_as(embedder, NULL, inputs[i], vectors[i]);
    for (size_t i = LETTERS; i < COUNT; i++)
        assert_rows_agree(vectors[i], vectors[i % LETTERS], TINY_WIDTH);
    assert_memory_not_equal(vectors[0], vectors[1], sizeof(vector));
    trd_embedder_close(embedder);
}

static void options_shape_the_input(void **state)
{
    trd_error error;
    trd_embedder *embedder = tiny_open(state, 0);
    const int32_t ids[] = {TINY_CLS, TINY_A + 'q' - 'a', TINY_A, TINY_SEP};
    trd_input input = trd_input_ids(ids, TRD_COUNT(ids));
    vector expected;
    ASSERT_OK(trd_embed(embedder, NULL, &input, 1, expected, &error));
    assert_embeds_as(embedder, NULL, text_of("q a"), expected);

    trd_embed_desc desc = default_options();
    desc.prompt = "query";
    assert_embeds_as(embedder, &desc, text_of("a"), expected);
    assert_embeds_as(embedder, &desc, input, expected);
    desc.max_tokens = 4;
    desc.truncate = true;
    assert_embeds_as(embedder, &desc, text_of("a b c"), expected);
    assert_int_equal(trd_embedder_get_report(embedder)->truncated, 1);
    assert_int_equal(trd_embedder_get_report(embedder)->tokens, 4);

    float cut[3] = {0, 0, 7};
    desc.dimensions = 2;
    ASSERT_OK(trd_embed(embedder, &desc, &input, 1, cut, &error));
    float length = hypotf(expected[0], expected[1]);
    assert_rows_agree(cut, (float[]){expected[0] / length, expected[1] / length}, 2);
    assert_true(cut[2] == 7);
    trd_embedder_close(embedder);
}

static void wrong_options_are_refused(void **state)
{
    static const struct {
        trd_embed_desc desc;
        const char *words;
    } cases[] = {
        {{.dimensions = TINY_WIDTH + 1}, "25 dimensions"},
        {{.max_tokens = TINY_POSITIONS + 1}, "from 3 to 400"},
        {{.max_tokens = 2}, "from 3 to 400"},
        {{.prompt = "passage"}, "choose from query"},
        {{.instruction = "Find"}, "takes no instruction"},
        {{.prompt = "query", .instruction = "Find"}, "not both"},
    };
    trd_error error;
    trd_embedder *embedder = tiny_open(state, 0);
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        trd_embed_desc desc = cases[i].desc;
        ASSERT_FAILS(trd_embed(embedder, &desc, NULL, 0, NULL, &error), TRD_INVALID, "init");
        desc.size = sizeof desc;
        ASSERT_FAILS(trd_embed(embedder, &desc, NULL, 0, NULL, &error), TRD_INVALID,
                     cases[i].words);
        assert_int_equal(trd_embedder_get_report(embedder)->fault, TRD_FAULT_NONE);
    }
    ASSERT_OK(trd_embed(embedder, NULL, NULL, 0, NULL, &error));
    ASSERT_FAILS(trd_embed(embedder, NULL, NULL, 1, NULL, &error), TRD_INVALID, "NULL");
    trd_embedder_close(embedder);

    trd_device *device = ((tiny_setting *)*state)->device;
    ASSERT_FAILS(trd_embedder_open(device, NULL, &embedder, &error), TRD_INVALID, "path");
    assert_null(embedder);
}

static void a_fault_names_its_input_and_spares_those_before(void **state)
{
    enum { GOOD = 7 };
    static const int32_t ids[TINY_LIMIT + 1] = {-1, TINY_VOCABULARY};
    const struct {
        trd_input input;
        trd_status status;
        trd_fault fault;
        const char *words;
    } cases[] = {
        {text_of("a \xff"), TRD_INVALID, TRD_FAULT_MALFORMED, "UTF-8"},
        {trd_input_ids(ids, 0), TRD_INVALID, TRD_FAULT_MALFORMED, "no token"},
        {trd_input_ids(ids, 1), TRD_INVALID, TRD_FAULT_MALFORMED, "id -1"},
        {trd_input_ids(ids + 1, 1), TRD_INVALID, TRD_FAULT_MALFORMED, "id 29"},
        {{TRD_INPUT_EMBEDDINGS, ids, 1}, TRD_INVALID, TRD_FAULT_MALFORMED, "kind 2"},
        {trd_input_ids(ids, TINY_LIMIT + 1), TRD_INVALID, TRD_FAULT_TOO_LONG,
         "49 tokens, but the limit is 48"},
        {text_of("a z"), TRD_UNSUPPORTED, TRD_FAULT_NOT_FINITE, "not finite"},
    };
    trd_error error;
    trd_embedder *embedder = tiny_open(state, 10);
    const trd_embed_report *report = trd_embedder_get_report(embedder);
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        trd_input inputs[2 * GOOD];
        vector vectors[2 * GOOD] = {0};
        for (size_t j = 0; j < TRD_COUNT(inputs); j++)
            inputs[j] = j == GOOD ? cases[i].input : text_of("b");
        ASSERT_FAILS(trd_embed(embedder, NULL, inputs, TRD_COUNT(inputs), vectors[0], &error),
                     cases[i].status, cases[i].words);
        assert_int_equal(report->inputs, GOOD);
        assert_int_equal(report->fault, cases[i].fault);
        assert_embeds_as(embedder, NULL, inputs[0], vectors[GOOD - 1]);
        assert_int_equal(report->fault, TRD_FAULT_NONE);
        assert_int_equal(trd_embed(embedder, NULL, inputs + GOOD, 1, vectors[0], NULL),
                         cases[i].status);
    }
    trd_embedder_close(embedder);
}

static void hidden_states_pool_to_the_vector(void **state)
{
    trd_error error;
    trd_embedder *embedder = tiny_open(state, 0);
    trd_input input = text_of("a b c");
    const float *states;
    size_t tokens;
    ASSERT_OK(trd_embed_tokens(embedder, NULL, &input, &states, &tokens, &error));
    assert_int_equal(tokens, 5);
    vector sum = {0};
    for (size_t i = 0; i < tokens * TINY_WIDTH; i++)
        sum[i % TINY_WIDTH] += states[i];
    float length = 0;
    for (size_t i = 0; i < TINY_WIDTH; i++)
        length = hypotf(length, sum[i]);
    for (size_t i = 0; i < TINY_WIDTH; i++)
        sum[i] /= length;
    assert_embeds_as(embedder, NULL, input, sum);

    input = (trd_input){TRD_INPUT_EMBEDDINGS, (vector){INFINITY}, 1};
    ASSERT_FAILS(trd_embed_tokens(embedder, NULL, &input, &states, &tokens, &error), TRD_INVALID,
                 "infinity");
    assert_null(states);
    trd_embedder_close(embedder);
}

// A pass leaves NaNs in rows that are only padding to the next one.
static void padding_never_reaches_a_result(void **state)
{
    enum { LENGTH = 257 }; // the most padding for its size
    int32_t ids[TINY_POSITIONS];
    trd_error error;
    trd_embed_desc desc = default_options();
    desc.max_tokens = TINY_POSITIONS;
    trd_embedder *embedder = tiny_open(state, 0);
    for (size_t i = 0; i < TINY_POSITIONS; i++)
        ids[i] = i < LENGTH ? TINY_A + (int32_t)i % 25 : TINY_VOCABULARY - 1;
    trd_input clean = trd_input_ids(ids, LENGTH);
    trd_input poisoned = trd_input_ids(ids, TINY_POSITIONS);
    vector before;
    vector after;
    ASSERT_OK(trd_embed(embedder, &desc, &clean, 1, before, &error));
    ASSERT_FAILS(trd_embed(embedder, &desc, &poisoned, 1, after, &error), TRD_UNSUPPORTED,
                 "not finite");
    ASSERT_OK(trd_embed(embedder, &desc, &clean, 1, after, &error));
    assert_memory_equal(before, after, sizeof before);
    trd_embedder_close(embedder);
}

static void random_models_follow_their_seed(void **state)
{
    static const char config[] =
        "{\"model_type\": \"qwen3\", \"vocab_size\": 50, \"hidden_size\": 24, \"head_dim\": 16,"
        "\"intermediate_size\": 40, \"num_hidden_layers\": 2, \"num_attention_heads\": 4,"
        "\"num_key_value_heads\": 2, \"dtype\": \"bfloat16\"}";
    trd_device *device = ((tiny_setting *)*state)->device;
    trd_input inputs[] = {trd_input_ids((int32_t[]){1, 49, 3}, 3), text_of("a")};
    vector vectors[3];
    trd_error error;
    for (size_t i = 0; i < TRD_COUNT(vectors); i++) {
        trd_embedder *embedder;
        ASSERT_OK(trd_embedder_open_random(device, NULL, config, i / 2, &embedder, &error));
        ASSERT_OK(trd_embed(embedder, NULL, &inputs[0], 1, vectors[i], &error));
        ASSERT_FAILS(trd_embed(embedder, NULL, &inputs[1], 1, vectors[i], &error), TRD_UNSUPPORTED,
                     "no tokenizer");
        trd_embedder_close(embedder);
    }
    assert_memory_equal(vectors[0], vectors[1], sizeof(vector));
    assert_memory_not_equal(vectors[0], vectors[2], sizeof(vector));
}

static void assert_reads(void **state, bool as_tokenizer, int64_t added_tokens)
{
    trd_embedder *embedder = tiny_open(state, 100);
    trd_text_reading reading = trd_embedder_get_reading(embedder);
    assert_int_equal(reading.as_tokenizer, as_tokenizer);
    assert_int_equal(reading.added_tokens, added_tokens);
    trd_embedder_close(embedder);
}

// This and the next change the model's files, so they come last.
static void a_limit_with_no_room_is_the_files_fault(void **state)
{
    const char *folder = ((tiny_setting *)*state)->folder;
    write_json(folder, "sentence_bert_config.json", "{'max_seq_length':2}");
    trd_error error;
    trd_embedder *embedder = tiny_open(state, 100);
    ASSERT_FAILS(trd_embed(embedder, NULL, NULL, 0, NULL, &error), TRD_BAD_FILE,
                 "own limit of 2 tokens leaves no room");
    trd_embed_desc desc;
    trd_embed_desc_init(&desc, sizeof desc);
    desc.max_tokens = 3;
    ASSERT_OK(trd_embed(embedder, &desc, NULL, 0, NULL, &error));
    trd_embedder_close(embedder);
    write_json(folder, "sentence_bert_config.json", "{}");
}

static void the_reading_tells_of_a_default_prompt_and_of_lower_case(void **state)
{
    static const char prompts[] = "config_sentence_transformers.json";
    const char *folder = ((tiny_setting *)*state)->folder;
    assert_reads(state, true, 0);
    write_json(folder, prompts, "{'prompts':{'a':'q r '},'default_prompt_name':'a'}");
    assert_reads(state, false, 2);
    write_json(folder, prompts, "{'prompts':{'a':''},'default_prompt_name':'a'}");
    assert_reads(state, true, 0);
    write_json(folder, "sentence_bert_config.json", "{'do_lower_case':true}");
    assert_reads(state, false, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_info_describes_the_model),
        cmocka_unit_test(a_vector_does_not_depend_on_its_batch),
        cmocka_unit_test(many_one_letter_inputs_each_get_their_own_vector),
        cmocka_unit_test(options_shape_the_input),
        cmocka_unit_test(wrong_options_are_refused),
        cmocka_unit_test(a_fault_names_its_input_and_spares_those_before),
        cmocka_unit_test(hidden_states_pool_to_the_vector),
        cmocka_unit_test(padding_never_reaches_a_result),
        cmocka_unit_test(random_models_follow_their_seed),
        cmocka_unit_test(a_limit_with_no_room_is_the_files_fault),
        cmocka_unit_test(the_reading_tells_of_a_default_prompt_and_of_lower_case),
    };
    return tiny_run_tests(tests, TRD_COUNT(tests)) != 0;
}
