// Sampling as an engine uses it, and its reference against odds worked out by hand.
#include "common/random.h"
#include "reference/reference.h"
#include "refusals.h"
#include "values.h"

static void the_reference_takes_the_steps_in_order(void **state)
{
    (void)state;
    const double logits[] = {log(2), log(8), -INFINITY, log(4), log(2), 0};
    const struct {
        trd_sample_settings settings;
        double weights[6];
    } cases[] = {
        {{.temperature = 1, .top_p = 1}, {2, 8, 0, 4, 2, 1}},
        {{.temperature = 0.5F, .top_p = 1}, {4, 64, 0, 16, 4, 1}},
        {{.temperature = 0, .top_p = 1}, {0, 1, 0, 0, 0, 0}},
        {{.temperature = 1, .top_k = 3, .top_p = 1}, {2, 8, 0, 4, 2, 0}}, // the tie stays whole
        {{.temperature = 1, .top_p = 0.6F}, {0, 8, 0, 4, 0, 0}},
        {{.temperature = 1, .top_p = 0.6F, .top_k = 2}, {0, 1, 0, 0, 0, 0}}, // 8 / 12 is enough
        {{.temperature = 1, .top_p = 0}, {0, 1, 0, 0, 0, 0}},
        {{.temperature = 1, .top_p = 0.6F, .min_p = 0.3F}, {0, 8, 0, 4, 0, 0}},
        {{.temperature = 0.5F, .top_p = 1, .min_p = 0.3F}, {0, 1, 0, 0, 0, 0}},
        {{.temperature = 1, .top_k = 1, .top_p = 1, .penalty = 3}, {0, 0, 0, 1, 0, 0}},
    };
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        double odds[6], total = 0;
        assert_true(trd_reference_sample_odds(&cases[i].settings, 6, logits, VALUES(2), odds));
        for (size_t token = 0; token < 6; token++)
            total += cases[i].weights[token];
        for (size_t token = 0; token < 6; token++)
            odds[token] *= total;
        assert_values_at(odds, cases[i].weights, 6, __LINE__);
    }
}

static trd_sample_desc sampling(fixture *f, int64_t rows, int64_t vocabulary)
{
    trd_sample_desc desc;
    trd_op_init(&desc.op, TRD_OP_SAMPLE, sizeof desc);
    desc.logits = FLOATS(rows, vocabulary);
    desc.settings = INTEGERS(rows, 8);
    trd_buffer *host = new_buffer(f, (uint64_t)rows * sizeof(int32_t), TRD_MEMORY_HOST);
    desc.tokens = trd_tensor_of(host, 0, TRD_I32, 1, &rows);
    return desc;
}

static void tokens_come_as_often_as_they_should(void **state)
{
    enum { ROWS = 4000, VOCABULARY = 1100, KEPT = 5 };
    static const int32_t ids[] = {3, 511, 512, 700, 1099};
    static const double odds[] = {0.1, 0.4, 0.05, 0.25, 0.2};
    fixture *f = *state;
    static float logits[VOCABULARY];
    static trd_sample_settings settings[ROWS];
    for (size_t i = 0; i < KEPT; i++)
        logits[ids[i]] = (float)(4 + 0.8 * log(odds[i])); // the rest would outweigh these
    trd_random random = {7};
    for (size_t i = 0; i < ROWS; i++)
        settings[i] = (trd_sample_settings){.temperature = 0.8F,
                                            .top_k = KEPT,
                                            .top_p = 1,
                                            .random = (uint32_t)trd_random_bits(&random)};

    trd_sample_desc desc = sampling(f, ROWS, VOCABULARY);
    write_tensor(f, trd_tensor_slice(desc.logits, 0, 0, 1), logits);
    desc.logits.strides[0] = 0;
    write_bytes(f, desc.settings, settings);
    assert_ok(f, trd_launch(f->device, NULL, &desc.op, &f->error));
    static int32_t tokens[ROWS];
    read_bytes(f, desc.tokens, tokens);

    double chi_square = 0;
    int total = 0;
    for (size_t i = 0; i < KEPT; i++) {
        int count = 0;
        for (size_t row = 0; row < ROWS; row++)
            count += tokens[row] == ids[i];
        chi_square += pow(count - ROWS * odds[i], 2) / (ROWS * odds[i]);
        total += count;
    }
    assert_int_equal(total, ROWS);
    assert_true(chi_square < 18.5); // which chance passes once in a thousand
}

static void a_replayed_list_remembers_what_it_drew(void **state)
{
    fixture *f = *state;
    trd_sample_desc desc = sampling(f, 1, 4);
    desc.seen = INTEGERS(3, 1);
    write_tensor(f, desc.logits, (float[]){3, 8, -1, 5});
    write_bytes(f, desc.settings, &(trd_sample_settings){.penalty = 4, .slot = 2});
    trd_commands *commands;
    assert_ok(f, trd_commands_create(f->device, &commands, &f->error));
    assert_ok(f, trd_record(commands, NULL, &desc.op, &f->error));
    static const int32_t expected[] = {1, 3, 0, 1};
    for (size_t step = 0; step < TRD_COUNT(expected); step++) {
        assert_ok(f, trd_commands_submit(commands, &f->error));
        assert_ok(f, trd_commands_wait(commands, &f->error));
        assert_int_equal(*(int32_t *)trd_buffer_host(desc.tokens.buffer), expected[step]);
    }
    trd_commands_destroy(commands);
}

static void refusals(void **state)
{
    fixture *f = *state;
    trd_sample_desc desc = sampling(f, 3, 70);
    desc.seen = INTEGERS(5, 3);
    assert_ok(f, plan(f, &desc));
    assert_refuses(logits, TENSOR_OF(f, TRD_F16, 3, 70), "logits f16 f32");
    assert_refuses(logits, FLOATS(3, 0), "logits 0");
    assert_refuses(settings, INTEGERS(3, 7), "settings 7 8");
    assert_refuses(settings, trd_tensor_slice(INTEGERS(3, 9), 1, 0, 8), "settings 9 8");
    assert_refuses(seen, INTEGERS(5, 2), "seen 2 3");
    assert_refuses(tokens, INTEGERS(4), "tokens 4 3");
    desc = sampling(f, 1, 524289);
    assert_fails(f, plan(f, &desc), TRD_UNSUPPORTED, "524289 524288");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_takes_the_steps_in_order),
        cmocka_unit_test(tokens_come_as_often_as_they_should),
        cmocka_unit_test(a_replayed_list_remembers_what_it_drew),
        cmocka_unit_test(refusals),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
