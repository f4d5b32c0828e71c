// Open addressing with linear probing, in a table of 2^k slots that is at most half full.
#include "text/vocabulary.h"

#include "common/fail.h"
#include "common/hash.h"

typedef struct trd_token_slot {
    uint32_t hash;  // spares most misses a look at the text
    uint32_t entry; // counted from 1; 0 marks a free slot
} slot;

// The upper half is the better mixed, so it is folded in.
static uint32_t hash_of(trd_span token)
{
    uint64_t hash = trd_hash_on(TRD_HASH_START, token.start, (size_t)(token.end - token.start));
    return (uint32_t)(hash ^ hash >> 32);
}

// The token's slot, or the free one where it belongs.
static slot *slot_of(const trd_vocabulary *vocabulary, trd_span token, uint32_t hash)
{
    size_t length = trd_span_length(token);
    for (size_t i = hash;; i++) {
        slot *found = &vocabulary->slots[i & (vocabulary->slot_count - 1)];
        if (!found->entry)
            return found;
        if (found->hash != hash)
            continue;
        trd_span text = trd_vocabulary_text(vocabulary, found->entry - 1);
        if (trd_span_length(text) == length && memcmp(text.start, token.start, length) == 0)
            return found;
    }
}

static bool grow(trd_vocabulary *vocabulary)
{
    size_t count = vocabulary->slot_count ? 4 * vocabulary->slot_count : 64;
    slot *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < vocabulary->slot_count; i++) {
        slot moved = vocabulary->slots[i];
        if (!moved.entry)
            continue;
        size_t at = moved.hash & (count - 1);
        while (slots[at].entry)
            at = (at + 1) & (count - 1);
        slots[at] = moved;
    }
    free(vocabulary->slots);
    vocabulary->slots = slots;
    vocabulary->slot_count = count;
    return true;
}

trd_status trd_vocabulary_add(trd_vocabulary *vocabulary, trd_span token, int32_t id,
                              trd_error *error)
{
    size_t length = trd_span_length(token);
    if (vocabulary->text.count + length > INT32_MAX)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "the vocabulary holds more than 2 GiB of text");
    if (2 * vocabulary->entries.count >= vocabulary->slot_count && !grow(vocabulary))
        return TRD_NO_MEMORY(error);
    uint32_t hash = hash_of(token);
    slot *found = slot_of(vocabulary, token, hash);
    if (found->entry) {
        vocabulary->entries.items[found->entry - 1].id = id;
        return TRD_OK;
    }
    trd_token_entry entry = {(uint32_t)vocabulary->text.count, (uint32_t)length, id};
    if (!trd_bytes_append(&vocabulary->text, token) || !TRD_PUSH(vocabulary->entries, entry))
        return TRD_NO_MEMORY(error);
    *found = (slot){hash, (uint32_t)vocabulary->entries.count};
    if (length > vocabulary->longest)
        vocabulary->longest = length;
    return TRD_OK;
}

int32_t trd_vocabulary_find(const trd_vocabulary *vocabulary, trd_span token)
{
    if (!vocabulary->slots || trd_span_length(token) > vocabulary->longest)
        return TRD_NO_TOKEN;
    const slot *found = slot_of(vocabulary, token, hash_of(token));
    return found->entry ? vocabulary->entries.items[found->entry - 1].id : TRD_NO_TOKEN;
}

void trd_vocabulary_free(trd_vocabulary *vocabulary)
{
    free(vocabulary->text.items);
    free(vocabulary->entries.items);
    free(vocabulary->slots);
}
