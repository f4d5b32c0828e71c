// A vocabulary: the text of each token, and its id.
#ifndef TRD_TEXT_VOCABULARY_H
#define TRD_TEXT_VOCABULARY_H

#include "text/utf8.h"
#include "treadle/status.h"

enum { TRD_NO_TOKEN = -1 };

typedef TRD_ARRAY(int32_t) trd_ids;

typedef struct trd_token_entry {
    uint32_t offset, length; // in the vocabulary's text
    int32_t id;
} trd_token_entry;

// A zeroed one is empty.
typedef struct trd_vocabulary {
    trd_bytes text;
    TRD_ARRAY(trd_token_entry) entries;
    struct trd_token_slot *slots; // a hash table of the entries
    size_t slot_count;
    size_t longest; // bytes in the longest token
} trd_vocabulary;

// A token that is there already takes the new id.
trd_status trd_vocabulary_add(trd_vocabulary *vocabulary, trd_span token, int32_t id,
                              trd_error *error);

// The token's id, or TRD_NO_TOKEN.
int32_t trd_vocabulary_find(const trd_vocabulary *vocabulary, trd_span token);

static inline trd_span trd_vocabulary_text(const trd_vocabulary *vocabulary, size_t entry)
{
    const trd_token_entry *token = &vocabulary->entries.items[entry];
    return trd_span_of(vocabulary->text.items + token->offset, token->length);
}

void trd_vocabulary_free(trd_vocabulary *vocabulary);

#endif
