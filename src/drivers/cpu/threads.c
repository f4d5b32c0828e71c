// The thread pool. A job is two counters: items not yet claimed, and items not yet finished. The
// caller claims items like any worker and then waits for the items, never for the workers, so a
// worker that the system has set aside holds nobody up unless it is in the middle of one.
#include "drivers/cpu/threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/fail.h"
#include "common/numbers.h"
#include "drivers/driver.h"

enum { CACHE_LINE = 64 };

// Waking a thread takes tens of microseconds, as long as a small job does. Spinning this long spans
// the gaps between the jobs of a forward pass.
#define SPIN_SECONDS 300e-6

typedef struct worker {
    trd_threads *pool;
    pthread_t thread;
    void *scratch;
} worker;

// Where threads sleep until something comes true.
typedef struct waiting_room {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_uint sleepers;
} waiting_room;

struct trd_threads {
    // The job. A worker reads it only while it holds a claim, when it cannot change.
    trd_task *task;
    const void *context;
    uint32_t items;

    atomic_uint unclaimed, unfinished;
    atomic_bool closing;
    waiting_room for_work, for_finish;

    bool crowded; // there are more threads than processors, so spinning would only take their time
    uint32_t count, started;
    worker workers[]; // the first stands for the caller
};

typedef bool condition(trd_threads *pool);

static bool has_work(trd_threads *pool)
{
    return pool->unclaimed > 0 || pool->closing;
}

static bool has_finished(trd_threads *pool)
{
    return pool->unfinished == 0;
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

// Workers offer their processor to others as they spin. The caller does not: all would then wait
// for it to get its turn back.
static bool spin_until(trd_threads *pool, condition *holds, bool yielding)
{
    double deadline = trd_now() + SPIN_SECONDS;
    do {
        for (int i = 0; i < 64; i++) {
            if (holds(pool))
                return true;
            relax();
        }
        if (yielding)
            sched_yield();
    } while (!pool->crowded && trd_now() < deadline);
    return false;
}

// No wake-up is lost: a sleeper counts itself and then looks, a waker changes and then counts.
static void sleep_until(trd_threads *pool, condition *holds, waiting_room *room)
{
    pthread_mutex_lock(&room->lock);
    room->sleepers++;
    while (!holds(pool))
        pthread_cond_wait(&room->changed, &room->lock);
    room->sleepers--;
    pthread_mutex_unlock(&room->lock);
}

static void wake(waiting_room *room)
{
    if (room->sleepers == 0)
        return;
    pthread_mutex_lock(&room->lock); // until the last to arrive is really asleep
    pthread_mutex_unlock(&room->lock);
    pthread_cond_broadcast(&room->changed);
}

// Claims are long runs at first, to keep the counter quiet, and single items towards the end.
static void take_part(trd_threads *pool, void *scratch)
{
    unsigned left = pool->unclaimed;
    while (left > 0) {
        unsigned claim = (unsigned)trd_ceil_div(left, 4 * (int64_t)pool->count);
        if (!atomic_compare_exchange_weak(&pool->unclaimed, &left, left - claim))
            continue;
        for (unsigned i = 0; i < claim; i++)
            pool->task(pool->context, pool->items - left + i, scratch);
        if (atomic_fetch_sub(&pool->unfinished, claim) == claim)
            wake(&pool->for_finish);
        left = pool->unclaimed;
    }
}

static void *work(void *argument)
{
    const worker *self = argument;
    trd_threads *pool = self->pool;
    while (!pool->closing) {
        take_part(pool, self->scratch);
        if (!spin_until(pool, has_work, true))
            sleep_until(pool, has_work, &pool->for_work);
    }
    return NULL;
}

void trd_threads_run(trd_threads *threads, trd_task *task, const void *context, uint32_t items)
{
    void *scratch = threads->workers[0].scratch;
    if (items == 1 || threads->count == 1) {
        for (uint32_t item = 0; item < items; item++)
            task(context, item, scratch);
        return;
    }
    threads->task = task;
    threads->context = context;
    threads->items = items;
    threads->unfinished = items;
    threads->unclaimed = items;
    wake(&threads->for_work);
    take_part(threads, scratch);
    if (!has_finished(threads) && !spin_until(threads, has_finished, false))
        sleep_until(threads, has_finished, &threads->for_finish);
}

// Workers inherit a mask that leaves the program's signals to its own threads.
static int start_worker(worker *self)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int failure = pthread_create(&self->thread, NULL, work, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

static trd_status start(trd_threads *pool, size_t scratch_size, trd_error *error)
{
    for (; pool->started < pool->count; pool->started++) {
        worker *self = &pool->workers[pool->started];
        self->pool = pool;
        if (posix_memalign(&self->scratch, CACHE_LINE, scratch_size) != 0)
            return TRD_NO_MEMORY(error);
        int failure = pool->started > 0 ? start_worker(self) : 0;
        if (failure)
            return TRD_FAIL(error, TRD_OUT_OF_MEMORY,
                            "cannot start thread %u of %u: %s; ask for fewer threads",
                            pool->started + 1, pool->count, strerror(failure));
    }
    return TRD_OK;
}

trd_status trd_threads_create(uint32_t count, size_t scratch_size, trd_threads **threads,
                              trd_error *error)
{
    *threads = NULL;
    trd_threads *pool = calloc(1, sizeof *pool + count * sizeof(worker));
    if (!pool)
        return TRD_NO_MEMORY(error);
    pool->count = count;
    pool->crowded = count > trd_processor_count();
    pool->for_work = (waiting_room){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};
    pool->for_finish = (waiting_room){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};
    trd_status status = start(pool, scratch_size, error);
    if (status == TRD_OK)
        *threads = pool;
    else
        trd_threads_destroy(pool);
    return status;
}

static void close_room(waiting_room *room)
{
    pthread_cond_destroy(&room->changed);
    pthread_mutex_destroy(&room->lock);
}

void trd_threads_destroy(trd_threads *threads)
{
    if (!threads)
        return;
    threads->closing = true;
    wake(&threads->for_work);
    for (uint32_t i = 1; i < threads->started; i++)
        pthread_join(threads->workers[i].thread, NULL);
    for (uint32_t i = 0; i < threads->count; i++)
        free(threads->workers[i].scratch);
    close_room(&threads->for_work);
    close_room(&threads->for_finish);
    free(threads);
}
