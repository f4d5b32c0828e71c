// Choosing kernels for GPUs that are not here, from their capabilities alone.
#include <string.h>

#include "common/random.h"
#include "drivers/gpus.h"
#include "kernels/matmul/params.h"
#include "kernels/support.h"
#include "ops/choose.h"
#include "ops/matrix.h"

static void assert_fits(const trd_pass *pass, const trd_caps *caps)
{
    const trd_variant *variant = pass->variant;
    assert_int_equal(variant->needs & ~caps->features, 0);
    assert_true(variant->code->size > 0);
    assert_in_range(pass->tile.threads, 1, caps->max_threads);
    assert_int_equal(pass->tile.threads % caps->subgroup_size, 0);
    if (variant->shared_bytes)
        assert_in_range(variant->shared_bytes(&pass->tile, pass->arguments.constants, caps), 0,
                        caps->shared_bytes);
}

// The variant for an operator, each pass of which must fit the device.
static const trd_variant *choose(const trd_caps *caps, const trd_op *op)
{
    trd_error error;
    trd_door door = {.error = &error, .planning = true};
    const trd_operator *operation = NULL;
    const trd_variant *variant = NULL;
    trd_job job = {0};
    if (trd_describe(op, &door, &operation, &job) != TRD_OK ||
        trd_choose(operation, &job, caps, NULL, &variant, &error) != TRD_OK)
        fail_msg("%s", error.message);
    trd_passes passes;
    trd_lower(operation, variant, &job, caps, 0, &passes);
    for (size_t i = 0; i < passes.count; i++)
        assert_fits(&passes.items[i], caps);
    assert_int_equal(passes.items[passes.count - 1].variant->expects & ~job.properties, 0);
    return variant;
}

typedef struct product {
    int64_t rows, outputs, inputs;
    trd_type x, w, precision;
    bool gated;
    uint32_t coding; // of quantized weights, in place of `w`
} product;

static const uint32_t codings[] = {TRD_CODING(4U, 0, 0, TRD_SCALES_SUB_MIN, 0),
                                   TRD_CODING(8U, 0, 0, TRD_SCALES_NESTED, 1U)};

static const trd_variant *choose_product(const trd_caps *caps, product p)
{
    uint32_t stride = (uint32_t)trd_round_up(p.inputs, TRD_PADDED_INPUTS);
    trd_weights weights = {.type = p.coding ? TRD_NONE : p.w,
                           .coding = p.coding,
                           .outputs = p.outputs,
                           .inputs = p.inputs,
                           .padded = true,
                           .matrix = {.stride = stride, .step = 1, .panel = 1, .f16_scale = 1}};
    trd_gated_matmul_desc desc;
    if (p.gated)
        trd_op_init(&desc.matmul.op, TRD_OP_GATED_MATMUL, sizeof desc);
    else
        trd_op_init(&desc.matmul.op, TRD_OP_MATMUL, sizeof desc.matmul);
    desc.up = &weights;
    desc.matmul.x = UNBOUND(p.x, p.rows, p.inputs);
    desc.matmul.weights = &weights;
    desc.matmul.out = UNBOUND(p.x, p.rows, p.outputs);
    desc.matmul.precision = p.precision;
    return choose(caps, &desc.matmul.op);
}

static const trd_variant *choose_attention(const trd_caps *caps, trd_type type, int64_t tokens,
                                           int64_t width)
{
    trd_attention_desc desc;
    trd_op_init(&desc.op, TRD_OP_ATTENTION, sizeof desc);
    desc.q = desc.out = UNBOUND(type, tokens, 16, width);
    desc.k = desc.v = UNBOUND(type, tokens, 8, width);
    return choose(caps, &desc.op);
}

