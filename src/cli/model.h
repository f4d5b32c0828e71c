// The --model option, and opening the model that it stands for.
#ifndef TRD_CLI_MODEL_H
#define TRD_CLI_MODEL_H

#include "cli/command.h"
#include "hub/hub.h"

// The row of an option table that fills the string `model`.
// clang-format off
#define TRD_MODEL_OPTION(model)                                                                    \
    {"model", 'm', .value = "MODEL", .text = &(model), .once = true,                               \
     .help = "a Hugging Face name, a model's folder or a GGUF file"}
// clang-format on

#define TRD_EXAMPLE_GENERATOR "HuggingFaceTB/SmolLM2-135M-Instruct"

// Exits on wrong usage.
void trd_model_require(const trd_call *call, const char *model);

// Opens a model's folder or GGUF file. While its weights are missing, that fails with TRD_IO.
typedef trd_status trd_model_opener(const char *path, void *context, trd_error *error);

// Finds the model's folder, telling on standard error what it downloads, and opens it.
trd_status trd_model_open(const char *model, trd_hub_parts parts, trd_model_opener *opener,
                          void *context, trd_error *error);

#endif
