// Options, prompts, tokenizing and the length limit.
#include "engine/request.h"

#include "common/names.h"
#include "common/numbers.h"
#include "common/sized.h"
#include "common/utf8_check.h"

// Fails, and notes that the input is to blame.
#define REFUSE(request, why, error, ...)                                                           \
    ((request)->fault = (why), TRD_FAIL(error, TRD_INVALID, __VA_ARGS__))

void trd_embed_desc_init(trd_embed_desc *desc, size_t size)
{
    trd_sized_init(desc, size, &(trd_embed_desc){0}, sizeof *desc);
}

static trd_status append(trd_request *request, const char *text, size_t length, trd_error *error)
{
    if (!TRD_RESERVE(request->text, length) || !TRD_RESERVE(request->text, 1)) // never NULL
        return TRD_NO_MEMORY(error);
    if (length > 0)
        memcpy(request->text.items + request->text.count, text, length);
    request->text.count += length;
    return TRD_OK;
}

// Sets the sequence to the first `count` of `ids`, or to zeros, with room for one more.
static trd_status set_ids(trd_request *request, const void *ids, size_t count, trd_error *error)
{
    trd_sequence *sequence = &request->sequence;
    sequence->ids.count = 0;
    if (!TRD_RESERVE(sequence->ids, count + 1))
        return TRD_NO_MEMORY(error);
    if (ids)
        memcpy(sequence->ids.items, ids, count * sizeof(int32_t));
    else
        memset(sequence->ids.items, 0, count * sizeof(int32_t));
    sequence->ids.count = count;
    return TRD_OK;
}

// Tokenizes the request's text into its sequence, cut to the limit. `*uncut` is the whole count.
static trd_status tokenize(trd_request *request, size_t *uncut, trd_error *error)
{
    const trd_embedder *embedder = request->embedder;
    const trd_specials *specials = &embedder->specials;
    trd_tokenize_desc desc;
    trd_tokenize_desc_init(&desc, sizeof desc);
    desc.max_tokens = (uint64_t)(request->max_tokens - specials->appended);
    trd_tokens tokens;
    trd_status status = trd_tokenize(embedder->tokenizer, request->text.items, request->text.count,
                                     &desc, &tokens, error);
    if (status == TRD_OK)
        status = set_ids(request, tokens.ids, tokens.count, error);
    if (status == TRD_OK && specials->appended)
        request->sequence.ids.items[request->sequence.ids.count++] = specials->last;
    *uncut = tokens.uncut_count + specials->appended;
    trd_tokens_free(&tokens);
    return status;
}

static trd_status take_text(trd_request *request, const trd_input *input, size_t *uncut,
                            trd_error *error)
{
    if (!request->embedder->tokenizer)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "this model has no tokenizer: give it token ids");
    if (trd_utf8_check(input->data, input->length, error) != TRD_OK) {
        request->fault = TRD_FAULT_MALFORMED;
        return TRD_INVALID;
    }
    request->text.count = request->prompt_length;
    TRD_TRY(append(request, input->data, input->length, error));
    return tokenize(request, uncut, error);
}

static trd_status check_sequence(trd_request *request, size_t uncut, trd_error *error)
{
    const trd_sequence *sequence = &request->sequence;
    int64_t vocabulary = request->embedder->config.vocabulary;
    if (uncut == 0)
        return REFUSE(request, TRD_FAULT_MALFORMED, error, "the input has no token");
    if (sequence->truncated && !request->truncate)
        return REFUSE(request, TRD_FAULT_TOO_LONG, error,
                      "the input has %zu tokens, but the limit is %lld", uncut,
                      (long long)request->max_tokens);
    for (size_t i = 0; i < sequence->ids.count; i++)
        if (sequence->ids.items[i] < 0 || sequence->ids.items[i] >= vocabulary)
            return REFUSE(request, TRD_FAULT_MALFORMED, error,
                          "token %zu has the id %d, but the model's ids are 0 to %lld", i,
                          sequence->ids.items[i], (long long)vocabulary - 1);
    return TRD_OK;
}

trd_status trd_request_take(trd_request *request, const trd_input *input, bool allow_embeddings,
                            trd_error *error)
{
    if (!input->data && input->length > 0)
        return REFUSE(request, TRD_FAULT_MALFORMED, error, "the input's data is NULL");
    size_t limit = (size_t)request->max_tokens;
    size_t uncut = input->length;
    size_t kept = uncut < limit ? uncut : limit;
    if (input->kind == TRD_INPUT_TEXT)
        TRD_TRY(take_text(request, input, &uncut, error));
    else if (input->kind == TRD_INPUT_IDS)
        TRD_TRY(set_ids(request, input->data, kept, error));
    else if (input->kind == TRD_INPUT_EMBEDDINGS && allow_embeddings)
        TRD_TRY(set_ids(request, NULL, kept, error));
    else
        return REFUSE(request, TRD_FAULT_MALFORMED, error,
                      "this call does not take an input of kind %d", (int)input->kind);
    request->sequence.skip = input->kind == TRD_INPUT_TEXT ? request->skip : 0;
    request->sequence.truncated = uncut > limit;
    return check_sequence(request, uncut, error);
}

