// What the check cannot see of attention and merging: plans, scratch, and how the results of
// different calls agree.
#include <math.h>
#include <string.h>

#include "attention.h"
#include "common/random.h"

enum { HEADS = 2, WIDTH = 64, PAGE = 16, GUARD = 256 };

static size_t count_of(trd_tensor tensor)
{
    return (size_t)(tensor.shape[0] * tensor.strides[0]);
}

static trd_tensor randomized(fixture *f, trd_tensor tensor)
{
    trd_random random = {f->buffer_count};
    float *values = test_calloc(count_of(tensor), sizeof *values);
    for (size_t i = 0; i < count_of(tensor); i++)
        values[i] = trd_random_normal(&random);
    write_tensor(f, tensor, values);
    test_free(values);
    return tensor;
}

// The caller frees them with test_free.
static float *values_of(fixture *f, trd_tensor tensor)
{
    float *values = test_calloc(count_of(tensor), sizeof *values);
    read_tensor(f, tensor, values);
    return values;
}

// Each row of `got` is within a relative distance of `tolerance` of that of `expected`.
static void assert_agree(fixture *f, trd_tensor got, trd_tensor expected, double tolerance)
{
    float *a = values_of(f, got), *b = values_of(f, expected);
    size_t width = (size_t)got.shape[got.rank - 1];
    for (size_t row = 0; row < count_of(got) / width; row++) {
        double misses = 0, squares = 0;
        for (size_t i = row * width; i < (row + 1) * width; i++) {
            misses += (a[i] - b[i]) * (a[i] - b[i]);
            squares += b[i] * b[i];
        }
        if (!(squares > 0 && sqrt(misses / squares) <= tolerance))
            fail_msg("row %zu is off by %g of a norm of %g", row, sqrt(misses), sqrt(squares));
    }
    test_free(a);
    test_free(b);
}

static void launch(fixture *f, const trd_op *op)
{
    assert_ok(f, trd_launch(f->device, NULL, op, &f->error));
}

static trd_plan *plan_of(fixture *f, trd_op *op)
{
    trd_plan *made;
    op->flags = TRD_OP_CALLER_SCRATCH;
    assert_ok(f, trd_plan_create(f->device, op, &made, &f->error));
    return made;
}

// With a plan, the operator stays within the plan's scratch, allocates nothing, and gives in `*out`
// what it gives with none.
static void assert_served(fixture *f, const trd_plan *made, trd_op *op, trd_tensor *out)
{
    trd_tensor expected = *out;
    op->flags = 0;
    op->scratch = NULL;
    op->scratch_offset = 0;
    launch(f, op);

    uint64_t size = trd_plan_scratch_size(made);
    *out = new_tensor(f, out->type, out->rank, out->shape);
    op->flags = TRD_OP_CALLER_SCRATCH;
    op->scratch = new_buffer(f, GUARD + size + GUARD, TRD_MEMORY_HOST);
    op->scratch_offset = GUARD;
    unsigned char *bytes = trd_buffer_host(op->scratch), guard[GUARD];
    memset(bytes, 0xFF, GUARD + size + GUARD);
    memset(guard, 0xFF, GUARD);
    uint64_t used = trd_device_memory_used(f->device);
    assert_ok(f, trd_launch(f->device, made, op, &f->error));
    assert_int_equal(trd_device_memory_used(f->device), used);

    assert_agree(f, *out, expected, 4e-3); // each may be off by 2e-3
    assert_memory_equal(bytes, guard, GUARD);
    assert_memory_equal(bytes + GUARD + size, guard, GUARD);
}

// The plans are for calls with many tiles and with few. Left to themselves, the smaller calls would
// split their keys in other ways.
static const struct size {
    int64_t sequences, queries, keys;
} planned[] = {{600, 40, 2048}, {3, 40, 4096}},
  launched[] = {{3, 40, 304}, {1, 1, 2048}, {3, 2, 1104}, {2, 1, 16}};

static void a_dense_plan_serves_smaller_calls(void **state)
{
    fixture *f = *state;
    for (size_t i = 0; i < 4 * TRD_COUNT(planned); i++) {
        const struct size *most = &planned[i / 4];
        trd_tensor q = UNBOUND(TRD_F16, most->sequences, most->queries, HEADS, WIDTH);
        trd_tensor kv = UNBOUND(TRD_F16, most->sequences, most->keys, 1, WIDTH);
        trd_attention_desc desc = dense(q, kv, kv, q);
        desc.method = (trd_method)(i % 4);
        desc.causal = true;
        trd_plan *made = plan_of(f, &desc.op);
        for (const struct size *n = launched; n < launched + TRD_COUNT(launched); n++) {
            desc.q = randomized(f, HALVES(n->sequences, n->queries, HEADS, WIDTH));
            desc.k = randomized(f, HALVES(n->sequences, n->keys, 1, WIDTH));
            desc.v = randomized(f, HALVES(n->sequences, n->keys, 1, WIDTH));
            desc.out = HALVES(n->sequences, n->queries, HEADS, WIDTH);
            assert_served(f, made, &desc.op, &desc.out);
            release_memory(f);
        }
        trd_plan_destroy(made);
    }
}

