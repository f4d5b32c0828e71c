// Parses the command line against option tables, and prints help from the same tables.
#include "cli/options.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/fail.h"

enum { HELP_COLUMN = 28, MOST_THREADS = 1024, SHARED_ROWS = 7 };

// The options of every command, and the values of those that trd_call holds in another form.
typedef struct shared {
    trd_option rows[SHARED_ROWS];
    const char *precision;
    int64_t threads;
    bool help, version;
} shared;

static void shared_init(shared *s, trd_call *call)
{
    *s = (shared){.threads = call->device.threads};
    const trd_option rows[SHARED_ROWS] = {
        {"device", .value = "DEVICE", .text = &call->device.name,
         .help = "auto (the default), cpu, cuda[:N], vulkan[:N]\nor metal"},
        {"precision", .value = "f32|f16|bf16", .text = &s->precision,
         .help = "the type that a model computes in (default: the\nfastest that is accurate)"},
        {"threads", .value = "N", .number = &s->threads, .least = 1, .most = MOST_THREADS,
         .help = "CPU threads (default: one for each core)"},
        {"without", .value = "FEATURES", .text = &call->device.without,
         .help = "device features to do without, between commas;\n`treadle devices` lists them"},
        {"help", 'h', .flag = &s->help, .help = "print this help"},
        {"version", .flag = &s->version, .help = "print the version"},
    };
    memcpy(s->rows, rows, sizeof rows);
}

trd_type trd_type_named(const char *name)
{
    for (trd_type type = TRD_F32; type <= TRD_BF16; type++)
        if (strcmp(name, trd_type_name(type)) == 0)
            return type;
    return TRD_E4M3;
}

static void shared_apply(const shared *s, trd_call *call)
{
    if (s->version) {
        printf("treadle %s\n", trd_version());
        exit(trd_exit_status(TRD_OK, NULL));
    }
    call->device.threads = (uint32_t)s->threads;
    if (s->precision)
        call->precision = trd_type_named(s->precision);
}

static void print_options(const char *title, const trd_option *options)
{
    if (options->name)
        printf("\n%s:\n", title);
    for (const trd_option *option = options; option->name; option++) {
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        width += printf("--%s %s", option->name, option->value ? option->value : "");
        if (width + 2 > HELP_COLUMN) {
            putchar('\n');
            width = 0;
        }
        for (const char *line = option->help; *line; width = 0) {
            int length = (int)strcspn(line, "\n");
            printf("%*s%.*s\n", HELP_COLUMN - width, "", length, line);
            line += length + (line[length] == '\n');
        }
    }
}

void trd_print_shared_options(void)
{
    trd_call unused = {0};
    shared s;
    shared_init(&s, &unused);
    print_options("Options of every command", s.rows);
}

static void print_help(const trd_command *command, const trd_option *options)
{
    printf("%s.\n\nUsage: treadle %s %s\n", command->summary, command->name,
           command->usage ? command->usage : "[OPTION...]");
    print_options("Options", options);
    trd_print_shared_options();
    if (command->details)
        printf("\n%s\n", command->details);
}

// Finds the row for "--name", "--name=value", "-n" or "-nvalue", and the value if the word has one.
static const trd_option *find(const trd_option *options, const char *word, const char **value)
{
    for (const trd_option *option = options; option->name; option++) {
        size_t length = strlen(option->name);
        if (word[1] == '-' && strncmp(word + 2, option->name, length) == 0) {
            const char *rest = word + 2 + length;
            if (*rest && *rest != '=')
                continue;
            *value = *rest ? rest + 1 : NULL;
            return option;
        }
        if (word[1] == option->letter && (!word[2] || !option->flag)) {
            *value = word[2] ? word + 2 : NULL;
            return option;
        }
    }
    return NULL;
}

static bool is_choice(const char *choices, const char *value)
{
    while (*choices) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(value) && strncmp(choices, value, length) == 0)
            return true;
        choices += length + (choices[length] == '|');
    }
    return false;
}

static void store_text(const trd_call *call, const trd_option *option, const char *value)
{
    if (strchr(option->value, '|') && !is_choice(option->value, value))
        trd_usage_error(call, "--%s takes %s, not '%s'", option->name, option->value, value);
    if (option->once && *option->text)
        trd_usage_error(call, "--%s can be given only once", option->name);
    *option->text = value;
}

static void store_real(const trd_call *call, const trd_option *option, const char *value)
{
    char *end;
    float real = strtof(value, &end);
    float most = option->most ? (float)option->most : FLT_MAX;
    if (end == value || *end || !(real >= (float)option->least && real <= most))
        trd_usage_error(call, "--%s takes a number from %" PRId64 " to %g, not '%s'", option->name,
                        option->least, (double)most, value);
    *option->real = real;
}

static void store_number(const trd_call *call, const trd_option *option, const char *value)
{
    char *end;
    errno = 0;
    int64_t number = strtoll(value, &end, 10);
    int64_t most = option->most ? option->most : INT64_MAX;
    if (errno || end == value || *end || number < option->least || number > most)
        trd_usage_error(call, "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                        option->name, option->least, most, value);
    *option->number = number;
}

static void store(const trd_call *call, const trd_option *option, const char *value)
{
    trd_error error;
    if (option->text)
        store_text(call, option, value);
    else if (option->real)
        store_real(call, option, value);
    else if (option->number)
        store_number(call, option, value);
    else if (!TRD_PUSH(*option->texts, value))
        exit(trd_exit_status(TRD_NO_MEMORY(&error), &error));
}

static char *take_word(trd_call *call)
{
    call->word_count--;
    return *call->words++;
}

static bool at_option(const trd_call *call)
{
    return call->word_count > 0 && call->words[0][0] == '-' && call->words[0][1];
}

static void take_option(trd_call *call, const trd_option *options, const shared *s)
{
    const char *word = take_word(call), *value = NULL;
    const trd_option *option = find(options, word, &value);
    if (!option)
        option = find(s->rows, word, &value);
    if (!option)
        trd_usage_error(call, "unknown option '%s'%s", word,
                        word[1] == '-' ? "" : " (put -- before a text that starts with a dash)");
    if (option->flag) {
        if (value)
            trd_usage_error(call, "--%s takes no value", option->name);
        *option->flag = true;
        return;
    }
    if (!value && call->word_count == 0)
        trd_usage_error(call, "%s needs a value: %s", word, option->value);
    store(call, option, value ? value : take_word(call));
}

bool trd_parse_leading(trd_call *call)
{
    shared s;
    shared_init(&s, call);
    while (at_option(call))
        take_option(call, &(trd_option){0}, &s);
    shared_apply(&s, call);
    return s.help;
}

void trd_parse(trd_call *call, const trd_option *options)
{
    shared s;
    shared_init(&s, call);
    char **operands = call->words; // gathered over the words already read
    int count = 0;
    bool only_operands = false;
    while (call->word_count > 0) {
        if (only_operands || !at_option(call)) {
            operands[count++] = take_word(call);
        } else if (strcmp(call->words[0], "--") == 0) {
            take_word(call);
            only_operands = true;
        } else {
            take_option(call, options, &s);
        }
    }
    call->words = operands;
    call->word_count = count;
    if (s.help) {
        print_help(call->command, options);
        exit(trd_exit_status(TRD_OK, NULL));
    }
    shared_apply(&s, call);
    if (count > 0 && !call->command->usage)
        trd_usage_error(call, "unexpected argument '%s'", operands[0]);
}
