// A word's symbols form a linked list, and the merges that are open to them wait in a binary heap,
// so n bytes take time n log n.
#include "text/bpe.h"

#include <stdio.h>

#include "common/fail.h"
#include "text/byte_spelling.h"

enum { NO_SYMBOL = -1, NO_RANK = 0 };

typedef struct trd_merge {
    int32_t left, right, result;
    uint32_t rank; // counted from 1; NO_RANK marks a free slot
} merge;

typedef struct trd_symbol {
    int32_t id, previous, next;
    int32_t result; // of the merge with the next symbol,
    uint32_t rank;  // and its rank. A queued merge of another rank is out of date.
} symbol;

// The pair's slot, or the free one where it belongs.
static merge *merge_of(const trd_bpe *model, int32_t left, int32_t right)
{
    uint64_t hash = ((uint64_t)left << 32 | (uint64_t)right) * 0x9E3779B97F4A7C15U;
    size_t mask = ((size_t)1 << model->merge_bits) - 1;
    for (size_t i = hash >> (64 - model->merge_bits);; i++) {
        merge *found = &model->merges[i & mask];
        if (found->rank == NO_RANK || (found->left == left && found->right == right))
            return found;
    }
}

// Moves the merges to a table of 2^bits slots.
static trd_status resize_merges(trd_bpe *model, int bits, trd_error *error)
{
    merge *old = model->merges, *slots = calloc((size_t)1 << bits, sizeof *slots);
    if (!slots)
        return TRD_NO_MEMORY(error);
    size_t old_count = old ? (size_t)1 << model->merge_bits : 0;
    model->merges = slots;
    model->merge_bits = bits;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].rank != NO_RANK)
            *merge_of(model, old[i].left, old[i].right) = old[i];
    free(old);
    return TRD_OK;
}

static trd_status insert_merge(trd_bpe *model, merge added, trd_error *error)
{
    if (model->merge_count >= (size_t)1 << (model->merge_bits - 1))
        TRD_TRY(resize_merges(model, model->merge_bits + 1, error));
    *merge_of(model, added.left, added.right) = added;
    model->merge_count++;
    return TRD_OK;
}

static int32_t find_byte(const trd_bpe *model, unsigned char byte)
{
    char spelling[8];
    const char *end = model->by_character
                          ? spelling + snprintf(spelling, sizeof spelling, "<0x%02X>", byte)
                          : trd_utf8_put(spelling, trd_character_of_byte(byte));
    return trd_vocabulary_find(model->vocabulary, (trd_span){spelling, end});
}

trd_status trd_bpe_init(trd_bpe *model, const trd_vocabulary *vocabulary, trd_error *error)
{
    model->vocabulary = vocabulary;
    for (int byte = 0; byte < 256; byte++)
        model->byte_ids[byte] = find_byte(model, (unsigned char)byte);
    int bits = 1; // most vocabularies have about one merge a token
    while ((size_t)1 << bits < 2 * vocabulary->entries.count)
        bits++;
    return resize_merges(model, bits, error);
}

trd_status trd_bpe_add_merge(trd_bpe *model, trd_span left, trd_span right, trd_error *error)
{
    model->joined.count = 0;
    if (!trd_bytes_append(&model->joined, left) || !trd_bytes_append(&model->joined, right))
        return TRD_NO_MEMORY(error);
    trd_span tokens[] = {left, right, trd_span_of(model->joined.items, model->joined.count)};
    int32_t ids[3];
    for (int i = 0; i < 3; i++) {
        ids[i] = trd_vocabulary_find(model->vocabulary, tokens[i]);
        if (ids[i] == TRD_NO_TOKEN)
            return TRD_FAIL(error, TRD_BAD_FILE, "merge %u needs \"%.*s\", which is not a token",
                            model->merge_count, (int)trd_span_length(tokens[i]), tokens[i].start);
    }
    return insert_merge(model, (merge){ids[0], ids[1], ids[2], model->merge_count + 1}, error);
}

trd_status trd_bpe_add_merges_into(trd_bpe *model, trd_span token, uint32_t rank, trd_error *error)
{
    int32_t result = trd_vocabulary_find(model->vocabulary, token);
    for (size_t length = 1; length < trd_span_length(token); length++) {
        const char *cut = token.start + length;
        int32_t left = trd_vocabulary_find(model->vocabulary, (trd_span){token.start, cut});
        int32_t right = trd_vocabulary_find(model->vocabulary, (trd_span){cut, token.end});
        if (left != TRD_NO_TOKEN && right != TRD_NO_TOKEN)
            TRD_TRY(insert_merge(model, (merge){left, right, result, rank}, error));
    }
    return TRD_OK;
}

void trd_bpe_free(trd_bpe *model)
{
    free(model->merges);
    free(model->joined.items);
}

// A queued merge is its rank above its left symbol's index, so that the least is the next to make.
static void enqueue(trd_bpe_scratch *scratch, uint64_t item)
{
    uint64_t *heap = scratch->queue.items;
    size_t at = scratch->queue.count++;
    for (; at > 0 && item < heap[(at - 1) / 2]; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = item;
}

static uint64_t dequeue(trd_bpe_scratch *scratch)
{
    uint64_t *heap = scratch->queue.items;
    size_t count = --scratch->queue.count, at = 0;
    uint64_t least = heap[0], item = heap[count];
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += heap[child + 1] < heap[child]; // heap[count] is `item`, which ends the descent
        if (item <= heap[child])
            break;
        heap[at] = heap[child];
    }
    heap[at] = item;
    return least;
}

