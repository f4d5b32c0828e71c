// Runs one command again and again under the orders of sweep.py, and makes its calls fail:
//
//     faulty FAULT some|all SOCKET WORD...
//
// The words are those of `treadle`, or "calls" and what calls.c takes. An order is a byte on the
// socket: b and e begin and end a trial, s spares its remaining calls, and r runs the command
// beside the orders that follow. Each is answered with a line. One process serves all trials, since
// a sanitizer starts slowly.
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "calls.h"
#include "strike.h"

enum { MOST_WORDS = 64, MOST_FILES = 256 };

int __real_main(int count, char **words);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *),
                          void *argument);

typedef struct command {
    char **words; // after a first that is not used
    int count;
    FILE *answers;
} command;

static int files_open(void)
{
    int count = 0;
    for (int file = 0; file < MOST_FILES; file++)
        count += fcntl(file, F_GETFD) >= 0;
    return count;
}

static jmp_buf leaving;

// The program exits if it cannot even read its options.
_Noreturn void __wrap_exit(int status)
{
    longjmp(leaving, status);
}

static int run_words(int count, char **words)
{
    switch (setjmp(leaving)) {
    case 0:
        return strcmp(words[1], "calls") == 0 ? run_calls(words + 2) : __real_main(count, words);
    case 2: return 2;
    default: return 1;
    }
}

// Answers with the exit status, and how many files and mappings were left open.
static void *run(void *argument)
{
    const command *c = argument;
    char *words[MOST_WORDS] = {0}; // the program reorders them
    memcpy(words, c->words, (size_t)c->count * sizeof *words);
    int held = files_open() + mappings_open();
    int status = run_words(c->count, words);
    fflush(stdout);
    fprintf(c->answers, "%d %d\n", status, files_open() + mappings_open() - held);
    return NULL;
}

int __wrap_main(int count, char **words)
{
    static const char *const names[FAULTS] = {"memory", "exhaustion", "refusal", "loss"};
    fault kind = 0;
    while (count > 4 && kind < FAULTS && strcmp(words[1], names[kind]) != 0)
        kind++;
    if (count <= 4 || count > MOST_WORDS || kind == FAULTS)
        return 2;
    sweep_begin(kind, strcmp(words[2], "all") == 0);
    memory_install();
    device_install();

    int socket = (int)strtol(words[3], NULL, 10);
    command c = {words + 3, count - 3, fdopen(socket, "w")};
    setvbuf(c.answers, NULL, _IOLBF, 0);
    pthread_t thread;
    bool running = false;
    for (char order; read(socket, &order, 1) == 1;) {
        if (order == 'b') {
            trial_begin();
            fputc('\n', c.answers);
        } else if (order == 's') {
            fprintf(c.answers, "%d\n", relent());
        } else if (order == 'e') {
            trial_end(c.answers);
        } else {
            if (running)
                pthread_join(thread, NULL);
            running = __real_pthread_create(&thread, NULL, run, &c) == 0;
        }
    }
    if (running)
        pthread_join(thread, NULL);
    return fclose(c.answers);
}
