// Finding a model's files: in a folder, or on the Hugging Face hub through the cache that the
// huggingface_hub package also uses. Part of the program, not of the libraries.
#ifndef TRD_HUB_HUB_H
#define TRD_HUB_HUB_H

#include <limits.h>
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
    void (*progress)(const char *file, int64_t done, int64_t size, void *context); // in bytes
    // Sees the folder with all but the weights, before they are downloaded. A failure spares that.
    trd_status (*preview)(const char *folder, void *context, trd_error *error);
    void *context;
} trd_hub_listener;

// `model` is a path if that exists, and else a name on the hub, of which what the cache lacks is
// downloaded. If it lacks nothing, the network is not used. For a name such as
// "owner/name:Q4_K_M", `folder` becomes the path of a GGUF file.
trd_status trd_hub_find(const char *model, trd_hub_parts parts, const trd_hub_listener *listener,
                        char folder[PATH_MAX], trd_error *error);

// `folder` is what was found for a name. This much of its path leads to all that the cache
// holds of that model.
int trd_hub_home_length(const char *folder);

#endif
