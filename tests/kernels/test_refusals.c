// Each operator refuses wrong arguments and names their values. A test makes a descriptor that
// plans, and then spoils one field at a time.
#include <math.h>

#include "refusals.h"

static void any_operator(void **state)
{
    fixture *f = *state;
    trd_elementwise_desc desc = elementwise(TRD_FUNCTION_COPY, FLOATS(4), FLOATS(4), NO_TENSOR);
    assert_ok(f, plan(f, &desc));
    assert_refuses(op.size, 0, "size 0");
    assert_refuses(op.size, sizeof(trd_op), "size");
    assert_refuses(op.variant, "abacus", "abacus");
    assert_refuses(a.type, (trd_type)99, "");
    assert_refuses(a.rank, 7, "7");
    assert_refuses(a.shape[0], -4, "-4");
    assert_refuses(out, NO_TENSOR, "out");
    assert_fails(f, trd_launch(f->device, NULL, NULL, &f->error), TRD_INVALID, "NULL");
    desc.op.kind = 777;
    assert_fails(f, plan(f, &desc), TRD_UNSUPPORTED, "777");
}

static void descriptors_of_newer_releases(void **state)
{
    fixture *f = *state;
    struct {
        trd_softmax_desc desc;
        uint64_t added;
    } newer = {.added = 7};
    trd_op_init(&newer.desc.op, TRD_OP_SOFTMAX, sizeof newer);
    assert_int_equal(newer.added, 0);
    newer.desc.x = newer.desc.out = FLOATS(4);
    assert_ok(f, trd_launch(f->device, NULL, &newer.desc.op, &f->error));
    assert_all(f, newer.desc.out, 0.25F);
    newer.added = 1;
    assert_fails(f, plan(f, &newer), TRD_UNSUPPORTED, "newer");
    newer.added = 0;
    newer.desc.op.flags = 1 << 20;
    assert_fails(f, plan(f, &newer), TRD_UNSUPPORTED, "flags");
}

static void element_functions(void **state)
{
    fixture *f = *state;
    trd_elementwise_desc desc =
        elementwise(TRD_FUNCTION_ADD, FLOATS(3, 5), FLOATS(3, 5), FLOATS(5));
    assert_ok(f, plan(f, &desc));
    assert_refuses(b, FLOATS(7), "7 5");
    assert_refuses(a, FLOATS(2, 3, 5), "2 3 5");
    assert_refuses(b, NO_TENSOR, "b");
    assert_refuses(a, INTEGERS(3, 5), "i32");
    assert_refuses(function, (trd_function)44, "44");
    desc = elementwise(TRD_FUNCTION_COPY, INTEGERS(4), INTEGERS(4), NO_TENSOR);
    assert_ok(f, plan(f, &desc));
    assert_refuses(a, FLOATS(4), "i32");
}

static void softmax(void **state)
{
    fixture *f = *state;
    trd_softmax_desc desc;
    trd_op_init(&desc.op, TRD_OP_SOFTMAX, sizeof desc);
    desc.x = FLOATS(3, 5);
    desc.out = FLOATS(3, 5);
    assert_ok(f, plan(f, &desc));
    assert_refuses(out, FLOATS(3, 7), "5 7");
    assert_refuses(x, INTEGERS(3, 5), "i32");

    // Each axis is within the limit, but not the rows in all.
    desc.x = desc.out = trd_tensor_of(NULL, 0, TRD_F32, 3, (int64_t[]){65536, 32768, 1});
    assert_fails(f, plan(f, &desc), TRD_INVALID, "");
}

