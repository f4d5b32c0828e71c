// What the readers of each "tokenizer.ggml.model" share.
#ifndef TRD_TEXT_GGUF_MODELS_H
#define TRD_TEXT_GGUF_MODELS_H

#include "formats/gguf/file.h"
#include "text/pipeline.h"

#define TRD_TOKENIZER_KEY(name) "tokenizer.ggml." name

typedef struct trd_gguf_tokens {
    const trd_gguf *file;
    trd_fields fields; // keeps the first failure, of a key or of anything else
    trd_tokenizer *tokenizer;
    size_t count;
    trd_cursor texts, types; // `types` is empty if the file gives none
} trd_gguf_tokens;

typedef enum trd_token_type {
    TRD_TOKEN_NORMAL = 1,
    TRD_TOKEN_UNKNOWN = 2,
    TRD_TOKEN_CONTROL = 3,
    TRD_TOKEN_USER = 4,   // added to the tokenizer, but not special
    TRD_TOKEN_UNUSED = 5, // padding, up to the rows of the model's table
} trd_token_type;

typedef struct trd_gguf_token {
    trd_span text;
    int32_t id;
    int32_t type;
} trd_gguf_token;

static inline bool trd_token_is_special(trd_gguf_token token)
{
    return token.type == TRD_TOKEN_CONTROL || token.type == TRD_TOKEN_UNKNOWN;
}

// Passes on the outcome of a call that was given the reader's error and does not know the file.
// False if it failed. The reader must not have failed before.
bool trd_gguf_tokens_note(trd_gguf_tokens *tokens, trd_status status);

// Calls `visit` on each token that is in use. Its text is valid UTF-8. False if the reader failed.
typedef trd_status trd_token_visitor(trd_tokenizer *tokenizer, trd_gguf_token token, void *context,
                                     trd_error *error);
bool trd_gguf_tokens_visit(trd_gguf_tokens *tokens, trd_token_visitor *visit, void *context);

// The id in `key`. If that is absent, the id of `text`, which may be NULL; and else a failure.
int32_t trd_gguf_tokens_id(trd_gguf_tokens *tokens, const char *key, const char *text);

// Appends a step to the normalizer.
void trd_gguf_tokens_rewrite(trd_gguf_tokens *tokens, trd_rewrite_kind kind);

// Appends an id to one side of the frame.
void trd_gguf_tokens_frame(trd_gguf_tokens *tokens, trd_ids *side, int32_t id);

// Adds a token to the vocabulary and to the decoder.
trd_status trd_gguf_add_token(trd_tokenizer *tokenizer, trd_gguf_token token, trd_error *error);

// For both kinds of BPE. `adds_start` stands in for an absent "add_bos_token".
trd_token_visitor trd_gguf_add_bpe_token;
void trd_gguf_read_bpe_frame(trd_gguf_tokens *tokens, bool adds_start);

void trd_gguf_read_bpe(trd_gguf_tokens *tokens);
void trd_gguf_read_sentencepiece(trd_gguf_tokens *tokens);
void trd_gguf_read_wordpiece(trd_gguf_tokens *tokens);

#endif
