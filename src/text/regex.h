// Searching text for a tokenizer's pattern, with the results that Oniguruma would give.
#ifndef TRD_TEXT_REGEX_H
#define TRD_TEXT_REGEX_H

#include "text/utf8.h"
#include "treadle/status.h"

// Never changes once made, so threads may share it.
typedef struct trd_regex trd_regex;

// With `literal`, the pattern is plain text to look for.
trd_status trd_regex_create(trd_span pattern, bool literal, trd_regex **regex, trd_error *error);

void trd_regex_destroy(trd_regex *regex);

// One thread's pass over one text after another. Start with a zeroed one.
typedef struct trd_search {
    const struct pcre2_real_code_8 *code;
    struct pcre2_real_match_data_8 *match;
    trd_span text;
    size_t offset;
} trd_search;

trd_status trd_search_begin(trd_search *search, const trd_regex *regex, trd_span text,
                            trd_error *error);

// Finds the next match, which may be empty. After the last one, `match->start` is NULL.
trd_status trd_search_next(trd_search *search, trd_span *match, trd_error *error);

void trd_search_free(trd_search *search);

#endif
