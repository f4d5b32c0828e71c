// Admitting, growing and preempting streams.
#include "engine/generate/scheduler.h"

#include <assert.h>

#include "common/fail.h"
#include "common/numbers.h"

static int64_t pages_for(int64_t tokens)
{
    return trd_ceil_div(tokens, TRD_PAGE_SIZE);
}

static int64_t length_of(const trd_stream *stream)
{
    return (int64_t)stream->tokens.count;
}

trd_status trd_stream_init(trd_stream *stream, const int32_t *prompt, size_t count, int64_t limit,
                           trd_error *error)
{
    *stream = (trd_stream){.limit = limit, .reused = -1};
    if (!TRD_RESERVE(stream->tokens, (size_t)limit) ||
        !TRD_RESERVE(stream->pages, (size_t)pages_for(limit)))
        return TRD_NO_MEMORY(error);
    memcpy(stream->tokens.items, prompt, count * sizeof *prompt);
    stream->tokens.count = count;
    return TRD_OK;
}

void trd_stream_release(trd_stream *stream)
{
    free(stream->tokens.items);
    free(stream->pages.items);
    *stream = (trd_stream){0};
}

// The last pages go first, so the pool reuses them first: a prefix is of no use without its start.
static void vacate(trd_page_pool *pool, trd_stream *stream)
{
    while (stream->pages.count > 0)
        trd_page_pool_let_go(pool, stream->pages.items[--stream->pages.count]);
    stream->fed = stream->published = 0;
    stream->prefix = TRD_EMPTY_PREFIX;
}

static int64_t pages_lacking(const trd_stream *stream, int64_t length)
{
    return pages_for(length) - (int64_t)stream->pages.count;
}

static void grow(trd_page_pool *pool, trd_stream *stream, int64_t length)
{
    while (pages_lacking(stream, length) > 0)
        stream->pages.items[stream->pages.count++] = trd_page_pool_take(pool);
}

static const int32_t *next_to_publish(const trd_stream *stream)
{
    return stream->tokens.items + stream->published * TRD_PAGE_SIZE;
}

static void publish(trd_page_pool *pool, trd_stream *stream)
{
    int64_t full = trd_min(stream->fed, length_of(stream)) / TRD_PAGE_SIZE;
    for (; stream->published < full; stream->published++)
        stream->prefix = trd_page_pool_publish(pool, stream->pages.items[stream->published],
                                               stream->prefix, next_to_publish(stream));
}

// The last token is never shared, since the next is sampled from computing it.
static int64_t most_shared(const trd_stream *stream)
{
    return (length_of(stream) - 1) / TRD_PAGE_SIZE;
}

// Whether the next waiting stream may run. It leaves a spare page for each running one, or it would
// soon be preempted again.
static bool can_admit(const trd_scheduler *scheduler)
{
    int64_t running = (int64_t)scheduler->running;
    if (scheduler->running == scheduler->streams.count || running == scheduler->most_streams)
        return false;
    const trd_page_pool *pool = &scheduler->pool;
    const trd_stream *stream = scheduler->streams.items[running];
    int64_t needed = pages_for(length_of(stream));
    trd_prefix prefix = TRD_EMPTY_PREFIX;
    for (int64_t i = 0; i < most_shared(stream); i++) {
        int32_t page = trd_page_pool_find(pool, prefix, stream->tokens.items + i * TRD_PAGE_SIZE);
        if (page == TRD_NO_PAGE)
            break;
        needed -= pool->pages[page].holders > 0;
        prefix = pool->pages[page].prefix;
    }
    return needed + running <= pool->spare;
}

