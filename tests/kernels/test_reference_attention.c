// The references of attention against values that can be worked out on paper. Where all scores are
// equal, a result is the mean of the values seen, and its lse is the logarithm of their count.
#include "reference/reference.h"
#include "values.h"

static const double zeros[32];

static void keys_weigh_their_values(void **state)
{
    (void)state;
    // With the default scale of 1/2, a query of 2 weighs the keys 1 : 3 in head 0, 3 : 1 in head 1.
    trd_attention_desc desc = {
        .q = SHAPE(1, 4, 4), .k = SHAPE(2, 2, 4), .v = SHAPE(2, 2, 1), .scale = NAN};
    const double q[16] = {[0] = 2, [4] = 4, [8] = 2}, k[16] = {[4] = log(3), [8] = log(3)};
    double out[4], lse[4];
    trd_reference_attention_data data = {q, k, VALUES(10, 100, 20, 200), .out = out, .lse = lse};
    trd_reference_attention(&desc, &data);
    assert_values(out, 17.5, 19, 125, 150);
    assert_values(lse, log(4), log(10), log(4), log(2));
    desc.scale = -1;
    trd_reference_attention(&desc, &data);
    assert_values(out, 11, 10 + 10.0 / 82, 190, 150);
}

static void the_cap_comes_before_the_biases(void **state)
{
    (void)state;
    // The scores are 2 tanh(1/2) and 2 tanh(500) = 2. The query is at key 0, then at key 1.
    trd_attention_desc desc = {.q = SHAPE(1, 1, 1),
                               .k = SHAPE(2, 1, 1),
                               .v = SHAPE(2, 1, 1),
                               .mask = SHAPE(2),
                               .scale = 0.5F,
                               .softcap = 2,
                               .alignment = TRD_ALIGN_STARTS};
    double out[1], lse[1];
    trd_reference_attention_data data = {VALUES(2), VALUES(1, 1000), VALUES(0, 12), .out = out};
    data.lse = lse;
    data.mask = VALUES(7 - 0.924234314520, 5);
    data.alibi_slopes = VALUES(log(3));
    trd_reference_attention(&desc, &data);
    assert_values(out, 3);
    assert_values(lse, 7 + log(4.0 / 3));
    desc.alignment = TRD_ALIGN_ENDS;
    trd_reference_attention(&desc, &data);
    assert_values(out, 9);
}

static void alignment_places_the_causal_edge_and_the_window(void **state)
{
    (void)state;
    // 2 queries on 4 keys, then 3 on 2, then a row in no sequence.
    static const struct {
        bool causal;
        trd_alignment alignment;
        int64_t window;
        double out[6];
    } known[] = {
        {false, TRD_ALIGN_ENDS, 0, {5, 5, 20, 20, 20, -1}},
        {true, TRD_ALIGN_ENDS, 0, {4, 5, 0, 10, 20, -1}},
        {true, TRD_ALIGN_STARTS, 0, {2, 3, 10, 20, 20, -1}},
        {false, TRD_ALIGN_ENDS, 2, {5, 7, 0, 10, 20, -1}},
        {true, TRD_ALIGN_STARTS, 1, {2, 4, 10, 30, 0, -1}},
    };
    trd_attention_desc desc = {
        .q = SHAPE(6, 1, 1), .k = SHAPE(6, 1, 1), .v = SHAPE(6, 1, 1), .q_starts = SHAPE(3)};
    trd_reference_attention_data data = {zeros, zeros, VALUES(2, 4, 6, 8, 10, 30),
                                         .q_starts = VALUES(0, 2, 5), .kv_starts = VALUES(0, 4, 6)};
    for (size_t i = 0; i < TRD_COUNT(known); i++) {
        desc.causal = known[i].causal;
        desc.alignment = known[i].alignment;
        desc.window = known[i].window;
        double out[6] = {-1, -1, -1, -1, -1, -1};
        data.out = out;
        trd_reference_attention(&desc, &data);
        assert_values_at(out, known[i].out, 6, __LINE__);
    }
}

