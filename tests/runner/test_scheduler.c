// The page pool, the scheduler and the input block, against a model of a device. In that model a
// slot of the cache holds a hash of all the tokens up to its own, so a step that reads a wrong,
// stale or overwritten page is caught.
#include "common/numbers.h"
#include "common/random.h"
#include "engine/generate/block.h"
#include "runner/folder.h"

enum { MOST_PAGES = 24, MOST_REQUESTS = 40, MOST_STREAMS = 12, MOST_TOKENS = 70, LETTERS = 3 };

typedef struct request {
    trd_stream stream;
    enum { UNSENT, OPEN, ENDED } state;
    int32_t prompt[MOST_PAGES * TRD_PAGE_SIZE];
    int64_t prompt_length;
    int64_t end; // the length at which it meets an end token
} request;

typedef struct world {
    trd_random random;
    trd_scheduler scheduler;
    trd_step_shape most;
    request requests[MOST_REQUESTS];
    uint64_t cache[MOST_PAGES * TRD_PAGE_SIZE];
    int32_t sampled[TRD_STEPS_IN_FLIGHT][MOST_STREAMS]; // by the steps in flight
    int64_t computed, chained;
} world;

static uint64_t extend(uint64_t hash, int32_t token)
{
    return trd_random_bits(&(trd_random){hash + (uint64_t)token});
}

static int32_t next_token(uint64_t hash)
{
    return (int32_t)(hash % LETTERS);
}

static uint64_t *slot_of(world *w, const int32_t *table, int32_t position)
{
    assert_in_range(table[position / TRD_PAGE_SIZE], 0, w->scheduler.pool.count - 1);
    return &w->cache[table[position / TRD_PAGE_SIZE] * TRD_PAGE_SIZE + position % TRD_PAGE_SIZE];
}

static uint64_t hash_through(const trd_turn *turn, const int32_t *ids, int64_t position)
{
    uint64_t hash = 0;
    for (int64_t i = 0; i <= position; i++)
        hash = extend(hash, i < turn->first ? turn->stream->tokens.items[i] : ids[i - turn->first]);
    return hash;
}

// Like a layer: stores every token of the block, and then reads each sequence whole.
static void run_block(world *w, const trd_step *step, trd_step_shape shape, const int32_t *block,
                      int32_t *sampled)
{
    trd_block_layout at = trd_block_layout_of(shape);
    const int32_t *starts = block + at.starts;
    for (int64_t i = 0; i < step->count; i++) {
        for (int32_t token = starts[i]; token < starts[i + 1]; token++) {
            assert_in_range(block[at.slots + token], 0, TRD_COUNT(w->cache) - 1);
            w->cache[block[at.slots + token]] =
                hash_through(&step->turns[i], block + starts[i], block[at.positions + token]);
        }
    }
    for (int64_t token = step->tokens; token < shape.tokens; token++)
        assert_int_equal(block[at.slots + token], -1);
    for (int64_t i = step->count; i < shape.sequences; i++)
        assert_true(block[at.lengths + i] == 0 && starts[i + 1] == step->tokens);

    for (int64_t i = 0; i < step->count; i++) {
        const trd_turn *turn = &step->turns[i];
        const int32_t *table = block + at.tables + i * (shape.max_length / TRD_PAGE_SIZE);
        int32_t length = block[at.lengths + i];
        assert_in_range(length, 1, shape.max_length);
        assert_int_equal(block[at.positions + block[at.rows + i]], length - 1);
        uint64_t hash = 0;
        for (int32_t p = 0; p < length; p++) {
            hash = extend(hash, p < turn->first ? turn->stream->tokens.items[p]
                                                : block[starts[i] + p - turn->first]);
            assert_int_equal(*slot_of(w, table, p), hash);
        }
        sampled[i] = next_token(hash);
    }
}

