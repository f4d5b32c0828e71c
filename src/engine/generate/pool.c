// A ring of spare pages in the order of their reuse, and a hash table of the published ones.
#include "engine/generate/pool.h"

#include <assert.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "common/fail.h"
#include "common/random.h"

static void link_after(trd_page_pool *pool, int32_t page, int32_t before)
{
    trd_page *pages = pool->pages;
    int32_t after = pages[before].after;
    pages[page].before = before;
    pages[page].after = after;
    pages[before].after = pages[after].before = page;
    pool->spare++;
}

static void unlink_page(trd_page_pool *pool, int32_t page)
{
    trd_page *pages = pool->pages;
    pages[pages[page].before].after = pages[page].after;
    pages[pages[page].after].before = pages[page].before;
    pool->spare--;
}

static int32_t *bucket_of(const trd_page_pool *pool, trd_prefix parent, const int32_t *tokens)
{
    uint64_t hash = parent;
    for (size_t i = 0; i < TRD_PAGE_SIZE; i++)
        hash = trd_random_bits(&(trd_random){hash}) + (uint32_t)tokens[i];
    return &pool->buckets[hash % (uint64_t)pool->count];
}

static void withdraw(trd_page_pool *pool, int32_t index)
{
    trd_page *page = &pool->pages[index];
    if (page->prefix == TRD_EMPTY_PREFIX)
        return;
    int32_t *link = bucket_of(pool, page->parent, page->tokens);
    while (*link != index)
        link = &pool->pages[*link].next_in_bucket;
    *link = page->next_in_bucket;
    page->prefix = TRD_EMPTY_PREFIX;
}

trd_status trd_page_pool_init(trd_page_pool *pool, int32_t count, trd_error *error)
{
    *pool = (trd_page_pool){
        .count = count,
        .pages = calloc((size_t)count + 1, sizeof *pool->pages),
        .buckets = calloc((size_t)count, sizeof *pool->buckets),
    };
    if (!pool->pages || !pool->buckets)
        return TRD_NO_MEMORY(error);
    pool->pages[count].before = pool->pages[count].after = count;
    for (int32_t page = count - 1; page >= 0; page--) {
        link_after(pool, page, count);
        pool->buckets[page] = TRD_NO_PAGE;
    }
    return TRD_OK;
}

void trd_page_pool_release(trd_page_pool *pool)
{
    free(pool->pages);
    free(pool->buckets);
    *pool = (trd_page_pool){0};
}

int32_t trd_page_pool_take(trd_page_pool *pool)
{
    assert(pool->spare > 0);
    int32_t page = pool->pages[pool->count].after;
    withdraw(pool, page);
    trd_page_pool_hold(pool, page);
    return page;
}

void trd_page_pool_hold(trd_page_pool *pool, int32_t page)
{
    if (pool->pages[page].holders++ == 0)
        unlink_page(pool, page);
}

void trd_page_pool_let_go(trd_page_pool *pool, int32_t page)
{
    if (--pool->pages[page].holders > 0)
        return;
    int32_t head = pool->count;
    bool published = pool->pages[page].prefix != TRD_EMPTY_PREFIX;
    link_after(pool, page, published ? pool->pages[head].before : head);
}

int32_t trd_page_pool_find(const trd_page_pool *pool, trd_prefix parent, const int32_t *tokens)
{
    int32_t index = *bucket_of(pool, parent, tokens);
    while (index != TRD_NO_PAGE) {
        const trd_page *page = &pool->pages[index];
        if (page->parent == parent && memcmp(page->tokens, tokens, sizeof page->tokens) == 0)
            break;
        index = page->next_in_bucket;
    }
    return index;
}

trd_prefix trd_page_pool_publish(trd_page_pool *pool, int32_t page, trd_prefix parent,
                                 const int32_t *tokens)
{
    int32_t twin = trd_page_pool_find(pool, parent, tokens);
    if (twin != TRD_NO_PAGE)
        return pool->pages[twin].prefix;
    trd_page *entry = &pool->pages[page];
    int32_t *bucket = bucket_of(pool, parent, tokens);
    entry->prefix = ++pool->last_prefix;
    entry->parent = parent;
    memcpy(entry->tokens, tokens, sizeof entry->tokens);
    entry->next_in_bucket = *bucket;
    *bucket = page;
    return entry->prefix;
}

void trd_page_pool_forget(trd_page_pool *pool)
{
    for (int32_t page = 0; page < pool->count; page++)
        withdraw(pool, page);
}
