// The allocator of pieces of a block, against a model that marks every byte.
#include "common/random.h"
#include "drivers/ranges.h"
#include "kernels/support.h"

enum { SIZE = 500 };

// The lowest offset with `size` free bytes, or -1.
static int64_t first_fit(const bool *taken, int64_t size)
{
    for (int64_t byte = 0, run = 0; byte < SIZE; byte++) {
        run = taken[byte] ? 0 : run + 1;
        if (run == size)
            return byte + 1 - size;
    }
    return -1;
}

static void mark(bool *taken, trd_range piece, bool value)
{
    for (uint64_t i = 0; i < piece.size; i++)
        taken[piece.offset + i] = value;
}

// Returns how many requests found no room.
static size_t take_and_give_at_random(trd_random random)
{
    trd_ranges ranges = {.size = SIZE};
    bool taken[SIZE] = {false};
    trd_range held[SIZE];
    size_t count = 0, refusals = 0;
    int64_t largest = INT64_C(1) << trd_random_between(&random, 1, 9);
    for (int step = 0; step < 1000; step++) {
        if (count && trd_random_between(&random, 0, 2) == 0) {
            trd_range *piece = &held[trd_random_between(&random, 0, (int64_t)count - 1)];
            trd_ranges_give_back(&ranges, *piece);
            mark(taken, *piece, false);
            *piece = held[--count];
            continue;
        }
        trd_range piece = {.size = (uint64_t)trd_random_between(&random, 1, largest)};
        bool found = trd_ranges_take(&ranges, piece.size, &piece.offset);
        assert_int_equal(found ? (int64_t)piece.offset : -1, first_fit(taken, (int64_t)piece.size));
        if (found)
            mark(taken, held[count++] = piece, true);
        refusals += !found;
        assert_int_equal(ranges.pieces, count);
    }
    while (count)
        trd_ranges_give_back(&ranges, held[--count]);
    uint64_t offset;
    assert_true(trd_ranges_take(&ranges, SIZE, &offset));
    free(ranges.gaps.items);
    return refusals;
}

static void each_piece_is_the_first_that_fits(void **state)
{
    (void)state;
    size_t refusals = 0;
    for (uint64_t seed = 0; seed < 100; seed++)
        refusals += take_and_give_at_random((trd_random){seed});
    assert_true(refusals > 0);
}

static void sizes_do_not_wrap(void **state)
{
    (void)state;
    trd_ranges ranges = {.size = UINT64_C(1) << 40};
    uint64_t offset;
    assert_true(trd_ranges_take(&ranges, UINT64_C(1) << 33, &offset));
    assert_false(trd_ranges_take(&ranges, UINT64_MAX, &offset));
    assert_true(trd_ranges_take(&ranges, 1, &offset));
    assert_int_equal(offset, UINT64_C(1) << 33);
    free(ranges.gaps.items);
}

// So many that looking through the pieces for each would take many minutes.
static void many_pieces_come_and_go(void **state)
{
    (void)state;
    enum { PIECES = 1 << 21 };
    trd_ranges ranges = {.size = PIECES};
    for (uint64_t i = 0, offset; i < PIECES; i++)
        assert_true(trd_ranges_take(&ranges, 1, &offset) && offset == i);
    for (uint64_t i = 0; i < PIECES; i++) {
        trd_ranges_give_back(&ranges, (trd_range){i, 1});
        assert_int_equal(ranges.gaps.count, i + 1 < PIECES);
    }
    free(ranges.gaps.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_piece_is_the_first_that_fits),
        cmocka_unit_test(many_pieces_come_and_go),
        cmocka_unit_test(sizes_do_not_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
