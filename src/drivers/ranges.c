#include "drivers/ranges.h"

bool trd_ranges_take(trd_ranges *ranges, uint64_t size, uint64_t *offset)
{
    if (!TRD_RESERVE(ranges->used, 1))
        return false;
    trd_range *used = ranges->used.items;
    size_t count = ranges->used.count, next = 0;
    *offset = 0;
    for (; next < count && used[next].offset - *offset < size; next++)
        *offset = used[next].offset + used[next].size;
    if (ranges->size - *offset < size)
        return false;
    memmove(used + next + 1, used + next, (count - next) * sizeof *used);
    used[next] = (trd_range){*offset, size};
    ranges->used.count++;
    return true;
}

void trd_ranges_give_back(trd_ranges *ranges, uint64_t offset)
{
    trd_range *used = ranges->used.items;
    size_t index = 0;
    while (used[index].offset != offset)
        index++;
    ranges->used.count--;
    memmove(used + index, used + index + 1, (ranges->used.count - index) * sizeof *used);
}