static void choose_for_rows(const trd_caps *caps, trd_type type, int64_t rows, int64_t width)
{
    trd_tensor x = UNBOUND(type, rows, width);
    trd_elementwise_desc sum = elementwise(TRD_FUNCTION_ADD, x, x, x);
    choose(caps, &sum.op);

    trd_softmax_desc softmax;
    trd_op_init(&softmax.op, TRD_OP_SOFTMAX, sizeof softmax);
    softmax.x = softmax.out = x;
    choose(caps, &softmax.op);

    trd_norm_desc norm;
    trd_op_init(&norm.op, TRD_OP_NORM, sizeof norm);
    norm.x = norm.out = x;
    choose(caps, &norm.op);

    trd_rope_desc rope;
    trd_op_init(&rope.op, TRD_OP_ROPE, sizeof rope);
    rope.x = rope.out = UNBOUND(type, rows, 3, 2 * width);
    choose(caps, &rope.op);

    trd_gather_desc gather;
    trd_op_init(&gather.op, TRD_OP_GATHER, sizeof gather);
    gather.table = gather.out = x;
    gather.ids = UNBOUND(TRD_I32, rows);
    choose(caps, &gather.op);

    trd_pool_desc pool;
    trd_op_init(&pool.op, TRD_OP_POOL, sizeof pool);
    pool.x = pool.out = x;
    pool.starts = UNBOUND(TRD_I32, rows + 1);
    choose(caps, &pool.op);

    trd_sample_desc sample;
    trd_op_init(&sample.op, TRD_OP_SAMPLE, sizeof sample);
    sample.logits = UNBOUND(TRD_F32, rows, width);
    sample.settings = UNBOUND(TRD_I32, rows, 8);
    sample.tokens = UNBOUND(TRD_I32, rows);
    choose(caps, &sample.op);
}

// Small sizes as often as large ones, and half of them aligned.
static int64_t random_size(trd_random *random, int64_t bits)
{
    int64_t size = trd_random_between(random, 1, INT64_C(1) << trd_random_between(random, 0, bits));
    return trd_random_between(random, 0, 1) ? trd_round_up(size, 8) : size;
}

static trd_type random_type(trd_random *random)
{
    return (trd_type)trd_random_between(random, TRD_F32, TRD_BF16);
}

static void choose_paged(const trd_caps *caps, trd_type type, trd_random *random)
{
    int64_t sequences = random_size(random, 8), width = random_size(random, 8);
    trd_paged_attention_desc desc;
    trd_op_init(&desc.op, TRD_OP_PAGED_ATTENTION, sizeof desc);
    desc.q = desc.out = UNBOUND(type, sequences, 4 * trd_random_between(random, 1, 8), width);
    desc.k_cache = desc.v_cache =
        UNBOUND(trd_random_between(random, 0, 1) ? type : TRD_E4M3, 4096, 16, 4, width);
    desc.page_tables = UNBOUND(TRD_I32, sequences, random_size(random, 11));
    desc.kv_lengths = UNBOUND(TRD_I32, sequences);
    choose(caps, &desc.op);
}

static void choose_at_random(const trd_caps *caps)
{
    trd_random random = {1};
    for (size_t round = 0; round < 1000; round++) {
        product p = {.gated = round % 2};
        p.rows = random_size(&random, 15);
        p.outputs = random_size(&random, 14);
        p.inputs = random_size(&random, 14);
        p.x = random_type(&random);
        p.w = random_type(&random);
        p.precision = random_type(&random);
        p.coding = round % 3 ? 0 : codings[trd_random_between(&random, 0, 1)];
        const trd_variant *variant = choose_product(caps, p);
        if (p.x == TRD_F32 && p.precision == TRD_F32) // which promises f32 arithmetic
            assert_false(variant->needs & TRD_HAS_COOPMAT);
        choose_attention(caps, p.x, p.rows, random_size(&random, 8));
        choose_for_rows(caps, p.x, p.rows, p.inputs);
        choose_paged(caps, p.x, &random);
    }
}

static void every_problem_gets_a_kernel_that_fits(void **state)
{
    (void)state;
    const trd_caps *devices[] = {&h100, &khr_f16, &khr_wide, &plain, &least};
    for (size_t i = 0; i < TRD_COUNT(devices); i++)
        choose_at_random(devices[i]);
    for (size_t i = 0; i < TRD_COUNT(makers); i++)
        choose_at_random(&makers[i]);
}

static void so_does_every_problem_on_cuda(void **state)
{
    (void)state;
    for (size_t i = 0; i < TRD_COUNT(cuda_cards); i++)
        choose_at_random(&cuda_cards[i]);
}

static const char *family_of(const trd_variant *variant)
{
    static const char *const names[][2] = {
        {"coopmat f16", "coopmat bf16"},
        {"coopmat2 f16", "coopmat2 bf16"},
    };
    if (!(variant->needs & TRD_HAS_COOPMAT))
        return "plain";
    return names[(variant->needs & TRD_HAS_COOPMAT2) != 0]
                [(variant->needs & TRD_HAS_BF16_MATRICES) != 0];
}

