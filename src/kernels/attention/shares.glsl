// What the two ways to make a schedule share.

// All of a sequence's slots, and those of them that are partial.
uvec2 slots_for(uint tiles, uint parts)
{
    return tiles * uvec2(parts, parts > 1 ? parts : 0);
}

// `share` has the fields of a trd_share.
void store_share(trd_batch b, uint sequence, uvec3 share)
{
    [[unroll]] for (uint field = 0; field < TRD_SHARE_INTS; field++)
        Word(element(b.schedule, TRD_I32, TRD_SHARE_INTS * sequence + field)).bits = share[field];
}
