// The CPU's buffers: those that share a block never overlap, and empty blocks are given back.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/random.h"
#include "drivers/cpu/memory.h"

enum { BUFFERS = 100 };

static void buffers_lie_apart(void **state)
{
    (void)state;
    trd_cpu_blocks blocks = {0};
    trd_buffer buffers[BUFFERS] = {0};
    trd_random random = {1};
    for (int turn = 0; turn < 5 * BUFFERS; turn++) {
        trd_buffer *made = &buffers[trd_random_between(&random, 0, BUFFERS - 1)];
        trd_cpu_release(&blocks, made);
        int64_t most = INT64_C(1) << trd_random_between(&random, 16, 25);
        *made = (trd_buffer){.size = (uint64_t)trd_random_between(&random, 0, most)};
        assert_true(trd_cpu_allocate(&blocks, made));
        uintptr_t start = (uintptr_t)made->host;
        assert_int_equal(start % 256, 0);
        for (const trd_buffer *other = buffers; other < buffers + BUFFERS; other++)
            assert_true(other == made || (uintptr_t)other->host + other->size <= start ||
                        start + made->size <= (uintptr_t)other->host);
    }
    assert_in_range(blocks.count, 2, 6);
    for (int i = 0; i < BUFFERS; i++)
        trd_cpu_release(&blocks, &buffers[i]);
    assert_int_equal(blocks.count, 0);
    free(blocks.items);
}

// In a block's huge pages, the first token would cost 2 MiB for each buffer of a cache.
static void a_sparse_buffer_shares_no_block(void **state)
{
    (void)state;
    trd_cpu_blocks blocks = {0};
    trd_buffer buffer = {.size = 6 << 20, .sparse = true};
    assert_true(trd_cpu_allocate(&blocks, &buffer));
    assert_int_equal(blocks.count, 0);
    trd_cpu_release(&blocks, &buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_lie_apart),
        cmocka_unit_test(a_sparse_buffer_shares_no_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
