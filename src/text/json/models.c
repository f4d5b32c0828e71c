// Reads "model", once the pre-tokenizer is known.
#include "text/json/bulk.h"
#include "text/json/parts.h"

// The JSON text of "vocab" or "merges", and room for the strings of one item.
typedef struct list_reader {
    trd_tokenizer *tokenizer;
    trd_span json;
    trd_bulk_decoded decoded[2];
    size_t index;
} list_reader;

static trd_status read_token(list_reader *reader, trd_error *error)
{
    trd_span token;
    int32_t id;
    if (!trd_bulk_take_string(&reader->json, &reader->decoded[0], &token))
        return TRD_FAIL(error, TRD_BAD_FILE, "item %zu is not a token", reader->index);
    if (!trd_bulk_take(&reader->json, ':') || !trd_bulk_take_id(&reader->json, &id))
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "the id of \"%.*s\" is not an integer from 0 to 2147483647",
                        (int)trd_span_length(token), token.start);
    return trd_vocabulary_add(&reader->tokenizer->vocabulary, token, id, error);
}

// A merge is ["left", "right"], or in older files "left right".
static bool take_merge(list_reader *reader, trd_span *left, trd_span *right)
{
    trd_span *json = &reader->json;
    if (trd_bulk_take(json, '['))
        return trd_bulk_take_string(json, &reader->decoded[0], left) && trd_bulk_take(json, ',') &&
               trd_bulk_take_string(json, &reader->decoded[1], right) && trd_bulk_take(json, ']');
    if (!trd_bulk_take_string(json, &reader->decoded[0], left))
        return false;
    const char *space = memchr(left->start, ' ', trd_span_length(*left));
    if (!space)
        return false;
    *right = (trd_span){space + 1, left->end};
    left->end = space;
    return true;
}

static trd_status read_merge(list_reader *reader, trd_error *error)
{
    trd_span left, right;
    if (!take_merge(reader, &left, &right))
        return TRD_FAIL(error, TRD_BAD_FILE, "item %zu is not a pair of tokens", reader->index);
    if (trd_span_is(left, "#version:")) // the heading of a merges.txt
        return TRD_OK;
    return trd_bpe_add_merge(&reader->tokenizer->bpe, left, right, error);
}

// Calls `read_item` for each item between the two `brackets`.
static trd_status read_list(trd_tokenizer *tokenizer, trd_span json, const char brackets[2],
                            trd_status (*read_item)(list_reader *, trd_error *), trd_error *error)
{
    list_reader reader = {.tokenizer = tokenizer, .json = json};
    if (!trd_bulk_take(&reader.json, brackets[0]))
        return TRD_FAIL(error, TRD_BAD_FILE, "expected '%c'", brackets[0]);
    trd_status status = TRD_OK;
    for (; status == TRD_OK && !trd_bulk_take(&reader.json, brackets[1]); reader.index++)
        status =
            reader.index == 0 || trd_bulk_take(&reader.json, ',')
                ? read_item(&reader, error)
                : TRD_FAIL(error, TRD_BAD_FILE, "expected ',' after item %zu", reader.index - 1);
    if (status == TRD_OK && !trd_bulk_is_over(&reader.json))
        status = TRD_FAIL(error, TRD_BAD_FILE, "expected nothing after '%c'", brackets[1]);
    free(reader.decoded[0].bytes.items);
    free(reader.decoded[1].bytes.items);
    return reader.decoded[0].starved || reader.decoded[1].starved ? TRD_NO_MEMORY(error) : status;
}

static trd_status read_vocabulary(trd_tokenizer *tokenizer, trd_span json, trd_error *error)
{
    TRD_TRY(trd_within("vocab", read_list(tokenizer, json, "{}", read_token, error), error));
    if (tokenizer->vocabulary.entries.count == 0)
        return TRD_FAIL(error, TRD_BAD_FILE, "\"vocab\" is empty");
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

static trd_status read_bpe(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    trd_bpe *model = &tokenizer->bpe;
    trd_span tokens = {0}, merges = {0}, unknown = {0};
    const trd_part_field fields[] = {
        {"vocab", .text = &tokens, .required = true},
        {"merges", .text = &merges, .required = true},
        {"unk_token", .text = &unknown},
        {"fuse_unk", .flag = &model->fuse_unknown},
        {"ignore_merges", .flag = &model->ignore_merges},
        {"byte_fallback", .flag = &model->byte_fallback, .unsupported = tokenizer->byte_level},
        {"continuing_subword_prefix", .unsupported = true},
        {"end_of_word_suffix", .unsupported = true},
        {"dropout", .unsupported = true},
    };
    TRD_TRY(trd_part_read(part, fields, TRD_COUNT(fields), error));
    model->by_character = !tokenizer->byte_level;
    tokenizer->model = TRD_WORD_MODEL_BPE;
    TRD_TRY(read_vocabulary(tokenizer, tokens, error));
    TRD_TRY(find_unknown(&tokenizer->vocabulary, unknown, &model->unknown, error));
    TRD_TRY(trd_bpe_init(model, &tokenizer->vocabulary, error));
    return trd_within("merges", read_list(tokenizer, merges, "[]", read_merge, error), error);
}

static trd_status read_wordpiece(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    trd_wordpiece *model = &tokenizer->wordpiece;
    trd_span tokens = {0}, unknown = {0}, prefix = {0};
    int32_t longest_word = 0;
    const trd_part_field fields[] = {
        {"vocab", .text = &tokens, .required = true},
        {"unk_token", .text = &unknown, .required = true},
        {"continuing_subword_prefix", .text = &prefix, .required = true},
        {"max_input_chars_per_word", .number = &longest_word, .required = true},
    };
    TRD_TRY(trd_part_read(part, fields, TRD_COUNT(fields), error));
    if (tokenizer->byte_level)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "not supported with a ByteLevel pre_tokenizer");
    tokenizer->model = TRD_WORD_MODEL_WORDPIECE;
    model->longest_word = (size_t)longest_word;
    TRD_TRY(read_vocabulary(tokenizer, tokens, error));
    TRD_TRY(find_unknown(&tokenizer->vocabulary, unknown, &model->unknown, error));
    return trd_wordpiece_init(model, &tokenizer->vocabulary, prefix, error);
}

static const trd_part_type types[] = {{"BPE", read_bpe}, {"WordPiece", read_wordpiece}};

const trd_stage trd_model_stage = {NULL, types, TRD_COUNT(types)};