static void start(world *w, const trd_step *step)
{
    assert_in_range(step->count, 1, w->most.sequences);
    assert_in_range(step->tokens, step->count, w->most.tokens);
    trd_step_shape shape = trd_step_shape_of(step, 8, w->most);
    assert_in_range(shape.tokens, step->tokens, w->most.tokens);
    assert_in_range(shape.sequences, step->count, trd_min(shape.tokens, w->most.sequences));
    int64_t count = trd_block_layout_of(shape).count;
    assert_true(count <= trd_block_layout_of(w->most).count);

    int32_t *block = malloc((size_t)count * sizeof *block);
    memset(block, 0x7F, (size_t)count * sizeof *block);
    if (step->chained)
        memcpy(block, w->sampled[0], (size_t)step->count * sizeof *block);
    trd_block_write(step, shape, block);
    run_block(w, step, shape, block, w->sampled[step->chained]);
    free(block);
    w->computed += step->tokens;
    w->chained += step->chained;
}

// Each page is held as often as streams list it, and the spare ones are all in the ring.
static void check_accounts(const world *w)
{
    const trd_scheduler *scheduler = &w->scheduler;
    const trd_page_pool *pool = &scheduler->pool;
    int32_t holders[MOST_PAGES] = {0}, spare = 0, in_ring = 0;
    for (size_t i = 0; i < scheduler->streams.count; i++) {
        const trd_stream *stream = scheduler->streams.items[i];
        assert_int_equal(stream->pages.count > 0, i < scheduler->running);
        for (size_t j = 0; j < stream->pages.count; j++) {
            int32_t page = stream->pages.items[j];
            holders[page]++;
            if ((int64_t)j >= stream->published) // it may still be written
                assert_int_equal(pool->pages[page].holders, 1);
        }
    }
    for (int32_t page = 0; page < pool->count; page++) {
        assert_int_equal(pool->pages[page].holders, holders[page]);
        spare += holders[page] == 0;
    }
    for (int32_t page = pool->pages[pool->count].after; page != pool->count;
         page = pool->pages[page].after)
        assert_true(holders[page] == 0 && ++in_ring <= spare);
    assert_true(pool->spare == spare && in_ring == spare);
}

// What it has generated is what it would have alone.
static void end(world *w, request *r)
{
    uint64_t hash = 0;
    for (int64_t i = 0; i < (int64_t)r->stream.tokens.count; i++) {
        int32_t token = i < r->prompt_length ? r->prompt[i] : next_token(hash);
        assert_int_equal(r->stream.tokens.items[i], token);
        hash = extend(hash, token);
    }
    trd_scheduler_remove(&w->scheduler, &r->stream);
    trd_stream_release(&r->stream);
    r->state = ENDED;
}

static void step(world *w, bool chains)
{
    trd_scheduler *scheduler = &w->scheduler;
    if (scheduler->in_flight == 0) {
        const trd_step *planned = trd_scheduler_plan(scheduler);
        assert_ptr_equal(planned->turns[0].stream, scheduler->streams.items[0]); // none starves
        start(w, planned);
    }
    const trd_step *ahead = chains ? trd_scheduler_plan_ahead(scheduler) : NULL;
    if (ahead)
        start(w, ahead);
    check_accounts(w);
    for (int64_t i = 0; i < scheduler->steps[0].count; i++) {
        trd_turn turn = scheduler->steps[0].turns[i];
        if (!turn.stream || !turn.samples)
            continue;
        request *r = (request *)turn.stream;
        trd_scheduler_append(scheduler, turn.stream, w->sampled[0][i]);
        if ((int64_t)r->stream.tokens.count == trd_min(r->end, r->stream.limit))
            end(w, r);
    }
    trd_scheduler_retire(scheduler);
    memcpy(w->sampled[0], w->sampled[1], sizeof w->sampled[0]);
    check_accounts(w);
}

