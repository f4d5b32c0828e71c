// Finding a model's files: in a folder, or on the Hugging Face hub through the cache that the
// huggingface_hub package also uses. Part of the program and the Python package, not of the
// libraries.
#ifndef TRD_HUB_HUB_H
#define TRD_HUB_HUB_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "treadle/status.h"

// Which of a model's files are needed.
typedef enum trd_hub_parts {
    TRD_HUB_TOKENIZER,
    TRD_HUB_EMBEDDER,  // also the config, the sentence-transformers settings and the weights
    TRD_HUB_GENERATOR, // also the config, the chat template, the sampling settings and the weights
} trd_hub_parts;

typedef struct trd_hub_listener {
    void (*note)(const char *note, void *context); // a line that the user should see
    // In bytes; `file` is NULL during a wait. False gives the download up, and keeps what has come
    // for the next try.
    bool (*progress)(const char *file, int64_t done, int64_t size, void *context);
    // Opens a model's folder or GGUF file. It may first see the folder with all but the weights,
    // where any failure other than TRD_IO spares their download.
    trd_status (*open)(const char *path, void *context, trd_error *error);
    void *context;
} trd_hub_listener;

// `model` is a path if that exists, and else a name on the hub, of which what the cache lacks is
// downloaded. If it lacks nothing, the network is not used. A name such as "owner/name:Q4_K_M"
// stands for a GGUF file.
trd_status trd_hub_open(const char *model, trd_hub_parts parts, const trd_hub_listener *listener,
                        trd_error *error);

#endif
