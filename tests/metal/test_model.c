// The tiny BERT gives on Metal the vectors that it gives on the CPU, with a command buffer a pass.
#include "metal/stand_in/stand_in.h"
#include "runner/tiny_model.h"

enum { COUNT = 6 };

static void embed_on(void **state, const char *name, const trd_input *inputs, float *vectors)
{
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.name = name;
    trd_error error;
    tiny_setting setting = *(tiny_setting *)*state;
    ASSERT_OK(trd_device_open(&desc, &setting.device, &error));
    trd_embedder *embedder = tiny_open(&(void *){&setting}, 0);
    size_t commits = stand_in.commits;
    ASSERT_OK(trd_embed(embedder, NULL, inputs, COUNT, vectors, &error));
    assert_int_equal(stand_in.commits - commits, trd_device_get_info(setting.device)->is_gpu);
    trd_embedder_close(embedder);
    trd_device_close(setting.device);
}

static void metal_agrees_with_the_cpu(void **state)
{
    tiny_text texts[COUNT];
    trd_input inputs[COUNT];
    trd_random random = {9};
    for (size_t i = 0; i < COUNT; i++)
        inputs[i] = tiny_random_text(&random, &texts[i]);
    float expected[COUNT][TINY_WIDTH], got[COUNT][TINY_WIDTH];
    embed_on(state, "cpu", inputs, expected[0]);
    embed_on(state, "metal", inputs, got[0]);
    for (size_t i = 0; i < COUNT; i++)
        assert_rows_agree(got[i], expected[i], TINY_WIDTH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(metal_agrees_with_the_cpu)};
    return tiny_run_tests(tests, 1) || stand_in.objects != 0;
}
