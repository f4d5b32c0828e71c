// The default sizes of a generator, and refusing those that do not fit.
#include "engine/generate/budget.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/fail.h"
#include "common/numbers.h"
#include "engine/generate/runner.h"

enum {
    // Enough rows for a large GPU's products, and few enough that a prompt holds up the requests
    // that are decoding for a fraction of a second.
    GPU_BATCH_TOKENS = 2048,
    CPU_BATCH_TOKENS = 256,
    GPU_BATCH_REQUESTS = 128,
    CPU_BATCH_REQUESTS = 32,
    MOST_BATCH_TOKENS = 1 << 20,
    MOST_BATCH_REQUESTS = 1 << 12,

    // The default cache takes a share of the memory that the model leaves, within these bounds. A
    // laptop needs the rest for other programs.
    CACHE_SHARE = 4,
    LEAST_CACHE_TOKENS = 2048,
    MOST_CACHE_TOKENS = 1 << 16,
    MOST_CPU_CACHE_GIB = 4,
};

typedef struct amount {
    char text[32];
} amount;

static amount amount_of(uint64_t bytes)
{
    amount shown;
    bool large = bytes >= 1 << 30;
    snprintf(shown.text, sizeof shown.text, "%.1f %s", (double)bytes / (large ? 1 << 30 : 1 << 20),
             large ? "GiB" : "MiB");
    return shown;
}

static int64_t pages_for(uint64_t tokens)
{
    return (int64_t)(tokens / TRD_PAGE_SIZE + (tokens % TRD_PAGE_SIZE > 0));
}

static uint64_t page_bytes(const trd_budget *budget)
{
    return trd_cache_page_bytes(budget->config, budget->sizes.cache_type);
}

static int64_t most_pages(const trd_budget *budget)
{
    return trd_cache_most_pages(budget->config, budget->sizes.cache_type, budget->device);
}

static uint64_t cache_bytes(const trd_budget *budget)
{
    return budget->sizes.cache_tokens / TRD_PAGE_SIZE * page_bytes(budget);
}

static uint64_t working_bytes(const trd_budget *budget)
{
    return trd_runner_size(budget->config, budget->sizes.precision, trd_budget_step(budget));
}

static uint64_t needed_bytes(const trd_budget *budget)
{
    return budget->weights + cache_bytes(budget) + working_bytes(budget);
}

// A device that does not tell its memory is left to refuse an allocation.
static uint64_t free_bytes(const trd_budget *budget)
{
    uint64_t memory = budget->device->memory ? budget->device->memory : INT64_MAX;
    return memory > budget->used ? memory - budget->used : 0;
}

trd_step_shape trd_budget_step(const trd_budget *budget)
{
    const trd_generator_desc *sizes = &budget->sizes;
    return (trd_step_shape){.tokens = (int64_t)sizes->batch_tokens,
                            .sequences = (int64_t)sizes->batch_requests,
                            .max_length = pages_for(sizes->context) * TRD_PAGE_SIZE};
}

static trd_status too_large(const trd_budget *budget, trd_error *error)
{
    return TRD_FAIL(error, TRD_OUT_OF_MEMORY,
                    "the model needs %s (%s of weights, %s for a KV cache of %" PRIu64
                    " tokens and %s to work in), and %s has %s",
                    amount_of(needed_bytes(budget)).text, amount_of(budget->weights).text,
                    amount_of(cache_bytes(budget)).text, budget->sizes.cache_tokens,
                    amount_of(working_bytes(budget)).text, budget->device->name,
                    amount_of(free_bytes(budget)).text);
}

trd_status trd_budget_explain(const trd_budget *budget, trd_status status, trd_error *error)
{
    if (status != TRD_OUT_OF_MEMORY || !error)
        return status;
    trd_error sizes;
    too_large(budget, &sizes);
    return TRD_FAIL(error, status, "%s; %s, of which other programs may hold some", error->message,
                    sizes.message);
}

