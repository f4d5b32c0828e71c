// Sums and maxima over a team: LANES neighbouring threads, a power of two that the kernel defines.
// All of the group's threads must call these together. Every lane gets the same bits.
//
// Shuffles combine the lanes within a subgroup, and a team that spans several goes on through
// shared memory. So any subgroup size works, down to 1.
const uint TEAM_SPAN = LANES < SUBGROUP_SIZE ? LANES : SUBGROUP_SIZE;
const uint TEAM_PARTS = LANES / TEAM_SPAN;

shared vec4 team_parts[TEAM_PARTS > 1 ? THREADS / TEAM_SPAN : 1];

#define team_index() (thread_index() / LANES)
#define lane_index() (thread_index() % LANES)

vec4 with_lane(vec4 value, uint apart, bool maximum)
{
    if (apart >= TEAM_SPAN)
        return value;
    vec4 other = subgroupShuffleXor(value, apart);
    return maximum ? max(value, other) : value + other;
}

vec4 team_reduce(vec4 value, bool maximum)
{
    // Written out, since NVIDIA's compiler does not unroll a loop of shuffles.
    value = with_lane(with_lane(with_lane(value, 1, maximum), 2, maximum), 4, maximum);
    value = with_lane(with_lane(with_lane(value, 8, maximum), 16, maximum), 32, maximum);
    value = with_lane(value, 64, maximum);
    if (TEAM_PARTS > 1) {
        if (thread_index() % TEAM_SPAN == 0)
            team_parts[thread_index() / TEAM_SPAN] = value;
        barrier(); // the parts are written
        uint first = team_index() * TEAM_PARTS;
        value = team_parts[first];
        for (uint part = first + 1; part < first + TEAM_PARTS; part++)
            value = maximum ? max(value, team_parts[part]) : value + team_parts[part];
        barrier(); // and read, so the next call may write
    }
    return value;
}

vec4 team_sum(vec4 value)
{
    return team_reduce(value, false);
}

vec4 team_max(vec4 value)
{
    return team_reduce(value, true);
}

float team_sum(float value)
{
    return team_sum(vec4(value, 0, 0, 0)).x;
}

float team_max(float value)
{
    return team_max(vec4(value, 0, 0, 0)).x;
}

float sum_of(vec4 quad)
{
    return (quad.x + quad.y) + (quad.z + quad.w);
}

float max_of(vec4 quad)
{
    return max(max(quad.x, quad.y), max(quad.z, quad.w));
}