static world *world_of(uint64_t seed, int32_t pages, int64_t tokens, int64_t streams)
{
    world *w = calloc(1, sizeof *w);
    w->random.state = seed;
    w->most = (trd_step_shape){tokens, streams, (int64_t)pages * TRD_PAGE_SIZE, false};
    assert_int_equal(trd_scheduler_init(&w->scheduler, pages, tokens, streams, NULL), TRD_OK);
    return w;
}

static void drain(world *w)
{
    while (w->scheduler.streams.count > 0)
        step(w, false);
}

static void world_free(world *w)
{
    assert_int_equal(w->scheduler.pool.spare, w->scheduler.pool.count);
    trd_scheduler_release(&w->scheduler);
    free(w);
}

// The prompt starts with `shared` tokens of that of request `like`.
static void send(world *w, size_t index, size_t like, int64_t shared, int64_t length, int64_t limit)
{
    request *r = &w->requests[index];
    for (int64_t i = 0; i < length; i++)
        r->prompt[i] = i < shared ? w->requests[like].prompt[i]
                                  : (int32_t)trd_random_between(&w->random, 0, LETTERS - 1);
    r->prompt_length = length;
    r->end = limit;
    r->state = OPEN;
    assert_int_equal(trd_stream_init(&r->stream, r->prompt, (size_t)length, limit, NULL), TRD_OK);
    assert_int_equal(trd_scheduler_add(&w->scheduler, &r->stream, NULL), TRD_OK);
}

static void send_random(world *w, size_t index)
{
    trd_random *random = &w->random;
    size_t like = (size_t)trd_random_between(random, 0, (int64_t)index);
    int64_t limit = trd_random_between(random, 2, w->most.max_length);
    int64_t length = trd_random_between(random, 1, limit - 1);
    if (length > TRD_PAGE_SIZE && trd_random_bits(random) % 4 == 0)
        length -= length % TRD_PAGE_SIZE;
    send(w, index, like, w->requests[like].prompt_length, length, limit);
    if (trd_random_bits(random) % 2)
        w->requests[index].end = trd_random_between(random, length + 1, limit);
}

static void random_traffic_reads_the_right_pages_and_leaks_none(void **state)
{
    (void)state;
    int64_t preemptions = 0, chained = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        trd_random sizes = {seed};
        int64_t tokens = trd_random_between(&sizes, 1, MOST_TOKENS);
        world *w = world_of(seed, (int32_t)trd_random_between(&sizes, 1, MOST_PAGES), tokens,
                            trd_random_between(&sizes, 1, trd_min(tokens, MOST_STREAMS)));
        for (size_t sent = 0; sent < MOST_REQUESTS || w->scheduler.streams.count > 0;) {
            int64_t dice = trd_random_between(&w->random, 0, 99);
            request *any = &w->requests[trd_random_between(&w->random, 0, MOST_REQUESTS - 1)];
            if (dice < 4 && sent < MOST_REQUESTS)
                send_random(w, sent++);
            else if (dice == 4 && any->state == OPEN)
                end(w, any);
            else if (w->scheduler.streams.count > 0)
                step(w, seed % 3 > 0);
        }
        preemptions += (int64_t)w->scheduler.preemptions;
        chained += w->chained;
        world_free(w);
    }
    assert_true(preemptions > 100 && chained > 1000); // so the traffic did reach those paths
}

static void requests_sent_together_compute_their_prefix_once(void **state)
{
    (void)state;
    for (int64_t tokens = 7; tokens <= MOST_TOKENS; tokens += 63) {
        world *w = world_of(1, MOST_PAGES, tokens, 4);
        for (size_t i = 0; i < 4; i++)
            send(w, i, 0, i ? 48 : 0, 50, 51);
        drain(w);
        assert_int_equal(w->computed, 48 + 4 * 2);
        world_free(w);
    }
}

