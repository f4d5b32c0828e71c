// Running a dispatch. Each thread of a group is a fiber, which stops at every barrier and shuffle.
#include <pmmintrin.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>

#include "common/numbers.h"
#include "objects.h"

// The odd size keeps the tops of the stacks out of one another's cache sets.
enum { STACK_WORDS = (128 * 1024 + 320) / sizeof(void *), SAVED_REGISTERS = 6 };

// Where a fiber has stopped: one of these, or a barrier's line, negated for a SIMD group's.
enum { AT_END = 0, AT_SHUFFLE = -1 };

_Alignas(16) unsigned char shared_memory[SHARED_BYTES];

static _Alignas(16) void *stacks[MAX_THREADS][STACK_WORDS];
static void *fibers[MAX_THREADS], *scheduler; // their stack pointers

static struct {
    const kernel *kernel;
    const void *push;
    uint32_t group, thread;
    int stop;
    // In each round, a SIMD group's lanes read what they wrote in the last one.
    unsigned round;
    lane_bits lanes[2][SIMD_WIDTH];
    sigjmp_buf escape;
    const char *wrong;
} now;

// swapcontext would make a system call each time.
__attribute__((visibility("hidden"))) void switch_stacks(void **from, void *to);
__asm__(".text; switch_stacks:"
        "push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15;"
        "mov %rsp, (%rdi); mov %rsi, %rsp;"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx;"
        "pop %rax; jmp *%rax");

static void stop_at(int place)
{
    now.stop = place;
    switch_stacks(&fibers[now.thread], scheduler);
}

void wait_for_group(int line)
{
    stop_at(line);
}

void wait_for_simd_group(int line)
{
    stop_at(-line);
}

lane_bits shuffle_xor(lane_bits mine, uint32_t mask)
{
    if (mask >= SIMD_WIDTH)
        fault("a shuffle reaches past its SIMD group");
    now.lanes[now.round % 2][now.thread % SIMD_WIDTH] = mine;
    stop_at(AT_SHUFFLE);
    return now.lanes[(now.round - 1) % 2][now.thread % SIMD_WIDTH ^ mask];
}

void fault(const char *what)
{
    now.wrong = what;
    siglongjmp(now.escape, 1);
}

static void on_signal(int number)
{
    fault(number == SIGFPE ? "an integer was divided by 0"
                           : "page fault: the address is not resident, or not aligned");
}

static void begin_thread(void)
{
    now.kernel->run(now.push, now.group, now.thread);
    stop_at(AT_END);
}

// Until its lanes end or wait for the whole group.
static int run_simd_group(uint32_t first)
{
    int stop = AT_SHUFFLE;
    for (; stop < 0; now.round++) {
        for (now.thread = first; now.thread < first + SIMD_WIDTH; now.thread++) {
            switch_stacks(&scheduler, fibers[now.thread]);
            if (now.thread > first && now.stop != stop)
                fault("only some lanes of a SIMD group reach a barrier or a shuffle");
            stop = now.stop;
        }
    }
    return stop;
}

static void run_group(uint32_t threads)
{
    for (uint32_t i = 0; i < threads; i++) {
        void (*begin)(void) = begin_thread;
        void **top = &stacks[i][STACK_WORDS - 2]; // aligned as after a call, once this is popped
        memcpy(top, &begin, sizeof begin);
        fibers[i] = top - SAVED_REGISTERS;
    }
    // Either order of the SIMD groups hides some missing barriers, so groups differ in theirs.
    uint32_t last = threads - SIMD_WIDTH;
    for (int stop = -1; stop != AT_END;) {
        for (uint32_t done = 0; done < threads; done += SIMD_WIDTH) {
            int reached = run_simd_group(now.group % 2 ? last - done : done);
            if (done > 0 && reached != stop)
                fault("only some SIMD groups of a group reach a barrier");
            stop = reached;
        }
    }
}

const char *run_dispatch(const pipeline *state, const void *push, size_t groups, size_t threads)
{
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE};
    struct sigaction before[TRD_COUNT(signals)];
    for (size_t i = 0; i < TRD_COUNT(signals); i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = on_signal}, &before[i]);
    unsigned modes = _mm_getcsr();
    _mm_setcsr(modes | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);

    now.kernel = state->kernel;
    now.push = push;
    now.wrong = NULL;
    if (sigsetjmp(now.escape, 1) == 0) {
        size_t shared = state->kernel->specialize(&state->constants);
        for (now.group = (uint32_t)groups; now.group-- > 0;) {
            memset(shared_memory, 0xFF, shared);
            run_group((uint32_t)threads);
        }
    }

    _mm_setcsr(modes);
    for (size_t i = 0; i < TRD_COUNT(signals); i++)
        sigaction(signals[i], &before[i], NULL);
    return now.wrong;
}
