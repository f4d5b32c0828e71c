// The part of the option parser that only main.c needs. Commands use cli/command.h.
#ifndef TRD_CLI_OPTIONS_H
#define TRD_CLI_OPTIONS_H

#include "cli/command.h"

// Reads the shared options that stand before the command's name, and stops at the first other word.
// Returns true if help was asked for.
bool trd_parse_leading(trd_call *call);

void trd_print_shared_options(void);

#endif
