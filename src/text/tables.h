// What the `tokenizers` package believes about each character.
//
// Its parts draw on four versions of Unicode, and the system's PCRE2 and utf8proc on yet others.
// Since a character's class decides its ids, the classes are taken from the package itself (see
// make_tables.py), and the libraries supply only what no later version can change.
#ifndef TRD_TEXT_TABLES_H
#define TRD_TEXT_TABLES_H

#include <stddef.h>
#include <stdint.h>

enum {
    TRD_CHAR_CONTROL = 1 << 0,     // BERT's cleaning drops it (Unicode 8)
    TRD_CHAR_ACCENT = 1 << 1,      // a nonspacing mark (Unicode 8)
    TRD_CHAR_PUNCTUATION = 1 << 2, // a word of its own to BERT (Unicode 8)
    TRD_CHAR_NUMBER = 1 << 3,      // what Digits splits off (Unicode 17)
    TRD_CHAR_WORD = 1 << 4,        // may not touch a single_word token (Unicode 16)
    TRD_CHAR_COMBINING = 1 << 5,   // has a combining class (Unicode 9)
    TRD_CHAR_DECOMPOSES = 1 << 6,  // has a canonical decomposition (Unicode 9)
    TRD_CHAR_UNSTABLE = 1 << 7,    // NFC may change it, or join it to what precedes (Unicode 9)
};

// Runs of like characters, in order: the first code point, shifted left by 8, and the bits above.
extern const uint32_t trd_trait_runs[];
extern const size_t trd_trait_run_count;

static inline unsigned trd_char_traits(uint32_t code)
{
    const uint32_t *run = trd_trait_runs;
    for (size_t count = trd_trait_run_count; count > 1; count -= count / 2)
        run += run[count / 2] >> 8 <= code ? count / 2 : 0;
    return *run & 0xFF;
}

typedef struct trd_category_range {
    uint32_t first, last;
    char category[4]; // a general category, such as "Lo"
} trd_category_range;

// The characters, in order, that the package's patterns (Unicode 16) know and Unicode 14 does not.
extern const trd_category_range trd_recent_ranges[];
extern const size_t trd_recent_range_count;

#endif
