// Gathering rows on the CPU. Quantized rows are decoded with the rest of their panels.
#include "kernels/gather/params.h"
#include "kernels/simd/codes.h"
#include "kernels/simd/panel.h"

enum { PANEL = TRD_CPU_PANEL };

// A negative id comes out too large for any table. To dequantize is to gather with no ids.
static uint32_t id_of(const trd_gather_params *p, uint32_t row)
{
    return p->ids ? ((const uint32_t *)trd_pointer(p->ids))[row] : row;
}

static trd_line result_line(const trd_gather_params *p, trd_gather_constants c, uint32_t row)
{
    return trd_line_at(p->result + row * p->result_stride, c.out_type, p->result_step, p->width);
}

// Writes the part of a row that begins at column `first`, from those entries of the table's row.
static void write_part(const trd_gather_params *p, trd_gather_constants c, uint32_t row,
                       int64_t first, trd_line entries)
{
    bool found = id_of(p, row) < p->table_rows;
    trd_line residual = trd_line_at(p->residual + row * p->residual_stride, c.residual_type,
                                    p->residual_step, p->width);
    residual = trd_line_part(residual, first, entries.count);
    trd_line out = trd_line_part(result_line(p, c, row), first, entries.count);

    for (int64_t i = 0; i < out.count; i += TRD_LANES) {
        trd_vec value = found ? trd_read(entries, i) : trd_splat(0);
        if (c.residual_type != TRD_NONE)
            value += trd_read(residual, i);
        trd_write(out, i, value);
    }
}

static void gather_packed_row(const trd_gather_params *p, trd_gather_constants c,
                              const trd_packed *table, uint32_t row, float *panel)
{
    uint32_t id = id_of(p, row);
    for (int64_t first = 0; first < p->width; first += TRD_SPAN) {
        int64_t count = trd_min(p->width - first, TRD_SPAN);
        float entries[TRD_SPAN];
        if (id < p->table_rows) {
            trd_decode_panel(panel, table, id / PANEL, first, count);
            for (int64_t i = 0; i < count; i++)
                entries[i] = panel[i * PANEL + id % PANEL];
        }
        write_part(p, c, row, first, trd_dense_line((uintptr_t)entries, TRD_F32, count));
    }
}

static void dequantize_panel(const trd_gather_params *p, trd_gather_constants c,
                             const trd_packed *table, uint32_t top, float *panel)
{
    for (int64_t first = 0; first < p->width; first += TRD_SPAN) {
        int64_t count = trd_min(p->width - first, TRD_SPAN);
        trd_decode_panel(panel, table, top / PANEL, first, count);
        trd_columns rows = {trd_line_part(result_line(p, c, top), first, count), p->result_stride,
                            trd_min(p->count - top, PANEL), NULL};
        trd_panel_write(&rows, panel);
    }
}

static void gather(const trd_group *group)
{
    const trd_gather_params *p = group->params;
    trd_gather_constants c = *(const trd_gather_constants *)group->constants;
    uint32_t top = group->index * PANEL;
    trd_packed table = {p->table, c.table_coding, p->table_rows, p->width, .exact = true};
    if (c.table_coding)
        trd_packed_open(&table);
    if (c.table_coding && !p->ids) {
        dequantize_panel(p, c, &table, top, group->shared);
        return;
    }
    for (uint32_t row = top; row < trd_min(top + PANEL, p->count); row++)
        if (c.table_coding)
            gather_packed_row(p, c, &table, row, group->shared);
        else
            write_part(p, c, row, 0,
                       trd_matrix_line(&p->table, c.table_type, id_of(p, row), p->width));
}

static const trd_variant variants[] = {
    TRD_CPU_VARIANT("", gather, 0, 1, .m = PANEL),
};

TRD_DEFINE_CPU_TABLE(trd_gather, variants);
