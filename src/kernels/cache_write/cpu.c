// Writing tokens into a paged cache on the CPU.
#include "kernels/cache_write/params.h"
#include "kernels/simd/line.h"

static void store_line(trd_line to, trd_line from, float scale)
{
    if (scale == 1) {
        trd_copy_line(to, from);
        return;
    }
    for (int64_t i = 0; i < to.count; i += TRD_LANES)
        trd_write(to, i, trd_read(from, i) / scale);
}

// One head of one token, and where it goes.
typedef struct place {
    uint64_t token, head, page, slot_in_page;
} place;

static trd_line input_line(const trd_cache_write_side *side, trd_type type, place at)
{
    return trd_dense_line(trd_head_address(&side->from, at.token, at.head), type, side->width);
}

static uint64_t head_in(const trd_cache *cache, place at)
{
    return trd_cache_address(*cache, at.page, at.slot_in_page, at.head);
}

static void write_keys(const trd_cache_write_side *k, trd_cache_write_constants c, place at)
{
    trd_line from = input_line(k, c.in_type, at);
    int64_t run = c.cache_layout == TRD_LAYOUT_SPLIT ? 16 / trd_bytes_of(c.cache_type) : k->width;
    uint64_t to = head_in(&k->to, at);
    for (int64_t i = 0; i < k->width; i += run, to += k->to.column_stride)
        store_line(trd_dense_line(to, c.cache_type, run), trd_line_part(from, i, run), k->scale);
}

static void write_values(const trd_cache_write_side *v, trd_cache_write_constants c, place at)
{
    uint64_t size = trd_bytes_of(c.cache_type);
    uint64_t step = c.cache_layout == TRD_LAYOUT_SPLIT ? v->to.column_stride : size;
    if (v->width > 0)
        store_line(trd_line_at(head_in(&v->to, at), c.cache_type, step, v->width),
                   input_line(v, c.in_type, at), v->scale);
}

static void cache_write(const trd_group *group)
{
    const trd_cache_write_params *p = group->params;
    const trd_cache_write_constants *c = group->constants;
    uint32_t top = group->index / p->heads * group->tile->m, head = group->index % p->heads;
    for (uint32_t token = top; token < trd_min(top + group->tile->m, p->tokens); token++) {
        uint64_t slot = trd_load_index(p->slots, c->slot_type, token);
        place at = {token, head, slot >> p->page_shift, slot & ((1U << p->page_shift) - 1)};
        if (at.page >= p->pages)
            continue;
        write_keys(&p->k, *c, at);
        write_values(&p->v, *c, at);
    }
}

static const trd_variant variants[] = {
    TRD_CPU_VARIANT("", cache_write, 0, 1, .m = 64),
};

TRD_DEFINE_CPU_TABLE(trd_cache_write, variants);
