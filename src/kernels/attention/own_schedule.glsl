// A short call cannot afford a pass to schedule it. So where a subgroup has a lane for each
// sequence, every subgroup works out what schedule.comp would, and keeps the part that is its own.
#extension GL_KHR_shader_subgroup_ballot : require
#include "kernels/attention/shares.glsl"

uvec2 plus_earlier(uvec2 value, uint apart)
{
    if (apart >= SUBGROUP_SIZE)
        return value;
    uvec2 earlier = subgroupShuffle(value, gl_SubgroupInvocationID - apart & SUBGROUP_SIZE - 1);
    return gl_SubgroupInvocationID >= apart ? value + earlier : value;
}

// The sum over the lanes up to and with this one.
uvec2 running_sum(uvec2 value)
{
    value = plus_earlier(plus_earlier(plus_earlier(value, 1), 2), 4);
    return plus_earlier(plus_earlier(plus_earlier(plus_earlier(value, 8), 16), 32), 64);
}

trd_work schedule_own_work(trd_batch b)
{
    uint lane = gl_SubgroupInvocationID;
    trd_sequence s = trd_sequence_at(b, min(lane, b.sequences - 1));
    uint tiles = lane < b.sequences ? trd_tiles_of(b, s.queries) : 0;
    uint steps = running_sum(uvec2(tiles * trd_steps_in(b, s), 0)).x;
    uint parts = trd_parts_for(b, s, trd_part_steps(b, subgroupShuffle(steps, SUBGROUP_SIZE - 1)));
    uvec2 slots = slots_for(tiles, parts), before = running_sum(slots) - slots;
    if (group_index() == 0 && gl_SubgroupID == 0 && lane < b.sequences)
        store_share(b, lane, uvec3(before, parts)); // in case a pass is to combine

    uint slot = trd_slot_of(b, group_index());
    bool reached = lane < b.sequences && before.x <= slot;
    uint mine = subgroupBallotFindMSB(subgroupBallot(reached));
    uvec4 sizes = subgroupShuffle(uvec4(s.first_query, s.queries, s.first_key, s.keys), mine);
    uvec3 share = subgroupShuffle(uvec3(before, parts), mine);
    return trd_work_in(b, slot, group_index() % b.kv_heads, mine,
                       trd_sequence(sizes.x, sizes.y, sizes.z, sizes.w),
                       trd_share(share.x, share.y, share.z));
}
