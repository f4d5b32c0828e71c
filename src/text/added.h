// Added tokens: strings such as "[SEP]" that are picked out of the text whole, before it is split.
#ifndef TRD_TEXT_ADDED_H
#define TRD_TEXT_ADDED_H

#include "text/vocabulary.h"

typedef struct trd_added_token {
    int32_t id;
    bool special;        // a control token, which the caller may want left as text
    bool single_word;    // not when it touches a letter, a digit or an underscore
    bool lstrip, rstrip; // it swallows the white space on that side
} trd_added_token;

// A trie of the tokens' bytes. A zeroed one is empty.
typedef struct trd_added_tokens {
    uint32_t roots[256]; // the node for each first byte
    TRD_ARRAY(struct trd_trie_node) nodes;
    bool any_special;
} trd_added_tokens;

// Replaces a token that has the same text. Empty text is never found. False if memory ran out.
bool trd_added_insert(trd_added_tokens *tokens, trd_span text, trd_added_token token);

void trd_added_free(trd_added_tokens *tokens);

// A pass over one text.
typedef struct trd_added_scan {
    const trd_added_tokens *tokens;
    bool parse_special;
    trd_span text;
    const bool *quoted;   // NULL, or for each byte whether it is barred from control tokens
    const char *searched; // no further token starts before this
    const char *consumed; // the text before this has been handed out or swallowed
    const char *stripped; // the end of the white space that `rstrip` last swallowed
} trd_added_scan;

trd_added_scan trd_added_begin(const trd_added_tokens *tokens, trd_span text, const bool *quoted,
                               bool parse_special);

// Returns the id of the next token, the leftmost and then the longest, and sets `*plain` to the
// text before it. With none left, returns TRD_NO_TOKEN and sets `*plain` to the rest.
int32_t trd_added_next(trd_added_scan *scan, trd_span *plain);

#endif