static bool is_barred(const trd_bpe_scratch *scratch, int32_t id)
{
    return scratch->barred && trd_decoder_is_special(scratch->barred, id);
}

// Notes and queues the merge of a symbol with the next, if they have one.
static void propose(const trd_bpe *model, trd_bpe_scratch *scratch, int32_t index)
{
    symbol *left = &scratch->symbols.items[index];
    left->rank = NO_RANK;
    if (left->next == NO_SYMBOL)
        return;
    const merge *found = merge_of(model, left->id, scratch->symbols.items[left->next].id);
    if (found->rank == NO_RANK || is_barred(scratch, found->result))
        return;
    left->rank = found->rank;
    left->result = found->result;
    enqueue(scratch, (uint64_t)found->rank << 32 | (uint64_t)index);
}

static void merge_symbols(const trd_bpe *model, trd_bpe_scratch *scratch, int32_t count)
{
    symbol *symbols = scratch->symbols.items;
    for (int32_t i = 0; i < count; i++)
        propose(model, scratch, i);
    while (scratch->queue.count > 0) {
        uint64_t item = dequeue(scratch);
        int32_t index = (int32_t)(item & INT32_MAX);
        symbol *left = &symbols[index];
        if (left->rank != item >> 32)
            continue;
        symbol *right = &symbols[left->next];
        right->rank = NO_RANK;
        left->id = left->result;
        left->next = right->next;
        if (left->next != NO_SYMBOL)
            symbols[left->next].previous = index;
        if (left->previous != NO_SYMBOL)
            propose(model, scratch, left->previous);
        propose(model, scratch, index);
    }
}

static bool can_fall_back(const trd_bpe *model, trd_span character)
{
    bool can = model->byte_fallback;
    for (const char *at = character.start; at < character.end; at++)
        can &= model->byte_ids[(unsigned char)*at] != TRD_NO_TOKEN;
    return can;
}

// Steps past the first character or byte of `rest`, and returns its id.
static int32_t take_symbol(const trd_bpe *model, trd_span *rest)
{
    if (model->by_character && !trd_utf8_continues(*rest->start)) {
        trd_span character = {rest->start, rest->start};
        trd_utf8_next(&character.end);
        int32_t id = trd_vocabulary_find(model->vocabulary, character);
        if (id != TRD_NO_TOKEN || !can_fall_back(model, character)) {
            rest->start = character.end;
            return id;
        }
    }
    return model->byte_ids[(unsigned char)*rest->start++];
}

// Makes the symbols that a word starts as, and returns how many there are.
static int32_t link_symbols(const trd_bpe *model, trd_span word, symbol *symbols)
{
    int32_t count = 0;
    bool after_unknown = false;
    while (word.start < word.end) {
        int32_t id = take_symbol(model, &word);
        bool unknown = id == TRD_NO_TOKEN;
        if (unknown && !(after_unknown && model->fuse_unknown))
            id = model->unknown;
        after_unknown = unknown;
        if (id == TRD_NO_TOKEN)
            continue;
        symbols[count] = (symbol){.id = id, .previous = count - 1, .next = count + 1};
        count++;
    }
    if (count > 0)
        symbols[count - 1].next = NO_SYMBOL;
    return count;
}

// `spelling` has room for two bytes for each of the word's.
static int32_t find_whole(const trd_bpe *model, trd_span word, char *spelling)
{
    if (model->by_character)
        return trd_vocabulary_find(model->vocabulary, word);
    char *end = spelling;
    for (const char *at = word.start; at < word.end; at++)
        end = trd_utf8_put(end, trd_character_of_byte((unsigned char)*at));
    return trd_vocabulary_find(model->vocabulary, (trd_span){spelling, end});
}

bool trd_bpe_encode(const trd_bpe *model, trd_span word, trd_bpe_scratch *scratch, trd_ids *ids)
{
    size_t length = trd_span_length(word);
    if (model->ignore_merges && length <= model->vocabulary->longest) {
        if (!TRD_RESERVE(scratch->spelling, 2 * length))
            return false;
        int32_t id = find_whole(model, word, scratch->spelling.items);
        if (id != TRD_NO_TOKEN && !is_barred(scratch, id))
            return TRD_PUSH(*ids, id);
    }
    // The queue starts with under one merge a byte, and each merge made takes one and adds two.
    if (length > INT32_MAX || !TRD_RESERVE(scratch->symbols, length) ||
        !TRD_RESERVE(scratch->queue, 2 * length) || !TRD_RESERVE(*ids, length))
        return false;
    int32_t count = link_symbols(model, word, scratch->symbols.items);
    merge_symbols(model, scratch, count);
    for (int32_t i = count ? 0 : NO_SYMBOL; i != NO_SYMBOL; i = scratch->symbols.items[i].next)
        ids->items[ids->count++] = scratch->symbols.items[i].id;
    return true;
}

void trd_bpe_scratch_free(trd_bpe_scratch *scratch)
{
    free(scratch->symbols.items);
    free(scratch->queue.items);
    free(scratch->spelling.items);
}
