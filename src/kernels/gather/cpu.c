// Gathering rows on the CPU.
#include "kernels/gather/params.h"
#include "kernels/simd/line.h"

static void gather_row(const trd_gather_params *p, trd_gather_constants c, uint32_t row)
{
    uint32_t id = ((const uint32_t *)trd_pointer(p->ids))[row]; // a negative one is too large
    bool found = id < p->table_rows;
    trd_line entry = trd_matrix_line(&p->table, c.table_type, id, p->width);
    trd_line residual = trd_line_at(p->residual + row * p->residual_stride, c.residual_type,
                                    p->residual_step, p->width);
    trd_line out =
        trd_line_at(p->result + row * p->result_stride, c.out_type, p->result_step, p->width);

    for (int64_t i = 0; i < out.count; i += TRD_LANES) {
        trd_vec value = found ? trd_read(entry, i) : trd_splat(0);
        if (c.residual_type != TRD_NONE)
            value += trd_read(residual, i);
        trd_write(out, i, value);
    }
}

static void gather(const trd_group *group)
{
    const trd_gather_params *p = group->params;
    const trd_gather_constants *c = group->constants;
    uint32_t top = group->index * group->tile->m;
    for (uint32_t row = top; row < trd_min(top + group->tile->m, p->count); row++)
        gather_row(p, *c, row);
}

static const trd_variant variants[] = {
    TRD_CPU_VARIANT("", gather, 0, 1, .m = 16),
};

TRD_DEFINE_CPU_TABLE(trd_gather, variants);