static trd_status settle_batch(trd_budget *budget, trd_error *error)
{
    trd_generator_desc *sizes = &budget->sizes;
    if (sizes->batch_tokens > MOST_BATCH_TOKENS)
        return TRD_FAIL(error, TRD_INVALID, "a batch holds at most %d tokens, not %" PRIu64,
                        MOST_BATCH_TOKENS, sizes->batch_tokens);
    if (sizes->batch_requests > MOST_BATCH_REQUESTS)
        return TRD_FAIL(error, TRD_INVALID, "a batch holds at most %d requests, not %" PRIu64,
                        MOST_BATCH_REQUESTS, sizes->batch_requests);
    bool is_gpu = budget->device->is_gpu;
    if (sizes->batch_tokens == 0)
        sizes->batch_tokens = (uint64_t)trd_max(is_gpu ? GPU_BATCH_TOKENS : CPU_BATCH_TOKENS,
                                                (int64_t)sizes->batch_requests);
    if (sizes->batch_requests == 0)
        sizes->batch_requests = is_gpu ? GPU_BATCH_REQUESTS : CPU_BATCH_REQUESTS;
    if (sizes->batch_requests > sizes->batch_tokens) // each takes a token at least
        sizes->batch_requests = sizes->batch_tokens;
    return TRD_OK;
}

static trd_status check_lengths(const trd_budget *budget, trd_error *error)
{
    const trd_generator_desc *sizes = &budget->sizes;
    if (sizes->context > (uint64_t)budget->config->positions)
        return TRD_FAIL(error, TRD_INVALID,
                        "a context of %" PRIu64 " tokens is past the model's limit of %" PRId64,
                        sizes->context, budget->config->positions);
    if (sizes->cache_tokens && sizes->cache_tokens < sizes->context)
        return TRD_FAIL(error, TRD_INVALID,
                        "a KV cache of %" PRIu64 " tokens cannot hold a context of %" PRIu64,
                        sizes->cache_tokens, sizes->context);
    uint64_t wanted = sizes->cache_tokens ? sizes->cache_tokens : sizes->context;
    if (trd_max(pages_for(wanted), 1) > most_pages(budget))
        return TRD_FAIL(error, TRD_OUT_OF_MEMORY,
                        "the KV cache is to hold %" PRIu64
                        " tokens, and the buffers of %s allow %" PRId64,
                        wanted, budget->device->name, most_pages(budget) * TRD_PAGE_SIZE);
    return TRD_OK;
}

// The budget has its longest context, and no cache yet.
static int64_t default_pages(const trd_budget *budget, uint64_t given_context)
{
    uint64_t needed = needed_bytes(budget), available = free_bytes(budget);
    uint64_t bytes = available > needed ? (available - needed) / CACHE_SHARE : 0;
    if (!budget->device->is_gpu && bytes >> 30 >= MOST_CPU_CACHE_GIB)
        bytes = (uint64_t)MOST_CPU_CACHE_GIB << 30;
    int64_t pages = trd_clamp((int64_t)(bytes / page_bytes(budget)), pages_for(LEAST_CACHE_TOKENS),
                              pages_for(MOST_CACHE_TOKENS));
    int64_t usable = (int64_t)budget->sizes.batch_requests * pages_for(budget->sizes.context);
    pages = trd_min(pages, trd_min(usable, most_pages(budget)));
    // A context that was asked for is met, and gets no more than itself where memory is short.
    bool short_of_memory = needed + (uint64_t)pages * page_bytes(budget) > available;
    return given_context && short_of_memory ? pages_for(given_context)
                                            : trd_max(pages, pages_for(given_context));
}

trd_status trd_budget_settle(trd_budget *budget, trd_error *error)
{
    TRD_TRY(settle_batch(budget, error));
    TRD_TRY(check_lengths(budget, error));
    trd_generator_desc *sizes = &budget->sizes;
    uint64_t given_context = sizes->context;
    if (sizes->context == 0)
        sizes->context = (uint64_t)budget->config->positions;
    int64_t pages =
        sizes->cache_tokens ? pages_for(sizes->cache_tokens) : default_pages(budget, given_context);
    sizes->cache_tokens = (uint64_t)pages * TRD_PAGE_SIZE;
    if (sizes->context > sizes->cache_tokens)
        sizes->context = sizes->cache_tokens;
    return needed_bytes(budget) > free_bytes(budget) ? too_large(budget, error) : TRD_OK;
}