static void a_batch_uses_its_live_keys(void **state)
{
    (void)state;
    trd_attention_desc desc = {
        .q = SHAPE(3, 2, 1, 1), .k = SHAPE(3, 3, 1, 1), .v = SHAPE(3, 3, 1, 1), .causal = true};
    double out[6], lse[6];
    trd_reference_attention_data data = {zeros,
                                         zeros,
                                         VALUES(2, 4, NAN, NAN, NAN, NAN, 1, 3, 8),
                                         .kv_lengths = VALUES(2, -5, 99),
                                         .out = out,
                                         .lse = lse};
    trd_reference_attention(&desc, &data);
    assert_values(out, 2, 3, 0, 0, 2, 4);
    assert_values(lse, 0, log(2), -INFINITY, -INFINITY, log(2), log(3));
}

static void masks_broadcast_and_repeat_their_last_entry(void **state)
{
    (void)state;
    // Two heads: 1 query on 2 keys, then 2 on 3.
    trd_attention_desc desc = {
        .q = SHAPE(3, 2, 1), .k = SHAPE(5, 1, 1), .v = SHAPE(5, 1, 1), .q_starts = SHAPE(3)};
    double out[6];
    trd_reference_attention_data data = {zeros, zeros, VALUES(4, 8, 10, 20, 60), .out = out};
    data.q_starts = VALUES(0, 1, 3);
    data.kv_starts = VALUES(0, 2, 5);

    desc.mask = SHAPE(2, 1, 2, 3);
    desc.mask.type = TRD_BOOL;
    data.mask = VALUES(0, 2, 1, 1, 1, 1, 1, 0, 255, 0, 0, 0);
    trd_reference_attention(&desc, &data);
    assert_values(out, 8, 8, 35, 35, 0, 0);

    desc.mask = SHAPE(2, 1, 2);
    data.mask = VALUES(-INFINITY, 0, log(3), 0);
    trd_reference_attention(&desc, &data);
    assert_values(out, 8, 5, 40, 22, 40, 22);
}

// One head of width 1 in three pages of 8. Slot i holds a key of 0 and a value of i.
typedef struct paged {
    trd_paged_attention_desc desc;
    trd_reference_paged_data data;
    double keys[24], values[24], out[4], lse[4];
} paged;

static void start_paged(paged *p, trd_tensor q, trd_tensor page_tables)
{
    *p = (paged){.desc = {.q = q, .page_tables = page_tables, .scale = 1}};
    p->desc.k_cache = p->desc.v_cache = SHAPE(3, 8, 1, 1);
    p->desc.k_scale = p->desc.v_scale = 1;
    p->data = (trd_reference_paged_data){zeros, p->keys, p->values, .out = p->out, .lse = p->lse};
    for (int i = 0; i < 24; i++)
        p->values[i] = i;
}

static void tables_lead_to_the_tokens(void **state)
{
    (void)state;
    paged p;
    start_paged(&p, SHAPE(4, 1, 1), SHAPE(4, 2));
    p.data.page_tables = VALUES(2, 0, 3, 1, 1, -1, 0, 0);
    p.data.kv_lengths = VALUES(10, 9, 99, 0);
    trd_reference_paged_attention(&p.desc, &p.data);
    assert_values(p.out, 15.7, 8.0 / 9, 5.75, 0);
    assert_values(p.lse, log(10), log(9), log(16), -INFINITY);
    p.desc.max_length = 9;
    p.desc.window = 2;
    trd_reference_paged_attention(&p.desc, &p.data);
    assert_values(p.out, 11.5, 4, 7.5, 0);
}

static void paged_queries_end_with_their_keys(void **state)
{
    (void)state;
    // Key 1 stands for log(3), and so weighs 3 times as much as the others.
    paged p;
    start_paged(&p, SHAPE(4, 1, 1), SHAPE(2, 1));
    p.desc.k_scale = 0.25F;
    p.desc.v_scale = 0.5F;
    p.keys[1] = 4 * log(3);
    p.data.q = VALUES(1, 1, 1, 1);
    p.data.q_starts = VALUES(0, 2, 4);
    p.data.page_tables = VALUES(0, 2);
    p.data.kv_lengths = VALUES(3, 1);
    trd_reference_paged_attention(&p.desc, &p.data);
    assert_values(p.out, 0.375, 0.5, 0, 8);
    p.data.alibi_slopes = VALUES(log(2)); // 1/2 : 3, then 1/4 : 3/2 : 1
    trd_reference_paged_attention(&p.desc, &p.data);
    assert_values(p.out, 3.0 / 7, 7.0 / 11, 0, 8);
    assert_values(p.lse, log(3.5), log(2.75), -INFINITY, 0);
}

