// Turning text into token ids and back, as a model's tokenizer.json prescribes. Part of
// libtreadle-model.
//
//     trd_tokenizer *tokenizer;
//     trd_tokenizer_open("model/tokenizer.json", &tokenizer, &error);
//     trd_tokens tokens;
//     if (trd_tokenize(tokenizer, "Hello", 5, NULL, &tokens, &error) == TRD_OK)
//         printf("%zu ids, the first %d\n", tokens.count, tokens.ids[0]);
//     trd_tokens_free(&tokens);
//     trd_tokenizer_close(tokenizer);
//
// An open tokenizer never changes, so any number of threads may use it at once.
#ifndef TREADLE_TOKENIZER_H
#define TREADLE_TOKENIZER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "treadle/status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct trd_tokenizer trd_tokenizer;

// `path` is a tokenizer.json, the model folder that holds one, or a GGUF file. Padding and
// truncation settings are ignored. A part that Treadle lacks is TRD_UNSUPPORTED, by name.
TRD_API trd_status trd_tokenizer_open(const char *path, trd_tokenizer **tokenizer,
                                      trd_error *error);

// Accepts NULL.
TRD_API void trd_tokenizer_close(trd_tokenizer *tokenizer);

typedef struct trd_tokenize_desc {
    uint32_t size;
    // Frame the text as the model expects, as with [CLS] and [SEP]. Default true.
    bool add_special_tokens;
    // Read "[SEP]" or "<|endoftext|>" in the text as that token, as the `tokenizers` package does.
    // With false, it stays text. Default true.
    bool parse_special_tokens;
    // Cut the text so that at most this many ids come out, the frame included. Default 0: no limit.
    uint64_t max_tokens;
} trd_tokenize_desc;

TRD_API void trd_tokenize_desc_init(trd_tokenize_desc *desc, size_t size);

// Release it with trd_tokens_free.
typedef struct trd_tokens {
    int32_t *ids;
    size_t count;
    size_t uncut_count; // what `count` would be with no `max_tokens`
} trd_tokens;

// `text` is `length` bytes of UTF-8, and anything else is TRD_INVALID. `desc` may be NULL for the
// defaults. A failure leaves `tokens` empty.
TRD_API trd_status trd_tokenize(const trd_tokenizer *tokenizer, const char *text, size_t length,
                                const trd_tokenize_desc *desc, trd_tokens *tokens,
                                trd_error *error);

// Leaves `tokens` empty.
TRD_API void trd_tokens_free(trd_tokens *tokens);

typedef struct trd_detokenize_desc {
    uint32_t size;
    // Leave out control tokens, such as "[SEP]" or "<|endoftext|>". Default true.
    bool skip_special_tokens;
} trd_detokenize_desc;

TRD_API void trd_detokenize_desc_init(trd_detokenize_desc *desc, size_t size);

// Valid UTF-8. Release it with trd_text_free.
typedef struct trd_text {
    char *bytes;   // followed by a NUL, though it may hold others
    size_t length; // in bytes, without that NUL
} trd_text;

// Gives the text that the `tokenizers` package gives: ids that the vocabulary lacks are left out,
// and bytes that make no character become U+FFFD. A decoder that Treadle lacks is TRD_UNSUPPORTED,
// by name. `desc` may be NULL for the defaults. A failure leaves `text` empty.
TRD_API trd_status trd_detokenize(const trd_tokenizer *tokenizer, const int32_t *ids, size_t count,
                                  const trd_detokenize_desc *desc, trd_text *text,
                                  trd_error *error);

// Leaves `text` empty.
TRD_API void trd_text_free(trd_text *text);

#ifdef __cplusplus
}
#endif
#endif
