// Cache writes and page copies: what they refuse, and what the check's cases cannot show, such as
// the bits of a NaN and swaps between two kinds of memory.
#include <math.h>
#include <string.h>

#include "refusals.h"

#define LONGS(...) TENSOR_OF(f, TRD_I64, __VA_ARGS__)

static trd_cache_write_desc cache_write(trd_tensor k_cache, trd_tensor v_cache, trd_tensor k,
                                        trd_tensor v, trd_tensor slots)
{
    trd_cache_write_desc desc;
    trd_op_init(&desc.op, TRD_OP_CACHE_WRITE, sizeof desc);
    desc.k_cache = k_cache;
    desc.v_cache = v_cache;
    desc.k = k;
    desc.v = v;
    desc.slots = slots;
    return desc;
}

static trd_copy_pages_desc copy_pages(trd_tensor to, trd_tensor from, trd_tensor pairs)
{
    trd_copy_pages_desc desc;
    trd_op_init(&desc.op, TRD_OP_COPY_PAGES, sizeof desc);
    desc.to = to;
    desc.from = from;
    desc.pairs = pairs;
    return desc;
}

static trd_tensor holding(fixture *f, trd_tensor tensor, const void *bytes)
{
    write_bytes(f, tensor, bytes);
    return tensor;
}

static void a_write_refuses_wrong_tokens(void **state)
{
    fixture *f = *state;
    trd_cache_write_desc desc = cache_write(HALVES(5, 16, 3, 24), HALVES(5, 16, 3, 40),
                                            HALVES(7, 3, 24), HALVES(7, 3, 40), LONGS(7));
    assert_ok(f, plan(f, &desc));
    assert_refuses(k, NO_TENSOR, "k missing");
    assert_refuses(k, HALVES(7, 72), "72 rank 3");
    assert_refuses(k, HALVES(7, 4, 24), "4 3 heads");
    assert_refuses(k, HALVES(7, 3, 32), "32 24");
    assert_refuses(k, with_gaps(HALVES(7, 3, 48)), "stride 2");
    assert_refuses(k.type, TRD_E4M3, "e4m3");
    assert_refuses(v, HALVES(9, 3, 40), "9 7");
    assert_refuses(v, HALVES(7, 3, 24), "24 40");
    assert_refuses(v, FLOATS(7, 3, 40), "f32 f16");
    assert_refuses(slots, LONGS(6), "slots 6 7");
    assert_refuses(slots, FLOATS(7), "slots f32 i64");
    assert_refuses(slots, with_gaps(LONGS(14)), "slots stride 2");
    assert_refuses(slots.offset, 4, "slots 4 aligned 8 i64");
    assert_refuses(k.buffer, desc.k_cache.buffer, "k_cache overlaps");
    assert_refuses(k_scale, 0, "k_scale 0");
    assert_refuses(k_scale, INFINITY, "k_scale inf");
    assert_refuses(k_scale, 1e-40F, "k_scale e-41 1.17549e-38");
    assert_refuses(v_scale, -2, "v_scale -2");
    assert_refuses(v_scale, NAN, "v_scale nan");
}

static void a_write_refuses_wrong_caches(void **state)
{
    fixture *f = *state;
    trd_cache_write_desc desc = cache_write(HALVES(5, 16, 3, 24), HALVES(5, 16, 3, 24),
                                            HALVES(7, 3, 24), HALVES(7, 3, 24), LONGS(7));
    assert_refuses(k_cache, HALVES(80, 3, 24), "k_cache 80 rank 4 5");
    assert_refuses(k_cache.type, TRD_BOOL, "k_cache bool");
    assert_refuses(k_cache.type, (trd_type)99, "k_cache unknown");
    assert_refuses(k_cache.shape[0], 6, "k_cache past the end");
    assert_refuses(k_cache.strides[0], 0, "k_cache overlaps itself");
    assert_refuses(v_cache.type, TRD_E5M2, "e5m2 f16");
    assert_refuses(v_cache, HALVES(4, 16, 3, 24), "4 5");
    assert_refuses(v_cache, HALVES(5, 8, 3, 24), "8 16");
    assert_refuses(v_cache, with_gaps(HALVES(5, 16, 3, 48)), "v_cache stride 2");
    assert_refuses(v_cache, desc.k_cache, "k_cache overlaps v_cache");
    desc.k_cache.shape[1] = desc.v_cache.shape[1] = 12;
    assert_fails(f, plan(f, &desc), TRD_INVALID, "12 power of two");
    desc.k_cache.shape[1] = desc.v_cache.shape[1] = 4;
    assert_fails(f, plan(f, &desc), TRD_INVALID, "4 8");

    desc.k_cache = HALVES(5, 3, 3, 16, 8);
    desc.v_cache = HALVES(5, 3, 24, 16);
    assert_ok(f, plan(f, &desc));
    assert_refuses(k_cache, HALVES(5, 3, 6, 16, 4), "f16 4 8");
    assert_refuses(k_cache, HALVES(5, 3, 4, 16, 8), "32 24");
    assert_refuses(v_cache, HALVES(5, 16, 3, 24), "v_cache value_width 16 24");

    // Keys of 120 FP8 numbers are not whole runs of 16 bytes.
    desc = cache_write(TENSOR_OF(f, TRD_E4M3, 2, 1, 7, 8, 16), TENSOR_OF(f, TRD_E4M3, 2, 1, 120, 8),
                       HALVES(7, 1, 120), HALVES(7, 1, 120), desc.slots);
    assert_fails(f, plan(f, &desc), TRD_INVALID, "120 112");
}

