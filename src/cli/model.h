// The --model option, and finding the folder that it stands for.
#ifndef TRD_CLI_MODEL_H
#define TRD_CLI_MODEL_H

#include "cli/command.h"
#include "hub/hub.h"

// The row of an option table that fills the string `model`.
// clang-format off
#define TRD_MODEL_OPTION(model)                                                                    \
    {"model", 'm', "MODEL", .text = &(model), .help = "a Hugging Face name, or a model's folder"}
// clang-format on

// Exits on wrong usage.
void trd_model_require(const trd_call *call, const char *model);

// trd_hub_find, telling on standard error what it downloads.
trd_status trd_model_find(const char *model, trd_hub_parts parts, char folder[PATH_MAX],
                          trd_error *error);

#endif