static void a_repeated_prompt_computes_its_last_page(void **state)
{
    (void)state;
    world *w = world_of(1, MOST_PAGES, MOST_TOKENS, 4);
    for (size_t i = 0; i < 3; i++) {
        w->computed = 0;
        send(w, i, 0, i ? 48 : 0, 48, 49);
        drain(w);
        assert_int_equal(w->computed, i ? 16 : 48);
    }
    world_free(w);
}

static void the_prefix_used_longest_ago_goes_first(void **state)
{
    (void)state;
    // Each prompt publishes one page, and needs another while it runs. The pool keeps two.
    static const struct {
        size_t like;
        int64_t computed;
    } turns[] = {{0, 17}, {1, 17}, {0, 1}, {3, 17}, {0, 1}, {1, 17}};
    world *w = world_of(1, 3, MOST_TOKENS, 1);
    for (size_t i = 0; i < TRD_COUNT(turns); i++) {
        w->computed = 0;
        send(w, i, turns[i].like, turns[i].like == i ? 0 : 17, 17, 18);
        drain(w);
        assert_int_equal(w->computed, turns[i].computed);
    }
    world_free(w);
}

// With a search from the front, or a gap that is always closed from one side, this takes minutes.
static void a_long_queue_is_left_from_either_end(void **state)
{
    (void)state;
    enum { STREAMS = 1 << 18, ROUNDS = 3 * STREAMS };
    trd_scheduler scheduler;
    assert_int_equal(trd_scheduler_init(&scheduler, 1, 1, 1, NULL), TRD_OK);
    trd_stream *streams = calloc(STREAMS, sizeof *streams);
    for (size_t i = 0; i < STREAMS; i++) {
        streams[i].limit = 2;
        assert_int_equal(trd_scheduler_add(&scheduler, &streams[i], NULL), TRD_OK);
    }
    for (size_t i = 0; i < ROUNDS; i++) {
        trd_stream *stream = &streams[i / 2 % STREAMS]; // the oldest, and then the youngest
        assert_ptr_equal(scheduler.streams.items[i % 2 ? STREAMS - 1 : 0], stream);
        assert_ptr_equal(trd_scheduler_find(&scheduler, stream->number), stream);
        trd_scheduler_remove(&scheduler, stream);
        assert_null(trd_scheduler_find(&scheduler, stream->number));
        assert_int_equal(trd_scheduler_add(&scheduler, stream, NULL), TRD_OK);
    }
    assert_in_range(scheduler.room.count, STREAMS, 2 * STREAMS);
    trd_scheduler_release(&scheduler);
    free(streams);
}

// A pool of one page has one bucket, so every key collides.
static void keys_are_compared_in_full(void **state)
{
    (void)state;
    trd_page_pool pool;
    assert_int_equal(trd_page_pool_init(&pool, 1, NULL), TRD_OK);
    int32_t tokens[TRD_PAGE_SIZE] = {0}, page = trd_page_pool_take(&pool);
    trd_prefix prefix = trd_page_pool_publish(&pool, page, TRD_EMPTY_PREFIX, tokens);
    assert_int_equal(trd_page_pool_find(&pool, TRD_EMPTY_PREFIX, tokens), page);
    assert_int_equal(trd_page_pool_find(&pool, prefix, tokens), TRD_NO_PAGE);
    tokens[TRD_PAGE_SIZE - 1] = 1;
    assert_int_equal(trd_page_pool_find(&pool, TRD_EMPTY_PREFIX, tokens), TRD_NO_PAGE);
    trd_page_pool_release(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_traffic_reads_the_right_pages_and_leaks_none),
        cmocka_unit_test(requests_sent_together_compute_their_prefix_once),
        cmocka_unit_test(a_repeated_prompt_computes_its_last_page),
        cmocka_unit_test(the_prefix_used_longest_ago_goes_first),
        cmocka_unit_test(a_long_queue_is_left_from_either_end),
        cmocka_unit_test(keys_are_compared_in_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
