// What attention and merging refuse, and that they say why.
#include <math.h>

#include "attention.h"
#include "refusals.h"

static void packed_attention_refuses(void **state)
{
    fixture *f = *state;
    trd_attention_desc desc =
        dense(FLOATS(3, 12, 8), FLOATS(7, 4, 8), FLOATS(7, 4, 8), FLOATS(3, 12, 8));
    desc.q_starts = INTEGERS(6);
    desc.kv_starts = INTEGERS(6);
    assert_ok(f, plan(f, &desc));
    assert_refuses(k, FLOATS(7, 4, 16), "16 8");
    assert_refuses(v, FLOATS(9, 4, 8), "9 7");
    assert_refuses(v, HALVES(7, 4, 8), "f16 f32");
    assert_refuses(k, with_gaps(FLOATS(7, 4, 16)), "k stride 2");
    assert_refuses(out, FLOATS(3, 12, 10), "10 8");
    assert_refuses(out, desc.q, "overlap");
    assert_refuses(lse, FLOATS(3, 11), "lse 11 12");
    assert_refuses(lse, HALVES(3, 12), "lse f16 f32");
    assert_refuses(q_starts, NO_TENSOR, "kv_starts q_starts");
    assert_refuses(kv_starts, INTEGERS(9), "kv_starts 9 6");
    assert_refuses(kv_lengths, INTEGERS(6), "kv_lengths 6 5");
    assert_refuses(kv_lengths, FLOATS(5), "kv_lengths f32 i32");
    assert_refuses(alibi_slopes, FLOATS(4), "alibi_slopes 4 12");
    assert_refuses(alibi_slopes, HALVES(12), "alibi_slopes f16 f32");
    assert_refuses(window, -3, "window -3");
    assert_refuses(scale, INFINITY, "scale inf");
    assert_refuses(softcap, -2, "softcap -2");
    assert_refuses(softcap, NAN, "softcap nan");
    assert_refuses(alignment, (trd_alignment)44, "alignment 44");
    assert_refuses(method, (trd_method)45, "method 45");

    desc.k = desc.v = FLOATS(7, 5, 8);
    assert_fails(f, plan(f, &desc), TRD_INVALID, "12 5");
    desc.k = desc.v = trd_tensor_slice(desc.k, 1, 0, 0);
    assert_fails(f, plan(f, &desc), TRD_INVALID, "12 0");
    desc.q = desc.k = desc.v = FLOATS(3, 1, 264);
    desc.out = FLOATS(3, 1, 264);
    assert_fails(f, plan(f, &desc), TRD_UNSUPPORTED, "264 256");
}

static void batched_attention_refuses(void **state)
{
    fixture *f = *state;
    trd_attention_desc desc =
        dense(FLOATS(5, 3, 12, 8), FLOATS(5, 7, 4, 8), FLOATS(5, 7, 4, 8), FLOATS(5, 3, 12, 8));
    assert_ok(f, plan(f, &desc));
    assert_refuses(q, FLOATS(13, 8), "q 13");
    assert_refuses(k, FLOATS(7, 4, 8), "k 7");
    assert_refuses(out, FLOATS(6, 3, 12, 8), "out 6 5");
    assert_refuses(lse, FLOATS(5, 12, 3), "lse 12 3");
    assert_refuses(q_starts, INTEGERS(6), "q_starts");
    assert_refuses(kv_lengths, INTEGERS(9), "kv_lengths 9 5");
    assert_refuses(mask, INTEGERS(3, 7), "mask i32");
    assert_refuses(mask, FLOATS(11, 3, 7), "mask 11 12");
    assert_refuses(mask, FLOATS(2, 1, 3, 7), "mask 2 5");
    assert_refuses(mask, FLOATS(3, 9), "mask 9 7");
    assert_refuses(mask, FLOATS(13, 1, 1, 3, 7), "mask 13");
    desc.k = desc.v = FLOATS(6, 7, 4, 8);
    assert_fails(f, plan(f, &desc), TRD_INVALID, "6 5");
}

static trd_paged_attention_desc small_paged(fixture *f)
{
    trd_paged_attention_desc desc =
        paged(FLOATS(5, 12, 8), FLOATS(3, 16, 4, 8), FLOATS(3, 16, 4, 8), FLOATS(5, 12, 8));
    desc.page_tables = INTEGERS(5, 70);
    desc.kv_lengths = INTEGERS(5);
    assert_ok(f, plan(f, &desc));
    return desc;
}