static void large_problems_get_the_best_tier(void **state)
{
    (void)state;
    static const struct {
        const trd_caps *caps;
        trd_type type;
        const char *product, *attention;
    } cases[] = {
        {&h100, TRD_F32, "plain", "plain"},
        {&plain, TRD_F16, "plain", "plain"},
        {&plain, TRD_BF16, "plain", "plain"},
#ifdef TRD_MATRIX_TIERS
        {&h100, TRD_F16, "coopmat f16", "coopmat2 f16"},
        {&h100, TRD_BF16, "coopmat bf16", "coopmat2 bf16"},
        {&khr_f16, TRD_F16, "coopmat f16", "coopmat f16"},
        {&makers[1], TRD_F16, "coopmat f16", "coopmat f16"},
        {&makers[2], TRD_F16, "coopmat f16", "coopmat f16"},
        {&khr_f16, TRD_BF16, "coopmat f16", "plain"}, // a product scales its rows into range
#else
        {&h100, TRD_F16, "plain", "plain"},   {&khr_f16, TRD_F16, "plain", "plain"},
#endif
    };
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        const trd_caps *caps = cases[i].caps;
        trd_type type = cases[i].type;
        for (int gated = 0; gated < 2; gated++) {
            product p = {8192, 4096, 4096, type, type, TRD_F32, gated, 0};
            assert_string_equal(family_of(choose_product(caps, p)), cases[i].product);
            p.coding = codings[0];
            assert_string_equal(family_of(choose_product(caps, p)), cases[i].product);
        }
        assert_string_equal(family_of(choose_attention(caps, type, 4096, 128)), cases[i].attention);
    }
}

static void one_row_gets_a_smaller_tile_than_many(void **state)
{
    (void)state;
    const trd_caps *devices[] = {&h100, &khr_f16, &plain};
    for (size_t i = 0; i < TRD_COUNT(devices); i++) {
        product p = {1, 4096, 4096, TRD_F16, TRD_F16, TRD_F32, false, 0};
        uint32_t few = choose_product(devices[i], p)->tile.m;
        p.rows = 8192;
        assert_true(few < choose_product(devices[i], p)->tile.m);
    }
}

// Matrix units would do the work of a whole tile, and read the weights more slowly.
static void one_row_stays_off_the_matrix_units(void **state)
{
    (void)state;
    product p = {1, 12288, 4096, TRD_F16, TRD_F16, TRD_F32, false, 0};
    assert_string_equal(family_of(choose_product(&h100, p)), "plain");
    p.coding = codings[0];
    assert_string_equal(family_of(choose_product(&h100, p)), "plain");
}

static const char *choose_rope(int64_t tokens)
{
    trd_tensor qkv = UNBOUND(TRD_F16, tokens, 48, 128);
    trd_qk_norm_rope_desc desc;
    trd_op_init(&desc.rope.op, TRD_OP_QK_NORM_ROPE, sizeof desc);
    desc.rope.x = desc.rope.out = trd_tensor_slice(qkv, 1, 0, 32);
    desc.k = trd_tensor_slice(qkv, 1, 32, 8);
    desc.v = trd_tensor_slice(qkv, 1, 40, 8);
    desc.slots = UNBOUND(TRD_I32, tokens);
    desc.k_cache = desc.v_cache = UNBOUND(TRD_F16, 1000, 16, 8, 128);
    return choose(&h100, &desc.rope.op)->name;
}

static void only_few_tokens_get_the_rope_for_steps(void **state)
{
    (void)state;
    assert_string_equal(choose_rope(1), "step");
    assert_string_equal(choose_rope(32), "step");
    assert_string_not_equal(choose_rope(2048), "step");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_problem_gets_a_kernel_that_fits),
        cmocka_unit_test(so_does_every_problem_on_cuda),
        cmocka_unit_test(large_problems_get_the_best_tier),
        cmocka_unit_test(one_row_gets_a_smaller_tile_than_many),
        cmocka_unit_test(one_row_stays_off_the_matrix_units),
        cmocka_unit_test(only_few_tokens_get_the_rope_for_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
