// What an embedder or a generator is given. Part of libtreadle-model.
//
//     trd_input text = trd_input_text("A cat", 5);
//     trd_input ids = trd_input_ids(tokens.ids, tokens.count);
#ifndef TREADLE_INPUT_H
#define TREADLE_INPUT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Later releases may add values.
typedef enum trd_input_kind {
    TRD_INPUT_TEXT = 0,       // `length` bytes of UTF-8, which gain any prompt and special tokens
    TRD_INPUT_IDS = 1,        // `length` int32_t token ids, taken as they are
    TRD_INPUT_EMBEDDINGS = 2, // f32 [length, hidden_size] in place of the ids' rows of the token
                              // table; for trd_embed_tokens only
} trd_input_kind;

// One sequence. As in transformers, a special token that a text spells out, such as
// "[SEP]", is read as that token; to keep it as text, make the ids with tokenizer.h.
typedef struct trd_input {
    trd_input_kind kind;
    const void *data;
    size_t length;
} trd_input;

static inline trd_input trd_input_text(const char *text, size_t length)
{
    trd_input input = {TRD_INPUT_TEXT, text, length};
    return input;
}

static inline trd_input trd_input_ids(const int32_t *ids, size_t count)
{
    trd_input input = {TRD_INPUT_IDS, ids, count};
    return input;
}

#ifdef __cplusplus
}
#endif
#endif
