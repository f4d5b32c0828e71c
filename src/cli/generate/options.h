// The options of `treadle generate`.
#ifndef TRD_CLI_GENERATE_OPTIONS_H
#define TRD_CLI_GENERATE_OPTIONS_H

#include "cli/generate/writer.h"

// Those that are not the writer's, and the memory that the writer's point into.
typedef struct trd_generate_options {
    const char *model, *output_path, *template_path;
    trd_text_options input;
    bool converses;
    trd_text_list stops; // free its items
    char *variables;     // free it; NULL if memory ran out
} trd_generate_options;

// Exits on wrong usage.
void trd_generate_parse(trd_call *call, trd_generate_options *options, trd_writer *writer);

#endif
