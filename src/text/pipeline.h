// What a tokenizer is made of, in the order in which text passes through it. The stages know no
// file format: a reader (json/ for tokenizer.json, or gguf/) fills in a zeroed trd_tokenizer.
#ifndef TRD_TEXT_PIPELINE_H
#define TRD_TEXT_PIPELINE_H

#include "text/added.h"
#include "text/bpe.h"
#include "text/decoder.h"
#include "text/frame.h"
#include "text/normalizer.h"
#include "text/pretokenizer.h"
#include "text/wordpiece.h"

typedef enum trd_word_model { TRD_WORD_MODEL_BPE, TRD_WORD_MODEL_WORDPIECE } trd_word_model;

struct trd_tokenizer {
    trd_added_tokens raw_tokens; // looked for in the text as it was given
    trd_normalizer normalizer;
    trd_added_tokens normalized_tokens; // looked for in what the normalizer makes of the rest
    trd_pretokenizer pretokenizer;
    bool byte_level; // the model reads words as bytes, not as characters
    trd_vocabulary vocabulary;
    trd_word_model model; // which of the next two turns words into ids
    trd_bpe bpe;
    trd_wordpiece wordpiece;
    trd_frame frame;
    trd_decoder decoder; // for the way back
};

// Makes lowercasing the normalizer's first step, before any text is tokenized.
trd_status trd_tokenizer_ignore_case(struct trd_tokenizer *tokenizer, trd_error *error);

// As trd_tokenize with no frame, for valid UTF-8 that has a flag in `quoted` for each byte. No
// control token takes in a byte whose flag is set.
trd_status trd_tokenize_quoted(const struct trd_tokenizer *tokenizer, trd_span text,
                               const bool *quoted, trd_tokens *tokens, trd_error *error);

#endif
