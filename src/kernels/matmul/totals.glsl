// Adding up the sums of a group whose threads have shared out the inputs. Threads go in teams of
// TEAM, and those with the same place in their teams hold parts of the same TOTALS sums. Until it
// puts them, the includer may use OTHER_QUADS of `room`.
const uint SPAN = SUBGROUP_SIZE < TEAM ? TEAM : SUBGROUP_SIZE; // threads that shuffles combine
const uint TOTAL_QUADS = THREADS / SPAN * TOTALS * TEAM;
shared vec4 room[OTHER_QUADS > TOTAL_QUADS ? OTHER_QUADS : TOTAL_QUADS];

#define my_place() (thread_index() % TEAM)

vec4 plus_lane(vec4 value, uint apart)
{
    return apart >= TEAM && apart < SPAN ? value + subgroupShuffleXor(value, apart) : value;
}

void put_sums(uint index, vec4 value)
{
    // Written out, since NVIDIA's compiler does not unroll a loop of shuffles.
    value = plus_lane(plus_lane(plus_lane(value, 1), 2), 4);
    value = plus_lane(plus_lane(plus_lane(plus_lane(value, 8), 16), 32), 64);
    if (thread_index() % SPAN < TEAM)
        room[(thread_index() / SPAN * TOTALS + index) * TEAM + my_place()] = value;
}

// After a barrier.
vec4 take_sums(uint index, uint place)
{
    vec4 total = room[index * TEAM + place];
    for (uint span = 1; span < THREADS / SPAN; span++)
        total += room[(span * TOTALS + index) * TEAM + place];
    return total;
}
