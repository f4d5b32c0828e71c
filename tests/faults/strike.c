#include "strike.h"

#include <execinfo.h>
#include <pthread.h>
#include <stdlib.h>

enum { DEEPEST = 256 };

extern const char __executable_start[], etext[];

// A wrapper takes no context.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    fault kind;
    bool strikes_all;
    long spared;  // calls at the start of a trial, which earlier trials have dealt with
    bool *failed; // for each byte of our code, whether a call from there has failed
} sweep;
static struct trial {
    bool on;
    long calls;
    size_t callers[DEEPEST];
    int depth; // 0 until a call is struck
} trial;

void sweep_begin(fault kind, bool strikes_all)
{
    sweep.kind = kind;
    sweep.strikes_all = strikes_all;
    sweep.failed = calloc((size_t)(etext - __executable_start), sizeof(bool));
}

bool sweep_is(fault kind)
{
    return sweep.kind == kind;
}

void trial_begin(void)
{
    pthread_mutex_lock(&lock);
    trial = (struct trial){.on = true};
    pthread_mutex_unlock(&lock);
}

bool relent(void)
{
    pthread_mutex_lock(&lock);
    trial.on = false;
    pthread_mutex_unlock(&lock);
    return trial.depth > 0;
}

void trial_end(FILE *report)
{
    if (!relent())
        sweep.spared = 0;
    for (int i = 0; i < trial.depth; i++)
        fprintf(report, "%zx ", trial.callers[i]);
    fputc('\n', report);
}

static bool is_due(void)
{
    void *frames[DEEPEST];
    int count = backtrace(frames, DEEPEST), depth = 0;
    bool due = sweep.strikes_all;
    for (int i = 0; i < count; i++) {
        const char *call = (const char *)frames[i] - 1;
        if (call < __executable_start || call >= etext)
            continue;
        size_t place = trial.callers[depth++] = (size_t)(call - __executable_start);
        due |= !sweep.failed[place];
        sweep.failed[place] = true;
    }
    if (due) {
        sweep.spared = trial.calls;
        trial.depth = depth;
    }
    return due;
}

bool strikes(fault kind)
{
    if (!sweep_is(kind))
        return false;
    pthread_mutex_lock(&lock);
    bool fails = trial.on && (trial.depth > 0 ? kind == FAULT_EXHAUSTION
                                              : ++trial.calls > sweep.spared && is_due());
    pthread_mutex_unlock(&lock);
    return fails;
}