static void sparse_patterns_keep_blocks(void **state)
{
    (void)state;
    // The pages' means are 3.5, 11.5 and 19.5, and the query is in the last.
    static const struct {
        int32_t block, local, head_step, rank;
        double out[2];
    } known[] = {
        {8, 0, 0, 0, {19.5, 19.5}},                            // offsets of 1
        {8, 0, 1, 0, {19.5, 11.5}},                            // 1 and 2
        {8, 1, 1, 1, {11.5, 19.5}},                            // 3 and 4
        {8, 0, -1, 1, {11.5, 11.5}},                           // 2 for both heads of the group
        {8, 2, 0, 0, {15.5, 15.5}},  {12, 0, 1, 0, {0, 19.5}}, // the middle page is all in block 0
    };
    paged p;
    start_paged(&p, SHAPE(1, 2, 1), SHAPE(1, 3));
    p.data.page_tables = VALUES(0, 1, 2);
    p.data.kv_lengths = VALUES(24);
    p.desc.sparse_stride = 3;
    for (size_t i = 0; i < TRD_COUNT(known); i++) {
        p.desc.sparse_block = known[i].block;
        p.desc.sparse_local = known[i].local;
        p.desc.sparse_head_step = known[i].head_step;
        p.desc.sparse_rank = known[i].rank;
        trd_reference_paged_attention(&p.desc, &p.data);
        assert_values_at(p.out, known[i].out, 2, __LINE__);
    }
}

static void partitions_hold_512_keys(void **state)
{
    (void)state;
    // Page 0 comes 64 times, and then slots 16 and 17, which score 5 and 5 + log(3).
    paged p;
    start_paged(&p, SHAPE(1, 1, 1), SHAPE(1, 130));
    p.desc.partition_max = SHAPE(1, 1, 3);
    p.keys[16] = 5;
    p.keys[17] = 5 + log(3);
    double table[130] = {[64] = 2}, top[] = {9, 9, 9}, sums[] = {9, 9, 9}, parts[] = {9, 9, 9};
    p.data.q = VALUES(1);
    p.data.page_tables = table;
    p.data.kv_lengths = VALUES(514);
    p.data.partition_max = top;
    p.data.partition_sums = sums;
    p.data.partition_out = parts;
    trd_reference_paged_attention(&p.desc, &p.data);
    assert_values(top, 0, 5 + log(3), 9);
    assert_values(sums, 512, 4.0 / 3, 9);
    assert_values(parts, 3.5, 16.75, 9);
    assert_values(p.out, (512 * 3.5 + 67 * exp(5)) / (512 + 4 * exp(5)));
}

static void merging_weighs_parts_by_their_lse(void **state)
{
    (void)state;
    trd_merge_desc desc = {.parts = SHAPE(2, 3, 2), .out = SHAPE(3, 2)};
    double out[6], lse[3];
    trd_reference_merge(&desc, VALUES(4, 8, NAN, NAN, NAN, 1, 8, 0, 5, 6, 1, NAN),
                        VALUES(1000, -INFINITY, -INFINITY, 1000 + log(3), -2, -INFINITY), out, lse);
    assert_values(out, 7, 2, 5, 6, 0, 0);
    assert_values(lse, 1000 + log(4), -2, -INFINITY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_weigh_their_values),
        cmocka_unit_test(the_cap_comes_before_the_biases),
        cmocka_unit_test(alignment_places_the_causal_edge_and_the_window),
        cmocka_unit_test(a_batch_uses_its_live_keys),
        cmocka_unit_test(masks_broadcast_and_repeat_their_last_entry),
        cmocka_unit_test(tables_lead_to_the_tokens),
        cmocka_unit_test(paged_queries_end_with_their_keys),
        cmocka_unit_test(sparse_patterns_keep_blocks),
        cmocka_unit_test(partitions_hold_512_keys),
        cmocka_unit_test(merging_weighs_parts_by_their_lse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
