// Attention over a paged cache.
#include <math.h>
#include <stdlib.h>

#include "common/sized.h"
#include "kernels/tables.h"
#include "ops/attend.h"
#include "ops/cache.h"
#include "ops/views.h"

static trd_status read_sequences(const trd_paged_attention_desc *desc, trd_door *door,
                                 const trd_pages *pages, trd_attention_params *p)
{
    const trd_tensor *tables = &desc->page_tables;
    TRD_TRY(trd_door_tensor(door, "page_tables", tables, 2, TRD_INDICES));
    int64_t sequences = tables->shape[0], queries = desc->q.shape[0];
    TRD_TRY(trd_door_vector(door, "kv_lengths", &desc->kv_lengths, sequences, TRD_INTEGERS));
    TRD_TRY(trd_door_vector(door, "q_starts", &desc->q_starts, sequences + 1,
                            TRD_INTEGERS | TRD_OPTIONAL));
    if (!desc->q_starts.type && queries != sequences)
        return TRD_REFUSE(door,
                          "q has %" PRId64 " queries and page_tables %" PRId64
                          " sequences: give one query for each, or q_starts",
                          queries, sequences);
    if (desc->max_length < 0)
        return TRD_REFUSE(door, "max_length is %" PRId64 ", and must not be negative",
                          desc->max_length);

    int64_t keys = trd_min(tables->shape[1] * pages->page_size, INT32_MAX);
    p->batch = (trd_batch){
        .q_starts = trd_address(&desc->q_starts),
        .kv_lengths = trd_address(&desc->kv_lengths),
        .sequences = (uint32_t)sequences,
        .queries = desc->q_starts.type ? (uint32_t)queries : 1,
        .keys = (uint32_t)(desc->max_length ? trd_min(keys, desc->max_length) : keys),
        .causal = true,
        .aligns_ends = true,
    };
    p->paging =
        (trd_paging){trd_address(tables), trd_byte_stride(tables, 0), (uint32_t)pages->count,
                     (uint32_t)__builtin_ctzll((uint64_t)pages->page_size)};
    return TRD_OK;
}

static trd_status read_pattern(const trd_paged_attention_desc *desc, const trd_door *door,
                               trd_attend *call)
{
    if (desc->sparse_stride <= 1)
        return TRD_OK;
    if (desc->sparse_block < 1 || desc->sparse_local < 0 || desc->sparse_rank < 0)
        return TRD_REFUSE(
            door,
            "sparse_block is %d, sparse_local %d and sparse_rank %d: the first must be "
            "above 0, and none negative",
            desc->sparse_block, desc->sparse_local, desc->sparse_rank);
    bool by_kv_head = desc->sparse_head_step < 0;
    int64_t stride = desc->sparse_stride, step = llabs(desc->sparse_head_step) % stride;
    int64_t heads_before = desc->sparse_rank * (by_kv_head ? call->kv_heads : desc->q.shape[1]);
    call->constants.sparse = true;
    call->params.call.pattern = (trd_pattern){
        .stride = (uint32_t)stride,
        .block = (uint32_t)desc->sparse_block,
        .local = (uint32_t)desc->sparse_local,
        .first_offset = (uint32_t)((1 + heads_before % stride * step) % stride),
        .offset_step = (uint32_t)step,
        .by_kv_head = by_kv_head,
    };
    return TRD_OK;
}

static trd_status read_partitions(const trd_paged_attention_desc *desc, trd_door *door,
                                  trd_combine_params *params)
{
    const trd_tensor *tops = &desc->partition_max, *totals = &desc->partition_sums;
    const trd_tensor *results = &desc->partition_out;
    if (!tops->type && !totals->type && !results->type)
        return TRD_OK;
    if (desc->q_starts.type)
        return TRD_REFUSE(door, "the partitions are for one query a sequence, without q_starts");
    if (desc->method != TRD_METHOD_AUTO && desc->method != TRD_METHOD_SPLIT)
        return TRD_REFUSE(door, "method is %d, which makes no partitions", (int)desc->method);

    unsigned use = TRD_WRITES | TRD_ONLY_F32;
    TRD_TRY(trd_door_tensor(door, "partition_max", tops, 3, use));
    int64_t needed = trd_ceil_div(params->call.batch.keys, TRD_PARTITION_KEYS);
    int64_t shape[] = {desc->q.shape[0], desc->q.shape[1], tops->shape[2], desc->out.shape[2]};
    if (tops->shape[0] != shape[0] || tops->shape[1] != shape[1] || tops->shape[2] < needed)
        return TRD_REFUSE(door,
                          "partition_max is %s, and must be [%" PRId64 ", %" PRId64
                          ", at least %" PRId64 "] for up to %u keys",
                          TRD_SHAPE(tops), shape[0], shape[1], needed, params->call.batch.keys);
    TRD_TRY(trd_door_shaped(door, "partition_sums", totals, 3, shape, use));
    TRD_TRY(trd_door_shaped(door, "partition_out", results, 4, shape, TRD_WRITES | TRD_DENSE_ROWS));
    TRD_TRY(trd_door_same_type(door, "partition_out", results, "out", &desc->out));
    params->call.batch.partitions = true;
    params->tops = trd_queries_of(tops, 0, 2, 1);
    params->totals = trd_queries_of(totals, 0, 2, 1);
    params->results = trd_queries_of(results, 0, 2, 1);
    return TRD_OK;
}

static trd_status describe(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_paged_attention_desc *desc = descriptor;
    trd_pages pages;
    TRD_TRY(trd_door_tensor(door, "q", &desc->q, 3, TRD_DENSE_ROWS));
    TRD_TRY(trd_door_cache(door, &desc->k_cache, &desc->v_cache, TRD_READS, &pages));
    TRD_TRY(trd_door_cache_scales(door, desc->k_scale, desc->v_scale));
    trd_attend call = {
        .q = &desc->q,
        .k = &desc->k_cache,
        .v = &desc->v_cache,
        .out = &desc->out,
        .lse = &desc->lse,
        .alibi_slopes = &desc->alibi_slopes,
        .batched = !desc->q_starts.type,
        .kv_heads = pages.heads,
        .width = pages.width,
        .value_width = pages.value_width,
        .window = desc->window,
        .scale = desc->scale,
        .softcap = desc->softcap,
        .k_scale = desc->k_scale,
        .method = desc->method,
        .may_split = true,
        .constants.layout_kind = pages.layout,
        .params.call = {.k = pages.k, .v = pages.v, .v_scale = desc->v_scale},
    };
    TRD_TRY(trd_attend_check(&call, door));
    TRD_TRY(read_sequences(desc, door, &pages, &call.params.call));
    TRD_TRY(read_pattern(desc, door, &call));
    TRD_TRY(read_partitions(desc, door, &call.params));
    trd_attend_describe(&call, job);
    return TRD_OK;
}

const trd_operator trd_paged_attention_operator = {
    .kind = TRD_OP_PAGED_ATTENTION,
    .name = "paged-attention",
    .defaults =
        &(const trd_paged_attention_desc){
            .sparse_block = 64, .scale = NAN, .k_scale = 1, .v_scale = 1},
    .size = sizeof(trd_paged_attention_desc),
    .first_size = TRD_SIZE_THROUGH(trd_paged_attention_desc, method),
    .tables = trd_attention_tables,
    .properties = trd_attend_properties,
    .describe = describe,
    .lower = trd_attend_lower,
};