static void norm(void **state)
{
    fixture *f = *state;
    trd_norm_desc desc;
    trd_op_init(&desc.op, TRD_OP_NORM, sizeof desc);
    desc.x = FLOATS(3, 5);
    desc.out = FLOATS(3, 5);
    assert_ok(f, plan(f, &desc));
    assert_refuses(weight, FLOATS(7), "weight 7 5");
    assert_refuses(bias, with_gaps(FLOATS(10)), "bias");
    assert_refuses(out_copy, FLOATS(4, 5), "out_copy 4 3");
    assert_refuses(out_copy, desc.out, "overlap");
    assert_refuses(weight, trd_tensor_of(desc.out.buffer, 0, TRD_F32, 1, (int64_t[]){5}),
                   "overlap");
    assert_refuses(norm, (trd_norm)44, "44");
    assert_refuses(epsilon, -3, "epsilon -3");
    assert_refuses(epsilon, NAN, "epsilon");
}

static void rope(void **state)
{
    fixture *f = *state;
    trd_rope_desc desc;
    trd_op_init(&desc.op, TRD_OP_ROPE, sizeof desc);
    desc.x = desc.out = FLOATS(3, 2, 8);
    assert_ok(f, plan(f, &desc));
    assert_refuses(x, FLOATS(3, 16), "x");
    assert_refuses(rotated, 5, "5");
    assert_refuses(rotated, 10, "10 8");
    assert_refuses(positions, INTEGERS(7), "positions 7 3");
    assert_refuses(positions, FLOATS(3), "positions i32");
    assert_refuses(base, 0.5, "base 0.5");
    assert_refuses(frequency_scale, NAN, "frequency_scale");
    assert_refuses(pairs, (trd_rope_pairs)44, "44");
    assert_refuses(cos, FLOATS(9, 4), "sin");
    desc.cos = FLOATS(9, 4);
    desc.sin = FLOATS(9, 4);
    assert_ok(f, plan(f, &desc));
    assert_refuses(sin, FLOATS(7, 4), "7 9");
    assert_refuses(sin, TENSOR_OF(f, TRD_F16, 9, 4), "f16");
    assert_refuses(rotated, 6, "4 3");
}

static void qk_norm_rope(void **state)
{
    fixture *f = *state;
    trd_qk_norm_rope_desc desc;
    trd_op_init(&desc.rope.op, TRD_OP_QK_NORM_ROPE, sizeof desc);
    desc.rope.x = desc.rope.out = FLOATS(3, 4, 8);
    desc.k = desc.k_out = FLOATS(3, 2, 8);
    desc.q_weight = desc.k_weight = FLOATS(8);
    assert_ok(f, plan(f, &desc));
    assert_refuses(k, FLOATS(7, 2, 8), "7 3");
    assert_refuses(k, TENSOR_OF(f, TRD_F16, 3, 2, 8), "f16 f32");
    assert_refuses(k_weight, FLOATS(6), "k_weight 6 8");
    assert_refuses(q_weight, NO_TENSOR, "q_weight");
    assert_refuses(k_out, trd_tensor_slice(desc.rope.out, 1, 0, 2), "overlap");
    assert_refuses(k_out, NO_TENSOR, "k_out");
    assert_refuses(frequencies, INTEGERS(4), "frequencies i32 i64");
    assert_refuses(frequencies, TENSOR_OF(f, TRD_I64, 8), "frequencies 8 4");
    assert_refuses(magnitude, NAN, "magnitude");
    assert_refuses(slots, INTEGERS(3), "k_cache");

    desc.k_out = desc.q_weight = desc.k_weight = NO_TENSOR;
    desc.v = FLOATS(3, 2, 8);
    desc.slots = INTEGERS(3);
    desc.k_cache = FLOATS(5, 16, 2, 8);
    desc.v_cache = FLOATS(5, 16, 2, 8);
    assert_ok(f, plan(f, &desc));
    assert_refuses(v, FLOATS(3, 2, 6), "v 6 8");
    assert_refuses(v, TENSOR_OF(f, TRD_F16, 3, 2, 8), "f16 f32");
    assert_refuses(slots, INTEGERS(4), "slots 4 3");
    assert_refuses(v_cache, FLOATS(5, 16, 2, 12), "v_cache 12 8");
    assert_refuses(k_scale, 0, "k_scale");
}

