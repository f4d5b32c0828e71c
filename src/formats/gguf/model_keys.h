// The keys of a model lie under the name of its architecture, as in "qwen3.block_count".
#ifndef TRD_FORMATS_GGUF_MODEL_KEYS_H
#define TRD_FORMATS_GGUF_MODEL_KEYS_H

#include <stdio.h>

#include "formats/checkpoint.h"
#include "formats/fields.h"

typedef struct trd_model_keys {
    trd_fields fields;
    trd_checkpoint *checkpoint;
    trd_config *config;
    char key[96];
} trd_model_keys;

// Valid until the next call.
static inline const char *trd_key(trd_model_keys *keys, const char *name)
{
    snprintf(keys->key, sizeof keys->key, "%s.%s", keys->config->architecture, name);
    return keys->key;
}

static inline int64_t trd_key_count(trd_model_keys *keys, const char *name, int64_t most,
                                    int64_t fallback)
{
    return trd_field_count(&keys->fields, trd_key(keys, name), most, fallback);
}

static inline double trd_key_positive(trd_model_keys *keys, const char *name, double fallback)
{
    return trd_field_positive(&keys->fields, trd_key(keys, name), fallback);
}

static inline void trd_key_require_multiple(trd_model_keys *keys, const char *name, int64_t value,
                                            int64_t divisor)
{
    if (value % divisor != 0)
        trd_fields_fail(&keys->fields, TRD_BAD_FILE,
                        "\"%s\" is %lld, which is not a multiple of %lld" TRD_DAMAGED,
                        trd_key(keys, name), (long long)value, (long long)divisor);
}

// Each completes a config whose main sizes have been read.
void trd_gguf_read_qwen3(trd_model_keys *keys, trd_config *config);
void trd_gguf_read_qwen2(trd_model_keys *keys, trd_config *config);
void trd_gguf_read_llama(trd_model_keys *keys, trd_config *config);

#endif
