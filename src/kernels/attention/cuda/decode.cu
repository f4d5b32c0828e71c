// Attention for 8 or 16 rows on mma.sync, with f32 sums. It is bound by memory, or in a short call
// by the waits that follow each other.
//
// A group's warps take 16 keys each in turn. Each has a ring of stages and a softmax of its own, so
// they meet only at the end, as do the groups of a cluster. Keys and values are the tall operand:
//
//     scores [16 keys, 8 rows] = keys x queries'      sums [columns, 8 rows] += values' x weights
//
// While earlier kernels still run, a warp guesses that they will leave its length and its pages as
// they are, and has its first keys brought to L2. When its turn comes, it asks for queries, keys
// and values at once, and beside them for what shows whether it guessed right.
#include "kernels/attention/cuda/decode_join.cuh"
#include "kernels/attention/cuda/decode_tile.cuh"
#include "kernels/attention/cuda/decode_work.cuh"

INLINE void wait_for_oldest_stage()
{
    static_assert(TRD_MAX_STAGES == 4);
    if (room().stages < 2)
        wait_for_batches<0>();
    if (room().stages == 2)
        wait_for_batches<1>();
    if (room().stages == 3)
        wait_for_batches<2>();
    if (room().stages > 3)
        wait_for_batches<3>();
    __syncwarp();
}

// The bits of the lane's pair of values from `index` on that are not junk from a split cache.
INLINE uint32_t kept_bits(const Stream &stream, uint32_t first, uint32_t index)
{
    uint32_t key = first + key_in_step(index + lane() % 4 * 2);
    uint32_t bits = (stream.has(key) ? 0xFFFF : 0) | (stream.has(key + 1) ? 0xFFFF0000 : 0);
    return is_split() ? bits : ~0U;
}

// Takes all the warp's steps. The first of them are already on their way, one for each stage.
INLINE void walk(const trd_attention_params &p, Stream &stream, Tile &tile, uint32_t ring)
{
#pragma unroll 1
    for (uint32_t step = 0; stream.first_key(step) < stream.work.end; step++) {
        uint32_t first = stream.first_key(step);
        uint32_t stage = ring + modulo(step, room().stages) * room().stage;
        tile.each([&](Octet &o, uint32_t) { o.begin_step(p, first); });
        uint32_t ahead = step + room().stages;
        Step next = stream.step_at(ahead);
        wait_for_oldest_stage();
        tile.score(stage);
        __syncwarp(); // the keys have been read
        fetch_keys(p, next, stage);
        tile.each([&](Octet &o, uint32_t) { o.weigh(p); });
        tile.add_values(stage, {kept_bits(stream, first, 0), kept_bits(stream, first, 8)});
        __syncwarp(); // and the values
        fetch_values(p, next, stage);
        if ((ahead + 1) % Stream::KNOWN_STEPS == 0)
            stream.pages = stream.look_up(ahead + 1);
    }
}

KERNEL(256, 1) decode(PARAMS(trd_attention_params) p)
{
    let_next_start();
    trd_batch batch = attending_batch(p.batch);
    uint32_t warp = warp_index();
    Join join = {Finder::in_cluster(batch), warp};
    join.open();
    bool guessing = Finder::can_guess(batch, p.slopes);
    if (!guessing)
        wait_for_earlier();

    char *own = dynamic_shared() + warp * room().ring;
    uint32_t ring = shared_address(own);
    Finder finder(batch);
    trd_work work;
    Stream stream = {p, work, warp};
    Tile tile;
    int32_t length = finder.load_length();
#pragma unroll 1
    for (;; guessing = false) { // twice after a wrong guess
        work = finder.find(length);
        stream.pages = stream.look_up(0);
        if (guessing)
            hint_first_steps(p, stream);
        Step step = stream.step_at(0);
        tile.each([&](Octet &o, uint32_t first) { o.aim(p, work, first); });
        join.aim(p, work, 0);
        wait_for_earlier();

        if (work.rows)
            tile.each([&](Octet &o, uint32_t) { o.q.load(o.address); });
#pragma unroll 1
        for (uint32_t i = 0;; step = stream.step_at(i)) {
            fetch_keys(p, step, ring + i * room().stage);
            fetch_values(p, step, ring + i * room().stage);
            if (room().stages == 1 || ++i == room().stages)
                break;
        }
        if (!ragged || !guessing)
            break;
        int32_t guessed = length;
        length = finder.load_length();
        uint32_t pages = stream.look_up(0);
        if (__all_sync(ALL_LANES, (length == guessed) & (pages == stream.pages)))
            break;
        wait_for_batches<0>();
    }
    finder.store_schedule();
    if (work.rows == 0)
        return;

    tile.each([&](Octet &o, uint32_t) { o.q.match_keys(); });
    walk(p, stream, tile, ring);
    tile.each([&](Octet &o, uint32_t first) { o.leave(own + first * room().row); });
    join.finish(p, work, p.v_scale * (kv_type == TRD_BF16 ? 1 : 1 / F16_GAIN));
}