static trd_stream *admit(trd_scheduler *scheduler)
{
    trd_page_pool *pool = &scheduler->pool;
    trd_stream *stream = scheduler->streams.items[scheduler->running++];
    for (; stream->published < most_shared(stream); stream->published++) {
        int32_t page = trd_page_pool_find(pool, stream->prefix, next_to_publish(stream));
        if (page == TRD_NO_PAGE)
            break;
        trd_page_pool_hold(pool, page);
        stream->pages.items[stream->pages.count++] = page;
        stream->prefix = pool->pages[page].prefix;
    }
    stream->fed = stream->published * TRD_PAGE_SIZE;
    if (stream->reused < 0)
        stream->reused = stream->fed;
    grow(pool, stream, length_of(stream));
    return stream;
}

// Gives each running stream pages for all its tokens, at the cost of the youngest.
static void grow_running(trd_scheduler *scheduler)
{
    trd_stream **streams = scheduler->streams.items;
    for (size_t i = 0; i < scheduler->running;) {
        if (pages_lacking(streams[i], length_of(streams[i])) <= scheduler->pool.spare) {
            grow(&scheduler->pool, streams[i], length_of(streams[i]));
            i++;
        } else {
            vacate(&scheduler->pool, streams[--scheduler->running]);
            scheduler->preemptions++;
        }
    }
}

static trd_step *begin_step(trd_scheduler *scheduler, bool chained)
{
    trd_step *step = &scheduler->steps[scheduler->in_flight++];
    *step = (trd_step){.turns = step->turns, .chained = chained};
    return step;
}

// Feeds as many of the stream's tokens as the step has room for.
static void add_turn(trd_scheduler *scheduler, trd_step *step, trd_stream *stream)
{
    int64_t left = length_of(stream) + step->chained - stream->fed;
    int64_t count = trd_min(left, scheduler->most_tokens - step->tokens);
    assert(count > 0);
    step->turns[step->count++] = (trd_turn){stream, stream->fed, count, count == left};
    step->tokens += count;
    stream->fed += count;
    publish(&scheduler->pool, stream);
}

// A stream is admitted only into a step with room left, so all the running ones before it have had
// their prompts. They take a token each, and the youngest gets the rest.
const trd_step *trd_scheduler_plan(trd_scheduler *scheduler)
{
    assert(scheduler->in_flight == 0 && scheduler->streams.count > 0);
    grow_running(scheduler);
    trd_step *step = begin_step(scheduler, false);
    for (size_t i = 0; i < scheduler->running; i++)
        add_turn(scheduler, step, scheduler->streams.items[i]);
    while (step->tokens < scheduler->most_tokens && can_admit(scheduler))
        add_turn(scheduler, step, admit(scheduler));
    return step;
}

static bool can_chain(const trd_scheduler *scheduler)
{
    const trd_step *last = &scheduler->steps[0];
    if (scheduler->in_flight != 1 || last->tokens != last->count)
        return false;
    int64_t lacking = 0;
    for (const trd_turn *turn = last->turns; turn < last->turns + last->count; turn++) {
        if (!turn->stream || !turn->samples || turn->stream->fed + 1 == turn->stream->limit)
            return false;
        lacking += pages_lacking(turn->stream, turn->stream->fed + 1);
    }
    return lacking <= scheduler->pool.spare &&
           (last->tokens == scheduler->most_tokens || !can_admit(scheduler));
}

const trd_step *trd_scheduler_plan_ahead(trd_scheduler *scheduler)
{
    if (!can_chain(scheduler))
        return NULL;
    trd_step *step = begin_step(scheduler, true);
    for (size_t i = 0; i < scheduler->running; i++) {
        trd_stream *stream = scheduler->streams.items[i];
        grow(&scheduler->pool, stream, stream->fed + 1);
        add_turn(scheduler, step, stream);
    }
    return step;
}

void trd_scheduler_append(trd_scheduler *scheduler, trd_stream *stream, int32_t token)
{
    assert(length_of(stream) < stream->limit);
    stream->tokens.items[stream->tokens.count++] = token;
    publish(&scheduler->pool, stream); // a chained step may be filling a page with it
}

