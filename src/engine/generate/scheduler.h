// Deciding which tokens each step computes, and in which pages. No device is involved.
//
// Streams are served in order of arrival, so the running ones are always the oldest. When pages run
// out, the youngest gives its own up and waits again, and later recomputes what is no longer in the
// pool. The oldest thus always advances, and none is starved.
//
// Steps run in the order in which they were planned, and each layer of a step stores all its keys
// before it attends. So a page is published as soon as a step is planned to fill it, and streams
// that arrive together share their prefix.
#ifndef TRD_ENGINE_GENERATE_SCHEDULER_H
#define TRD_ENGINE_GENERATE_SCHEDULER_H

#include "common/array.h"
#include "engine/generate/pool.h"

// A sequence of tokens that grows.
typedef struct trd_stream {
    TRD_ARRAY(int32_t) tokens; // those that the host knows
    TRD_ARRAY(int32_t) pages;  // none while it waits
    int64_t limit;             // it ends with this many tokens at the latest
    int64_t fed;               // tokens that are in its pages, once the planned steps have run
    int64_t reused;            // tokens that it found in the pool when it first ran; -1 until then
    int64_t published;         // pages, which make up `prefix`
    trd_prefix prefix;
    uint64_t number; // in order of arrival, from 1
} trd_stream;

// `limit` is above `count`, and all but the last of that many tokens fit the pool. All the memory
// that the stream will need is taken here, so that planning cannot fail.
trd_status trd_stream_init(trd_stream *stream, const int32_t *prompt, size_t count, int64_t limit,
                           trd_error *error);
void trd_stream_release(trd_stream *stream);

// A stream's share of a step.
typedef struct trd_turn {
    trd_stream *stream; // NULL if it has been removed since
    int64_t first, count;
    bool samples; // these are its last tokens, so the step gives the next one
} trd_turn;

typedef struct trd_step {
    trd_turn *turns;
    int64_t count;
    int64_t tokens;
    // Each turn feeds the token that the same turn of the step before samples, which the host does
    // not know yet.
    bool chained;
} trd_step;

enum { TRD_STEPS_IN_FLIGHT = 2 };

typedef struct trd_scheduler {
    trd_page_pool pool;
    int64_t most_tokens, most_streams; // in a step
    struct {
        trd_stream **items;
        size_t count;
    } streams;                    // in order of arrival
    TRD_ARRAY(trd_stream *) room; // ends with them; those that leave from the front move no others
    uint64_t arrivals;
    size_t running;                      // how many of the first streams hold pages
    trd_step steps[TRD_STEPS_IN_FLIGHT]; // planned and not yet retired, the oldest first
    size_t in_flight;
    uint64_t preemptions;
} trd_scheduler;

trd_status trd_scheduler_init(trd_scheduler *scheduler, int32_t pages, int64_t most_tokens,
                              int64_t most_streams, trd_error *error);
// The streams stay the caller's.
void trd_scheduler_release(trd_scheduler *scheduler);

trd_status trd_scheduler_add(trd_scheduler *scheduler, trd_stream *stream, trd_error *error);

// NULL if no stream has that number.
trd_stream *trd_scheduler_find(const trd_scheduler *scheduler, uint64_t number);

// Frees the stream's pages, at any time.
void trd_scheduler_remove(trd_scheduler *scheduler, trd_stream *stream);

// Plans a step, when there are streams and no step is in flight.
const trd_step *trd_scheduler_plan(trd_scheduler *scheduler);

// Plans a chained step after the one in flight. Returns NULL unless that one only decodes, and the
// next would do the same for the same streams.
const trd_step *trd_scheduler_plan_ahead(trd_scheduler *scheduler);

// Gives a stream the token that the oldest step in flight has sampled for it. One that reaches its
// limit must be removed.
void trd_scheduler_append(trd_scheduler *scheduler, trd_stream *stream, int32_t token);

// The oldest step in flight has run, and its tokens have been appended.
void trd_scheduler_retire(trd_scheduler *scheduler);

// The steps in flight have failed, so no page can be trusted. All streams have been removed.
void trd_scheduler_abandon(trd_scheduler *scheduler);

#endif
