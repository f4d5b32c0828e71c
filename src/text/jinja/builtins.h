// Filters, tests, methods and global functions. Each is a row in a table.
#ifndef TRD_TEXT_JINJA_BUILTINS_H
#define TRD_TEXT_JINJA_BUILTINS_H

#include "common/numbers.h"
#include "text/jinja/value.h"

enum { TRD_MOST_PARAMETERS = 4 };

typedef struct trd_arguments {
    trd_list listed;
    trd_dict named;
} trd_arguments;

// The argument for a parameter, by its place or else by its name, or an absent value.
trd_value trd_argument(trd_jinja *run, const trd_arguments *arguments, size_t index, trd_str name);

typedef struct trd_call {
    trd_value subject;                 // what is filtered or tested, or has the method
    trd_value at[TRD_MOST_PARAMETERS]; // for each parameter; absent if not given
    const trd_arguments *arguments;
    int variant;
} trd_call;

typedef trd_value trd_builtin_function(trd_jinja *run, const trd_call *call);

typedef struct trd_builtin {
    const char *name; // NULL ends a table
    trd_builtin_function *function;
    int variant;                                 // for a function that serves several rows
    int required;                                // how many of the parameters must be given
    const char *parameters[TRD_MOST_PARAMETERS]; // {"*"} takes any, which the function reads
} trd_builtin;

// The row, or NULL.
const trd_builtin *trd_find_builtin(const trd_builtin *table, trd_str name);

trd_value trd_call_builtin(trd_jinja *run, const trd_builtin *builtin, trd_value subject,
                           const trd_arguments *arguments);

// What a template can call. With neither a builtin nor a macro, it is one that we lack.
typedef struct trd_function {
    trd_str name;
    const trd_builtin *builtin;
    trd_value subject; // of a method
    const struct trd_node *macro;
    const struct trd_scope *scope; // in which the macro was defined
} trd_function;

trd_value trd_function_value(trd_jinja *run, trd_function function);

// Undefined if there is none.
trd_value trd_find_global(trd_jinja *run, trd_str name);

// Absent if there is none.
trd_value trd_find_method(trd_jinja *run, trd_value subject, trd_str name);

trd_value trd_apply_filter(trd_jinja *run, trd_str name, trd_value subject,
                           const trd_arguments *arguments);
bool trd_apply_test(trd_jinja *run, trd_str name, trd_value subject,
                    const trd_arguments *arguments);

extern const trd_builtin trd_string_methods[], trd_sequence_filters[];

// String methods that are filters too. They take any subject as text.
trd_builtin_function trd_call_strip, trd_call_replace, trd_call_recase;

// The variants of trd_call_recase. The filter `title` has its own idea of where words start.
enum { TRD_LOWER, TRD_UPPER, TRD_CAPITALIZE, TRD_TITLE_METHOD, TRD_TITLE_FILTER };

trd_str trd_str_recase(trd_jinja *run, trd_str str, int variant);

trd_list trd_split_lines(trd_jinja *run, trd_str str);

// The items as text, with `separator` between them.
trd_value trd_join(trd_jinja *run, trd_list items, trd_str separator);

#endif
