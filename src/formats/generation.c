#include "formats/generation.h"

#include <math.h>

#include "common/numbers.h"
#include "formats/gguf/parts.h"

enum { MOST_COUNT = INT32_MAX };

// What a format calls the settings of sampling.
typedef struct key_names {
    const char *temperature, *top_k, *top_p, *min_p, *repetition_penalty;
} key_names;

trd_generation_config trd_generation_config_default(void)
{
    return (trd_generation_config){.top_p = 1, .repetition_penalty = 1};
}

static float read_number(trd_fields *fields, const char *key, double most, float fallback)
{
    return (float)trd_field_number(fields, key, most, fallback);
}

static void read_sampling(trd_fields *fields, const key_names *keys, trd_generation_config *to)
{
    enum { MOST_FACTOR = 1000 };
    to->temperature = read_number(fields, keys->temperature, MOST_FACTOR, to->temperature);
    to->top_p = read_number(fields, keys->top_p, 1, to->top_p);
    to->min_p = read_number(fields, keys->min_p, 1, to->min_p);
    float penalty =
        read_number(fields, keys->repetition_penalty, MOST_FACTOR, to->repetition_penalty);
    to->repetition_penalty = penalty > 0 ? penalty : 1;
    // Files that were written for vLLM turn top-k off with -1.
    bool off = json_number_value(trd_field(fields, keys->top_k)) == -1;
    to->top_k = off ? 0 : trd_field_whole(fields, keys->top_k, MOST_COUNT, to->top_k);
}

// An id outside the vocabulary, as with the -1 that some files have for none, is never drawn.
static void add_end(trd_fields *fields, const trd_config *config, double id,
                    trd_generation_config *to)
{
    if (id < 0 || id >= (double)config->vocabulary)
        return;
    for (size_t i = 0; i < to->end_count; i++)
        if (to->ends[i] == (int32_t)id)
            return;
    if (to->end_count < TRD_MOST_END_TOKENS)
        to->ends[to->end_count++] = (int32_t)id;
    else
        trd_fields_fail(fields, TRD_UNSUPPORTED, "it has more than %d end tokens",
                        TRD_MOST_END_TOKENS);
}

// The key holds one id or a list of them.
static void read_ends(trd_fields *fields, const char *key, const trd_config *config,
                      trd_generation_config *to)
{
    const json_t *value = trd_field(fields, key);
    size_t count = json_is_array(value) ? json_array_size(value) : value != NULL;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_is_array(value) ? json_array_get(value, i) : value;
        double id = json_number_value(item);
        if (json_is_number(item) && id == floor(id))
            add_end(fields, config, id, to);
        else
            trd_fields_fail(fields, TRD_BAD_FILE,
                            "\"%s\" must be a token's id or a list of them" TRD_DAMAGED, key);
    }
}

// Lays one file over what has been read before it.
static trd_status read_file(const char *folder, const char *name, const trd_config *config,
                            trd_generation_config *to, bool *samples, trd_error *error)
{
    static const key_names keys = {"temperature", "top_k", "top_p", "min_p", "repetition_penalty"};
    trd_fields fields;
    trd_fields_open(&fields, folder, name, TRD_FILE_OPTIONAL, error);
    *samples = trd_field_flag(&fields, "do_sample", *samples);
    read_sampling(&fields, &keys, to);
    to->max_new_tokens = trd_field_whole(&fields, "max_new_tokens", MOST_COUNT, to->max_new_tokens);
    if (trd_field(&fields, "eos_token_id"))
        to->end_count = 0;
    read_ends(&fields, "eos_token_id", config, to);
    return trd_fields_close(&fields);
}

trd_status trd_generation_config_load(const char *folder, const trd_config *config,
                                      trd_generation_config *generation, trd_error *error)
{
    enum { UNSET = INT32_MIN, TRANSFORMERS_TOP_K = 50 };
    *generation = trd_generation_config_default();
    generation->temperature = 1;
    generation->top_k = UNSET;
    bool samples = false;
    TRD_TRY(read_file(folder, "config.json", config, generation, &samples, error));
    TRD_TRY(read_file(folder, "generation_config.json", config, generation, &samples, error));
    if (!samples)
        generation->temperature = 0;
    if (generation->top_k == UNSET)
        generation->top_k = samples ? TRANSFORMERS_TOP_K : 0;
    return TRD_OK;
}

static bool is_named_as_end(const char *text, size_t length)
{
    static const char *const names[] = {"<|endoftext|>", "<|im_end|>", "<|end_of_text|>",
                                        "<|eot_id|>", "<|eom_id|>"};
    for (size_t i = 0; i < TRD_COUNT(names); i++)
        if (length == strlen(names[i]) && memcmp(text, names[i], length) == 0)
            return true;
    return false;
}

// The converter keeps one id of a list, so the others are known by their texts.
static void find_named_ends(const trd_gguf *file, trd_fields *fields, const trd_config *config,
                            trd_generation_config *to)
{
    trd_gguf_list tokens =
        trd_gguf_field_list(file, fields, "tokenizer.ggml.tokens", TRD_GGUF_STRING);
    for (size_t id = 0; id < tokens.count; id++) {
        size_t length;
        const char *text = trd_cursor_string(&tokens.values, &length);
        if (is_named_as_end(text, length))
            add_end(fields, config, (double)id, to);
    }
}

static trd_status read_gguf(const trd_gguf *file, const trd_config *config,
                            trd_generation_config *to, trd_error *error)
{
    static const key_names keys = {"general.sampling.temp", "general.sampling.top_k",
                                   "general.sampling.top_p", "general.sampling.min_p",
                                   "general.sampling.penalty_repeat"};
    trd_fields fields;
    trd_gguf_fields(file, &fields, error);
    // No key says whether to sample, but these would mean nothing otherwise.
    if (trd_field(&fields, keys.top_k) || trd_field(&fields, keys.top_p) ||
        trd_field(&fields, keys.min_p))
        to->temperature = 1;
    read_sampling(&fields, &keys, to);
    read_ends(&fields, "tokenizer.ggml.eos_token_id", config, to);
    read_ends(&fields, "tokenizer.ggml.eot_token_id", config, to);
    read_ends(&fields, "tokenizer.ggml.eom_token_id", config, to);
    find_named_ends(file, &fields, config, to);
    return trd_fields_close(&fields);
}

trd_status trd_generation_config_load_gguf(const char *path, const trd_config *config,
                                           trd_generation_config *generation, trd_error *error)
{
    *generation = trd_generation_config_default();
    trd_gguf file;
    trd_status status = trd_gguf_open_first(&file, path, error);
    if (status == TRD_OK)
        status = read_gguf(&file, config, generation, error);
    trd_gguf_close(&file);
    return status;
}
