// Reads "model", once the pre-tokenizer is known.
#include "text/json/parts.h"

static trd_status read_vocabulary(json_t *tokens, trd_vocabulary *vocabulary, trd_error *error)
{
    if (json_object_size(tokens) == 0)
        return TRD_FAIL(error, TRD_BAD_FILE, "\"vocab\" is empty");
    for (void *at = json_object_iter(tokens); at; at = json_object_iter_next(tokens, at)) {
        const char *token = json_object_iter_key(at);
        int32_t id;
        if (!trd_part_number(json_object_iter_value(at), &id))
            return TRD_FAIL(error, TRD_BAD_FILE,
                            "the id of \"%s\" is not an integer from 0 to 2147483647", token);
        TRD_TRY(trd_vocabulary_add(vocabulary, trd_span_of_string(token), id, error));
    }
    return TRD_OK;
}

static trd_status find_unknown(const trd_vocabulary *vocabulary, trd_span token, int32_t *id,
                               trd_error *error)
{
    *id = token.start ? trd_vocabulary_find(vocabulary, token) : TRD_NO_TOKEN;
    if (token.start && *id == TRD_NO_TOKEN)
        return TRD_FAIL(error, TRD_BAD_FILE, "the \"unk_token\", \"%s\", is not in \"vocab\"",
                        token.start);
    return TRD_OK;
}

// A merge is ["left", "right"], or in older files "left right".
static bool split_merge(const json_t *merge, trd_span *left, trd_span *right)
{
    if (json_is_string(merge)) {
        trd_span both = trd_part_text(merge);
        const char *space = memchr(both.start, ' ', trd_span_length(both));
        if (!space)
            return false;
        *left = (trd_span){both.start, space};
        *right = (trd_span){space + 1, both.end};
        return true;
    }
    const json_t *first = json_array_get(merge, 0), *second = json_array_get(merge, 1);
    if (json_array_size(merge) != 2 || !json_is_string(first) || !json_is_string(second))
        return false;
    *left = trd_part_text(first);
    *right = trd_part_text(second);
    return true;
}

static trd_status read_merges(const json_t *merges, trd_bpe *model, trd_error *error)
{
    for (size_t i = 0; i < json_array_size(merges); i++) {
        const json_t *merge = json_array_get(merges, i);
        if (json_is_string(merge) && strncmp(json_string_value(merge), "#version", 8) == 0)
            continue; // the heading of a merges.txt
        trd_span left, right;
        if (!split_merge(merge, &left, &right))
            return TRD_FAIL(error, TRD_BAD_FILE, "merge %zu is not a pair of tokens", i);
        TRD_TRY(trd_bpe_add_merge(model, left, right, error));
    }
    return TRD_OK;
}

static trd_status read_bpe(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    trd_bpe *model = &tokenizer->bpe;
    json_t *tokens = NULL, *merges = NULL;
    trd_span unknown = {0};
    const trd_part_field fields[] = {
        {"vocab", .object = &tokens, .required = true},
        {"merges", .array = &merges, .required = true},
        {"unk_token", .text = &unknown},
        {"fuse_unk", .flag = &model->fuse_unknown},
        {"ignore_merges", .flag = &model->ignore_merges},
        {"byte_fallback", .unsupported = true},
        {"continuing_subword_prefix", .unsupported = true},
        {"end_of_word_suffix", .unsupported = true},
        {"dropout", .unsupported = true},
    };
    TRD_TRY(trd_part_read(part, fields, TRD_COUNT(fields), error));
    if (!tokenizer->byte_level)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "not supported without a ByteLevel pre_tokenizer");
    tokenizer->model = TRD_WORD_MODEL_BPE;
    TRD_TRY(read_vocabulary(tokens, &tokenizer->vocabulary, error));
    TRD_TRY(find_unknown(&tokenizer->vocabulary, unknown, &model->unknown, error));
    TRD_TRY(trd_bpe_init(model, &tokenizer->vocabulary, json_array_size(merges), error));
    return read_merges(merges, model, error);
}

static trd_status read_wordpiece(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    trd_wordpiece *model = &tokenizer->wordpiece;
    json_t *tokens = NULL;
    trd_span unknown = {0}, prefix = {0};
    int32_t longest_word = 0;
    const trd_part_field fields[] = {
        {"vocab", .object = &tokens, .required = true},
        {"unk_token", .text = &unknown, .required = true},
        {"continuing_subword_prefix", .text = &prefix, .required = true},
        {"max_input_chars_per_word", .number = &longest_word, .required = true},
    };
    TRD_TRY(trd_part_read(part, fields, TRD_COUNT(fields), error));
    if (tokenizer->byte_level)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "not supported with a ByteLevel pre_tokenizer");
    tokenizer->model = TRD_WORD_MODEL_WORDPIECE;
    model->longest_word = (size_t)longest_word;
    TRD_TRY(read_vocabulary(tokens, &tokenizer->vocabulary, error));
    TRD_TRY(find_unknown(&tokenizer->vocabulary, unknown, &model->unknown, error));
    return trd_wordpiece_init(model, &tokenizer->vocabulary, prefix, error);
}

static const trd_part_type types[] = {{"BPE", read_bpe}, {"WordPiece", read_wordpiece}};

const trd_stage trd_model_stage = {NULL, types, TRD_COUNT(types)};
