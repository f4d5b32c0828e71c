// Finds the tokens, and hands them to the reader of their model.
#include "text/gguf/reader.h"

#include "common/numbers.h"
#include "common/utf8_check.h"
#include "formats/gguf/parts.h"
#include "text/gguf/models.h"

bool trd_gguf_tokens_note(trd_gguf_tokens *tokens, trd_status status)
{
    tokens->fields.status = trd_within(tokens->file->path.text, status, tokens->fields.error);
    return status == TRD_OK;
}

static trd_status visit_all(const trd_gguf_tokens *tokens, trd_token_visitor *visit, void *context,
                            trd_error *error)
{
    trd_cursor texts = tokens->texts, types = tokens->types;
    for (int32_t id = 0; (size_t)id < tokens->count; id++) {
        size_t length;
        const char *text = trd_cursor_string(&texts, &length);
        int32_t type = types.at ? (int32_t)trd_cursor_number(&types, 4) : TRD_TOKEN_NORMAL;
        if (trd_utf8_valid_length(text, length) < length)
            return TRD_FAIL(error, TRD_BAD_FILE, "token %d is not UTF-8" TRD_DAMAGED, id);
        trd_gguf_token token = {trd_span_of(text, length), id, type};
        if (type != TRD_TOKEN_UNUSED)
            TRD_TRY(visit(tokens->tokenizer, token, context, error));
    }
    return TRD_OK;
}

bool trd_gguf_tokens_visit(trd_gguf_tokens *tokens, trd_token_visitor *visit, void *context)
{
    return tokens->fields.status == TRD_OK &&
           trd_gguf_tokens_note(tokens, visit_all(tokens, visit, context, tokens->fields.error));
}

int32_t trd_gguf_tokens_id(trd_gguf_tokens *tokens, const char *key, const char *text)
{
    const trd_vocabulary *vocabulary = &tokens->tokenizer->vocabulary;
    int32_t id = text ? trd_vocabulary_find(vocabulary, trd_span_of_string(text)) : TRD_NO_TOKEN;
    return (int32_t)trd_field_whole(&tokens->fields, key, (int64_t)tokens->count - 1,
                                    id == TRD_NO_TOKEN ? TRD_FIELD_REQUIRED : id);
}

void trd_gguf_tokens_rewrite(trd_gguf_tokens *tokens, trd_rewrite_kind kind)
{
    if (!TRD_PUSH(tokens->tokenizer->normalizer, (trd_rewrite){.kind = kind}))
        trd_fields_fail(&tokens->fields, TRD_OUT_OF_MEMORY, "out of host memory");
}

void trd_gguf_tokens_frame(trd_gguf_tokens *tokens, trd_ids *side, int32_t id)
{
    if (!TRD_PUSH(*side, id))
        trd_fields_fail(&tokens->fields, TRD_OUT_OF_MEMORY, "out of host memory");
}

trd_status trd_gguf_add_token(trd_tokenizer *tokenizer, trd_gguf_token token, trd_error *error)
{
    TRD_TRY(trd_vocabulary_add(&tokenizer->vocabulary, token.text, token.id, error));
    return trd_decoder_spell(&tokenizer->decoder, token.id, token.text, trd_token_is_special(token),
                             error);
}

static void find_tokens(trd_gguf_tokens *tokens)
{
    static const char texts_key[] = TRD_TOKENIZER_KEY("tokens");
    static const char types_key[] = TRD_TOKENIZER_KEY("token_type");
    trd_fields *fields = &tokens->fields;
    trd_gguf_list texts = trd_gguf_field_list(tokens->file, fields, texts_key, TRD_GGUF_STRING);
    tokens->count = texts.count;
    tokens->texts = texts.values;
    if (texts.count < 1 || texts.count > INT32_MAX)
        trd_fields_fail(fields, TRD_BAD_FILE, "\"%s\" has %zu items" TRD_DAMAGED, texts_key,
                        texts.count);
    if (!trd_field(fields, types_key))
        return;
    trd_gguf_list types = trd_gguf_field_list(tokens->file, fields, types_key, TRD_GGUF_I32);
    tokens->types = types.values;
    if (types.count != texts.count)
        trd_fields_fail(fields, TRD_BAD_FILE, "\"%s\" has %zu items, for %zu tokens" TRD_DAMAGED,
                        types_key, types.count, texts.count);
}

static void read_model(trd_gguf_tokens *tokens)
{
    static const char key[] = TRD_TOKENIZER_KEY("model");
    static const struct {
        const char *name;
        void (*read)(trd_gguf_tokens *tokens);
    } known[] = {{"gpt2", trd_gguf_read_bpe},
                 {"llama", trd_gguf_read_sentencepiece},
                 {"bert", trd_gguf_read_wordpiece}};
    const char *name = trd_field_text(&tokens->fields, key, "none");
    for (size_t i = 0; i < TRD_COUNT(known); i++) {
        if (strcmp(name, known[i].name) == 0) {
            find_tokens(tokens);
            known[i].read(tokens);
            return;
        }
    }
    trd_fields_fail(
        &tokens->fields, TRD_UNSUPPORTED,
        "\"%s\" is \"%s\", which Treadle lacks; choose a model with gpt2, llama or bert", key,
        name);
}

trd_status trd_read_tokenizer_gguf(const char *path, trd_tokenizer *tokenizer, trd_error *error)
{
    trd_gguf file;
    trd_status status = trd_gguf_open_first(&file, path, error);
    if (status == TRD_OK) {
        trd_gguf_tokens tokens = {.file = &file, .tokenizer = tokenizer};
        trd_gguf_fields(&file, &tokens.fields, error);
        read_model(&tokens);
        status = trd_fields_close(&tokens.fields);
    }
    trd_gguf_close(&file);
    return status;
}
