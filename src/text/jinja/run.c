#include "text/jinja/run.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/numbers.h"

typedef struct trd_jinja_block {
    struct trd_jinja_block *next;
    max_align_t data[];
} block;

trd_status trd_jinja_attempt(trd_jinja *run, trd_jinja_work *work, void *context, trd_error *error)
{
    run->error = error;
    if (setjmp(run->way_out) == 0)
        work(run, context);
    return run->status;
}

void trd_jinja_free(trd_jinja *run)
{
    while (run->blocks) {
        block *first = run->blocks;
        run->blocks = first->next;
        free(first);
    }
}

void trd_jinja_fail(trd_jinja *run, trd_status status, const char *format, ...)
{
    char message[sizeof run->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (run->line)
        trd_error_set(run->error, status, "line %d: %s", run->line, message);
    else
        trd_error_set(run->error, status, "%s", message);
    run->status = status;
    longjmp(run->way_out, 1);
}

void *trd_jinja_allocate(trd_jinja *run, size_t count, size_t size)
{
    const size_t most = (size_t)TRD_JINJA_MOST_MEBIBYTES << 20;
    if (count > most / size || run->bytes + count * size > most)
        trd_jinja_fail(run, TRD_UNSUPPORTED, "needs more than the limit of %d MiB of memory",
                       TRD_JINJA_MOST_MEBIBYTES);
    block *made = calloc(1, sizeof *made + count * size);
    if (!made)
        trd_jinja_fail(run, TRD_OUT_OF_MEMORY, "out of host memory");
    run->bytes += 2 * sizeof *made + count * size; // the allocator has a header too
    made->next = run->blocks;
    run->blocks = made;
    return made->data;
}

void *trd_jinja_grow(trd_jinja *run, void *items, size_t count, size_t more, size_t *capacity,
                     size_t size)
{
    if (items && more <= *capacity - count)
        return items;
    *capacity = count + (more > count ? more : count);
    void *moved = trd_jinja_allocate(run, *capacity, size);
    return items ? memcpy(moved, items, count * size) : moved;
}

static void add_to(trd_jinja *run, trd_jinja_sum *sum, const void *bytes, size_t size)
{
    if (size == 0)
        return;
    sum->bytes = trd_jinja_grow(run, sum->bytes, sum->size, size, &sum->capacity, 1);
    memcpy(sum->bytes + sum->size, bytes, size);
    sum->size += size;
}

void *trd_jinja_join(trd_jinja *run, const void *a, size_t a_size, const void *b, size_t b_size)
{
    trd_jinja_sum *shortest = run->sums;
    for (trd_jinja_sum *sum = run->sums; sum < run->sums + TRD_COUNT(run->sums); sum++) {
        if (sum->bytes == a && sum->size == a_size) {
            add_to(run, sum, b, b_size);
            return sum->bytes;
        }
        shortest = sum->size < shortest->size ? sum : shortest;
    }
    *shortest = (trd_jinja_sum){0};
    add_to(run, shortest, a, a_size);
    add_to(run, shortest, b, b_size);
    return shortest->bytes;
}

void trd_jinja_spend(trd_jinja *run, size_t steps)
{
    if (steps > TRD_JINJA_MOST_STEPS - run->steps)
        trd_jinja_fail(run, TRD_UNSUPPORTED, "takes more than the limit of %d steps",
                       TRD_JINJA_MOST_STEPS);
    run->steps += steps;
}

void trd_jinja_enter(trd_jinja *run)
{
    trd_jinja_spend(run, 1);
    if (++run->depth > TRD_JINJA_MOST_DEPTH)
        trd_jinja_fail(run, TRD_UNSUPPORTED, "nests deeper than the limit of %d levels",
                       TRD_JINJA_MOST_DEPTH);
}
