// Reads the model "bert": WordPiece. The converter respells its tokens, all but the special ones:
// "##ing" loses its prefix, and a token that starts a word gains U+2581. That is undone here.
#include "text/gguf/models.h"

#define WORD_MARK "\xE2\x96\x81"
#define CONTINUATION "##"

enum { MARK_SIZE = sizeof WORD_MARK - 1, LONGEST_WORD = 100 }; // the file leaves BERT's limit out

// Narrows the text to what follows the mark, if it starts a word.
static bool take_mark(trd_span *text)
{
    bool marked =
        trd_span_length(*text) > MARK_SIZE && memcmp(text->start, WORD_MARK, MARK_SIZE) == 0;
    text->start += marked ? MARK_SIZE : 0;
    return marked;
}

static trd_status add_to_vocabulary(trd_tokenizer *tokenizer, trd_gguf_token token, void *context,
                                    trd_error *error)
{
    if (take_mark(&token.text) || trd_token_is_special(token))
        return trd_gguf_add_token(tokenizer, token, error);
    trd_bytes *spelling = context;
    spelling->count = 0;
    if (!trd_bytes_append(spelling, trd_span_of_string(CONTINUATION)) ||
        !trd_bytes_append(spelling, token.text))
        return TRD_NO_MEMORY(error);
    token.text = trd_span_of(spelling->items, spelling->count);
    return trd_gguf_add_token(tokenizer, token, error);
}

// As by default in transformers, a special token is found as it is, and another once normalized.
static trd_status add_if_added(trd_tokenizer *tokenizer, trd_gguf_token token, void *scratch,
                               trd_error *error)
{
    trd_added_token added = {.id = token.id, .special = trd_token_is_special(token)};
    if (!added.special && token.type != TRD_TOKEN_USER)
        return TRD_OK;
    take_mark(&token.text);
    if (!added.special)
        TRD_TRY(trd_normalize(&tokenizer->normalizer, &token.text, false, scratch, error));
    trd_added_tokens *list = added.special ? &tokenizer->raw_tokens : &tokenizer->normalized_tokens;
    return trd_added_insert(list, token.text, added) ? TRD_OK : TRD_NO_MEMORY(error);
}

static void read_steps(trd_gguf_tokens *tokens)
{
    trd_tokenizer *tokenizer = tokens->tokenizer;
    trd_fields *fields = &tokens->fields;
    // Many files do not say, but only a cased vocabulary has a use for capitals.
    bool cased =
        trd_vocabulary_find(&tokenizer->vocabulary, trd_span_of_string("A")) != TRD_NO_TOKEN;
    bool lowercase = trd_field_flag(fields, TRD_TOKENIZER_KEY("normalizer.lowercase"), !cased);
    bool strip = trd_field_flag(fields, TRD_TOKENIZER_KEY("normalizer.strip_accents"), lowercase);

    trd_gguf_tokens_rewrite(tokens, TRD_REWRITE_CLEAN);
    trd_gguf_tokens_rewrite(tokens, TRD_REWRITE_PAD_CHINESE);
    if (strip) {
        trd_gguf_tokens_rewrite(tokens, TRD_REWRITE_NFD);
        trd_gguf_tokens_rewrite(tokens, TRD_REWRITE_DROP_ACCENTS);
    }
    if (lowercase)
        trd_gguf_tokens_rewrite(tokens, TRD_REWRITE_LOWERCASE);
    tokenizer->decoder.kind = TRD_DECODE_WORDPIECE;
    tokenizer->decoder.clean_up = true;
    if (!TRD_PUSH(tokenizer->pretokenizer, (trd_split){.kind = TRD_SPLIT_BERT}) ||
        !trd_bytes_append(&tokenizer->decoder.continuation, trd_span_of_string(CONTINUATION)))
        trd_fields_fail(fields, TRD_OUT_OF_MEMORY, "out of host memory");
}

static void read_special_ids(trd_gguf_tokens *tokens)
{
    // Older files have a key for [CLS], and newer ones call it the start. "seperator" is GGUF's.
    static const char old_start[] = TRD_TOKENIZER_KEY("cls_token_id");
    const char *start =
        trd_field(&tokens->fields, old_start) ? old_start : TRD_TOKENIZER_KEY("bos_token_id");
    const char *end = TRD_TOKENIZER_KEY("seperator_token_id");
    trd_frame *frame = &tokens->tokenizer->frame;
    trd_gguf_tokens_frame(tokens, &frame->before, trd_gguf_tokens_id(tokens, start, "[CLS]"));
    trd_gguf_tokens_frame(tokens, &frame->after, trd_gguf_tokens_id(tokens, end, "[SEP]"));
    tokens->tokenizer->wordpiece.unknown =
        trd_gguf_tokens_id(tokens, TRD_TOKENIZER_KEY("unknown_token_id"), "[UNK]");
}

void trd_gguf_read_wordpiece(trd_gguf_tokens *tokens)
{
    trd_tokenizer *tokenizer = tokens->tokenizer;
    tokenizer->model = TRD_WORD_MODEL_WORDPIECE;
    tokenizer->wordpiece.longest_word = LONGEST_WORD;
    trd_bytes spelling = {0};
    trd_normalizer_scratch scratch = {0};
    trd_gguf_tokens_visit(tokens, add_to_vocabulary, &spelling);
    read_steps(tokens);
    read_special_ids(tokens);
    if (trd_gguf_tokens_visit(tokens, add_if_added, &scratch))
        trd_gguf_tokens_note(
            tokens, trd_wordpiece_init(&tokenizer->wordpiece, &tokenizer->vocabulary,
                                       trd_span_of_string(CONTINUATION), tokens->fields.error));
    free(spelling.items);
    trd_normalizer_scratch_free(&scratch);
}
