// The pre-tokenizer: splits applied one after another, which cut normalized text into words. No
// token reaches across two words.
#ifndef TRD_TEXT_PRETOKENIZER_H
#define TRD_TEXT_PRETOKENIZER_H

#include "text/regex.h"

#define TRD_GPT2_PATTERN                                                                           \
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"

typedef enum trd_split_kind {
    TRD_SPLIT_BERT,         // at white space, which is dropped, and around each punctuation mark
    TRD_SPLIT_EACH_DIGIT,   // around each digit
    TRD_SPLIT_NUMBERS,      // around each run of digits
    TRD_SPLIT_REGEX,        // around each match
    TRD_SPLIT_PREFIX_SPACE, // cuts nothing, but makes every word start with a space
} trd_split_kind;

typedef struct trd_split {
    trd_split_kind kind;
    trd_regex *regex; // this and the rest are for TRD_SPLIT_REGEX
    bool drop_matches, drop_gaps;
} trd_split;

// A zeroed one leaves the text as one word. It owns the patterns of its splits.
typedef TRD_ARRAY(trd_split) trd_pretokenizer;

void trd_pretokenizer_free(trd_pretokenizer *pretokenizer);

// None of them is empty.
typedef TRD_ARRAY(trd_span) trd_words;

// The result, and memory that one thread reuses from text to text. Start with a zeroed one.
typedef struct trd_pretokenizer_scratch {
    trd_words words, next_words;
    trd_bytes text, next_text; // for words that a split has rewritten
    trd_search search;
} trd_pretokenizer_scratch;

// Leaves the words in `scratch->words`.
trd_status trd_pretokenize(const trd_pretokenizer *pretokenizer, trd_span text,
                           trd_pretokenizer_scratch *scratch, trd_error *error);

void trd_pretokenizer_scratch_free(trd_pretokenizer_scratch *scratch);

#endif
