// Properties of packing, buckets and the layout of a pass's inputs.
#include "common/numbers.h"
#include "common/random.h"
#include "engine/batch.h"
#include "runner/folder.h"

static trd_shape bucket_of(size_t tokens, size_t sequences, int64_t granule)
{
    trd_batch batch = {.ids.count = tokens, .spans.count = sequences};
    return trd_batch_bucket(&batch, granule);
}

static void buckets_are_few_and_waste_little(void **state)
{
    (void)state;
    for (int64_t granule = 1; granule <= 8; granule *= 8) {
        int64_t distinct = 0;
        int64_t last = 0;
        for (int64_t tokens = 1; tokens <= 32768; tokens++) {
            int64_t size = bucket_of((size_t)tokens, 1, granule).tokens;
            assert_in_range(size, tokens, tokens + trd_max(granule - 1, tokens / 16));
            assert_true(size >= last);
            distinct += size != last;
            last = size;
        }
        assert_in_range(distinct, 100, 200);
        assert_int_equal(bucket_of(32, 1, granule).tokens, 32);
        assert_int_equal(bucket_of(16384, 32, granule).tokens, 16384);
    }
    assert_int_equal(bucket_of(100, 1, 1).sequences, 1);
    assert_int_equal(bucket_of(100, 32, 1).sequences, 32);
    assert_int_equal(bucket_of(100, 33, 1).sequences, 64);
}

// Ids count up through all sequences, and each skips its length modulo 3. `*next` is the id that
// the batch must start with.
static void check_batch(const trd_batch *batch, trd_shape limit, int32_t *next)
{
    assert_in_range(batch->spans.count, 1, limit.sequences);
    assert_true((int64_t)batch->ids.count <= limit.tokens || batch->spans.count == 1);
    trd_shape shape = trd_batch_bucket(batch, 8);
    trd_input_layout layout = trd_input_layout_of(shape);
    assert_int_equal((layout.ids | layout.positions | layout.starts | layout.skip) % 4, 0);

    int32_t *inputs = test_malloc((size_t)layout.count * sizeof *inputs); // with guard bytes
    trd_batch_write(batch, shape, inputs);
    const int32_t *starts = inputs + layout.starts;
    assert_int_equal(starts[0], 0);
    for (size_t i = 0; i < (size_t)shape.sequences; i++) {
        int32_t length = i < batch->spans.count ? batch->spans.items[i].length : 0;
        assert_int_equal(starts[i + 1] - starts[i], length);
        assert_int_equal(inputs[layout.skip + (int64_t)i], length % 3);
        for (int32_t j = 0; j < length; j++) {
            assert_int_equal(inputs[layout.ids + starts[i] + j], (*next)++);
            assert_int_equal(inputs[layout.positions + starts[i] + j], j);
        }
    }
    for (int64_t i = (int64_t)batch->ids.count; i < shape.tokens; i++)
        assert_int_equal(inputs[layout.ids + i] | inputs[layout.positions + i], 0);
    test_free(inputs);
}

static void packing_keeps_every_token_in_order(void **state)
{
    (void)state;
    trd_error error;
    trd_random random = {1};
    trd_sequence sequence = {0};
    trd_batch batch = {0};
    for (int round = 0; round < 300; round++) {
        trd_shape limit = {trd_random_between(&random, 1, 600), trd_random_between(&random, 1, 20)};
        int64_t longest = trd_random_between(&random, 1, 200);
        int32_t given = 1;
        int32_t seen = 1;
        for (int i = 0; i < 50; i++) {
            int64_t length = trd_random_between(&random, 1, longest);
            sequence.skip = (int32_t)(length % 3);
            for (sequence.ids.count = 0; (int64_t)sequence.ids.count < length;)
                assert_true(TRD_PUSH(sequence.ids, given++));
            if (!trd_batch_has_room(&batch, &sequence, limit)) {
                assert_true((int64_t)batch.ids.count + length > limit.tokens ||
                            (int64_t)batch.spans.count == limit.sequences);
                check_batch(&batch, limit, &seen);
                trd_batch_clear(&batch);
            }
            ASSERT_OK(trd_batch_add(&batch, &sequence, &error));
        }
        check_batch(&batch, limit, &seen);
        trd_batch_clear(&batch);
        assert_int_equal(seen, given);
    }
    trd_batch_release(&batch);
    free(sequence.ids.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buckets_are_few_and_waste_little),
        cmocka_unit_test(packing_keeps_every_token_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