static trd_tensor counting(fixture *f, trd_tensor integers, int64_t first, int64_t step)
{
    float *values = test_calloc(count_of(integers), sizeof *values);
    for (size_t i = 0; i < count_of(integers); i++)
        values[i] = (float)(first + (int64_t)i * step);
    write_tensor(f, integers, values);
    test_free(values);
    return integers;
}

static trd_paged_attention_desc unbound_paged(const struct size *n)
{
    trd_tensor q = UNBOUND(TRD_F16, n->sequences * n->queries, HEADS, WIDTH);
    trd_tensor cache = UNBOUND(TRD_F16, n->sequences * n->keys / PAGE, PAGE, 1, WIDTH);
    trd_paged_attention_desc desc = paged(q, cache, cache, q);
    desc.page_tables = UNBOUND(TRD_I32, n->sequences, n->keys / PAGE);
    desc.kv_lengths = UNBOUND(TRD_I32, n->sequences);
    desc.q_starts = UNBOUND(TRD_I32, n->sequences + 1);
    return desc;
}

static trd_tensor bound(fixture *f, trd_tensor tensor)
{
    return new_tensor(f, tensor.type, tensor.rank, tensor.shape);
}

// Each sequence is 5 tokens shorter than the last.
static trd_paged_attention_desc random_paged(fixture *f, const struct size *n)
{
    trd_paged_attention_desc desc = unbound_paged(n);
    desc.q = randomized(f, bound(f, desc.q));
    desc.k_cache = randomized(f, bound(f, desc.k_cache));
    desc.v_cache = randomized(f, bound(f, desc.v_cache));
    desc.out = bound(f, desc.out);
    desc.page_tables = counting(f, bound(f, desc.page_tables), desc.k_cache.shape[0] - 1, -1);
    desc.kv_lengths = counting(f, bound(f, desc.kv_lengths), n->keys, -5);
    desc.q_starts = counting(f, bound(f, desc.q_starts), 0, n->queries);
    return desc;
}

static void a_paged_plan_serves_smaller_calls(void **state)
{
    fixture *f = *state;
    for (size_t i = 0; i < 4 * TRD_COUNT(planned); i++) {
        trd_paged_attention_desc desc = unbound_paged(&planned[i / 4]);
        desc.method = (trd_method)(i % 4);
        trd_plan *made = plan_of(f, &desc.op);
        for (const struct size *n = launched; n < launched + TRD_COUNT(launched); n++) {
            desc = random_paged(f, n);
            desc.method = (trd_method)(i % 4);
            assert_served(f, made, &desc.op, &desc.out);
            release_memory(f);
        }
        trd_plan_destroy(made);
    }
}

// A kernel may start early and guess its lengths and pages. Here the one before it changes them.
static void a_list_sees_the_lengths_and_pages_that_it_writes(void **state)
{
    enum { TURNS = 8 };
    fixture *f = *state;
    for (int64_t sequences = 1; sequences <= 3; sequences += 2) {
        trd_paged_attention_desc desc = random_paged(f, &(struct size){sequences, 1, 1104});
        desc.q_starts = NO_TENSOR;
        trd_paged_attention_desc alone = desc;
        trd_tensor got[TURNS], expected[TURNS];
        trd_commands *list;
        assert_ok(f, trd_commands_create(f->device, &list, &f->error));
        for (int64_t turn = 0; turn < TURNS; turn++) {
            trd_tensor to = turn % 2 ? desc.kv_lengths : desc.page_tables, from = bound(f, to);
            if (turn % 2)
                alone.kv_lengths = counting(f, from, 100 * turn, 50);
            else
                alone.page_tables = counting(f, from, turn, 1);
            alone.out = expected[turn] = bound(f, desc.out);
            launch(f, &alone.op);

            trd_elementwise_desc copy = elementwise(TRD_FUNCTION_COPY, to, from, NO_TENSOR);
            desc.out = got[turn] = bound(f, desc.out);
            assert_ok(f, trd_record(list, NULL, &copy.op, &f->error));
            assert_ok(f, trd_record(list, NULL, &desc.op, &f->error));
        }
        assert_ok(f, trd_commands_submit(list, &f->error));
        assert_ok(f, trd_commands_wait(list, &f->error));
        trd_commands_destroy(list);
        for (size_t turn = 0; turn < TURNS; turn++)
            assert_agree(f, got[turn], expected[turn], 0);
        release_memory(f);
    }
}

static uint64_t scratch_of(fixture *f, trd_op *op)
{
    trd_plan *made = plan_of(f, op);
    uint64_t size = trd_plan_scratch_size(made);
    trd_plan_destroy(made);
    return size;
}

// Of a dense call and a paged one together.
static uint64_t scratch_for(fixture *f, trd_method method, int64_t queries, int64_t keys)
{
    trd_paged_attention_desc over_pages = unbound_paged(&(struct size){1, queries, keys});
    trd_tensor kv = UNBOUND(TRD_F16, keys, 1, WIDTH);
    trd_attention_desc over_rows = dense(over_pages.q, kv, kv, over_pages.out);
    over_rows.method = over_pages.method = method;
    return scratch_of(f, &over_rows.op) + scratch_of(f, &over_pages.op);
}