static void gather(void **state)
{
    fixture *f = *state;
    trd_gather_desc desc;
    trd_op_init(&desc.op, TRD_OP_GATHER, sizeof desc);
    desc.table = FLOATS(9, 5);
    desc.ids = INTEGERS(3);
    desc.out = FLOATS(3, 5);
    assert_ok(f, plan(f, &desc));
    assert_refuses(table, NO_TENSOR, "table");
    assert_refuses(weights, new_weights(f, TRD_F32, 9, 5, 1), "weights table");
    assert_refuses(table, FLOATS(9, 7), "7 5");
    assert_refuses(ids, INTEGERS(4), "4 3");
    assert_refuses(ids, FLOATS(3), "ids i32");
    assert_refuses(residual, FLOATS(3, 6), "residual 6 5");
    assert_refuses(table, desc.out, "overlap");
}

static void pool(void **state)
{
    fixture *f = *state;
    trd_pool_desc desc;
    trd_op_init(&desc.op, TRD_OP_POOL, sizeof desc);
    desc.x = FLOATS(9, 5);
    desc.starts = INTEGERS(4);
    desc.out = FLOATS(3, 5);
    assert_ok(f, plan(f, &desc));
    assert_refuses(starts, INTEGERS(8), "3");
    assert_refuses(starts, with_gaps(INTEGERS(8)), "starts");
    assert_refuses(skip, INTEGERS(7), "skip 7 3");
    assert_refuses(out, FLOATS(3, 6), "6 5");
    assert_refuses(pooling, (trd_pooling)44, "44");
    assert_refuses(x, desc.out, "overlap");
}

static void matmul(void **state)
{
    fixture *f = *state;
    trd_matmul_desc desc;
    trd_op_init(&desc.op, TRD_OP_MATMUL, sizeof desc);
    desc.x = FLOATS(3, 5);
    desc.weights = new_weights(f, TRD_F32, 7, 5, 1);
    desc.out = FLOATS(3, 7);
    assert_ok(f, plan(f, &desc));
    assert_refuses(weights, new_weights(f, TRD_F32, 5, 7, 1), "5 7"); // never transposed by guess
    assert_refuses(weights, NULL, "weights");
    assert_refuses(w, FLOATS(7, 5), "weights");
    assert_refuses(out, FLOATS(4, 7), "4 3");
    assert_refuses(bias, FLOATS(6), "bias 6 7");
    assert_refuses(residual, FLOATS(3, 8), "residual 8 7");
    assert_refuses(activation, (trd_activation)44, "44");
    assert_refuses(precision, TRD_I32, "precision");
    assert_refuses(x, trd_tensor_slice(desc.out, 1, 0, 5), "overlap");
    desc.weights = new_weights(f, TRD_F32, 5, 5, 1);
    assert_refuses(out, desc.x, "overlap");
}

static void gated_matmul(void **state)
{
    fixture *f = *state;
    trd_gated_matmul_desc desc;
    trd_op_init(&desc.matmul.op, TRD_OP_GATED_MATMUL, sizeof desc);
    desc.matmul.x = FLOATS(3, 5);
    desc.matmul.weights = desc.up = new_weights(f, TRD_F32, 7, 5, 1);
    desc.matmul.out = FLOATS(3, 7);
    assert_ok(f, plan(f, &desc));
    assert_refuses(up, NULL, "both matrices");
    assert_refuses(up, new_weights(f, TRD_F32, 9, 5, 1), "up 9 7");
    assert_refuses(up, new_weights(f, TRD_F16, 7, 5, 1), "up f16 f32");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_operator),
        cmocka_unit_test(descriptors_of_newer_releases),
        cmocka_unit_test(element_functions),
        cmocka_unit_test(softmax),
        cmocka_unit_test(norm),
        cmocka_unit_test(rope),
        cmocka_unit_test(qk_norm_rope),
        cmocka_unit_test(gather),
        cmocka_unit_test(pool),
        cmocka_unit_test(matmul),
        cmocka_unit_test(gated_matmul),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
