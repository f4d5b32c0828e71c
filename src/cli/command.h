// Commands and their options. A command is one file that defines a trd_command, and a row in
// main.c:
//
//     static int run(trd_call *call)
//     {
//         bool json = false;
//         trd_parse(call, (trd_option[]){{"json", .flag = &json, .help = "print JSON"}, {0}});
//         trd_error error;
//         return trd_exit_status(work(call, json, &error), &error);
//     }
//
//     const trd_command trd_work_command = {.name = "work", .summary = "Do work", .run = run};
#ifndef TRD_CLI_COMMAND_H
#define TRD_CLI_COMMAND_H

#include <jansson.h>

#include "common/array.h"
#include "treadle/device.h"
#include "treadle/tensor.h"

enum { TRD_EXIT_FAILURE = 1, TRD_EXIT_USAGE = 2 };

typedef TRD_ARRAY(const char *) trd_text_list;

// A row of an option table, which ends with {0}. Exactly one of `flag`, `text`, `texts`, `number`
// and `real` is set, and points at a variable that holds the default.
typedef struct trd_option {
    const char *name;  // "model" for --model
    char letter;       // 'm' for -m, or 0
    bool once;         // a second text is wrong usage, and does not replace the first
    const char *value; // what the help calls the value; "a|b" also allows only those texts
    const char *help;  // may have several lines
    bool *flag;
    const char **text;
    trd_text_list *texts; // gains one each time that the option is given
    int64_t *number;
    float *real;
    int64_t least, most; // of a number or a real; a `most` of 0 sets no limit
} trd_option;

typedef struct trd_call trd_call;

typedef struct trd_command {
    const char *name;
    const char *usage;          // what follows the name in the help; NULL if it takes no operands
    const char *summary;        // one line
    const char *details;        // closes the help; may be NULL
    int (*run)(trd_call *call); // returns the exit status
} trd_command;

// One run of the program.
struct trd_call {
    const trd_command *command; // NULL until it is known
    // The words not yet parsed. After trd_parse, the operands.
    char **words;
    int word_count;
    // From the options that every command takes.
    trd_device_desc device; // its name is NULL unless one was asked for
    trd_type precision;     // TRD_NONE unless one was asked for
};

// Reads `options` and the shared ones, wherever they stand among the operands. Exits after --help,
// and on wrong usage.
void trd_parse(trd_call *call, const trd_option *options);

// The type that an option calls "f32", "f16", "bf16" or "fp8".
trd_type trd_type_named(const char *name);

// Prints the message and where to find help, and exits with TRD_EXIT_USAGE.
_Noreturn void trd_usage_error(const trd_call *call, const char *format, ...) TRD_PRINTF(2, 3);

// Prints a line on standard error, with control characters made harmless.
void trd_say(const char *format, ...) TRD_PRINTF(1, 2);

// Fails if standard output has not taken all that was printed.
trd_status trd_flush_printed(trd_error *error);

// Prints the message of a failure, and returns the exit status.
int trd_exit_status(trd_status status, const trd_error *error);

// Opens the device that the shared options choose, and names it on standard error.
trd_status trd_open_device(const trd_call *call, trd_device **device, trd_error *error);

// Appends `item`, and takes it over. If memory ran out, `*list` is released and becomes NULL.
void trd_json_append(json_t **list, json_t *item);

// Prints `value` on standard output and releases it. NULL means that memory ran out.
trd_status trd_print_json(json_t *value, trd_error *error);

#endif