// Each page holds its keys and then its values. The tokens have every pattern of 16 bits.
static void a_write_keeps_the_bits_in_an_interleaved_cache(void **state)
{
    fixture *f = *state;
    enum { PAGES = 2, SIZE = 8, HEADS = 16, WIDTH = 128, TOKEN = HEADS * WIDTH };
    static uint16_t tokens[2][PAGES * SIZE][TOKEN], pool[PAGES][2][SIZE][TOKEN];
    int64_t slots[PAGES * SIZE];
    for (int t = 0; t < PAGES * SIZE; t++) {
        slots[t] = t * 5 % (PAGES * SIZE);
        for (int i = 0; i < 2 * TOKEN; i++)
            tokens[i % 2][t][i / 2] = (uint16_t)(2 * TOKEN * t + i);
    }
    trd_tensor both = HALVES(2 * PAGES, SIZE, HEADS, WIDTH), k_cache = both;
    k_cache.shape[0] = PAGES;
    k_cache.strides[0] *= 2;
    trd_tensor v_cache = k_cache;
    v_cache.offset = sizeof pool[0][0];

    trd_cache_write_desc desc =
        cache_write(k_cache, v_cache, holding(f, HALVES(PAGES * SIZE, HEADS, WIDTH), tokens[0]),
                    holding(f, HALVES(PAGES * SIZE, HEADS, WIDTH), tokens[1]),
                    holding(f, LONGS(PAGES * SIZE), slots));
    assert_ok(f, trd_launch(f->device, NULL, &desc.op, &f->error));
    read_bytes(f, both, pool);
    for (int t = 0; t < PAGES * SIZE; t++)
        for (int side = 0; side < 2; side++)
            assert_memory_equal(pool[slots[t] / SIZE][side][slots[t] % SIZE], tokens[side][t],
                                sizeof tokens[side][t]);
}

static void a_planned_write_takes_fewer_tokens_and_other_scales(void **state)
{
    fixture *f = *state;
    trd_cache_write_desc desc = cache_write(HALVES(1, 8, 1, 4), HALVES(1, 8, 1, 4),
                                            HALVES(40, 1, 4), HALVES(40, 1, 4), LONGS(40));
    trd_plan *planned;
    assert_ok(f, trd_plan_create(f->device, &desc.op, &planned, &f->error));
    desc.k = desc.v = HALVES(1, 1, 4);
    write_tensor(f, desc.k, (float[]){1, 2, 3, 4});
    desc.slots = holding(f, LONGS(1), (int64_t[]){6});
    desc.k_scale = 0.25F;
    desc.v_scale = 0.5F;
    assert_ok(f, trd_launch(f->device, planned, &desc.op, &f->error));
    trd_plan_destroy(planned);
    assert_holds(f, trd_tensor_slice(desc.k_cache, 1, 6, 1), 4, 8, 12, 16);
    assert_holds(f, trd_tensor_slice(desc.v_cache, 1, 6, 1), 2, 4, 6, 8);
    assert_all(f, trd_tensor_slice(desc.k_cache, 1, 0, 6), 0);
}