static trd_status refuse_prompt(json_t *prompts, const char *name, trd_error *error)
{
    trd_names names = {0};
    for (void *at = json_object_iter(prompts); at; at = json_object_iter_next(prompts, at))
        trd_names_add(&names, json_object_iter_key(at));
    return TRD_FAIL(error, TRD_INVALID, "the model has no prompt named \"%s\": %s%s", name,
                    names.text[0] ? "choose from " : "it has none, so put any prefix in the text",
                    names.text);
}

static trd_status set_instruction(trd_request *request, const char *task, trd_error *error)
{
    const trd_config *config = &request->embedder->config;
    if (config->family != TRD_FAMILY_DECODER)
        return TRD_FAIL(error, TRD_INVALID,
                        "a %s model takes no instruction: use one of its prompts, or put a prefix "
                        "in the text",
                        config->architecture);
    TRD_TRY(trd_within("the instruction", trd_utf8_check(task, strlen(task), error), error));
    const char *parts[] = {"Instruct: ", task, "\nQuery:"};
    for (size_t i = 0; i < TRD_COUNT(parts); i++)
        TRD_TRY(append(request, parts[i], strlen(parts[i]), error));
    return TRD_OK;
}

static trd_status set_prompt(trd_request *request, const trd_embed_desc *desc, trd_error *error)
{
    const trd_sentence_settings *settings = &request->embedder->settings;
    bool named = desc->prompt && desc->prompt[0];
    if (named && desc->instruction)
        return TRD_FAIL(error, TRD_INVALID, "give a prompt or an instruction, not both");
    if (desc->instruction)
        return set_instruction(request, desc->instruction, error);

    const json_t *prompt = desc->prompt ? NULL : settings->default_prompt;
    if (named)
        prompt = json_object_get(settings->prompts, desc->prompt);
    if (named && !prompt)
        return refuse_prompt(settings->prompts, desc->prompt, error);
    if (!prompt)
        return TRD_OK;
    return append(request, json_string_value(prompt), json_string_length(prompt), error);
}

// As sentence-transformers counts them: the prompt is tokenized alone, less its closing token.
static trd_status count_prompt_tokens(trd_request *request, trd_error *error)
{
    size_t uncut;
    TRD_TRY(tokenize(request, &uncut, error));
    const trd_sequence *prompt = &request->sequence;
    size_t count = prompt->ids.count;
    if (count > 0 && prompt->ids.items[count - 1] == request->embedder->specials.last)
        count--;
    request->skip = (int32_t)count;
    return TRD_OK;
}

static trd_status set_sizes(trd_request *request, const trd_embed_desc *desc, trd_error *error)
{
    const trd_embedder *embedder = request->embedder;
    const trd_embedder_info *info = &embedder->info;
    if (desc->dimensions > info->dimensions)
        return TRD_FAIL(error, TRD_INVALID,
                        "%llu dimensions were asked for, but the model has %llu",
                        (unsigned long long)desc->dimensions, (unsigned long long)info->dimensions);
    request->dimensions = (int64_t)(desc->dimensions ? desc->dimensions : info->dimensions);
    // The model's own cut comes after its normalisation, and the caller's before it.
    int64_t whole = embedder->settings.poolings.count * embedder->config.hidden;
    if (embedder->settings.normalize)
        request->normalized = desc->dimensions ? request->dimensions : whole;

    if (!desc->max_tokens && (int64_t)info->max_tokens <= embedder->specials.count)
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "the model's own limit of %llu tokens leaves no room for a text beside its "
                        "%lld special tokens; correct its settings",
                        (unsigned long long)info->max_tokens, (long long)embedder->specials.count);
    uint64_t limit = desc->max_tokens ? desc->max_tokens : info->max_tokens;
    if (limit > info->positions || (int64_t)limit <= embedder->specials.count)
        return TRD_FAIL(error, TRD_INVALID,
                        "the token limit is %llu, but this model needs one from %lld to %llu",
                        (unsigned long long)limit, (long long)embedder->specials.count + 1,
                        (unsigned long long)info->positions);
    if (desc->truncate && embedder->settings.cuts_start)
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "tokenizer_config.json: \"truncation_side\" is \"left\", but Treadle cuts "
                        "only a text's end; shorten the texts yourself, and do not truncate");
    request->max_tokens = (int64_t)limit;
    request->truncate = desc->truncate;
    return TRD_OK;
}

trd_status trd_request_begin(trd_request *request, trd_embedder *embedder,
                             const trd_embed_desc *desc, trd_error *error)
{
    *request = (trd_request){.embedder = embedder};
    if (!embedder)
        return TRD_FAIL(error, TRD_INVALID, "the embedder is NULL");
    embedder->report = (trd_embed_report){0};
    trd_embed_desc ours;
    trd_embed_desc_init(&ours, sizeof ours);
    if (desc)
        TRD_TRY(trd_sized_read(&ours, sizeof ours, TRD_SIZE_THROUGH(trd_embed_desc, max_tokens),
                               desc, error));
    TRD_TRY(set_sizes(request, &ours, error));
    TRD_TRY(set_prompt(request, &ours, error));
    request->prompt_length = request->text.count;
    if (request->prompt_length > 0 && !embedder->settings.pool_prompt)
        return count_prompt_tokens(request, error);
    return TRD_OK;
}

void trd_request_end(trd_request *request)
{
    free(request->text.items);
    free(request->sequence.ids.items);
}
