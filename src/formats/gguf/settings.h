// What a GGUF file's keys say of a model, in place of config.json and its companions.
#ifndef TRD_FORMATS_GGUF_SETTINGS_H
#define TRD_FORMATS_GGUF_SETTINGS_H

#include "formats/checkpoint.h"
#include "formats/sentence.h"

// `checkpoint` is that of the same file. It shows what no key records, such as biases.
trd_status trd_gguf_settings_load(const char *path, trd_checkpoint *checkpoint, trd_config *config,
                                  trd_sentence_settings *settings, trd_error *error);

#endif
