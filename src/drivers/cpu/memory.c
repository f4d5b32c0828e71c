// Faulting small pages in is most of the time to load a model, and looking them up slows every pass
// over its weights. A small model's matrices are less than a huge page each, so they share blocks.
#include "drivers/cpu/memory.h"

#include <sys/mman.h>

#include "common/numbers.h"
#include "drivers/ranges.h"

enum {
    ALIGNMENT = 256,
    HUGE_PAGE = 2 << 20,
    BLOCK = 64 << 20,
    LEAST_SHARED = 128 << 10,
    MOST_SHARED = BLOCK / 4,
};

typedef struct trd_cpu_block {
    char *bytes;
    trd_ranges ranges;
} block;

// The first `small` bytes are left in small pages.
static void *allocate(size_t size, size_t small)
{
    void *bytes;
    if (posix_memalign(&bytes, size >= HUGE_PAGE ? HUGE_PAGE : ALIGNMENT, size ? size : 1) != 0)
        return NULL;
#ifdef MADV_HUGEPAGE
    if (size >= HUGE_PAGE) { // these are only hints, so they may fail
        madvise(bytes, small, MADV_NOHUGEPAGE);
        madvise((char *)bytes + small, size - small, MADV_HUGEPAGE);
    }
#else
    (void)small;
#endif
    return bytes;
}

static uint64_t room_for(const trd_buffer *buffer)
{
    return (uint64_t)trd_round_up((int64_t)buffer->size, ALIGNMENT);
}

static bool place_in(block *shared, trd_buffer *buffer)
{
    uint64_t offset;
    if (!trd_ranges_take(&shared->ranges, room_for(buffer), &offset))
        return false;
    buffer->handle = shared;
    buffer->host = shared->bytes + offset;
    return true;
}

static void destroy_block(block *shared)
{
    free(shared->ranges.gaps.items);
    free(shared->bytes);
    free(shared);
}

static bool share(trd_cpu_blocks *blocks, trd_buffer *buffer)
{
    for (size_t i = 0; i < blocks->count; i++)
        if (place_in(blocks->items[i], buffer))
            return true;
    block *added = TRD_RESERVE(*blocks, 1) ? malloc(sizeof *added) : NULL;
    if (!added)
        return false;
    *added = (block){allocate(BLOCK, 0), {.size = BLOCK}};
    if (!added->bytes || !place_in(added, buffer)) {
        destroy_block(added);
        return false;
    }
    blocks->items[blocks->count++] = added;
    return true;
}

bool trd_cpu_allocate(trd_cpu_blocks *blocks, trd_buffer *buffer)
{
    // A short run touches only the start of a cache, and a caller's largest buffers often are one.
    bool sparse = buffer->sparse || buffer->size >= 16 * HUGE_PAGE;
    if (sparse || buffer->size < LEAST_SHARED || buffer->size > MOST_SHARED ||
        !share(blocks, buffer))
        buffer->host = allocate(buffer->size, sparse ? HUGE_PAGE : 0);
    return buffer->host != NULL;
}

void trd_cpu_release(trd_cpu_blocks *blocks, trd_buffer *buffer)
{
    block *shared = buffer->handle;
    if (!shared) {
        free(buffer->host);
        return;
    }
    uint64_t offset = (uint64_t)((char *)buffer->host - shared->bytes);
    trd_ranges_give_back(&shared->ranges, (trd_range){offset, room_for(buffer)});
    if (shared->ranges.pieces)
        return;
    size_t index = 0;
    while (blocks->items[index] != shared)
        index++;
    blocks->items[index] = blocks->items[--blocks->count];
    destroy_block(shared);
}
