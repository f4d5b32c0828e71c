// The CPU's thread pool: each item runs once, on scratch that no other thread is using.
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/numbers.h"
#include "common/random.h"
#include "drivers/cpu/threads.h"

enum { MAX_ITEMS = 300, SCRATCH_WORDS = 64, PARTY = 4 };

static trd_threads *create(uint32_t count)
{
    trd_threads *threads;
    assert_int_equal(trd_threads_create(count, SCRATCH_WORDS * sizeof(uint32_t), &threads, NULL),
                     TRD_OK);
    return threads;
}

// Long enough for any thread that waits to stop spinning and go to sleep.
static void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

typedef struct tally {
    uint32_t *runs; // plain memory: the pool must order these writes before its return
    uint32_t slow_item;
} tally;

static void count_run(const void *context, uint32_t item, int64_t previous, void *scratch)
{
    const tally *job = context;
    volatile uint32_t *words = scratch;
    bool own = (uintptr_t)scratch % 64 == 0 && (previous < 0 || words[0] == previous);
    for (int i = 0; i < SCRATCH_WORDS; i++)
        words[i] = item;
    if (item == job->slow_item)
        nap();
    for (int i = 0; i < SCRATCH_WORDS; i++)
        own = own && words[i] == item;
    job->runs[item] += own ? 1 : 1000;
}

static void each_item_runs_once(void **state)
{
    (void)state;
    static const uint32_t counts[] = {1, 2, 3, 8, 40};
    trd_random random = {1};
    for (size_t i = 0; i < TRD_COUNT(counts); i++) {
        trd_threads *threads = create(counts[i]);
        for (int job = 0; job < 500; job++) {
            uint32_t runs[MAX_ITEMS] = {0};
            uint32_t items = trd_random_between(&random, 0, job % 2 ? MAX_ITEMS : 4);
            uint32_t slow_item = job % 50 == 1 ? items - 1 : MAX_ITEMS;
            trd_threads_run(threads, count_run, &(tally){runs, slow_item}, items);
            for (uint32_t item = 0; item < MAX_ITEMS; item++)
                assert_int_equal(runs[item], item < items);
            if (job % 100 == 0)
                nap();
        }
        trd_threads_destroy(threads);
    }
}

typedef struct meeting {
    atomic_int arrived, met, deaf;
} meeting;

// Waits for the other items, which only other threads can be running.
static void meet(const void *context, uint32_t item, int64_t previous, void *scratch)
{
    (void)item;
    (void)previous;
    (void)scratch;
    meeting *m = *(meeting *const *)context;
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    m->deaf += sigismember(&blocked, SIGUSR1);
    m->arrived++;
    for (double deadline = trd_now() + 30; m->arrived < PARTY && trd_now() < deadline;)
        nap();
    m->met += m->arrived == PARTY;
}

static void sleeping_workers_all_join_in_and_take_no_signals(void **state)
{
    (void)state;
    trd_threads *threads = create(PARTY);
    for (int round = 0; round < 5; round++) {
        nap();
        meeting m = {0}, *shared = &m;
        trd_threads_run(threads, meet, &shared, PARTY);
        assert_int_equal(m.met, PARTY);
        assert_int_equal(m.deaf, PARTY - 1);
    }
    trd_threads_destroy(threads);
}

static double processor_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

// A worker that went on spinning would use about as much time as passes, in every period.
static void an_idle_pool_sleeps(void **state)
{
    (void)state;
    trd_threads *threads = create(2);
    uint32_t runs[MAX_ITEMS] = {0};
    trd_threads_run(threads, count_run, &(tally){runs, MAX_ITEMS}, MAX_ITEMS);
    bool quiet = false;
    for (int period = 0; period < 20 && !quiet; period++) {
        double before = processor_seconds();
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
        quiet = processor_seconds() - before < 0.5e-3;
    }
    assert_true(quiet);
    trd_threads_destroy(threads);
}

static void a_pool_closes_before_its_workers_have_begun(void **state)
{
    (void)state;
    for (int round = 0; round < 50; round++)
        trd_threads_destroy(create(PARTY));
    trd_threads_destroy(NULL);
}

static void a_forked_child_can_use_and_close_the_pool(void **state)
{
    (void)state;
    trd_threads *threads = create(PARTY);
    for (int i = 0; i < PARTY; i++)
        nap();
    pid_t child = fork();
    if (child == 0) {
        alarm(30);
        uint32_t runs[MAX_ITEMS] = {0}, right = 0;
        for (int job = 0; job < 3; job++)
            trd_threads_run(threads, count_run, &(tally){runs, MAX_ITEMS}, MAX_ITEMS);
        trd_threads_destroy(threads);
        for (uint32_t item = 0; item < MAX_ITEMS; item++)
            right += runs[item] == 3;
        _exit(right != MAX_ITEMS);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    trd_threads_destroy(threads);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_item_runs_once),
        cmocka_unit_test(sleeping_workers_all_join_in_and_take_no_signals),
        cmocka_unit_test(an_idle_pool_sleeps),
        cmocka_unit_test(a_pool_closes_before_its_workers_have_begun),
        cmocka_unit_test(a_forked_child_can_use_and_close_the_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
