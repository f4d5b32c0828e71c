#include "drivers/ranges.h"

static void remove_gap(trd_ranges *ranges, size_t index)
{
    trd_range *gaps = ranges->gaps.items;
    memmove(gaps + index, gaps + index + 1, (--ranges->gaps.count - index) * sizeof *gaps);
}

bool trd_ranges_take(trd_ranges *ranges, uint64_t size, uint64_t *offset)
{
    // A piece follows each gap, so with room for as many gaps, giving one back cannot fail.
    if (ranges->gaps.capacity <= ranges->pieces &&
        !TRD_RESERVE(ranges->gaps, 2 * ranges->pieces + 1))
        return false;
    trd_range *gaps = ranges->gaps.items;
    size_t index = 0;
    while (index < ranges->gaps.count && gaps[index].size < size)
        index++;
    if (index < ranges->gaps.count) {
        *offset = gaps[index].offset;
        gaps[index] = (trd_range){*offset + size, gaps[index].size - size};
        if (gaps[index].size == 0)
            remove_gap(ranges, index);
    } else if (size <= ranges->size - ranges->top) {
        *offset = ranges->top;
        ranges->top += size;
    } else {
        return false;
    }
    ranges->pieces++;
    return true;
}

static size_t count_gaps_before(const trd_ranges *ranges, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = ranges->gaps.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (ranges->gaps.items[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void trd_ranges_give_back(trd_ranges *ranges, trd_range piece)
{
    trd_range *gaps = ranges->gaps.items;
    size_t first = count_gaps_before(ranges, piece.offset), end = first; // the gaps that it joins
    if (end < ranges->gaps.count && gaps[end].offset == piece.offset + piece.size)
        piece.size += gaps[end++].size;
    if (first > 0 && gaps[first - 1].offset + gaps[first - 1].size == piece.offset) {
        first--;
        piece = (trd_range){gaps[first].offset, gaps[first].size + piece.size};
    }
    ranges->pieces--;
    if (piece.offset + piece.size == ranges->top) {
        ranges->top = piece.offset;
        ranges->gaps.count = first;
        return;
    }
    size_t after = ranges->gaps.count - end;
    memmove(gaps + first + 1, gaps + end, after * sizeof *gaps);
    gaps[first] = piece;
    ranges->gaps.count = first + 1 + after;
}
