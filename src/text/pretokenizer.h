// The pre-tokenizer: splits applied one after another, which cut normalized text into words. No
// token reaches across two words.
#ifndef TRD_TEXT_PRETOKENIZER_H
#define TRD_TEXT_PRETOKENIZER_H

#include "text/regex.h"

#define TRD_GPT2_PATTERN                                                                           \
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"

typedef enum trd_split_kind {
    TRD_SPLIT_BERT,        // at white space, which is dropped, and around each punctuation mark
    TRD_SPLIT_EACH_DIGIT,  // around each digit
    TRD_SPLIT_NUMBERS,     // around each run of digits
    TRD_SPLIT_REGEX,       // around each match
    TRD_SPLIT_MARK_SPACES, // cuts nothing, but spells spaces as `mark`, and starts words with one
    TRD_SPLIT_BEFORE_MARK, // before each `mark`
} trd_split_kind;

// The words that TRD_SPLIT_MARK_SPACES starts with a mark.
typedef enum trd_prepend { TRD_PREPEND_ALWAYS, TRD_PREPEND_FIRST, TRD_PREPEND_NEVER } trd_prepend;

typedef struct trd_split {
    trd_split_kind kind;
    trd_regex *regex; // this and the next two are for TRD_SPLIT_REGEX
    bool drop_matches, drop_gaps;
    uint32_t mark;
    trd_prepend prepend;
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

// Leaves the words in `scratch->words`. `first` is whether nothing precedes the text.
trd_status trd_pretokenize(const trd_pretokenizer *pretokenizer, trd_span text, bool first,
                           trd_pretokenizer_scratch *scratch, trd_error *error);

void trd_pretokenizer_scratch_free(trd_pretokenizer_scratch *scratch);

#endif