static void scratch_is_at_most_linear_in_length(void **state)
{
    fixture *f = *state;
    const int64_t length = 1 << 14, growth = 16;
    for (trd_method method = TRD_METHOD_AUTO; method <= TRD_METHOD_SPLIT; method++) {
        uint64_t decode = scratch_for(f, method, 1, length);
        uint64_t prefill = scratch_for(f, method, length, length);
        assert_in_range(scratch_for(f, method, 1, growth * length), 0, growth * (decode + 4096));
        assert_in_range(scratch_for(f, method, growth * length, growth * length), 0,
                        growth * (prefill + 4096));
    }
}

// Fills the slots of page 0 from `first` on, where the token axis of `cache` has this stride.
static void fill_slots(fixture *f, trd_tensor cache, int64_t stride, int64_t first, float value)
{
    float *values = values_of(f, cache);
    for (int64_t i = 0; i < cache.strides[0]; i++)
        if (i / stride % PAGE >= first)
            values[i] = value;
    write_tensor(f, cache, values);
    test_free(values);
}

static void assert_unused_slots_do_not_matter(fixture *f, trd_paged_attention_desc desc)
{
    bool split = desc.k_cache.rank == 5;
    trd_tensor results[] = {bound(f, desc.out), bound(f, desc.out)};
    for (int i = 0; i < 2; i++) {
        fill_slots(f, desc.k_cache, split ? 8 : WIDTH, 1, i ? NAN : 0);
        fill_slots(f, desc.v_cache, split ? 1 : WIDTH, 1, i ? NAN : 0);
        desc.out = results[i];
        launch(f, &desc.op);
    }
    assert_agree(f, results[1], results[0], 0);
}

static void nan_in_unused_slots_changes_no_bit(void **state)
{
    // 17 tokens: all of page 1, and a slot of page 0.
    fixture *f = *state;
    trd_paged_attention_desc desc = random_paged(f, &(struct size){1, 3, 2 * PAGE});
    fill_tensor(f, desc.kv_lengths, PAGE + 1);
    for (desc.method = TRD_METHOD_AUTO; desc.method <= TRD_METHOD_SPLIT; desc.method++)
        assert_unused_slots_do_not_matter(f, desc);
    desc.k_cache = randomized(f, HALVES(2, 1, WIDTH / 8, PAGE, 8));
    desc.v_cache = randomized(f, HALVES(2, 1, WIDTH, PAGE));
    for (desc.method = TRD_METHOD_AUTO; desc.method <= TRD_METHOD_SPLIT; desc.method++)
        assert_unused_slots_do_not_matter(f, desc);
}

// Entry `index` of the first axis, without that axis.
static trd_tensor entry_of(trd_tensor tensor, int64_t index)
{
    uint64_t offset = trd_tensor_slice(tensor, 0, index, 1).offset;
    return trd_tensor_of(tensor.buffer, offset, tensor.type, tensor.rank - 1, tensor.shape + 1);
}

static void merged_parts_of_a_context_agree_with_one_call(void **state)
{
    fixture *f = *state;
    enum { QUERIES = 5, KEYS = 700, PARTS = 4 };
    const int64_t cuts[PARTS + 1] = {0, 1, 130, 130, KEYS};
    trd_attention_desc whole =
        dense(randomized(f, FLOATS(QUERIES, HEADS, WIDTH)), randomized(f, FLOATS(KEYS, 1, WIDTH)),
              randomized(f, FLOATS(KEYS, 1, WIDTH)), FLOATS(QUERIES, HEADS, WIDTH));
    whole.lse = FLOATS(QUERIES, HEADS);
    launch(f, &whole.op);

    trd_merge_desc joined =
        merge(FLOATS(PARTS, QUERIES, HEADS, WIDTH), FLOATS(PARTS, QUERIES, HEADS),
              bound(f, whole.out), bound(f, whole.lse));
    for (int64_t i = 0; i < PARTS; i++) {
        trd_attention_desc part = whole;
        part.k = trd_tensor_slice(whole.k, 0, cuts[i], cuts[i + 1] - cuts[i]);
        part.v = trd_tensor_slice(whole.v, 0, cuts[i], cuts[i + 1] - cuts[i]);
        part.out = entry_of(joined.parts, i);
        part.lse = entry_of(joined.part_lse, i);
        launch(f, &part.op);
    }
    launch(f, &joined.op);
    assert_agree(f, joined.out, whole.out, 1e-5);
    assert_agree(f, joined.lse, whole.lse, 1e-5);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dense_plan_serves_smaller_calls),
        cmocka_unit_test(a_paged_plan_serves_smaller_calls),
        cmocka_unit_test(a_list_sees_the_lengths_and_pages_that_it_writes),
        cmocka_unit_test(scratch_is_at_most_linear_in_length),
        cmocka_unit_test(nan_in_unused_slots_changes_no_bit),
        cmocka_unit_test(merged_parts_of_a_context_agree_with_one_call),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
