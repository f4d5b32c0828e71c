// The treadle program: finds the command and runs it.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/model.h"
#include "cli/options.h"
#include "cli/output.h"
#include "common/numbers.h"

extern const trd_command trd_embed_command;
extern const trd_command trd_generate_command;
extern const trd_command trd_tokenize_command;
extern const trd_command trd_serve_command;
extern const trd_command trd_devices_command;
extern const trd_command trd_check_command;
extern const trd_command trd_bench_command;

static const trd_command *const commands[] = {
    &trd_embed_command,   &trd_generate_command, &trd_tokenize_command, &trd_serve_command,
    &trd_devices_command, &trd_check_command,    &trd_bench_command,
};

static int print_help(void)
{
    puts("Treadle runs transformer models on any GPU and on the CPU.\n\n"
         "Usage: treadle COMMAND [OPTION...]\n\nCommands:");
    for (size_t i = 0; i < TRD_COUNT(commands); i++)
        printf("  %-10s%s\n", commands[i]->name, commands[i]->summary);
    trd_print_shared_options();
    puts("\nExamples:\n"
         "  treadle embed -m sentence-transformers/all-MiniLM-L6-v2 \"Hello, world\"\n"
         "  treadle generate -m " TRD_EXAMPLE_GENERATOR " \"What is a loom?\"\n\n"
         "'treadle COMMAND --help' describes a command.");
    return trd_exit_status(TRD_OK, NULL);
}

static const trd_command *take_command(trd_call *call)
{
    const char *name = *call->words++;
    call->word_count--;
    for (size_t i = 0; i < TRD_COUNT(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i];
    trd_usage_error(call, "unknown command '%s'", name);
}

// Reading a mapping past the end of its file raises this signal.
static void on_bus_error(int number, siginfo_t *info, void *context)
{
    static const char message[] =
        "treadle: a file of the model was cut short, or its disk failed, while it was in use\n";
    (void)context;
    trd_output_abandon();
    if (info->si_code == BUS_ADRERR && write(STDERR_FILENO, message, sizeof message - 1) > 0)
        _exit(TRD_EXIT_FAILURE);
    signal(number, SIG_DFL);
    raise(number);
}

// The number of a closed stream would go to the next file that is opened, and messages with it.
// Opened the wrong way round, the stream still fails.
static void occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int main(int argc, char **argv)
{
    signal(SIGXFSZ, SIG_IGN); // a write past `ulimit -f` then fails, and is reported like any other
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
    occupy_closed_streams();

    trd_call call = {.words = argv + 1, .word_count = argc - 1};
    trd_device_desc_init(&call.device, sizeof call.device);
    call.device.name = NULL; // opens as "auto" does
    bool help = trd_parse_leading(&call);
    if (call.word_count > 0 && strcmp(call.words[0], "help") == 0) {
        help = true;
        call.words++;
        call.word_count--;
    }
    if (call.word_count <= 0) {
        if (!help)
            trd_usage_error(&call, "no command was given");
        return print_help();
    }
    call.command = take_command(&call);
    char *ask_for_help[] = {"--help"};
    if (help) {
        call.words = ask_for_help;
        call.word_count = 1;
    }
    return call.command->run(&call);
}
