// One run of the parser or the evaluator: its memory, its limits, and its way out.
//
// Nearly every step of a template can fail, so a failure jumps straight back to trd_jinja_attempt.
// That leaks nothing, because all memory belongs to the run. Code in this folder must hold no other
// resource across a call that takes a run.
#ifndef TRD_TEXT_JINJA_RUN_H
#define TRD_TEXT_JINJA_RUN_H

#include <setjmp.h>
#include <stddef.h>
#include <stdint.h>

#include "treadle/status.h"

// Templates come with downloaded models, so none may run away. docs/limits.md states these.
enum {
    TRD_JINJA_MOST_DEPTH = 256,
    TRD_JINJA_MOST_STEPS = 100 * 1000 * 1000,
    TRD_JINJA_MOST_MEBIBYTES = 512,
    TRD_JINJA_MOST_CHARACTERS = 1 << 24, // in one string, and so in the output
};

// Memory with room to go on.
typedef struct trd_jinja_sum {
    char *bytes;
    size_t size, capacity;
} trd_jinja_sum;

// Start with a zeroed one.
typedef struct trd_jinja {
    struct trd_jinja_block *blocks;
    trd_jinja_sum sums[8]; // the longest that trd_jinja_join has made
    size_t bytes, steps;
    int depth;
    int line; // of the template, for messages; 0 outside it
    trd_status status;
    trd_error *error;
    jmp_buf way_out;
} trd_jinja;

typedef void trd_jinja_work(trd_jinja *run, void *context);

trd_status trd_jinja_attempt(trd_jinja *run, trd_jinja_work *work, void *context, trd_error *error);

void trd_jinja_free(trd_jinja *run);

_Noreturn void trd_jinja_fail(trd_jinja *run, trd_status status, const char *format, ...)
    TRD_PRINTF(3, 4);

// For what Python's jinja2 refuses too.
#define TRD_JINJA_WRONG(run, ...) trd_jinja_fail(run, TRD_INVALID, __VA_ARGS__)

// For what it may take, and we do not.
#define TRD_JINJA_LACKS(run, ...)                                                                  \
    trd_jinja_fail(run, TRD_UNSUPPORTED, "Treadle's Jinja lacks " __VA_ARGS__)

// Zeroed memory.
void *trd_jinja_allocate(trd_jinja *run, size_t count, size_t size);

#define TRD_JINJA_NEW(run, type) ((type *)trd_jinja_allocate(run, 1, sizeof(type)))

// Returns `items`, or a copy of them, with room for `more` past `count`.
void *trd_jinja_grow(trd_jinja *run, void *items, size_t count, size_t more, size_t *capacity,
                     size_t size);

// The bytes of `a` and then those of `b`, which must never change. A recent result grows where it
// lies, so a template that gathers a conversation with `x = x + y` does not keep each copy of it.
void *trd_jinja_join(trd_jinja *run, const void *a, size_t a_size, const void *b, size_t b_size);

// A step is a node of the template, or an item or a character that is looked at.
void trd_jinja_spend(trd_jinja *run, size_t steps);

// Every recursion goes between these two.
void trd_jinja_enter(trd_jinja *run);
static inline void trd_jinja_leave(trd_jinja *run)
{
    run->depth--;
}

#endif
