// Checking a request at the door, and resolving its defaults.
#include <float.h>
#include <inttypes.h>

#include "common/numbers.h"
#include "common/sized.h"
#include "engine/generate/completion.h"

enum { MODELS_VALUE = -1 };

void trd_generate_desc_init(trd_generate_desc *desc, size_t size)
{
    static const trd_generate_desc defaults = {
        .repetition_penalty = MODELS_VALUE,
        .temperature = MODELS_VALUE,
        .top_p = MODELS_VALUE,
        .min_p = MODELS_VALUE,
        .skip_special_tokens = true,
        .continues_prompt = true,
        .top_k = MODELS_VALUE,
        .seed = TRD_ANY_SEED,
    };
    trd_sized_init(desc, size, &defaults, sizeof *desc);
}

static trd_status read_settings(const trd_generator_info *info, const trd_generate_desc *desc,
                                trd_sample_settings *settings, trd_error *error)
{
    const struct {
        const char *name, *range;
        float given, fallback, least, most, *value;
    } rows[] = {
        {"temperature", "finite and at least 0", desc->temperature, info->temperature, 0, FLT_MAX,
         &settings->temperature},
        {"top_p", "from 0 to 1", desc->top_p, info->top_p, 0, 1, &settings->top_p},
        {"min_p", "from 0 to 1", desc->min_p, info->min_p, 0, 1, &settings->min_p},
        {"repetition_penalty", "finite and above 0", desc->repetition_penalty,
         info->repetition_penalty, FLT_MIN, FLT_MAX, &settings->penalty},
    };
    for (size_t i = 0; i < TRD_COUNT(rows); i++) {
        float value = rows[i].given == MODELS_VALUE ? rows[i].fallback : rows[i].given;
        if (!(value >= rows[i].least && value <= rows[i].most))
            return TRD_FAIL(error, TRD_INVALID, "%s is %g, and must be %s", rows[i].name,
                            (double)value, rows[i].range);
        *rows[i].value = value;
    }
    int64_t top_k = desc->top_k == MODELS_VALUE ? info->top_k : desc->top_k;
    if (top_k < 0)
        return TRD_FAIL(error, TRD_INVALID, "top_k is %" PRId64 ", and must be at least 0", top_k);
    settings->slot = -1;
    settings->top_k = top_k < (int64_t)info->vocabulary ? (int32_t)top_k : 0;
    return TRD_OK;
}

static trd_status check_ids(const trd_generator_info *info, const int32_t *ids, size_t count,
                            trd_error *error)
{
    if (count == 0)
        return TRD_FAIL(error, TRD_INVALID, "the prompt has no tokens");
    if (count >= info->context)
        return TRD_FAIL(error, TRD_INVALID,
                        "the prompt has %zu tokens, and the context holds %" PRIu64
                        ", of which one at least must be left to generate",
                        count, info->context);
    for (size_t i = 0; i < count; i++)
        if (ids[i] < 0 || (uint64_t)ids[i] >= info->vocabulary)
            return TRD_FAIL(error, TRD_INVALID,
                            "token %zu of the prompt has id %d, and the model's are 0 to %" PRIu64,
                            i, ids[i], info->vocabulary - 1);
    return TRD_OK;
}

static trd_status start_stream(trd_completion *completion, const trd_generator_info *info,
                               const trd_generate_desc *desc, const int32_t *ids, size_t count,
                               trd_error *error)
{
    TRD_TRY(check_ids(info, ids, count, error));
    uint64_t wanted = desc->max_tokens ? desc->max_tokens : info->max_tokens;
    bool fits = wanted > 0 && wanted <= info->context - count;
    completion->at_limit = fits ? TRD_FINISH_MAX_TOKENS : TRD_FINISH_CONTEXT;
    completion->event.prompt_tokens = count;
    return trd_stream_init(&completion->stream, ids, count,
                           (int64_t)(fits ? count + wanted : info->context), error);
}

static trd_status read_prompt(trd_completion *completion, const trd_generator_info *info,
                              const trd_generate_desc *desc, const trd_input *prompt,
                              trd_error *error)
{
    if (!prompt->data && prompt->length > 0)
        return TRD_FAIL(error, TRD_INVALID, "the prompt's data is NULL");
    if (prompt->kind == TRD_INPUT_IDS)
        return start_stream(completion, info, desc, prompt->data, prompt->length, error);
    if (prompt->kind != TRD_INPUT_TEXT)
        return TRD_FAIL(error, TRD_INVALID, "the prompt is of kind %d, and must be text or ids",
                        (int)prompt->kind);
    if (!info->tokenizer)
        return TRD_FAIL(error, TRD_INVALID, "this model has no tokenizer, so it takes only ids");
    trd_tokens tokens;
    TRD_TRY(trd_tokenize(info->tokenizer, prompt->data ? prompt->data : "", prompt->length, NULL,
                         &tokens, error));
    trd_status status = start_stream(completion, info, desc, tokens.ids, tokens.count, error);
    trd_tokens_free(&tokens);
    return status;
}

static trd_status start_text(trd_completion *completion, const trd_tokenizer *tokenizer,
                             const trd_generate_desc *desc, trd_error *error)
{
    if (!tokenizer)
        return desc->stop_count == 0 ? TRD_OK
                                     : TRD_FAIL(error, TRD_INVALID,
                                                "this model has no tokenizer, so no stop strings");
    for (size_t i = 0; i < desc->stop_count; i++) {
        if (!desc->stops || !desc->stops[i])
            return TRD_FAIL(error, TRD_INVALID, "stop string %zu is NULL", i);
        TRD_TRY(trd_stops_add(&completion->stops, trd_span_of_string(desc->stops[i]), error));
    }
    const trd_stream *stream = &completion->stream;
    TRD_TRY(trd_detokenizer_begin(&completion->detokenizer, tokenizer, stream->tokens.items,
                                  desc->continues_prompt ? stream->tokens.count : 0, error));
    completion->detokenizer.keep_special = !desc->skip_special_tokens;
    return TRD_OK;
}

static trd_status read_request(trd_completion *completion, const trd_generator_info *info,
                               const trd_generate_desc *desc, const trd_input *prompt,
                               trd_error *error)
{
    TRD_TRY(read_settings(info, desc, &completion->settings, error));
    TRD_TRY(read_prompt(completion, info, desc, prompt, error));
    return start_text(completion, info->tokenizer, desc, error);
}

trd_status trd_completion_create(const trd_generator_info *info,
                                 const trd_generation_config *generation,
                                 const trd_generate_desc *desc, const trd_input *prompt,
                                 uint64_t any_seed, trd_completion **completion, trd_error *error)
{
    trd_generate_desc ours;
    trd_generate_desc_init(&ours, sizeof ours);
    if (desc)
        TRD_TRY(trd_sized_read(&ours, sizeof ours, TRD_SIZE_THROUGH(trd_generate_desc, user), desc,
                               error));
    trd_completion *made = calloc(1, sizeof *made);
    if (!made)
        return TRD_NO_MEMORY(error);
    made->ends = ours.ignore_end_tokens ? NULL : generation;
    made->event.user = ours.user;
    made->event.seed = ours.seed == TRD_ANY_SEED ? any_seed : ours.seed;
    trd_status status = read_request(made, info, &ours, prompt, error);
    if (status == TRD_OK)
        *completion = made;
    else
        trd_completion_destroy(made);
    return status;
}

void trd_completion_destroy(trd_completion *completion)
{
    trd_stream_release(&completion->stream);
    trd_stops_free(&completion->stops);
    free(completion->decoded.items);
    free(completion->text.items);
    free(completion);
}