static void paged_attention_refuses(void **state)
{
    fixture *f = *state;
    trd_paged_attention_desc desc = small_paged(f);
    assert_refuses(q, FLOATS(5, 12, 24), "24 8");
    assert_refuses(k_cache, FLOATS(16, 4, 8), "k_cache rank");
    assert_refuses(v_cache, FLOATS(9, 16, 4, 8), "v_cache 9 3");
    assert_refuses(v_cache, HALVES(3, 16, 4, 8), "f16 f32");
    assert_refuses(out, FLOATS(5, 12, 10), "out 10 8");
    assert_refuses(out, desc.q, "overlap");
    assert_refuses(lse, FLOATS(5, 11), "lse 11 12");
    assert_refuses(page_tables, NO_TENSOR, "page_tables");
    assert_refuses(page_tables, INTEGERS(6, 70), "6 5");
    assert_refuses(page_tables, FLOATS(5, 70), "page_tables f32 i32");
    assert_refuses(page_tables, with_gaps(INTEGERS(5, 70)), "page_tables stride 2");
    assert_refuses(kv_lengths, NO_TENSOR, "kv_lengths");
    assert_refuses(kv_lengths, INTEGERS(7), "kv_lengths 7 5");
    assert_refuses(q_starts, INTEGERS(9), "q_starts 9");
    assert_refuses(alibi_slopes, FLOATS(4), "alibi_slopes 4 12");
    assert_refuses(max_length, -9, "max_length -9");
    assert_refuses(window, -3, "window -3");
    assert_refuses(softcap, -2, "softcap -2");
    assert_refuses(k_scale, 0, "k_scale 0");
    assert_refuses(v_scale, NAN, "v_scale nan");
    assert_refuses(method, (trd_method)45, "method 45");
    desc.sparse_stride = 4;
    assert_refuses(sparse_block, 0, "sparse_block 0");

    desc.k_cache = desc.v_cache = FLOATS(3, 24, 4, 8);
    assert_fails(f, plan(f, &desc), TRD_INVALID, "24");
    desc.k_cache = desc.v_cache = FLOATS(3, 16, 7, 8);
    assert_fails(f, plan(f, &desc), TRD_INVALID, "12 7");
}

static void partition_outputs_are_checked(void **state)
{
    fixture *f = *state;
    trd_paged_attention_desc desc = small_paged(f); // its tables hold 1,120 tokens
    desc.partition_max = FLOATS(5, 12, 3);
    desc.partition_sums = FLOATS(5, 12, 3);
    desc.partition_out = FLOATS(5, 12, 3, 8);
    assert_ok(f, plan(f, &desc));
    assert_refuses(partition_max, NO_TENSOR, "partition_max");
    assert_refuses(partition_sums, NO_TENSOR, "partition_sums");
    assert_refuses(partition_out, NO_TENSOR, "partition_out");
    assert_refuses(partition_sums, FLOATS(5, 11, 3), "partition_sums 11 12");
    assert_refuses(partition_sums, desc.partition_max, "overlap");
    assert_refuses(partition_out, HALVES(5, 12, 3, 8), "partition_out f16 f32");
    assert_refuses(q_starts, INTEGERS(6), "q_starts");
    assert_refuses(method, TRD_METHOD_ONE_PASS, "method");

    desc.partition_max = trd_tensor_slice(desc.partition_max, 2, 0, 2);
    desc.partition_sums = trd_tensor_slice(desc.partition_sums, 2, 0, 2);
    desc.partition_out = trd_tensor_slice(desc.partition_out, 2, 0, 2);
    desc.max_length = 1024;
    assert_ok(f, plan(f, &desc));
    assert_refuses(max_length, 1025, "2 1025");
}

static void merging_refuses(void **state)
{
    fixture *f = *state;
    trd_merge_desc desc = merge(FLOATS(3, 5, 7, 8), FLOATS(3, 5, 7), FLOATS(5, 7, 8), FLOATS(5, 7));
    assert_ok(f, plan(f, &desc));
    assert_refuses(parts, FLOATS(9), "parts 9");
    assert_refuses(parts, with_gaps(FLOATS(3, 5, 7, 16)), "parts stride 2");
    assert_refuses(part_lse, NO_TENSOR, "part_lse");
    assert_refuses(part_lse, FLOATS(4, 5, 7), "part_lse 4 3");
    assert_refuses(part_lse, HALVES(3, 5, 7), "part_lse f16 f32");
    assert_refuses(out, FLOATS(5, 7, 10), "out 10 8");
    assert_refuses(out, trd_tensor_of(desc.parts.buffer, 0, TRD_F32, 3, desc.out.shape), "overlap");
    assert_refuses(lse, FLOATS(5, 6), "lse 6 7");
    assert_refuses(lse, HALVES(5, 7), "lse f16 f32");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packed_attention_refuses), cmocka_unit_test(batched_attention_refuses),
        cmocka_unit_test(paged_attention_refuses),  cmocka_unit_test(partition_outputs_are_checked),
        cmocka_unit_test(merging_refuses),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
