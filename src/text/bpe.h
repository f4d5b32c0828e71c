// Byte-level BPE: a word starts as one token a byte, and neighbours are merged, always the pair of
// lowest rank and of those the leftmost, until no pair has a merge.
//
// The vocabulary spells each byte as a printable character: a space, for one, is U+0120.
//
// SentencePiece's BPE differs in its start: a word is one token a character, and only a character
// with no token falls back to its bytes, which are spelled as in "<0x0A>".
#ifndef TRD_TEXT_BPE_H
#define TRD_TEXT_BPE_H

#include "text/decoder.h"

typedef struct trd_bpe {
    int32_t unknown;    // stands for a byte that has no token; with TRD_NO_TOKEN, it is left out
    bool fuse_unknown;  // several such bytes in a row give one token
    bool ignore_merges; // a word that is in the vocabulary is that token
    bool by_character;  // as in SentencePiece
    bool byte_fallback; // else a character with no token is unknown
    const trd_vocabulary *vocabulary;
    int32_t byte_ids[256];
    struct trd_merge *merges; // a hash table by pair, at most half full
    int merge_bits;           // it has 2^merge_bits slots
    uint32_t merge_count;
    trd_bytes joined; // where trd_bpe_add_merge spells its result
} trd_bpe;

// Sets all but the first five fields, with no merges yet.
trd_status trd_bpe_init(trd_bpe *model, const trd_vocabulary *vocabulary, trd_error *error);

// Adds the merge that ranks after all those so far.
trd_status trd_bpe_add_merge(trd_bpe *model, trd_span left, trd_span right, trd_error *error);

// Adds a merge for each pair of tokens that spells `token`, which is in the vocabulary. Ranks count
// from 1, and may be shared.
trd_status trd_bpe_add_merges_into(trd_bpe *model, trd_span token, uint32_t rank, trd_error *error);

void trd_bpe_free(trd_bpe *model);

// Memory that one thread reuses from word to word. Start with a zeroed one.
typedef struct trd_bpe_scratch {
    TRD_ARRAY(struct trd_symbol) symbols;
    TRD_ARRAY(uint64_t) queue;
    trd_bytes spelling;
    const trd_decoder *barred; // if set, no word or merge gives one of its control tokens
} trd_bpe_scratch;

// Appends the word's ids. False if memory ran out.
bool trd_bpe_encode(const trd_bpe *model, trd_span word, trd_bpe_scratch *scratch, trd_ids *ids);

void trd_bpe_scratch_free(trd_bpe_scratch *scratch);

#endif
