// Plans: made with no memory, launched on new addresses and fewer rows, and given scratch.
#include <string.h>

#include "support.h"

enum { ROWS = 150, OUTPUTS = 64, INPUTS = 2048 };

static trd_matmul_desc product(fixture *f, trd_type type, int64_t rows)
{
    trd_matmul_desc desc;
    trd_op_init(&desc.op, TRD_OP_MATMUL, sizeof desc);
    desc.x = TENSOR_OF(f, type, rows, INPUTS);
    desc.weights = new_weights(f, TRD_F16, OUTPUTS, INPUTS, 0.5F);
    desc.out = TENSOR_OF(f, TRD_F32, rows, OUTPUTS);
    desc.precision = TRD_F16;
    fill_tensor(f, desc.x, 1);
    return desc;
}

static void a_plan_serves_new_addresses_and_fewer_rows(void **state)
{
    fixture *f = *state;
    trd_matmul_desc whole = product(f, TRD_F16, ROWS), desc = whole;
    desc.x.buffer = desc.out.buffer = NULL;
    trd_plan *plan;
    assert_ok(f, trd_plan_create(f->device, &desc.op, &plan, &f->error));
    assert_fails(f, trd_launch(f->device, plan, &desc.op, &f->error), TRD_INVALID, "buffer");

    const int64_t counts[] = {ROWS, 129, 17, 1, 0};
    for (size_t i = 0; i < TRD_COUNT(counts); i++) {
        int64_t first = ROWS - counts[i];
        fill_tensor(f, whole.out, -1);
        desc.x = trd_tensor_slice(whole.x, 0, first, counts[i]);
        desc.out = trd_tensor_slice(whole.out, 0, first, counts[i]);
        desc.weights = new_weights(f, TRD_F16, OUTPUTS, INPUTS, (float)i + 1);
        uint64_t used = trd_device_memory_used(f->device);
        assert_ok(f, trd_launch(f->device, plan, &desc.op, &f->error));
        assert_int_equal(trd_device_memory_used(f->device), used);
        assert_all(f, desc.out, (float)(i + 1) * INPUTS);
        assert_all(f, trd_tensor_slice(whole.out, 0, 0, first), -1);
    }
    trd_plan_destroy(plan);
}

static void a_plan_serves_fewer_tokens_and_sequences(void **state)
{
    fixture *f = *state;
    trd_attention_desc desc;
    trd_op_init(&desc.op, TRD_OP_ATTENTION, sizeof desc);
    desc.q = desc.k = desc.v = desc.out =
        trd_tensor_of(NULL, 0, TRD_F16, 3, (int64_t[]){999, 1, 32});
    desc.q_starts = trd_tensor_of(NULL, 0, TRD_I32, 1, (int64_t[]){50});
    trd_plan *plan;
    assert_ok(f, trd_plan_create(f->device, &desc.op, &plan, &f->error));

    desc.q = desc.k = TENSOR_OF(f, TRD_F16, 3, 1, 32);
    desc.v = TENSOR_OF(f, TRD_F16, 3, 1, 32);
    desc.out = TENSOR_OF(f, TRD_F16, 3, 1, 32);
    desc.q_starts = TENSOR_OF(f, TRD_I32, 3);
    write_tensor(f, desc.q_starts, (float[]){0, 2, 3});
    for (int token = 0; token < 3; token++)
        fill_tensor(f, trd_tensor_slice(desc.v, 0, token, 1), (float)(2 << token));
    assert_ok(f, trd_launch(f->device, plan, &desc.op, &f->error));
    trd_plan_destroy(plan); // the work no longer needs it
    assert_all(f, trd_tensor_slice(desc.out, 0, 0, 2), 3);
    assert_all(f, trd_tensor_slice(desc.out, 0, 2, 1), 8);
}

// A change that a plan does not promise to serve must be refused, or else come out right.
static void assert_refused_or_right(fixture *f, const trd_plan *plan, const trd_matmul_desc *desc,
                                    float expected)
{
    fill_tensor(f, desc->out, -1);
    trd_status status = trd_launch(f->device, plan, &desc->op, &f->error);
    if (status != TRD_OK)
        assert_fails(f, status, TRD_INVALID, "plan");
    assert_all(f, desc->out, status == TRD_OK ? expected : -1);
}