void trd_scheduler_retire(trd_scheduler *scheduler)
{
    trd_step retired = scheduler->steps[0];
    scheduler->steps[0] = scheduler->steps[1];
    scheduler->steps[1] = retired;
    scheduler->in_flight--;
}

void trd_scheduler_abandon(trd_scheduler *scheduler)
{
    scheduler->in_flight = 0;
    trd_page_pool_forget(&scheduler->pool);
}

trd_status trd_scheduler_add(trd_scheduler *scheduler, trd_stream *stream, trd_error *error)
{
    assert(pages_for(stream->limit - 1) <= scheduler->pool.count);
    size_t count = scheduler->streams.count;
    if (scheduler->room.count > 2 * count) { // most of it has been left
        memmove(scheduler->room.items, scheduler->streams.items, count * sizeof(trd_stream *));
        scheduler->room.count = count;
        scheduler->streams.items = scheduler->room.items;
    }
    if (!TRD_PUSH(scheduler->room, stream))
        return TRD_NO_MEMORY(error);
    scheduler->streams.items =
        scheduler->room.items + scheduler->room.count - ++scheduler->streams.count;
    stream->number = ++scheduler->arrivals;
    return TRD_OK;
}

static int compare_with_stream(const void *key, const void *item)
{
    uint64_t wanted = *(const uint64_t *)key, number = (*(trd_stream *const *)item)->number;
    return (wanted > number) - (wanted < number);
}

static trd_stream **place_of(const trd_scheduler *scheduler, uint64_t number)
{
    if (scheduler->streams.count == 0)
        return NULL;
    return bsearch(&number, scheduler->streams.items, scheduler->streams.count,
                   sizeof(trd_stream *), compare_with_stream);
}

trd_stream *trd_scheduler_find(const trd_scheduler *scheduler, uint64_t number)
{
    trd_stream **place = place_of(scheduler, number);
    return place ? *place : NULL;
}

// Closes the gap from its shorter side, so a long queue costs nothing to those that end or time
// out.
static void leave_queue(trd_scheduler *scheduler, const trd_stream *stream)
{
    trd_stream **streams = scheduler->streams.items;
    size_t before = (size_t)(place_of(scheduler, stream->number) - streams);
    size_t after = --scheduler->streams.count - before;
    scheduler->running -= before < scheduler->running;
    if (before < after) {
        memmove(++scheduler->streams.items, streams, before * sizeof(trd_stream *));
    } else {
        memmove(streams + before, streams + before + 1, after * sizeof(trd_stream *));
        scheduler->room.count--;
    }
}

// A step in flight may still write to the pages, but does so before any step of their next holder.
void trd_scheduler_remove(trd_scheduler *scheduler, trd_stream *stream)
{
    for (trd_step *step = scheduler->steps; step < scheduler->steps + scheduler->in_flight; step++)
        for (trd_turn *turn = step->turns; turn < step->turns + step->count; turn++)
            if (turn->stream == stream)
                turn->stream = NULL;
    vacate(&scheduler->pool, stream);
    leave_queue(scheduler, stream);
}

trd_status trd_scheduler_init(trd_scheduler *scheduler, int32_t pages, int64_t most_tokens,
                              int64_t most_streams, trd_error *error)
{
    *scheduler = (trd_scheduler){.most_tokens = most_tokens, .most_streams = most_streams};
    for (size_t i = 0; i < TRD_STEPS_IN_FLIGHT; i++)
        if (!(scheduler->steps[i].turns = calloc((size_t)most_streams, sizeof(trd_turn))))
            return TRD_NO_MEMORY(error);
    return trd_page_pool_init(&scheduler->pool, pages, error);
}

void trd_scheduler_release(trd_scheduler *scheduler)
{
    for (size_t i = 0; i < TRD_STEPS_IN_FLIGHT; i++)
        free(scheduler->steps[i].turns);
    free(scheduler->room.items);
    trd_page_pool_release(&scheduler->pool);
}
