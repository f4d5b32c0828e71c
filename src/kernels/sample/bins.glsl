// A group's histogram. Weights are 64-bit integers, so their sums do not depend on the order in
// which threads add them. Laid end to end, the bins make a line on which a position can be found.
//
// Use it in rounds of `add_to_bin`, one `close_bins` and at most one `find_bin`. All of the group's
// threads must call the last two together.
const uint OWN_BINS = TRD_BINS / THREADS;
const uint SUBGROUPS = THREADS / SUBGROUP_SIZE;

// An atomic's last arguments. The default scope, the device, would need one more feature.
#define IN_GROUP gl_ScopeWorkgroup, gl_StorageSemanticsNone, gl_SemanticsRelaxed

struct Bin {
    uint64_t weight;
    uint64_t position; // within it
    uint index;
};

shared uint low_words[TRD_BINS], high_words[TRD_BINS];
shared uint64_t subgroup_weights[SUBGROUPS];
shared Bin found_bin;

uint64_t own_weights[OWN_BINS], own_start, total_weight; // as of the last `close_bins`

#define own_bin(i) (thread_index() * OWN_BINS + (i))

// Needs a barrier before the first round. Each round then leaves the bins empty.
void empty_bins()
{
    [[unroll]] for (uint i = 0; i < OWN_BINS; i++)
        low_words[own_bin(i)] = high_words[own_bin(i)] = 0;
}

// Vulkan's 64-bit atomics are optional.
void add_to_bin(uint bin, uint64_t weight)
{
    uint low = uint(weight), high = uint(weight >> 32);
    high += uint(atomicAdd(low_words[bin], low, IN_GROUP) > ~low);
    if (high != 0)
        atomicAdd(high_words[bin], high, IN_GROUP);
}

// `sum` is that of a run of `apart` lanes, and becomes that of twice as many.
void join_lanes(inout uint64_t sum, uint apart)
{
    if (apart >= SUBGROUP_SIZE)
        return;
    uint64_t other = join_words(subgroupShuffleXor(uvec2(sum, sum >> 32), apart));
    own_start += (thread_index() & apart) != 0 ? other : 0;
    sum += other;
}

// Returns the weight of all the bins.
uint64_t close_bins()
{
    barrier(); // all has been added
    uint64_t sum = 0;
    [[unroll]] for (uint i = 0; i < OWN_BINS; i++) {
        own_weights[i] = join_words(uvec2(low_words[own_bin(i)], high_words[own_bin(i)]));
        sum += own_weights[i];
    }
    empty_bins();

    // Written out, as in teams.glsl.
    own_start = total_weight = 0;
    join_lanes(sum, 1), join_lanes(sum, 2), join_lanes(sum, 4), join_lanes(sum, 8);
    join_lanes(sum, 16), join_lanes(sum, 32), join_lanes(sum, 64);
    if (thread_index() % SUBGROUP_SIZE == 0)
        subgroup_weights[thread_index() / SUBGROUP_SIZE] = sum;
    barrier(); // those sums are written, and the bins are empty
    for (uint other = 0; other < SUBGROUPS; other++) {
        uint64_t weight = subgroup_weights[other];
        own_start += other < thread_index() / SUBGROUP_SIZE ? weight : 0;
        total_weight += weight;
    }
    return total_weight;
}

// The bin that holds `position`, or the last with any weight if that is past the end. There must be
// one.
Bin find_bin(uint64_t position)
{
    position = min(position, total_weight - 1);
    uint64_t start = own_start;
    [[unroll]] for (uint i = 0; i < OWN_BINS; i++) {
        if (position >= start && position - start < own_weights[i])
            found_bin = Bin(own_weights[i], position - start, own_bin(i));
        start += own_weights[i];
    }
    barrier(); // it is written
    return found_bin;
}