static void a_plan_refuses_what_it_cannot_serve(void **state)
{
    fixture *f = *state;
    const trd_matmul_desc planned = product(f, TRD_F16, 2);
    trd_plan *plan;
    assert_ok(f, trd_plan_create(f->device, &planned.op, &plan, &f->error));

    trd_elementwise_desc other = elementwise(TRD_FUNCTION_SILU, planned.x, planned.x, NO_TENSOR);
    assert_fails(f, trd_launch(f->device, plan, &other.op, &f->error), TRD_INVALID, "plan matmul");
    trd_matmul_desc desc = product(f, TRD_F16, ROWS);
    assert_refused_or_right(f, plan, &desc, 0.5F * INPUTS);
    desc = product(f, TRD_BF16, 2);
    assert_refused_or_right(f, plan, &desc, 0.5F * INPUTS);

    desc = planned;
    desc.weights = new_weights(f, TRD_BF16, OUTPUTS, INPUTS, -1);
    assert_refused_or_right(f, plan, &desc, -INPUTS);
    desc.weights = new_weights(f, TRD_F16, OUTPUTS, INPUTS, -1);
    desc.activation = TRD_ACTIVATION_RELU;
    assert_refused_or_right(f, plan, &desc, 0);

    desc = planned;
    desc.x.buffer = TENSOR_OF(f, TRD_F16, 3, INPUTS).buffer;
    desc.x.offset = 2;
    fill_tensor(f, desc.x, 1);
    assert_refused_or_right(f, plan, &desc, 0.5F * INPUTS);
    trd_plan_destroy(plan);
}

// Plans with the first variant from `*index` on that serves `desc`. NULL if there is none.
static trd_plan *next_plan(fixture *f, trd_matmul_desc *desc, size_t *index)
{
    const char *missing;
    while ((desc->op.variant = trd_variant_at(f->device, TRD_OP_MATMUL, (*index)++, &missing))) {
        trd_plan *plan;
        trd_status status = trd_plan_create(f->device, &desc->op, &plan, &f->error);
        if (status == TRD_OK && !missing)
            return plan;
        assert_fails(f, status, TRD_UNSUPPORTED, desc->op.variant);
    }
    return NULL;
}

static void a_forced_variant_is_the_one_that_runs(void **state)
{
    fixture *f = *state;
    trd_matmul_desc desc = product(f, TRD_F16, 2);
    size_t index = 0, plans = 0;
    for (trd_plan *plan; (plan = next_plan(f, &desc, &index)); plans++) {
        assert_string_equal(trd_plan_variant(plan), desc.op.variant);
        trd_plan_destroy(plan);
    }
    assert_true(plans > 0);
}

static void assert_works_in_scratch(fixture *f, const trd_plan *plan, trd_matmul_desc desc)
{
    enum { GUARD = 256 };
    uint64_t size = trd_plan_scratch_size(plan);
    assert_fails(f, trd_launch(f->device, plan, &desc.op, &f->error), TRD_INVALID, "scratch");
    desc.op.scratch = new_buffer(f, GUARD + size + GUARD, TRD_MEMORY_HOST);
    unsigned char *bytes = trd_buffer_host(desc.op.scratch), guard[GUARD];
    memset(bytes, 0xFF, GUARD + size + GUARD);
    memset(guard, 0xFF, GUARD);

    desc.op.scratch_offset = 4;
    assert_fails(f, trd_launch(f->device, plan, &desc.op, &f->error), TRD_INVALID, "scratch 256");
    desc.op.scratch_offset = 3 * GUARD;
    assert_fails(f, trd_launch(f->device, plan, &desc.op, &f->error), TRD_INVALID, "scratch");
    desc.op.scratch_offset = GUARD;
    fill_tensor(f, desc.out, -1);
    assert_ok(f, trd_launch(f->device, plan, &desc.op, &f->error));
    assert_all(f, desc.out, 0.5F * INPUTS);
    assert_memory_equal(bytes, guard, GUARD);
    assert_memory_equal(bytes + GUARD + size, guard, GUARD);
}

static void the_caller_can_own_the_scratch(void **state)
{
    fixture *f = *state;
    size_t users = 0;
    for (int64_t rows = 2; rows <= ROWS; rows += ROWS - 2) {
        trd_matmul_desc desc = product(f, TRD_F32, rows);
        desc.op.flags = TRD_OP_CALLER_SCRATCH;
        size_t index = 0;
        for (trd_plan *plan; (plan = next_plan(f, &desc, &index)); trd_plan_destroy(plan)) {
            if (trd_plan_scratch_size(plan) == 0)
                continue;
            assert_works_in_scratch(f, plan, desc);
            users++;
        }
    }
    if (!users) {
        print_message("no matrix product on this device needs scratch\n");
        skip();
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_serves_new_addresses_and_fewer_rows),
        cmocka_unit_test(a_plan_serves_fewer_tokens_and_sequences),
        cmocka_unit_test(a_plan_refuses_what_it_cannot_serve),
        cmocka_unit_test(a_forced_variant_is_the_one_that_runs),
        cmocka_unit_test(the_caller_can_own_the_scratch),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
