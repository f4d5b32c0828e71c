// The models that a server offers.
#ifndef TRD_SERVER_SERVED_H
#define TRD_SERVER_SERVED_H

#include "server/job.h"
#include "treadle/chat.h"
#include "treadle/experimental_model.h"

typedef enum trd_task { TRD_TASK_ANY, TRD_TASK_EMBED, TRD_TASK_GENERATE } trd_task;

// What the worker publishes of a model.
typedef enum trd_figure {
    TRD_FIGURE_STEPS,
    TRD_FIGURE_PROMPT_TOKENS,
    TRD_FIGURE_ABANDONED,
    TRD_FIGURE_REUSED_TOKENS, // this and the rest are for generators only
    TRD_FIGURE_GENERATED_TOKENS,
    TRD_FIGURE_PREEMPTIONS,
    TRD_FIGURE_RUNNING,
    TRD_FIGURE_WAITING,
    TRD_FIGURE_HELD_TOKENS,
    TRD_FIGURE_CACHE_TOKENS,
    TRD_FIGURES,
} trd_figure;

// A model at one task. One that has both is two of these, with the same name.
typedef struct trd_served {
    // Fixed once it is open.
    char *name;
    const char *source; // what --model takes
    trd_task task;
    const trd_tokenizer *tokenizer;
    trd_generator *generator;
    trd_chat *chat;
    trd_error no_chat; // why `chat` is NULL
    trd_embedder *embedder;
    trd_tokenizer *own_tokenizer; // an embedder does not lend its own
    trd_text_reading reading;     // the embedder's

    // The worker's.
    trd_jobs jobs;
    double seconds; // of the device's time
    atomic_uint_fast64_t figures[TRD_FIGURES];
} trd_served;

typedef TRD_ARRAY(trd_served) trd_served_list;

// Opens each model from its `source`, and settles the task of those that have none. `sizes` are
// those of every generator, and have the precision of the embedders too.
trd_status trd_served_open(trd_served_list *models, trd_device *device,
                           const trd_generator_desc *sizes, trd_error *error);

void trd_served_close(trd_served_list *models);

#endif