static void a_copy_refuses_wrong_arguments(void **state)
{
    fixture *f = *state;
    trd_copy_pages_desc desc = copy_pages(HALVES(9, 6, 6), HALVES(5, 6, 6), LONGS(3, 2));
    assert_ok(f, plan(f, &desc));
    assert_refuses(from, NO_TENSOR, "from missing");
    assert_refuses(from.type, (trd_type)99, "from unknown");
    assert_refuses(from.type, TRD_BF16, "bf16 f16");
    assert_refuses(from.offset, 1, "from 1 aligned 2");
    assert_refuses(from, HALVES(5, 6, 7), "7 6");
    assert_refuses(from, HALVES(5, 36), "36 6");
    assert_refuses(from, with_gaps(HALVES(5, 6, 12)), "12 gaps");
    assert_refuses(from, trd_tensor_transpose(desc.from, 1, 2), "alike");
    assert_refuses(from, trd_tensor_slice(desc.to, 0, 2, 5), "to overlaps from");
    assert_refuses(to, trd_tensor_slice(HALVES(9, 6, 8), 2, 0, 6), "48 8 gaps");
    assert_refuses(pairs, LONGS(6), "pairs 6 rank 2");
    assert_refuses(pairs, LONGS(2, 3), "pairs 3 2");
    assert_refuses(pairs, FLOATS(3, 2), "pairs f32");
    assert_refuses(pairs, trd_tensor_slice(LONGS(3, 4), 1, 0, 2), "pairs stride 4");
    desc.from = trd_tensor_slice(HALVES(5, 6, 8), 2, 0, 6);
    assert_refuses(to, trd_tensor_slice(HALVES(9, 6, 8), 2, 0, 6), "48 8 gaps");
}

static void pages_may_have_their_axes_in_any_order(void **state)
{
    fixture *f = *state;
    trd_tensor pool = FLOATS(2, 2, 2), view = trd_tensor_transpose(pool, 1, 2);
    write_tensor(f, pool, (float[]){1, 2, 3, 4, 5, 6, 7, 8});
    trd_copy_pages_desc desc = copy_pages(view, view, holding(f, LONGS(1, 2), (int64_t[]){1, 0}));
    assert_ok(f, trd_launch(f->device, NULL, &desc.op, &f->error));
    assert_holds(f, pool, 5, 6, 7, 8, 5, 6, 7, 8);
}

// One list takes two pages out to the host, overwrites them, and brings them back elsewhere.
static void pages_swap_to_the_host_and_back(void **state)
{
    fixture *f = *state;
    enum { PAGE = 20000 };
    static uint8_t before[5][PAGE], after[5][PAGE];
    for (int i = 0; i < 5 * PAGE; i++) // every byte, so NaNs and infinities too
        before[i / PAGE][i % PAGE] = (uint8_t)(i + i / 257);
    trd_tensor pool = holding(f, TENSOR_OF(f, TRD_E5M2, 5, PAGE), before);
    trd_buffer *buffer = new_buffer(f, 3 * PAGE, TRD_MEMORY_HOST);
    trd_tensor host = trd_tensor_of(buffer, 0, TRD_E5M2, 2, (int64_t[]){3, PAGE});
    uint8_t(*swapped)[PAGE] = trd_buffer_host(buffer);
    memcpy(swapped[1], before[2], PAGE);

    const trd_copy_pages_desc steps[] = {
        copy_pages(host, pool, holding(f, LONGS(3, 2), (int64_t[]){4, 0, 1, 2, 0, 3})),
        copy_pages(pool, pool, holding(f, LONGS(2, 2), (int64_t[]){0, 4, 0, 1})),
        copy_pages(pool, host, holding(f, LONGS(3, 2), (int64_t[]){0, 2, 2, 3, 3, 0})),
    };
    trd_commands *commands;
    assert_ok(f, trd_commands_create(f->device, &commands, &f->error));
    for (size_t i = 0; i < TRD_COUNT(steps); i++)
        assert_ok(f, trd_record(commands, NULL, &steps[i].op, &f->error));
    assert_ok(f, trd_commands_submit(commands, &f->error));
    assert_ok(f, trd_commands_wait(commands, &f->error));
    trd_commands_destroy(commands);

    const int on_host[] = {4, 2, 1}, in_pool[] = {0, 0, 4, 1, 0};
    for (size_t page = 0; page < TRD_COUNT(on_host); page++)
        assert_memory_equal(swapped[page], before[on_host[page]], PAGE);
    read_bytes(f, pool, after);
    for (size_t page = 0; page < TRD_COUNT(in_pool); page++)
        assert_memory_equal(after[page], before[in_pool[page]], PAGE);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_write_refuses_wrong_tokens),
        cmocka_unit_test(a_write_refuses_wrong_caches),
        cmocka_unit_test(a_write_keeps_the_bits_in_an_interleaved_cache),
        cmocka_unit_test(a_planned_write_takes_fewer_tokens_and_other_scales),
        cmocka_unit_test(a_copy_refuses_wrong_arguments),
        cmocka_unit_test(pages_may_have_their_axes_in_any_order),
        cmocka_unit_test(pages_swap_to_the_host_and_back),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
