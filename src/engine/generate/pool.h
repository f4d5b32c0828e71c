// The accounts of a KV cache: who holds each page, and which tokens it stands for.
//
// A full page can be published under its tokens and the prefix before them, for other sequences to
// share. It stays there when its last holder lets go, until the room is needed.
#ifndef TRD_ENGINE_GENERATE_POOL_H
#define TRD_ENGINE_GENERATE_POOL_H

#include "models/cache.h"

enum { TRD_NO_PAGE = -1 };

// Names all the tokens of a run of full pages. Names are counted out and never used again, so two
// different runs cannot have the same one.
typedef uint64_t trd_prefix;

#define TRD_EMPTY_PREFIX ((trd_prefix)0)

typedef struct trd_page {
    int32_t holders;
    int32_t before, after; // in the ring of pages that nobody holds
    int32_t next_in_bucket;
    trd_prefix prefix; // ends with this page; TRD_EMPTY_PREFIX unless it is published
    trd_prefix parent; // ends before it
    int32_t tokens[TRD_PAGE_SIZE];
} trd_page;

typedef struct trd_page_pool {
    int32_t count;
    int32_t spare;    // pages that nobody holds
    trd_page *pages;  // [count + 1]: the last one heads the ring
    int32_t *buckets; // [count]
    trd_prefix last_prefix;
} trd_page_pool;

trd_status trd_page_pool_init(trd_page_pool *pool, int32_t count, trd_error *error);
void trd_page_pool_release(trd_page_pool *pool);

// Holds a spare page, of which there must be one: an unpublished page if it can, and else the one
// that has been spare for longest.
int32_t trd_page_pool_take(trd_page_pool *pool);

void trd_page_pool_hold(trd_page_pool *pool, int32_t page);
void trd_page_pool_let_go(trd_page_pool *pool, int32_t page);

// The page that is published for a page of `tokens` after `parent`, or TRD_NO_PAGE.
int32_t trd_page_pool_find(const trd_page_pool *pool, trd_prefix parent, const int32_t *tokens);

// Publishes a held page, unless another already stands for the same. Returns the prefix it ends.
trd_prefix trd_page_pool_publish(trd_page_pool *pool, int32_t page, trd_prefix parent,
                                 const int32_t *tokens);

// Withdraws all that was published.
void trd_page_pool_forget(trd_page_pool *pool);

#endif
