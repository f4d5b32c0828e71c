// Reads the top level of the file, and its added tokens.
#include "text/json/reader.h"

#include <stdio.h>

#include "formats/files.h"
#include "text/json/bulk.h"
#include "text/json/parts.h"

typedef struct added_reader {
    trd_tokenizer *tokenizer;
    trd_vocabulary new_tokens; // those that the model lacks
    trd_normalizer_scratch scratch;
} added_reader;

// The package disregards the id that the file gives an added token. It takes the model's id for the
// same text, or else counts on from the size of the vocabulary.
static trd_status assign_id(added_reader *reader, trd_span text, int32_t *id, trd_error *error)
{
    const trd_vocabulary *vocabulary = &reader->tokenizer->vocabulary;
    *id = trd_vocabulary_find(vocabulary, text);
    if (*id == TRD_NO_TOKEN)
        *id = trd_vocabulary_find(&reader->new_tokens, text);
    if (*id != TRD_NO_TOKEN)
        return TRD_OK;
    *id = (int32_t)(vocabulary->entries.count + reader->new_tokens.entries.count);
    return trd_vocabulary_add(&reader->new_tokens, text, *id, error);
}

static trd_status read_added_token(added_reader *reader, json_t *part, trd_error *error)
{
    trd_tokenizer *tokenizer = reader->tokenizer;
    trd_added_token token = {0};
    trd_span text = {0};
    bool normalized = false;
    const trd_part_field fields[] = {
        {"content", .text = &text, .required = true},
        {"normalized", .flag = &normalized, .required = true},
        {"special", .flag = &token.special, .required = true},
        {"single_word", .flag = &token.single_word},
        {"lstrip", .flag = &token.lstrip},
        {"rstrip", .flag = &token.rstrip},
        {.name = "id"},
    };
    TRD_TRY(trd_part_read(part, fields, TRD_COUNT(fields), error));
    if (text.start == text.end)
        return TRD_OK;
    TRD_TRY(assign_id(reader, text, &token.id, error));
    if (normalized)
        TRD_TRY(trd_normalize(&tokenizer->normalizer, &text, false, &reader->scratch, error));
    if (text.start == text.end)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "the normalizer leaves nothing of \"content\"");
    TRD_TRY(trd_decoder_spell(&tokenizer->decoder, token.id, text, token.special, error));
    trd_added_tokens *tokens = normalized ? &tokenizer->normalized_tokens : &tokenizer->raw_tokens;
    return trd_added_insert(tokens, text, token) ? TRD_OK : TRD_NO_MEMORY(error);
}

static trd_status read_added_tokens(const json_t *list, trd_tokenizer *tokenizer, trd_error *error)
{
    added_reader reader = {.tokenizer = tokenizer};
    trd_status status = TRD_OK;
    for (size_t i = 0; status == TRD_OK && i < json_array_size(list); i++) {
        char where[48];
        snprintf(where, sizeof where, "added_tokens[%zu]", i);
        status =
            trd_within(where, read_added_token(&reader, json_array_get(list, i), error), error);
    }
    trd_vocabulary_free(&reader.new_tokens);
    trd_normalizer_scratch_free(&reader.scratch);
    return status;
}

// Older files leave the model's type to be told from its fields.
static trd_status name_model(json_t *model, trd_error *error)
{
    if (json_object_get(model, "type"))
        return TRD_OK;
    const char *tokens = json_string_value(json_object_get(model, "vocab"));
    const char *type = json_object_get(model, "merges")                     ? "BPE"
                       : json_object_get(model, "max_input_chars_per_word") ? "WordPiece"
                       : tokens && tokens[0] == '['                         ? "Unigram"
                                                                            : "WordLevel";
    return json_object_set_new(model, "type", json_string(type)) ? TRD_NO_MEMORY(error) : TRD_OK;
}

// Fails only for lack of memory. Any other failure is kept for when a text is decoded.
static trd_status read_decoder(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    trd_decoder *decoder = &tokenizer->decoder;
    trd_error *failure = &decoder->failure;
    trd_status status =
        trd_stage_read(&trd_decoder_stage, json_is_null(part) ? NULL : part, tokenizer, failure);
    decoder->status = trd_within("decoder", status, failure);
    const trd_vocabulary *vocabulary = &tokenizer->vocabulary;
    for (size_t i = 0; i < vocabulary->entries.count; i++)
        TRD_TRY(trd_decoder_spell(decoder, vocabulary->entries.items[i].id,
                                  trd_vocabulary_text(vocabulary, i), false, error));
    return status == TRD_OUT_OF_MEMORY ? TRD_NO_MEMORY(error) : TRD_OK;
}

static trd_status read_root(json_t *root, trd_tokenizer *tokenizer, trd_error *error)
{
    json_t *normalizer = NULL, *pretokenizer = NULL, *model = NULL, *post_processor = NULL;
    json_t *added_tokens = NULL;
    trd_span version = trd_span_of_string("1.0");
    const trd_part_field fields[] = {
        {"version", .text = &version},
        {"normalizer", .object = &normalizer},
        {"pre_tokenizer", .object = &pretokenizer},
        {"model", .object = &model, .required = true},
        {"post_processor", .object = &post_processor},
        {"added_tokens", .array = &added_tokens},
        {.name = "decoder"},
        {.name = "padding"},
        {.name = "truncation"},
    };
    TRD_TRY(trd_part_read(root, fields, TRD_COUNT(fields), error));
    if (!trd_span_is(version, "1.0"))
        return TRD_FAIL(error, TRD_UNSUPPORTED, "version \"%s\" is not supported (only 1.0)",
                        version.start);
    TRD_TRY(name_model(model, error));
    const struct {
        const char *name;
        const trd_stage *stage;
        json_t *part;
    } stages[] = {
        {"normalizer", &trd_normalizer_stage, normalizer},
        {"pre_tokenizer", &trd_pretokenizer_stage, pretokenizer},
        {"model", &trd_model_stage, model},
        {"post_processor", &trd_post_processor_stage, post_processor},
    };
    for (size_t i = 0; i < TRD_COUNT(stages); i++)
        TRD_TRY(trd_within(stages[i].name,
                           trd_stage_read(stages[i].stage, stages[i].part, tokenizer, error),
                           error));
    TRD_TRY(read_decoder(json_object_get(root, "decoder"), tokenizer, error));
    return read_added_tokens(added_tokens, tokenizer, error);
}

trd_status trd_read_tokenizer_json(const char *path, trd_tokenizer *tokenizer, trd_error *error)
{
    json_t *root;
    TRD_TRY(trd_bulk_load(path, &root, error));
    trd_status status = read_root(root, tokenizer, error);
    json_decref(root);
    if (status == TRD_OK || !error)
        return status;
    const char *remedy = status == TRD_BAD_FILE      ? TRD_DAMAGED
                         : status == TRD_UNSUPPORTED ? "; use another model, or a newer Treadle"
                                                     : "";
    return TRD_FAIL(error, status, "%s: %s%s", path, error->message, remedy);
}
