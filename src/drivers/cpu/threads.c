// The thread pool. Items are dealt out in turn, so each thread has a share, which it claims one
// item at a time on a cache line of its own. Then it helps with what is left of the others' shares.
// The caller works like any other thread and then waits for the items, never for the workers, so a
// worker that the system has set aside holds nobody up unless it is in the middle of a share.
//
// Items are numbered on from job to job, as tickets. So every counter only grows, none is reset
// between jobs, and a worker that is late for a job finds all of its tickets gone.
#include "drivers/cpu/threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fail.h"
#include "common/numbers.h"
#include "drivers/driver.h"

// Processors fetch cache lines in pairs, so this is what keeps two counters out of each other's
// way.
enum { APART = 128 };

// Waking a thread takes tens of microseconds, as long as a small job does. Spinning this long spans
// the gaps between the jobs of a forward pass.
#define SPIN_SECONDS 300e-6

typedef struct worker {
    alignas(APART) _Atomic uint64_t claimed; // this share has no ticket left below it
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
    // The job has the tickets from `first` to `end`. A worker reads its task and context only while
    // it holds one, when they cannot change.
    _Atomic uint64_t first, end;
    trd_task *task;
    const void *context;
    atomic_bool closing;

    alignas(APART) _Atomic uint64_t finished; // tickets

    alignas(APART) waiting_room for_work, for_finish;
    bool crowded;  // there are more threads than processors
    pid_t process; // that has the workers
    uint32_t count, started;
    worker workers[]; // the first stands for the caller
};

// `end` is that of the last job that the thread took part in.
typedef bool condition(trd_threads *pool, uint64_t end);

static bool has_work(trd_threads *pool, uint64_t end)
{
    return pool->end != end || pool->closing;
}

static bool has_finished(trd_threads *pool, uint64_t end)
{
    return pool->finished == end;
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

// Workers offer their processor to others as they spin. The caller does so only to its own
// workers, as all would wait for it to get its turn back from another program.
static bool spin_until(trd_threads *pool, condition *holds, uint64_t end, bool yielding)
{
    double deadline = trd_now() + SPIN_SECONDS;
    do {
        for (int i = 0; i < 64; i++) {
            if (holds(pool, end))
                return true;
            relax();
        }
        if (yielding)
            sched_yield();
    } while (trd_now() < deadline);
    return false;
}

// No wake-up is lost: a sleeper counts itself and then looks, a waker changes and then counts.
static void sleep_until(trd_threads *pool, condition *holds, uint64_t end, waiting_room *room)
{
    pthread_mutex_lock(&room->lock);
    room->sleepers++;
    while (!holds(pool, end))
        pthread_cond_wait(&room->changed, &room->lock);
    room->sleepers--;
    pthread_mutex_unlock(&room->lock);
}

// A forked child has no workers, so its caller runs every share. It must keep out of the rooms,
// which would wait for sleepers that are not there.
static bool is_forked(const trd_threads *pool)
{
    return getpid() != pool->process;
}

static void wake(const trd_threads *pool, waiting_room *room)
{
    if (room->sleepers == 0 || is_forked(pool))
        return;
    pthread_mutex_lock(&room->lock); // until the last to arrive is really asleep
    pthread_mutex_unlock(&room->lock);
    pthread_cond_broadcast(&room->changed);
}

// A thread's part in a job.
typedef struct part {
    uint64_t first, end;
    int64_t previous;
    void *scratch;
} part;

// Runs what is left of one thread's share. Its `claimed` is one past the last ticket taken, and the
// next is `count` after that ticket. One from an earlier job means that none has been taken.
static void run_share(trd_threads *pool, uint32_t owner, part *own)
{
    const uint64_t first = own->first, end = own->end;
    _Atomic uint64_t *claimed = &pool->workers[owner].claimed;
    uint64_t done = 0;
    for (uint64_t seen = *claimed;;) {
        uint64_t ticket = seen > first ? seen - 1 + pool->count : first + owner;
        if (ticket >= end)
            break;
        if (atomic_compare_exchange_weak(claimed, &seen, ticket + 1)) {
            uint32_t item = (uint32_t)(ticket - first);
            pool->task(pool->context, item, own->previous, own->scratch);
            own->previous = item;
            seen = ticket + 1;
            done++;
        }
    }
    if (done && atomic_fetch_add(&pool->finished, done) + done == end)
        wake(pool, &pool->for_finish);
}

// Returns the end of the job. That is read first and written last, so a `first` that belongs to a
// later job leaves no tickets.
static uint64_t take_part(trd_threads *pool, uint32_t self)
{
    uint64_t end = pool->end, first = pool->first;
    uint32_t shares = first < end ? (uint32_t)trd_min((int64_t)(end - first), pool->count) : 0;
    part own = {first, end, -1, pool->workers[self].scratch};
    for (uint32_t i = 0, owner = self; i < pool->count; i++) {
        if (owner < shares)
            run_share(pool, owner, &own);
        owner = owner + 1 < pool->count ? owner + 1 : 0;
    }
    return end;
}

static void *work(void *argument)
{
    const worker *self = argument;
    trd_threads *pool = self->pool;
    while (!pool->closing) {
        uint64_t end = take_part(pool, (uint32_t)(self - pool->workers));
        if (!spin_until(pool, has_work, end, true))
            sleep_until(pool, has_work, end, &pool->for_work);
    }
    return NULL;
}

void trd_threads_run(trd_threads *threads, trd_task *task, const void *context, uint32_t items)
{
    if (items <= 1 || threads->count == 1) {
        for (uint32_t item = 0; item < items; item++)
            task(context, item, (int64_t)item - 1, threads->workers[0].scratch);
        return;
    }
    uint64_t first = threads->end, end = first + items;
    threads->task = task;
    threads->context = context;
    atomic_store_explicit(&threads->first, first, memory_order_release);
    threads->end = end;
    wake(threads, &threads->for_work);
    take_part(threads, 0);
    if (!has_finished(threads, end) && !spin_until(threads, has_finished, end, threads->crowded))
        sleep_until(threads, has_finished, end, &threads->for_finish);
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
        if (posix_memalign(&self->scratch, APART, scratch_size) != 0)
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
    size_t size = sizeof(trd_threads) + count * sizeof(worker);
    trd_threads *pool = aligned_alloc(APART, size);
    if (!pool)
        return TRD_NO_MEMORY(error);
    memset(pool, 0, size);
    pool->count = count;
    pool->process = getpid();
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

static void stop(trd_threads *pool)
{
    pool->closing = true;
    wake(pool, &pool->for_work);
    for (uint32_t i = 1; i < pool->started; i++)
        pthread_join(pool->workers[i].thread, NULL);
    close_room(&pool->for_work);
    close_room(&pool->for_finish);
}

void trd_threads_destroy(trd_threads *threads)
{
    if (!threads)
        return;
    if (!is_forked(threads))
        stop(threads);
    for (uint32_t i = 0; i < threads->count; i++)
        free(threads->workers[i].scratch);
    free(threads);
}
