// Copying pages on the CPU.
#include "kernels/copy_pages/params.h"
#include "kernels/simd/line.h"

static void copy_pages(const trd_group *group)
{
    const trd_copy_pages_params *p = group->params;
    const trd_copy_pages_constants *c = group->constants;
    int64_t page_bytes = (int64_t)p->page_bytes, across = trd_ceil_div(page_bytes, group->tile->n);
    int64_t pair = group->index / across, first = group->index % across * group->tile->n;
    uint64_t source = trd_load_index(p->pairs, c->pair_type, 2 * pair);
    uint64_t target = trd_load_index(p->pairs, c->pair_type, 2 * pair + 1);
    if (source < p->from.count && target < p->to.count) // a page may be copied to itself
        memmove(trd_pointer(p->to.address + target * p->to.stride + first),
                trd_pointer(p->from.address + source * p->from.stride + first),
                trd_min(group->tile->n, page_bytes - first));
}

static const trd_variant variants[] = {
    TRD_CPU_VARIANT("", copy_pages, 0, 1, .m = 1, .n = 1 << 16),
};

TRD_DEFINE_CPU_TABLE(trd_copy_pages, variants);
